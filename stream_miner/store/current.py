"""The current window's summary, rules and counts: one hash, which switches in one step."""

from typing import Any, NamedTuple

from stream_miner.engine.records import ENCODERS, Summary, decode
from stream_miner.engine.saved import SavedCounts, SegmentRules, Snapshot
from stream_miner.mining.results import NamedRules
from stream_miner.store.connection import redis_errors
from stream_miner.store.values import pack_counts, pack_rules, unpack_counts, unpack_rules

_PIECE_BYTES = 4_000_000

# Kafka's fence does not guard Redis, so the version does. Trimming follows, so a full Redis must allow it.
_SWITCH = """#!lua flags=allow-oom
if tonumber(redis.call('HGET', KEYS[1], 'version') or '0') >= tonumber(ARGV[1]) then return 0 end
redis.call('UNLINK', KEYS[1])
redis.call('HSET', KEYS[1], 'version', ARGV[1])
for i = 2, #ARGV, 2 do redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1]) end
return 1
"""

_READ = """#!lua flags=no-writes
local values = {redis.call('HGET', KEYS[1], 'summary')}
while values[#values] do
    values[#values + 1] = redis.call('HGET', KEYS[1], ARGV[1] .. ':' .. (#values - 1))
end
values[#values] = nil
return values
"""


class _Read(NamedTuple):
    summary: Summary
    packed: bytes


class Current:
    def __init__(self, client: Any, key: str) -> None:
        self._key = key
        self._switch, self._read_pieces = map(client.register_script, (_SWITCH, _READ))

    @redis_errors()
    def switch(self, summary: Summary, rules: NamedRules, written: NamedRules, counts: SavedCounts) -> None:
        """Does nothing unless the version is higher than the stored one."""
        fields: list[object] = ["summary", ENCODERS["msgpack"](summary)]
        for name, packed in (("rules", pack_rules(rules, written)), ("counts", pack_counts(counts))):
            for piece, first in enumerate(range(0, len(packed), _PIECE_BYTES)):
                fields += f"{name}:{piece}", packed[first : first + _PIECE_BYTES]
        self._switch([self._key], [summary.version, *fields])

    def summary(self) -> Summary | None:
        found = self._read("nothing else")
        return found and found.summary

    def rules(self, as_written: bool = False) -> tuple[Summary, NamedRules] | None:
        found = self._read("rules")
        return found and (found.summary, unpack_rules(found.packed, as_written))

    def snapshot(self) -> Snapshot | None:
        found, counted = self.rules(), self.counts()
        if not found or not counted:
            return None
        items = zip(counted[1].names, counted[1].item_counts.tolist(), strict=True)
        popular = sorted((each for each in items if each[1]), key=lambda each: (-each[1], each[0]))[:200]
        return Snapshot({None: SegmentRules(*found, popular)}, {})

    def counts(self) -> tuple[Summary, SavedCounts] | None:
        found = self._read("counts")
        return found and (found.summary, unpack_counts(found.packed))

    @redis_errors()
    def _read(self, name: str) -> _Read | None:
        values = self._read_pieces([self._key], [name])
        return _Read(decode(values[0], Summary), b"".join(values[1:])) if values else None
