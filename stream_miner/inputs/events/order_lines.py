"""The items that an event's lines say were bought, with their display names."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from types import NoneType
from typing import Any

from stream_miner.inputs.events.default_shape import Items
from stream_miner.inputs.events.leaves import as_id, is_purchase
from stream_miner.inputs.events.paths import MISSING, Path
from stream_miner.inputs.events.shapes import Field, Shape
from stream_miner.settings import Settings

_ITEM_KINDS = frozenset((str, int, NoneType))


class OrderLines:
    def __init__(self, settings: Settings, shape: Shape, placeholders: set[object]) -> None:
        def field(role: str, path: Path, blanks: Iterable[object] = ()) -> Field:
            # Only an event that is one line may have a lone item: elsewhere it would be a mistake.
            return shape.field(role, path if settings.line_field else path.as_list(), blanks)

        items = Path.parse(settings.items_field or "items|[]")
        self._items = field("items", replace(items, name=items.name.removesuffix("|[]")), placeholders)
        names, quantities = settings.name_field, settings.quantity_field
        self._names = field("names", Path.parse(names)) if names else None
        # For a table, `none` stops the search for a column of quantities.
        is_named = quantities and quantities != "none"
        self._quantities = field("quantities", Path.parse(quantities or "")) if is_named else None

    def read(self, event: Any) -> tuple[Items, Iterable[tuple[Any, Any]], bool]:
        """The items, (item, name) pairs, and whether the event has lines of which none is a purchase."""
        field = self._items
        items = field.get(event)
        if not field.is_list:
            items = [items]
        elif type(items) is not list:
            if field.needed:
                raise ValueError(f"the event lacks its list of items ({field.name})")
            items = []
        if not _ITEM_KINDS.issuperset(map(type, items)):
            items = [as_id(item, field.name) for item in field.values(event)]
        names = zip(items, self._beside(items, self._names, event), strict=False) if self._names else ()
        if not self._quantities or _all_positive(quantities := self._beside(items, self._quantities, event)):
            return items, names, False
        bought = [is_purchase(quantity, self._quantities.name) for quantity in quantities]
        return list(compress(items, bought)), compress(names, bought), not any(bought)

    def _beside(self, items: Items, field: Field, event: Any) -> list[Any]:
        """A value for each item, or none at all."""
        found = field.values(event)
        if len(found) == len(items):
            return found
        if found and found != [MISSING]:
            raise ValueError(f"{field.name} and {self._items.name} differ in length")
        return []


def _all_positive(quantities: list[Any]) -> bool:
    """The quick answer for the usual event. False says only that each line needs a look."""
    try:
        return not quantities or bool(min(quantities) > 0)
    except TypeError:
        pass
    try:
        return min(map(float, set(quantities))) > 0
    except TypeError, ValueError, OverflowError:
        return False
