"""What each loop begins with: both servers, the topics, and a claim on the state in Redis."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from stream_miner.errors import UnavailableError
from stream_miner.settings import Settings
from stream_miner.store.store import Store
from stream_miner.topics.admin import Admin, InputTopic


class Servers(NamedTuple):
    admin: Admin
    store: Store
    topic: InputTopic

    def input_partitions(self) -> list[int]:
        """As they are now. A topic that was made again has other offsets, so the loop must start over."""
        now = self.admin.input_topic()
        if now is None or now.id != self.topic.id:
            raise UnavailableError("the input topic is gone")
        return now.partitions


@contextmanager
def open_servers(settings: Settings) -> Iterator[Servers]:
    with Admin(settings) as admin, Store(settings) as store:
        topic = admin.ensure_input()
        admin.ensure_outputs()
        store.claim(topic.id)
        yield Servers(admin, store, topic)
