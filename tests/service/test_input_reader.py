import pytest
from kafka import TopicPartition

from stream_miner.errors import UnavailableError
from stream_miner.settings import load
from stream_miner.topics.input import InputReader
from tests.servers import wait_until


def test_no_partition_is_placed_or_read_again_while_a_rebalance_lasts(shop):
    """One that outlasts a poll ends on the client's own thread, at any moment."""
    shop.create(shop.input, 2)
    stored, read = {0: 0, 1: 0}, []
    with InputReader(load(shop.settings)) as reader:

        def read_until(events):
            for partition in reader.unplaced():
                reader.place(partition, stored[partition])
            for stretch in reader.poll():
                stored[stretch.partition] = stretch.next_offset
                read.extend((record.partition, record.offset) for record in stretch.records)
            return len(read) >= events

        shop.send([["a"]] * 4, partitions=(0, 1))
        wait_until(lambda: read_until(4))
        reader.on_partitions_revoked([TopicPartition(shop.input, partition) for partition in stored])
        # The client still lists both, and the second is about to go to another worker.
        reader.place(1, stored[1])
        assert (reader.unplaced(), reader.offsets) == (set(), {})
        reader.on_partitions_assigned([TopicPartition(shop.input, 0)])
        reader.hold(0, False)
        assert reader.poll() == []
        shop.send([["a"]] * 4, partitions=(0, 1))
        wait_until(lambda: read_until(6))
    assert sorted(read) == [(0, 0), (0, 1), (0, 2), (0, 3), (1, 0), (1, 1)]


def test_an_offset_past_the_end_is_no_cause_to_stop_since_the_topic_may_be_new(shop):
    shop.create(shop.input)
    with InputReader(load(shop.settings)) as reader:
        wait_until(lambda: reader.poll() or reader.unplaced())
        reader.place(0, 9)
        with pytest.raises(UnavailableError, match="no longer reaches offset 9"):
            wait_until(reader.poll)
