"""Paths into an event, as in `order.lines[].sku`."""

import re
from dataclasses import dataclass
from types import EllipsisType

import msgspec

# What a path finds where the event lacks the field. Behind a null it finds None.
MISSING = msgspec.UNSET
EACH = ...

# A key, a place in a list, or each place.
Step = str | int | EllipsisType
Steps = tuple[Step, ...]

_TOKEN = re.compile(r"(\|)|\[(\d{0,9}|\*)\]|((?:\\.?|(?!\[(?:\d{0,9}|\*)\])[^.|])+)", re.DOTALL)


@dataclass(frozen=True)
class Path:
    """`a.b|c?` is `a.b`, or `c` where that is blank, and an event may lack both.

    Any text is a path, since the same setting may name a table's column.
    """

    name: str
    choices: tuple[Steps, ...]
    optional: bool

    @classmethod
    def parse(cls, text: str) -> Path:
        name = re.sub(r"(?<!\\)\?\Z", "", text.strip())
        choices: list[list[Step]] = [[]]
        for bar, place, key in _TOKEN.findall(name):
            if bar:
                choices.append([])
            elif key.strip():
                choices[-1].append(re.sub(r"\\(.)", r"\1", key.strip()))
            elif not key:
                choices[-1].append(int(place) if place.isdigit() else EACH)
        return cls(
            name, tuple(tuple(steps) for steps in choices if steps) or ((name,),), name != text.strip()
        )

    @property
    def is_list(self) -> bool:
        return any(EACH in steps for steps in self.choices)

    def as_list(self) -> Path:
        """`items` for `items[]`."""
        choices = tuple(steps if EACH in steps else (*steps, EACH) for steps in self.choices)
        return Path(self.name, choices, self.optional)


def escape(key: str) -> str:
    return re.sub(r"[.|\[\\]|\?\Z", r"\\\g<0>", key)
