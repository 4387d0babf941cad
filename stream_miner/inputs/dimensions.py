"""Fields that become items: `channel=web`, and `total=[50,100)` for a number."""

from bisect import bisect_right
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import pairwise

from stream_miner.errors import InputError
from stream_miner.settings import Settings


@dataclass(frozen=True)
class Dimension:
    field: str
    # Empty where each value is an item of its own.
    cuts: tuple[Decimal, ...] = ()

    def item(self, text: str) -> str:
        """Blank for a blank. Raises ValueError where a range is given no number."""
        if not text or not self.cuts:
            return text and f"{self.field}={text}"
        place = bisect_right(self.cuts, _number(text, f"{self.field} is not a number"))
        low = f"[{self.cuts[place - 1]}" if place else "(-inf"
        return f"{self.field}={low},{self.cuts[place] if place < len(self.cuts) else 'inf'})"


def dimensions(settings: Settings) -> list[Dimension]:
    return [*map(Dimension, settings.dimension_field), *map(_ranges, settings.range_field)]


def _ranges(text: str) -> Dimension:
    field, _, listed = text.rpartition("=")
    wrong = f"range_field cannot be {text!r}: give a field and rising cuts, as in total=50:100"
    cuts = tuple(_number(cut, wrong) for cut in listed.split(":"))
    if not field.strip() or any(low >= high for low, high in pairwise(cuts)):
        raise InputError(wrong)
    return Dimension(field.strip(), cuts)


def _number(text: str, otherwise: str) -> Decimal:
    try:
        if (number := Decimal(text)).is_finite():
            return number
    except InvalidOperation:
        pass
    raise InputError(otherwise)
