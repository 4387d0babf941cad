"""The current window's summary, rules and counts: one hash, which switches in one step."""

from collections.abc import Mapping
from typing import Any

from stream_miner.counting.checkpoint import Checkpoint
from stream_miner.rules.records import ENCODERS, Summary, decode
from stream_miner.rules.rule_sets import NamedRules
from stream_miner.rules.snapshot import SegmentRules, Snapshot
from stream_miner.settings import Settings
from stream_miner.settings.mining import ITEMS, SIDES
from stream_miner.store.connection import redis_errors
from stream_miner.store.packing import pack, pack_counts, pack_segment, unpack, unpack_counts, unpack_segment

_PIECE_BYTES = 4_000_000

# Kafka fences an old miner out of the topics but not out of Redis, so the script refuses an older version.
# It runs even when Redis is full, because old batches can be trimmed only after it.
_SWITCH = """#!lua flags=allow-oom
if tonumber(redis.call('HGET', KEYS[1], 'version') or '0') >= tonumber(ARGV[1]) then return 0 end
redis.call('UNLINK', KEYS[1])
redis.call('HSET', KEYS[1], 'version', ARGV[1])
for i = 2, #ARGV, 2 do redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1]) end
return 1
"""

# Gives the summary, and then the pieces of each value that is named.
_READ = """#!lua flags=no-writes
local values = {redis.call('HGET', KEYS[1], 'summary')}
for _, name in ipairs(ARGV) do
    local pieces = {}
    while redis.call('HEXISTS', KEYS[1], name .. ':' .. #pieces) == 1 do
        pieces[#pieces + 1] = redis.call('HGET', KEYS[1], name .. ':' .. #pieces)
    end
    values[#values + 1] = pieces
end
return values
"""

# What a reader must know to find the same itemsets in the stored batches.
_RECIPE = (
    *(*ITEMS, *SIDES, "time_zone", "dimension_field", "range_field"),
    *("max_length", "max_candidates", "max_basket"),
)


class Current:
    def __init__(self, client: Any, key: str, settings: Settings) -> None:
        self._key, self._recipe = key, settings.as_given(*_RECIPE)
        self._switch, self._read_pieces = map(client.register_script, (_SWITCH, _READ))
        self._packed: dict[str | None, tuple[SegmentRules, bytes]] = {}

    @redis_errors()
    def switch(
        self,
        summary: Summary,
        snapshot: Snapshot,
        written: Mapping[str | None, NamedRules],
        counts: Checkpoint,
    ) -> None:
        """Does nothing unless the version is higher than the stored one."""
        # Most segments have not changed, so their packed bytes are used again.
        self._packed = {
            segment: last
            if (last := self._packed.get(segment)) and last[0] is part
            else (part, pack_segment(part, written[segment]))
            for segment, part in snapshot.segments.items()
        }
        values = {
            "rules": self._packed[None][1],
            "segments": pack(
                {"parts": [packed for part, packed in self._packed.values() if part.summary.segment]}
            ),
            "about": pack({"names": snapshot.names, "recipe": self._recipe}),
            "counts": pack_counts(counts),
        }
        fields: list[object] = ["summary", ENCODERS["msgpack"](summary)]
        for name, packed in values.items():
            for piece, first in enumerate(range(0, len(packed), _PIECE_BYTES)):
                fields += f"{name}:{piece}", packed[first : first + _PIECE_BYTES]
        self._switch([self._key], [summary.version, *fields])

    def summary(self) -> Summary | None:
        return self._read()[0]

    def snapshot(self, as_written: bool = False) -> Snapshot | None:
        summary, (rules, segments, about) = self._read("rules", "segments", "about")
        if summary is None:
            return None
        parts = [unpack_segment(rules, as_written, summary)]
        parts += (unpack_segment(packed, as_written) for packed in _fields(segments).get("parts", ()))
        by_segment = {part.summary.segment: part for part in parts}
        return Snapshot(by_segment, _fields(about).get("names", {}))

    def counts(self) -> tuple[Summary, Checkpoint] | None:
        summary, (packed,) = self._read("counts")
        return (summary, unpack_counts(packed)) if summary else None

    def recipe(self) -> dict[str, object]:
        """The miner's settings that decide which itemsets its baskets give."""
        _, (about,) = self._read("about")
        return dict(_fields(about).get("recipe", {}))

    @redis_errors()
    def _read(self, *names: str) -> tuple[Summary | None, list[bytes]]:
        summary, *values = self._read_pieces([self._key], names)
        return decode(summary, Summary) if summary else None, list(map(b"".join, values))


def _fields(packed: bytes) -> dict[str, Any]:
    return unpack(packed) if packed else {}
