"""Who mines: the member of a consumer group that is given the summaries topic's one partition."""

import threading
import time
from typing import Any, Self

from kafka import ConsumerRebalanceListener
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.errors import InconsistentGroupProtocolError
from xxhash import xxh3_64_hexdigest

from stream_miner.errors import InputError, UnavailableError
from stream_miner.settings import Settings
from stream_miner.settings.inputs import TABLES
from stream_miner.settings.servers import ServerSettings
from stream_miner.topics.clients import SESSION_S, close_consumer, consumer, kafka_errors


class Election(ConsumerRebalanceListener):  # type: ignore[misc]
    """Polls on a thread of its own, so that a slow window costs no miner its place.

    It only picks who tries. What keeps two miners from both publishing is the transactional id.
    """

    def __init__(self, settings: Settings) -> None:
        self.won = threading.Event()
        self._closing = threading.Event()
        # A group admits only members that name the same assignor, so the broker compares the settings.
        # This kind leaves the partition where it is when others come and go.
        assignor = type("Assignor", (CooperativeStickyAssignor,), {"name": _describe(settings)})
        self._conflict = (
            f"another worker mines into {settings.output_topic} under another name or with other settings: "
            "give all the same ones, and stop them all before a change"
        )
        self._failure: Exception | None = None
        self._client = consumer(
            settings,
            group_id=f"{settings.output_topic}.miner",
            partition_assignment_strategy=[assignor],
        )
        self._client.subscribe([settings.summaries_topic], listener=self)
        self._thread = threading.Thread(target=self._stay_in_group, name="election", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join(5)

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def _stay_in_group(self) -> None:
        # A killed worker stays in the group until its session ends, and its settings with it.
        patient_until = time.monotonic() + SESSION_S + 2
        try:
            with kafka_errors():
                while not self._closing.is_set():
                    try:
                        self._client.poll(timeout_ms=100)
                    except InconsistentGroupProtocolError:
                        if time.monotonic() > patient_until:
                            raise InputError(self._conflict) from None
                        self._closing.wait(0.25)
        except Exception as error:
            self._failure = error
        finally:
            close_consumer(self._client)

    def on_partitions_assigned(self, assigned: Any) -> None:
        for partition in assigned:
            self._client.seek(partition, 0)
            self._client.pause(partition)
            self.won.set()

    def on_partitions_revoked(self, revoked: Any) -> None:
        if revoked and not self._closing.is_set():
            self._failure = UnavailableError("this worker has lost its turn as the miner")


def _describe(settings: Settings) -> str:
    """All that decides what is published. Workers may differ in the other settings."""
    own = (*ServerSettings.__struct_fields__, *TABLES, "counter", "catalogue", "replication_factor")
    shared = (f"{name}={getattr(settings, name)}" for name in settings.__struct_fields__ if name not in own)
    return xxh3_64_hexdigest(" ".join(shared).encode())
