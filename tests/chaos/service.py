"""One service on servers of its own, which a run may break as it likes."""

import shutil
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from stream_miner.local.stack import Stack
from tests.chaos.listeners import Summaries
from tests.chaos.sentinel import Sentinel
from tests.chaos.traffic import PARTITIONS
from tests.chaos.workers import Workers
from tests.deployment import Deployment
from tests.servers import wait_until

NEVER_MS = 10**12


class Service(NamedTuple):
    stack: Stack
    shop: Deployment
    workers: Workers
    summaries: Summaries
    sentinel: Sentinel | None

    def wait_until(self, condition, timeout_s=120):
        """Gives up at once if a worker has died."""
        wait_until(lambda: self.workers.check_alive() or condition(), timeout_s)


def create_input(shop):
    """As on Kafka 3, records may be dated in the future."""
    shop.create(shop.input, len(PARTITIONS), message_timestamp_after_max_ms=NEVER_MS)


@contextmanager
def own_service(settings, without="", with_sentinel=False):
    """After a failure the folder stays, with the logs and the servers' data."""
    folder = Path(tempfile.mkdtemp(prefix="stream-miner-chaos-"))
    try:
        with ExitStack() as cleanup:
            stack = cleanup.enter_context(Stack(folder / "data", free_ports=True))
            cleanup.callback(stack.kafka_server.kill)
            shop = Deployment(stack, folder)
            shop.settings |= settings
            if sentinel := cleanup.enter_context(closing(Sentinel(stack))) if with_sentinel else None:
                shop.settings["redis"] = sentinel.url
            create_input(shop)
            # The audit needs every update, so compaction waits for a fault to allow it.
            thorough = {"delete_retention_ms": 1, "min_cleanable_dirty_ratio": 0}
            for topic in (shop.output, f"{shop.output}.windows"):
                shop.create(topic, cleanup_policy="compact", min_compaction_lag_ms=NEVER_MS, **thorough)
            summaries = cleanup.enter_context(closing(Summaries(shop)))
            workers = cleanup.enter_context(closing(Workers(shop, without)))
            yield Service(stack, shop, workers, summaries, sentinel)
    except Exception as error:
        error.add_note(f"the logs are in {folder}")
        raise
    shutil.rmtree(folder)
