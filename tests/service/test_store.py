from dataclasses import replace

import msgpack
import numpy as np
import pytest

from stream_miner.daemon.cursor import Cursor
from stream_miner.data.baskets import Baskets
from stream_miner.data.batch import Batch, hash_ids
from stream_miner.errors import InputError, UnavailableError
from stream_miner.settings import load
from stream_miner.store import current
from stream_miner.store.store import Store
from stream_miner.times import DAY_US
from tests.engine.stream import Stream
from tests.oracle import as_integers


@pytest.fixture
def store(shop):
    with Store(load(shop.settings)) as opened:
        yield opened


def batch_at(first, *baskets):
    return Batch.numbered(Baskets.from_lists(baskets), first=first)


def test_a_batch_is_stored_only_at_the_expected_offset(store):
    batches = store.batches(0)
    assert batches.append(batch_at(0, "ab", "c")) == 2
    assert batches.append(batch_at(0, "ab", "c")) == 2
    assert batches.append(batch_at(0, "ab", "c", "stale")) == 2
    epoch = batches.head().epoch
    assert batches.append(batch_at(2, "d")) == 3
    assert [batch.baskets.to_lists() for batch, _ in batches.since(0)] == [[["a", "b"], ["c"]], [["d"]]]
    assert batches.head().epoch == epoch
    # A worker that is ahead of Redis shows that Redis went back in time.
    assert batches.append(batch_at(9, "e")) == 3
    assert batches.head().epoch != epoch


def test_long_integers_and_odd_names_come_back_whole(store, shop):
    first = 2**46 + 1
    shop.redis.hset(f"{shop.name}:batches:0", "next", first)
    times_us, ids = np.array([-(10**15), 4 * 10**16]), hash_ids(["order", ""])
    batch = replace(batch_at(first, ["a,b", 'é"x', "\0"], []), times_us=times_us, ids=ids)
    assert store.batches(0).append(batch) == first + 2
    ((back, _),) = store.batches(0).since(0)
    assert back.baskets.to_lists() == [["a,b", 'é"x', "\0"], []]
    assert (list(back.times_us), list(back.ids), list(back.offsets)) == (
        list(times_us),
        list(ids),
        [first, first + 1],
    )


def test_a_reader_misses_nothing_while_batches_are_merged(store):
    batches = store.batches(0)
    for offset in range(4):
        batches.append(batch_at(offset, [offset]))
    reading = batches.since(0)
    first, fields = next(reading).batch, [stored.field for stored in batches.since(0)]
    assert batches.merge(batches.head().epoch, fields[:3])
    assert not batches.merge(batches.head().epoch, fields[2:])
    assert not batches.trim(batches.head().epoch, 4, 0, fields[:1])
    assert not batches.drop_if_damaged()
    assert [first.baskets.to_lists(), *(batch.baskets.to_lists() for batch, _ in reading)] == [
        [["0"]],
        [["0"], ["1"], ["2"]],
        [["3"]],
    ]


def test_a_few_old_orders_among_live_ones_stop_no_merge(store):
    batches = store.batches(0)
    for offset in range(32):
        times_us = np.array([offset + (0 if offset % 10 == 3 else 6 * DAY_US)])
        batches.append(Batch.numbered(Baskets.from_lists(["a"]), times_us, first=offset))
    cursor = Cursor(0, batches, load({}).window)
    while cursor.next():
        cursor.tidy(0)
    assert batches.first_offsets() == [0, 16]


def test_a_wipe_is_not_taken_for_a_stretch_that_was_trimmed(store):
    for offset in range(3):
        store.batches(0).append(batch_at(offset, [offset]))
    cursor = Cursor(0, store.batches(0), load({}).window)
    assert cursor.next().next_offset == 1
    store.reset()
    with pytest.raises(UnavailableError):
        cursor.next()


def test_the_current_window_switches_only_to_a_higher_version(store, monkeypatch):
    monkeypatch.setattr(current, "_PIECE_BYTES", 40)
    stream, saved = Stream(window="1d", slide="1d"), []
    for items in ("abc", "xy"):
        stream.send((1, items))
        stream.idle()
        update = stream.engine.provisional_update()
        saved.append((update.summary, update.snapshot, update.written, stream.engine.counts_of(update)))
    for state in reversed(saved):
        store.current.switch(*state)
    found, expected = store.current.snapshot().segments[None], saved[1][1].segments[None]
    assert (found.summary.version, as_integers(found.rules)) == (2, as_integers(expected.rules))
    assert store.current.counts()[1].count_of({"a", "b", "c"}) == 1


def test_an_unknown_format_is_refused_untouched(store, shop):
    key, value = f"{shop.name}:settings", msgpack.packb({"format": 99})
    shop.redis.set(key, value)
    with pytest.raises(InputError, match="format 99"):
        store.claim("topic id")
    assert shop.redis.get(key) == value
