"""One partition's batches and offset. They share one hash, so they are kept, moved or lost together.

Each batch is a field named by its first offset. After batches of offsets 0 to 39 and 40 to 99, the hash is
{"0": batch, "40": batch, "next": 100, "count": 2, ...}. The fields that are not batches:

    next     the first offset not stored
    epoch    changes whenever `next` may have gone back, which tells the miner to start over
    cursor   how far the miner has read, so that ingest can hold back
    count    how many batches there should be
    refused  how many events went to the rejected topic
    newest   the time that three of the last orders have reached, which the window should keep up with
    live     the time of the last order that was live when it was written
    floor    batches that are older than this time have been dropped
"""

import secrets
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from stream_miner.data.batch import Batch
from stream_miner.store.connection import redis_errors
from stream_miner.store.packing import pack_batch, unpack_batch
from stream_miner.times import NO_TIME

# Offsets compare as strings, since Lua's numbers are floats. With "#!lua", a full Redis refuses all of it.
_APPEND = """#!lua
local expected, following, batch, epoch, refused, newest, live = unpack(ARGV)
local stored = redis.call('HGET', KEYS[1], 'next') or '0'
if stored ~= expected then
    if tonumber(stored) < tonumber(expected) then redis.call('HSET', KEYS[1], 'epoch', epoch) end
    return stored
end
redis.call('HSETNX', KEYS[1], 'epoch', epoch)
redis.call('HSET', KEYS[1], expected, batch, 'next', following)
redis.call('HINCRBY', KEYS[1], 'count', 1)
redis.call('HINCRBY', KEYS[1], 'refused', refused)
if newest ~= '' then redis.call('HSET', KEYS[1], 'newest', newest) end
if live ~= '' then redis.call('HSET', KEYS[1], 'live', live) end
return following
"""

# What follows frees memory, so it must run when Redis is full. From ARGV[4] on, batches are named by first
# offset and size: after a rollback, a batch of another size may stand at the same offset.
_IF_UNCHANGED = """#!lua flags=allow-oom
if redis.call('HGET', KEYS[1], 'epoch') ~= ARGV[1] then return 0 end
for i = 4, #ARGV, 2 do
    if redis.call('HSTRLEN', KEYS[1], ARGV[i]) ~= tonumber(ARGV[i + 1]) then return 0 end
end
for i = 4, #ARGV, 2 do
    redis.call('HDEL', KEYS[1], ARGV[i])
    redis.call('HINCRBY', KEYS[1], 'count', -1)
end
"""

_TRIM = f"""{_IF_UNCHANGED}
local cursor, floor = ARGV[2], ARGV[3]
redis.call('HSET', KEYS[1], 'cursor', cursor)
if #ARGV > 3 and tonumber(floor) > tonumber(redis.call('HGET', KEYS[1], 'floor') or '-inf') then
    redis.call('HSET', KEYS[1], 'floor', floor)
end
return 1
"""

_MERGE = f"""{_IF_UNCHANGED}
local first_offset, merged = ARGV[2], ARGV[3]
redis.call('HSET', KEYS[1], first_offset, merged)
redis.call('HINCRBY', KEYS[1], 'count', 1)
return 1
"""

_DROP_IF_DAMAGED = """#!lua flags=allow-oom
local found = 0
for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do
    if tonumber(field) then found = found + 1 end
end
if found == tonumber(redis.call('HGET', KEYS[1], 'count') or '0') then return 0 end
return redis.call('UNLINK', KEYS[1])
"""


class Head(NamedTuple):
    next_offset: int
    epoch: bytes | None
    miner_cursor: int
    floor_us: int
    refused: int
    newest_us: int
    live_us: int


class BatchField(NamedTuple):
    first_offset: int
    size_bytes: int


class Stored(NamedTuple):
    batch: Batch
    field: BatchField


class StoredBatches:
    def __init__(self, client: Any, key: str) -> None:
        self._client, self._key = client, key
        self._append, self._trim, self._merge = map(client.register_script, (_APPEND, _TRIM, _MERGE))

    @redis_errors()
    def head(self) -> Head:
        fields = "next", "epoch", "cursor", "floor", "refused", "newest", "live"
        next_offset, epoch, cursor, floor_us, refused, *times_us = self._client.hmget(self._key, fields)
        return Head(
            int(next_offset or 0),
            epoch,
            int(cursor or 0),
            int(floor_us or NO_TIME),
            int(refused or 0),
            *(int(time_us or NO_TIME) for time_us in times_us),
        )

    @redis_errors()
    def append(self, batch: Batch, refused: int = 0, newest_us: int = NO_TIME, live_us: int = NO_TIME) -> int:
        """Store the batch and move the offset, only if it begins where the last one ended.

        Gives the offset to go on from, so a repeated or stale call only learns where it stands.
        """
        arguments = batch.first_offset, batch.next_offset, pack_batch(batch), secrets.token_hex(8), refused
        times_us = ("" if time_us == NO_TIME else time_us for time_us in (newest_us, live_us))
        return int(self._append([self._key], (*arguments, *times_us)))

    @redis_errors()
    def note_rollback(self) -> None:
        self._client.hset(self._key, "epoch", secrets.token_hex(8))

    @redis_errors()
    def drop_if_damaged(self) -> bool:
        """A missing batch looks like a trimmed one, but for the count. Ingest then stores them all again."""
        return bool(self._client.register_script(_DROP_IF_DAMAGED)([self._key]))

    @redis_errors()
    def at(self, first_offset: int) -> Stored | None:
        packed = self._client.hget(self._key, first_offset)
        return Stored(unpack_batch(packed), BatchField(first_offset, len(packed))) if packed else None

    @redis_errors()
    def first_offsets(self) -> list[int]:
        return sorted(int(field) for field in self._client.hkeys(self._key) if field.isdigit())

    def since(self, offset: int) -> Iterator[Stored]:
        """The stored batches that reach past this offset, even while a miner trims and merges them."""
        while True:
            firsts = self.first_offsets()
            for first in firsts[max(0, bisect_right(firsts, offset) - 1) :]:
                if (stored := self.at(first)) is None:
                    break
                if stored.batch.next_offset > offset:
                    offset = stored.batch.next_offset
                    yield stored
            else:
                return

    @redis_errors()
    def trim(self, epoch: bytes, cursor: int, floor_us: int, fields: Sequence[BatchField]) -> bool:
        """Note the miner's cursor and drop these batches, which end before `floor_us`, unless one changed."""
        return bool(self._trim([self._key], [epoch, cursor, floor_us, *chain(*fields)]))

    @redis_errors()
    def merge(self, epoch: bytes, fields: Sequence[BatchField]) -> BatchField | None:
        """Make one batch of these neighbours, unless one of them has changed."""
        packed = self._client.hmget(self._key, [field.first_offset for field in fields])
        if not all(packed):
            return None
        first_offset = fields[0].first_offset
        merged = pack_batch(Batch.concatenate([unpack_batch(each) for each in packed]))
        done = self._merge([self._key], [epoch, first_offset, merged, *chain(*fields)])
        return BatchField(first_offset, len(merged)) if done else None

    @redis_errors()
    def memory_bytes(self) -> int:
        return int(self._client.memory_usage(self._key, samples=0) or 0)
