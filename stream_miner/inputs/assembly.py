"""How fields become baskets. This is the only place that gives the field settings their meaning.

It works on rows: events, or the rows of a table. A subclass of `Assembly` finds each field's values as a
column, and says what happens to a row that is wrong: the daemon rejects that event, and a file is refused.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import msgspec
import numpy as np

from stream_miner.data.baskets import Baskets, Flags, Int64s
from stream_miner.data.batch import hash_ids
from stream_miner.data.details import Details
from stream_miner.errors import InputError
from stream_miner.inputs import scalars
from stream_miner.inputs.arrays import Events
from stream_miner.inputs.cells import Cells, combine, side_by_side
from stream_miner.inputs.conditions import Condition
from stream_miner.inputs.dimensions import Dimension, dimensions
from stream_miner.inputs.grouping import Grouping, without_repeats
from stream_miner.inputs.limits import MAX_ITEM_LENGTH
from stream_miner.inputs.numbers import as_number, is_purchase
from stream_miner.settings import Settings
from stream_miner.times import END_OF_TIME, NO_TIME

# An order has at most one of each of these, so their fields cannot be lists.
ORDER_ROLES = ("id", "time", "version", "line's id", "segment")


def fields_by_role(settings: Settings) -> dict[str, list[str]]:
    """The paths or columns that the settings name. Messages call each field by its role."""
    fields: dict[str, Sequence[str | None]] = {
        "id": settings.id_field,
        "items": [settings.items_field],
        "time": [settings.time_field],
        "names": [settings.name_field],
        "quantities": [None if settings.quantity_field == "none" else settings.quantity_field],
        "version": [settings.version_field],
        "line's id": [settings.line_field],
        "segment": [settings.segment_field],
        "dimension": [dimension.field for dimension in dimensions(settings)],
        "keep_if": [Condition.parse(text).field for text in settings.keep_if],
        "cancel_if": [Condition.parse(text).field for text in settings.cancel_if],
    }
    return {role: list(filter(None, named)) for role, named in fields.items()}


@dataclass(frozen=True)
class FieldValues:
    """What one field holds in each row. It is `required` unless its setting ends in a question mark."""

    role: str
    name: str
    cells: Cells
    required: bool
    # The events that do not have the field at all. That differs from having a null in it.
    absent: Flags | None = None


class Assembly(ABC):
    # True for a long table, where the rows that share an id, a version and a line are one event.
    merges_rows = False
    # An event must have the id that the settings name. A table's row that is a whole basket need not.
    rows_are_events = False

    def __init__(self, size: int, settings: Settings) -> None:
        self.settings, self.fields = settings, defaultdict[str, list[FieldValues]](list)
        # A row stops counting when a condition drops it, or when it is refused.
        self.counted = np.ones(size, np.bool_)
        self.dropped_by, self.cancelled_by = dict[str, Flags](), dict[str, Flags]()
        self.returned_items = 0

    @abstractmethod
    def refuse(self, row: int, reason: str) -> None: ...

    @abstractmethod
    def describe(self, field: FieldValues, code: int | None, problem: str = "") -> str:
        """The reason to give for the value with this code, or with None for a row that lacks the field."""

    def find_items(self) -> FieldValues:
        return self.fields["items"][0]

    def read_times(self, field: FieldValues) -> Int64s:
        parse = scalars.as_version if field.role == "version" else scalars.as_time
        cells, zone = field.cells, self.settings.zone_of(field.name)
        if (times_us := scalars.times_with_zones(cells.values)) is None:
            times_us = self.convert(field, partial(parse, zone), cells.values)
        return cells.spread(times_us, np.int64)

    def read_numbers(self, field: FieldValues) -> list[Any]:
        return self.convert(field, partial(as_number, set(), True))

    def assemble(self) -> tuple[Events, Int64s, Flags]:
        """The events, the first row of each, and which of them have lines but no purchase."""
        settings, cancels = self.settings, self._apply_conditions()
        # 1. Read each field from the rows that need it. A cancellation needs no more than its id.
        all_items, sales = self.find_items(), self.counted & ~cancels
        items = self._in_rows(all_items, sales)
        bought, baskets = self._purchases(items, sales)
        self._check_ids(cancels)
        times_us, versions = self._times("time", sales), self._times("version", sales)
        lines = self._lines()
        segments = [self._labels(self._in_rows(field, sales)) for field in self.fields["segment"]]
        purchased = items.cells.rows_with(bought) if self.returned_items else np.zeros_like(sales)
        returned = items.cells.rows_with(~bought) & ~purchased if self.returned_items else purchased
        further_items = [
            self._as_items(dimension, self._in_rows(field, sales & ~returned), items, bought)
            for dimension, field in zip(dimensions(settings), self.fields["dimension"], strict=True)
        ]
        names = [self._names(items, self._in_rows(field, sales)) for field in self.fields["names"]]

        # 2. Join the rows into events. One that has only returns cancels its order.
        groups = self._group(versions, lines)
        first_rows, baskets = groups.first_rows, groups.merge(baskets)
        if further_items:
            baskets = side_by_side([baskets, *map(without_repeats, map(groups.merge, further_items))])
        is_void = cancelled = np.zeros(len(groups), np.bool_)
        if self.returned_items:
            is_void = groups.reduce(np.logical_or, returned) & ~groups.reduce(np.logical_or, purchased)
        if settings.can_cancel and (cancelled := groups.reduce(np.logical_or, cancels) | is_void).any():
            baskets = Cells.of_baskets(baskets).only(~cancelled).as_baskets()
        if versions is not None:
            # With no version, a cancellation beats every version of its order, and a sale loses to all.
            default = np.where(cancels[first_rows], scalars.LAST_VERSION, -scalars.LAST_VERSION)
            versions = np.where(versions[first_rows] == NO_TIME, default, versions[first_rows])
        details = Details(
            versions,
            cancelled if settings.can_cancel else None,
            None if lines is None else hash_ids(lines.texts)[lines.codes[first_rows]],
            self._segments(segments[0], groups) if segments else None,
            names[0] if names else {},
        )
        ids = [""] * len(groups) if self.ids is None else self.ids.texts_of(self.ids.codes[first_rows])
        return Events(baskets, ids, _earliest(times_us, groups), details), first_rows, is_void

    def refuse_rows(self, rows: Flags, reason: str) -> None:
        for row in np.flatnonzero(rows & self.counted).tolist():
            self.refuse(row, reason)

    def convert(self, field: FieldValues, parse: Callable[[Any], Any], values: Any = None) -> list[Any]:
        """Parse each distinct text, or each of `values`, and refuse the rows that hold one that fails."""
        cells, parsed, reasons = field.cells, list[Any](), {}
        values = cells.texts if values is None else values
        remaining = iter(values.tolist() if isinstance(values, np.ndarray) else values)
        while len(parsed) < len(cells.values):
            try:
                parsed.extend(map(parse, remaining))
            except ValueError as error:
                reasons[len(parsed)] = self.describe(field, len(parsed), str(error))
                parsed.append(parse(""))
        if reasons:
            entries = np.flatnonzero(np.isin(cells.codes, list(reasons)))
            rows = np.searchsorted(cells.bounds, entries, "right") - 1
            for row, code in zip(rows.tolist(), cells.codes[entries].tolist(), strict=True):
                self.refuse(row, reasons[code])
        return parsed

    def _in_rows(self, field: FieldValues, rows: Flags) -> FieldValues:
        """The field in just these rows, so that nothing in the others can stop the reading."""
        if field.required and field.absent is not None:
            self.refuse_rows(field.absent & rows, self.describe(field, None))
        return field if rows.all() else replace(field, cells=field.cells.only(rows))

    def _apply_conditions(self) -> Flags:
        """Drop the rows that fail `keep_if`, and give those that cancel. These need not pass it."""
        cancels = np.zeros_like(self.counted)
        for text, field in zip(self.settings.cancel_if, self.fields["cancel_if"], strict=True):
            cancels |= self.cancelled_by.setdefault(text, Condition.parse(text).holds(field.cells))
        for text, field in zip(self.settings.keep_if, self.fields["keep_if"], strict=True):
            dropped = self.counted & ~cancels & ~Condition.parse(text).holds(field.cells)
            self.dropped_by.setdefault(text, dropped)
            self.counted &= ~dropped
        return cancels

    def _purchases(self, items: FieldValues, sales: Flags) -> tuple[Flags, Baskets]:
        """Which entries of the items have a quantity above zero, and a basket of those for each row."""
        bought = np.ones(len(items.cells.codes), np.bool_)
        for field in self.fields["quantities"]:
            quantities = self._beside(items, self._in_rows(field, sales))
            bought = quantities.cells.spread(self.convert(quantities, is_purchase))
            self.returned_items = len(bought) - int(np.count_nonzero(bought))
        cells = items.cells.keep(bought)
        try:
            baskets = cells.as_baskets()
        except InputError:
            names = self.convert(replace(items, cells=cells), scalars.as_item, cells.values)
            baskets = Baskets.from_codes(cells.bounds, cells.codes, names)
        return bought, scalars.with_normalised_items(baskets, self.settings.placeholder)

    def _beside(self, items: FieldValues, field: FieldValues) -> FieldValues:
        """A field of the order's lines, with an entry for each item. A row may also have none at all."""
        ours, theirs = field.cells, items.cells
        if ours.starts is theirs.starts or np.array_equal(ours.bounds, theirs.bounds):
            return field
        differs = np.diff(ours.bounds) != np.diff(theirs.bounds)
        reason = f"{field.name} and {items.name} differ in length"
        self.refuse_rows(differs & ours.rows_with(ours.filled()), reason)
        codes = np.full(len(theirs.codes), len(ours.values))
        codes[theirs.for_entries(~differs)] = ours.codes[ours.for_entries(~differs)]
        return replace(field, cells=Cells(codes, [*ours.texts, ""], theirs.starts))

    def _labels(self, field: FieldValues) -> Cells:
        if not field.cells.kinds <= {str, int, type(None)}:
            self.convert(field, scalars.as_label, field.cells.values)
        return field.cells

    @cached_property
    def _id_parts(self) -> list[Cells]:
        parts = [field.cells for field in self.fields["id"]]
        if blanks := self.settings.placeholder:
            return [part.respelled(scalars.normalised(part.texts, blanks)) for part in parts]
        return [part.trimmed() for part in parts] if self.merges_rows else parts

    @cached_property
    def ids(self) -> Cells | None:
        """Each row's id. A compound one is a JSON list, so that ("a,b", "c") and ("a", "b,c") differ."""
        if len(self._id_parts) < 2:
            return next(iter(self._id_parts), None)
        codes, combinations = combine(self._id_parts)
        texts = [msgspec.json.encode(parts).decode() if any(parts) else "" for parts in combinations]
        return Cells(codes, texts, is_text=True)

    def _check_ids(self, cancels: Flags) -> None:
        is_named = bool(self.settings.line_field) or any(part.required for part in self.fields["id"])
        needs_id = cancels | is_named if self.rows_are_events else self.merges_rows
        for field, part in zip(self.fields["id"], self._id_parts, strict=True):
            self._labels(field)
            if self.ids and not (filled := part.filled()).all():
                is_needed = np.where(self.ids.filled(), field.required, needs_id)
                self.refuse_rows(is_needed & ~filled, self.describe(field, None))

    def _times(self, role: str, sales: Flags) -> Int64s | None:
        for field in self.fields[role]:
            times_us = self.read_times(self._in_rows(replace(field, absent=None), self.counted))
            if field.required:
                self.refuse_rows(sales & (times_us == NO_TIME), self.describe(field, None))
            return times_us
        return None

    def _lines(self) -> Cells | None:
        for field in self.fields["line's id"]:
            self.refuse_rows(~self._labels(field).filled(), self.describe(field, None))
            return field.cells.trimmed() if self.merges_rows else field.cells
        return None

    def _as_items(self, kind: Dimension, field: FieldValues, items: FieldValues, bought: Flags) -> Baskets:
        """For each row, the items such as `channel=web`. A line that is no purchase gives none."""
        lines, is_list, _ = field.name.rpartition("[]")
        if self.returned_items and is_list and items.name.startswith(f"{lines}[]"):
            field = replace(field, cells=self._beside(items, field).cells.keep(bought))
        cells = self._labels(field)
        labels = map(kind.range_of, self.read_numbers(field)) if kind.cuts else cells.texts
        return replace(cells, values=[text and f"{field.name}={text}" for text in labels]).as_baskets()

    def _names(self, items: FieldValues, field: FieldValues) -> dict[str, str]:
        """Each item's commonest display name, since exports also hold notes such as "damaged" there."""
        names, named = self._beside(items, field).cells.trimmed(), items.cells.trimmed()
        is_name = names.spread([text not in ("", scalars.NESTED_TEXT) for text in names.texts])
        is_item = named.spread([0 < len(text) <= MAX_ITEM_LENGTH for text in named.texts])
        pairs = named.codes.astype(np.int64) * len(names.values) + names.codes
        is_counted = named.for_entries(self.counted)
        pairs, counts = np.unique(pairs[is_name & is_item & is_counted], return_counts=True)
        item_codes, name_codes = np.divmod(pairs, max(1, len(names.values)))
        found = zip(counts.tolist(), names.texts_of(name_codes), named.texts_of(item_codes), strict=True)
        return {item: name[:MAX_ITEM_LENGTH] for _, name, item in sorted(found)}

    def _group(self, versions: Int64s | None, lines: Cells | None) -> Grouping:
        if not self.merges_rows or self.ids is None:
            return Grouping.one_each(self.counted)
        parts = [self.ids, *([lines] if lines else [])]
        if versions is not None:
            parts.append(Cells(*np.unique(versions, return_inverse=True)[::-1]))
        keys, distinct = combine(parts) if parts[1:] else (self.ids.codes, self.ids.values)
        return Grouping.by_key(keys, len(distinct), self.counted)

    def _segments(self, cells: Cells, groups: Grouping) -> Baskets:
        segments = without_repeats(groups.merge(replace(cells, values=cells.texts).as_baskets()))
        for event in np.flatnonzero(np.diff(segments.starts) > 1)[:1]:
            found = ", ".join(map(repr, segments.take(np.array([event])).names[:2]))
            advice = f"if they share their ids, add --id-field {self.settings.segment_field!r}"
            self.refuse(groups.first_rows[event], f"the basket has the segments {found}; {advice}")
        return segments


def _earliest(times_us: Int64s | None, groups: Grouping) -> Int64s:
    if times_us is None:
        return np.full(len(groups), NO_TIME)
    earliest = groups.reduce(np.minimum, np.where(times_us == NO_TIME, END_OF_TIME, times_us))
    return np.where(earliest == END_OF_TIME, NO_TIME, earliest)
