"""Who mines: the member of a consumer group that is given the summaries topic's one partition."""

import threading
from typing import Any, Self

from kafka import ConsumerRebalanceListener
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.errors import KafkaError

from stream_miner.errors import UnavailableError
from stream_miner.settings import Settings
from stream_miner.topics.clients import close_consumer, consumer


class Election(ConsumerRebalanceListener):  # type: ignore[misc]
    """Polls on a thread of its own, so that a slow window costs no miner its place.

    It only picks who tries. What keeps two miners from both publishing is the transactional id.
    """

    def __init__(self, settings: Settings) -> None:
        self.won = threading.Event()
        self._lost: str | None = None
        self._closing = threading.Event()
        # This assignor leaves the partition where it is when others come and go.
        self._client = consumer(
            settings,
            group_id=f"{settings.name}.miner",
            partition_assignment_strategy=[CooperativeStickyAssignor],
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
        if self._lost:
            raise UnavailableError(self._lost)

    def _stay_in_group(self) -> None:
        try:
            while not self._closing.is_set():
                self._client.poll(timeout_ms=100)
        except KafkaError as error:
            self._lost = f"Kafka failed: {error}"
        finally:
            close_consumer(self._client)

    def on_partitions_assigned(self, assigned: Any) -> None:
        for partition in assigned:
            self._client.seek(partition, 0)
            self._client.pause(partition)
            self.won.set()

    def on_partitions_revoked(self, revoked: Any) -> None:
        if revoked and not self._closing.is_set():
            self._lost = "this worker has lost its turn as the miner"
