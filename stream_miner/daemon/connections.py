"""What each loop begins with: both servers, the topics, and a claim on the state in Redis."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from stream_miner.errors import InputError, UnavailableError
from stream_miner.settings import Settings
from stream_miner.store.store import Store
from stream_miner.topics.admin import Admin, Topic


class Servers(NamedTuple):
    admin: Admin
    store: Store
    topic: Topic
    output_ids: Mapping[str, str | None]

    def input_partitions(self) -> list[int]:
        """The input's partitions now. Raises if the topic was made again, since its offsets then differ."""
        now = self.admin.input_topic()
        if now is None or now.id != self.topic.id:
            raise UnavailableError("the input topic is gone")
        return now.partitions

    def check_outputs(self) -> None:
        """Raise if an output topic was deleted. The loop then starts over, makes it and fills it."""
        for topic, topic_id in self.admin.output_ids().items():
            if topic_id is None or topic_id != self.output_ids[topic]:
                raise UnavailableError(f"topic {topic} was deleted")

    def up_to_date(self) -> Servers:
        """Look at the topics again, since they may have changed while this worker stood by."""
        self.check_outputs()
        return self._replace(topic=Topic(self.topic.id, self.input_partitions()))

    def check_input_reaches(self, offsets: Mapping[int, int]) -> None:
        """Raise if a partition now ends before an offset that was read from it: Kafka has lost writes."""
        for partition, end in self.admin.input_ends(offsets, committed=False).items():
            if end < offsets[partition]:
                self.input_partitions()
                raise InputError(
                    f"input partition {partition} ends at {end}, but was read up to {offsets[partition]}: "
                    "Kafka has lost data; run `stream-miner reset --republish` to go on from what it has"
                )


@contextmanager
def open_servers(settings: Settings) -> Iterator[Servers]:
    with Admin(settings) as admin, Store(settings) as store:
        topic = admin.ensure_input()
        admin.ensure_outputs()
        store.claim(topic.id)
        yield Servers(admin, store, topic, admin.output_ids())
