"""The JSON Schemas of the published records, from their structs. `python -m tests.schemas` writes them."""

import json
from pathlib import Path

import msgspec

from stream_miner.rules.records import RuleKey, RuleRecord, Summary

FOLDER = Path(__file__).parents[1] / "docs" / "schemas"

_SummaryKey = msgspec.defstruct("SummaryKey", [("segment", str | None)])
_RECORDS = {
    "rule-key": (RuleKey, "The key of a record on the rules topic."),
    "rule": (RuleRecord, "The value of a record on the rules topic. A tombstone has none."),
    "summary-key": (_SummaryKey, "The key of a record on the summaries topic."),
    "summary": (Summary, "The value of a record on the summaries topic."),
}
# A compacted topic may still hold summaries from before 0.2, which lack these.
_ADDED_LATER = {"min_pair_count", "too_large", "segments_left_out"}


def schemas():
    return {f"{name}.json": _schema(*record) for name, record in _RECORDS.items()}


def _schema(struct, description):
    parts = msgspec.json.schema(struct)["$defs"]
    schema = parts.pop(struct.__name__)
    # msgspec describes what it would read. What it writes has the fields with defaults too.
    if not struct.__struct_config__.omit_defaults:
        schema["required"] = [name for name in schema["properties"] if name not in _ADDED_LATER]
    for field in schema["properties"].values():
        field.pop("default", None)
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | schema | {"description": description} | ({"$defs": parts} if parts else {})


if __name__ == "__main__":
    for name, schema in schemas().items():
        (FOLDER / name).write_text(json.dumps(schema, indent=2) + "\n")
