"""One seeded run: workers, traffic and listeners, and faults one after another."""

import logging
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from random import Random

from tests.chaos import features
from tests.chaos.archive import Archive
from tests.chaos.faults import FAULTS
from tests.chaos.listeners import Subscriber, UncommittedRules
from tests.chaos.service import own_service
from tests.chaos.traffic import LiveTraffic, Traffic

log = logging.getLogger(__name__)

THRESHOLDS = {"min_count": 4, "min_support": 0.02}
_BY_TIME = {"window": "60s", "slide": "4s", "grace": "1s"}
_BY_COUNT = {"window": 400, "slide": 30}
# Four seeds in a row take one each, and of every eight, the fifth and sixth have the features on.
# The last two trade in real time, and publish every window so that an order that is in none shows.
_WINDOWS = [window | {"skip_backlog": skip} for skip in (False, True) for window in (_BY_TIME, _BY_COUNT)]


class Run:
    def __init__(self, seed, service, traffic, subscriber, uncommitted):
        self.seed, self.random, self.service = seed, Random(seed), service
        self.stack, self.shop, self.workers, self.summaries, self.sentinel = service
        self.traffic, self.subscriber, self.uncommitted = traffic, subscriber, uncommitted
        self.fired, self.seconds_after_kills = Counter(), []
        self.archive, self.first_updates, self.deleted_unread = Archive(self.shop), [], set()

    def inject(self, names):
        for name in names:
            log.info("seed %d: %s", self.seed, name)
            FAULTS[name](self)
            self.fired[name] += 1
            self.wait_for_fresh_update()
            self.subscriber.check_alive()

    def listeners_have(self, summary):
        updates, records = self.subscriber.updates, self.uncommitted.records
        return (
            self.summaries.last()["version"] >= summary["version"]
            and (updates and updates[-1].version >= summary["version"])
            and (records and records[-1].offset() >= summary["last_offset"])
        )

    def wait_for_fresh_update(self):
        """The seconds until an update holds input of every partition that was sent from now on."""
        began, traffic = time.time(), self.traffic
        # Confirmations trail the events, so an update may already cover more than `ends` says.
        self.service.wait_until(lambda: traffic.check_alive() or min(traffic.sent_at.values()) > began)
        wanted = dict(traffic.ends)
        self.service.wait_until(lambda: self.summaries.reach(wanted))
        return time.time() - began


@contextmanager
def start_run(seed, without="", with_sentinel=False):
    settings = _WINDOWS[seed % len(_WINDOWS)] | THRESHOLDS
    is_live = seed % 8 >= 6
    if is_live:
        settings["skip_backlog"] = False
    with own_service(settings, without, with_sentinel) as service, ExitStack() as cleanup:
        shop = service.shop
        if seed // len(_WINDOWS) % 2 and not is_live:
            features.switch_on(shop)
        service.workers.start()
        service.workers.start()
        trade = LiveTraffic if is_live else Traffic
        traffic, subscriber, uncommitted = (
            cleanup.enter_context(closing(thread))
            for thread in (trade(shop, seed), Subscriber(shop), UncommittedRules(shop))
        )
        run = Run(seed, service, traffic, subscriber, uncommitted)
        run.wait_for_fresh_update()
        yield run
