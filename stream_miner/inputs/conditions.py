"""Conditions on a field, which say whether an event or a row counts, and whether it cancels its order."""

import re
from dataclasses import dataclass

from stream_miner.errors import InputError


@dataclass(frozen=True)
class Condition:
    """`status=paid|shipped` or `status!=draft`. A blank stands for a missing value: `cancelled_at!=`."""

    field: str
    values: frozenset[str]
    negated: bool

    @classmethod
    def parse(cls, text: str) -> Condition:
        found = re.fullmatch(r"(.+?)(!=|==?)(.*)", text, re.DOTALL)
        # total>=5 would otherwise ask for a field called "total>", which no event has.
        if not found or found[1].endswith(("<", ">")):
            raise InputError(f"{text!r} is no condition; write it as status=paid|shipped or status!=draft")
        values = frozenset(
            spelling for value in found[3].split("|") for spelling in _spellings(value.strip())
        )
        return cls(found[1].strip(), values, found[2] == "!=")

    def holds(self, text: str) -> bool:
        """`text` is the field's value, trimmed: `true` and `false` for booleans, and blank for a null."""
        return (text in self.values) != self.negated


def _spellings(value: str) -> tuple[str, ...]:
    """JSON writes true, Python True and a spreadsheet TRUE. A value may be quoted, as in SQL."""
    if value.lower() in ("true", "false"):
        return value.lower(), value.title(), value.upper()
    return (value, value[1:-1]) if re.fullmatch(r"\".*\"|'.*'", value) else (value,)
