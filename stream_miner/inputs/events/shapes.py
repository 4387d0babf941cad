"""Decodes only the fields that some path names, and finds a path's values in many events at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import accumulate, chain, pairwise
from operator import attrgetter
from typing import Any, Union

import msgspec

from stream_miner.errors import InputError
from stream_miner.inputs.events.paths import EACH, TOP, FieldPath, Steps

# What a path finds where the event lacks the field. Behind a null it finds None.
MISSING = msgspec.UNSET
# The only entry that a path through a list finds where that list is null.
NULL_LIST = frozenset[object]()

# The values of all the events, end to end, and for a path through a list how many each event has.
Found = tuple[list[Any], list[int] | None]


def decoded_type(paths: Iterable[Steps]) -> Any:
    """A type for msgspec that any value fits, since the events that a filter drops have other shapes."""
    by_key: defaultdict[str, list[Steps]] = defaultdict(list)
    in_list: list[Steps] = []
    for steps in filter(None, paths):
        (by_key[steps[0]] if isinstance(steps[0], str) else in_list).append(steps[1:])
    if not by_key and not in_list:
        return Any
    try:
        fields = [(_attribute(key), decoded_type(rest), MISSING) for key, rest in by_key.items()]
        struct = msgspec.defstruct("Part", fields, rename={_attribute(key): key for key in by_key}, gc=False)
    except ValueError:
        raise InputError("a field's name cannot hold a backslash, a quote or a control character") from None
    return Union[struct, list[decoded_type(in_list)], str, int, float, bool, None]  # type: ignore[misc]  # noqa: UP007


@cache
def _attribute(key: str) -> str:
    """A key may be any text, and an attribute's name may not."""
    return f"key_{key.encode().hex()}"


def find(
    path: FieldPath,
    events: list[Any],
    envelopes: list[Any],
    placeholders: Sequence[object] = (),
    adjust: Callable[[Steps, list[Any]], None] | None = None,
) -> Found:
    """The path's first choice that is not blank, for each event or for each of its lines."""
    by_list: dict[Steps, Found] = {}
    for steps in path.choices:
        # Choices within one list, as in lines[].sku|lines[].title, are made for each of its elements.
        within = steps[: max((at + 1 for at, step in enumerate(steps) if step is EACH), default=0)]
        earlier = by_list.get(within, ([], None))[0]
        if earlier and all(earlier) and not any(map(earlier.__contains__, placeholders)):
            continue
        if by_list and not earlier and (first := path.choices[0])[0] != TOP:
            # Another list is needed only if some event lacks the first.
            lists = _walk(events, first[: first.index(EACH)])[0]
            if set(map(type, lists)) == {list} and all(lists):
                continue
        values, lengths = _walk(envelopes, steps[1:]) if steps[0] == TOP else _walk(events, steps)
        if adjust:
            adjust(steps, values)
        by_list[within] = _first_filled(earlier, values, placeholders), lengths
    found, *others = by_list.values()
    for other in others:
        found = _flat(_first_filled(_as_lists(found), _as_lists(other), ()))
    return found


def _walk(values: list[Any], steps: Steps, null: Any = NULL_LIST) -> Found:
    for at, step in enumerate(steps):
        if step is EACH:
            values, lengths = _flat(values, null)
            values, inner_lengths = _walk(values, steps[at + 1 :], None)
            return values, list(map(sum, _as_lists((inner_lengths, lengths)))) if inner_lengths else lengths
        if isinstance(step, int):
            values = [(v[step] if step < len(v) else None) if type(v) is list else _behind(v) for v in values]
            continue
        name = _attribute(step)
        try:
            values = list(map(attrgetter(name), values))
        except AttributeError:
            values = [v if v is None or v is NULL_LIST else getattr(v, name, MISSING) for v in values]
    return values, None


def _behind(value: Any) -> Any:
    return value if value is None or value is NULL_LIST else MISSING


def _flat(lists: list[Any], null: Any = NULL_LIST) -> Found:
    if set(map(type, lists)) != {list}:
        lists = [v if type(v) is list else [null] if v is None else [_behind(v)] for v in lists]
    return list(chain.from_iterable(lists)), list(map(len, lists))


def _as_lists(found: Found) -> list[Any]:
    """Undoes `_flat`."""
    lists = (found[0][start:end] for start, end in pairwise(accumulate(found[1] or (), initial=0)))
    return [MISSING if each == [MISSING] else None if each == [NULL_LIST] else each for each in lists]


def _is_missing(values: list[Any]) -> bool:
    return not any(values) and values.count(MISSING) == len(values)


def _first_filled(first: list[Any], second: list[Any], placeholders: Sequence[object]) -> list[Any]:
    if (lacks_first := _is_missing(first)) or _is_missing(second):
        return second if lacks_first else first
    blanks = (MISSING, None, "", [], *placeholders)
    return [b if b is not MISSING and a in blanks else a for a, b in zip(first, second, strict=True)]
