from stream_miner.daemon import ingest
from stream_miner.monitoring.loop_metrics import LoopMetrics
from stream_miner.settings import load
from stream_miner.store.store import Store
from stream_miner.topics.input import InputReader
from tests.servers import wait_until


def test_a_partition_that_runs_ahead_waits_for_the_miner_and_the_others_go_on(shop, monkeypatch):
    monkeypatch.setattr(ingest, "MOST_UNREAD_EVENTS", 100)
    shop.create(shop.input, 2)
    settings = load(shop.settings)
    with Store(settings) as store, InputReader(settings) as reader:
        worker = ingest._Worker(settings, store, reader, rejected=None, loop_metrics=LoopMetrics("ingest"))
        ahead = store.batches(0)

        def stored():
            worker.store_next()
            worker.check_offsets(hold_back=True)
            return ahead.head().next_offset, store.batches(1).head().next_offset

        shop.send([["a"]] * 150)
        wait_until(lambda: stored()[0] > 100)
        held_at = ahead.head().next_offset
        shop.send([["a"]] * 50)
        # The second of these comes from a fetch that would have brought the first partition's events too.
        for total in (1, 2):
            shop.send([["b"]], partitions=(1,))
            wait_until(lambda wanted=total: stored()[1] == wanted)
        assert stored() == (held_at, 2)
        ahead.trim(ahead.head().epoch, cursor=held_at, floor_us=0, fields=[])
        wait_until(lambda: stored() == (200, 2))
