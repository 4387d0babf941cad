"""Paths compiled to a type that decodes only what they name, and to functions that read it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from operator import attrgetter
from typing import Any, Union

import msgspec

from stream_miner.errors import InputError
from stream_miner.inputs.events.paths import EACH, MISSING, Path, Steps

Getter = Callable[[Any], Any]


@dataclass(frozen=True, slots=True)
class Field:
    role: str
    name: str
    # For a path through lists it finds one flat list, or None or MISSING.
    get: Getter
    needed: bool
    is_list: bool

    def lacking(self) -> ValueError:
        return ValueError(f"the event lacks its {self.role} ({self.name})")

    def values(self, event: Any) -> list[Any]:
        """One for each line, or just the one. An event lacks the field if none of its lines has it."""
        found = self.get(event)
        values = _listed(found) if self.is_list else [found]
        if self.needed and values and values[0] is MISSING and values.count(MISSING) == len(values):
            raise self.lacking()
        return values


class Shape:
    """Collects paths. Each gives a field, which reads an event that was decoded as `type`."""

    def __init__(self) -> None:
        self._paths: list[Steps] = []
        self._attributes: dict[str, str] = {}

    def field(self, role: str, path: Path, blanks: Iterable[object] = ()) -> Field:
        """`blanks` give way to the next choice, as nulls do."""
        choices = (path.as_list() if path.is_list else path).choices
        self._paths += choices
        # Choices within one list, as in lines[].sku|lines[].title, are made for each of its places.
        by_list: defaultdict[Steps, list[Getter]] = defaultdict(list)
        for steps in choices:
            by_list[_up_to_last_list(steps) or steps].append(self._walk(steps))
        every_blank = (MISSING, None, "", [], *blanks)
        merged = [reduce(lambda a, b: _either_in_each(a, b, every_blank), each) for each in by_list.values()]
        get = reduce(lambda a, b: _either(a, b, every_blank), merged)
        return Field(role, path.name, get, not path.optional, path.is_list)

    def envelope(self, path: Path) -> Field:
        """Move the paths so far into an envelope. Their fields then read what this one finds."""
        inside = [(*outer, *inner) for outer in path.choices for inner in self._paths]
        self._paths = inside + self._paths if path.optional else inside
        return self.field("envelope", path)

    @property
    def type(self) -> Any:
        return self._type(self._paths)

    def _type(self, paths: Iterable[Steps]) -> Any:
        by_key: defaultdict[str, list[Steps]] = defaultdict(list)
        in_list: list[Steps] = []
        for steps in filter(None, paths):
            (by_key[steps[0]] if isinstance(steps[0], str) else in_list).append(steps[1:])
        if not by_key and not in_list:
            return Any
        fields = [(self._attribute(key), self._type(rest), MISSING) for key, rest in by_key.items()]
        try:
            struct = msgspec.defstruct(
                "Part", fields, rename={self._attribute(k): k for k in by_key}, gc=False
            )
        except ValueError:
            raise InputError(
                "a field's name cannot hold a backslash, a quote or a control character"
            ) from None
        # Any kind of value decodes, since the events that a filter drops have shapes of their own.
        element = self._type(in_list)
        return Union[struct, list[element], str, int, float, bool, None]  # type: ignore[valid-type]  # noqa: UP007

    def _attribute(self, key: str) -> str:
        return self._attributes.setdefault(key, f"field{len(self._attributes)}")

    def _keys(self, steps: Steps) -> Getter:
        """Raises AttributeError where something on the way is no object."""
        return attrgetter(".".join(self._attribute(str(key)) for key in steps))

    def _walk(self, steps: Steps) -> Getter:
        at = next((at for at, step in enumerate(steps) if not isinstance(step, str)), None)
        if at is None:
            return _leniently(self._keys(steps)) if steps else _itself
        outer, place, rest = self._walk(steps[:at]), steps[at], steps[at + 1 :]
        inner = self._walk(rest)
        if isinstance(place, int):
            return _in_list(outer, lambda found: inner(found[place]) if place < len(found) else None)
        if not rest:
            return _in_list(outer, _itself)
        if EACH in rest:
            return _in_list(outer, lambda found: [value for part in found for value in _listed(inner(part))])
        quickly = self._keys(rest) if all(isinstance(step, str) for step in rest) else inner

        def each(found: list[Any]) -> list[Any]:
            try:
                return list(map(quickly, found))
            except AttributeError:
                return list(map(inner, found))

        return _in_list(outer, each)


def _itself(value: Any) -> Any:
    return value


def _listed(found: Any) -> list[Any]:
    return [found] if found is MISSING else found or []


def _up_to_last_list(steps: Steps) -> Steps:
    return steps[: max((at + 1 for at, step in enumerate(steps) if step is EACH), default=0)]


def _leniently(strictly: Getter) -> Getter:
    def get(event: Any) -> Any:
        try:
            return strictly(event)
        except AttributeError as error:
            return None if error.obj is None else MISSING

    return get


def _in_list(outer: Getter, inner: Getter) -> Getter:
    def get(event: Any) -> Any:
        found = outer(event)
        return inner(found) if type(found) is list else None if found is None else MISSING

    return get


def _either(first: Getter, second: Getter, blanks: tuple[object, ...]) -> Getter:
    placeholders = [blank for blank in blanks if blank]

    def get(event: Any) -> Any:
        found = first(event)
        if found and found not in placeholders:
            return found
        return other if found in blanks and (other := second(event)) is not MISSING else found

    return get


def _either_in_each(first: Getter, second: Getter, blanks: tuple[object, ...]) -> Getter:
    placeholders = [blank for blank in blanks if blank]

    def get(event: Any) -> Any:
        found = first(event)
        if type(found) is not list or (all(found) and not any(map(found.__contains__, placeholders))):
            return found
        pairs = zip(found, second(event), strict=True)
        return [one if one not in blanks or other is MISSING else other for one, other in pairs]

    return get
