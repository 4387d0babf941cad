"""Conditions on a field, which say whether an event or a row counts, and whether it cancels its order."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from stream_miner.data.baskets import Flags
from stream_miner.errors import InputError
from stream_miner.inputs.cells import Cells
from stream_miner.inputs.scalars import normalised


@dataclass(frozen=True)
class Condition:
    """`status=paid|shipped` or `status!=draft`. A blank stands for a missing value: `cancelled_at!=`."""

    field: str
    values: frozenset[str]
    negated: bool

    @classmethod
    @cache
    def parse(cls, text: str) -> Condition:
        found = re.fullmatch(r"(.+?)(!=|==?)(.*)", text, re.DOTALL)
        # total>=5 would otherwise ask for a field called "total>", which no event has.
        if not found or found[1].endswith(("<", ">")):
            raise InputError(f"{text!r} is no condition; write it as status=paid|shipped or status!=draft")
        values = [spelling for value in found[3].split("|") for spelling in _spellings(value.strip())]
        return cls(found[1].strip(), frozenset(normalised(values)), found[2] == "!=")

    def holds(self, cells: Cells) -> Flags:
        """For each row. A list matches if any of its entries does, and an empty list is a blank."""
        matches = cells.rows_with(cells.spread([text in self.values for text in cells.texts]))
        if "" in self.values and cells.starts is not None:
            matches |= np.diff(cells.starts) == 0
        return ~matches if self.negated else matches


def _spellings(value: str) -> tuple[str, ...]:
    """JSON writes true, Python True and a spreadsheet TRUE. A value may be quoted, as in SQL."""
    if value.lower() in ("true", "false"):
        return value.lower(), value.title(), value.upper()
    return (value, value[1:-1]) if re.fullmatch(r"\".*\"|'.*'", value) else (value,)
