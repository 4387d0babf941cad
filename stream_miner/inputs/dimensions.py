"""Fields that become items: `channel=web`, and `total=[50,100)` for a number."""

from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import pairwise

from stream_miner.errors import InputError
from stream_miner.settings import Settings


@dataclass(frozen=True)
class Dimension:
    field: str
    # The numbers at which one range ends and the next begins. Without them, each value is its own item.
    cuts: tuple[Decimal, ...] = ()

    def range_of(self, number: Decimal | None) -> str:
        if number is None:
            return ""
        place = bisect_right(self.cuts, number)
        low = f"[{self.cuts[place - 1]}" if place else "(-inf"
        return f"{low},{self.cuts[place] if place < len(self.cuts) else 'inf'})"


def dimensions(settings: Settings) -> list[Dimension]:
    return [*map(Dimension, settings.dimension_field), *map(_ranges, settings.range_field)]


def _ranges(text: str) -> Dimension:
    field, _, listed = text.rpartition("=")
    with suppress(InvalidOperation):
        cuts = tuple(map(Decimal, listed.split(":")))
        if field.strip() and all(map(Decimal.is_finite, cuts)) and all(a < b for a, b in pairwise(cuts)):
            return Dimension(field.strip(), cuts)
    raise InputError(f"range_field cannot be {text!r}: give a field and rising cuts, as in total=50:100")
