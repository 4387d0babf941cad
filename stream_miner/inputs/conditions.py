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
    def parse(cls, text: str) -> "Condition":
        found = re.fullmatch(r"(.+?)(!?=)(.*)", text, re.DOTALL)
        if not found:
            raise InputError(f"{text!r} is no condition; write it as status=paid|shipped or status!=draft")
        return cls(found[1].strip(), frozenset(map(str.strip, found[3].split("|"))), found[2] == "!=")

    def holds(self, text: str) -> bool:
        """`text` is the field's value, trimmed: `true` and `false` for booleans, and blank for a null."""
        return (text in self.values) != self.negated
