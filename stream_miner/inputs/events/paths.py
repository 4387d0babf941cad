"""Paths into an event, as in `order.lines[].sku`."""

import re
from dataclasses import dataclass, replace
from types import EllipsisType

EACH = ...
# As a path's first step, this is the whole event, outside its envelope.
TOP = "$"

# Each step is an object's key, a position in a list, or EACH for all of a list.
Steps = tuple[str | int | EllipsisType, ...]

_TOKEN = re.compile(r"(\|)|\[(\d{0,9}|\*)\]|((?:\\.?|(?!\[(?:\d{0,9}|\*)\])[^.|])+)", re.DOTALL)


@dataclass(frozen=True)
class FieldPath:
    """`a.b|c?` is `a.b`, or `c` where that is blank, and an event may lack both.

    Any text is a path, since the same setting may name a table's column.
    """

    name: str
    choices: tuple[Steps, ...]
    optional: bool

    @classmethod
    def parse(cls, text: str) -> FieldPath:
        name = re.sub(r"(?<!\\)\?\Z", "", text.strip())
        choices: list[list[str | int | EllipsisType]] = [[]]
        for bar, place, key in _TOKEN.findall(name):
            if bar:
                choices.append([])
            elif key.strip():
                choices[-1].append(re.sub(r"\\(.)", r"\1", key.strip()))
            elif not key:
                choices[-1].append(int(place) if place.isdigit() else EACH)
        found = tuple(tuple(steps) for steps in choices if steps)
        path = cls(name, found or ((name,),), optional=name != text.strip())
        return path.as_list() if path.is_list else path

    @property
    def is_list(self) -> bool:
        return any(EACH in steps for steps in self.choices)

    def as_list(self) -> FieldPath:
        """The path that takes `items` to mean `items[]`."""
        return replace(self, choices=tuple(s if EACH in s else (*s, EACH) for s in self.choices))


def escape(key: str) -> str:
    return re.sub(r"[.|\[\\]|\?\Z", r"\\\g<0>", key)
