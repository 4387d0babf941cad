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
        """As they are now. A topic that was made again has other offsets, so the loop must start over."""
        now = self.admin.input_topic()
        if now is None or now.id != self.topic.id:
            raise UnavailableError("the input topic is gone")
        return now.partitions

    def check_outputs(self) -> None:
        """Starting over makes a missing topic again, and writes every standing rule to it."""
        for topic, topic_id in self.admin.output_ids().items():
            if topic_id is None or topic_id != self.output_ids[topic]:
                raise UnavailableError(f"topic {topic} was deleted")

    def up_to_date(self) -> Servers:
        """For a standby that takes over, however long it has waited."""
        self.check_outputs()
        return self._replace(topic=Topic(self.topic.id, self.input_partitions()))

    def check_input_reaches(self, offsets: Mapping[int, int]) -> None:
        """For offsets that were read before. A broker that lost acknowledged writes has gone back."""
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
