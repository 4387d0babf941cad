"""The kinds of value that settings take."""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Annotated, Any

from msgspec import Meta

from stream_miner.times import DAY_US, HOUR_US, MILLISECOND_US, SECOND_US

Count = Annotated[int, Meta(ge=1, le=2**31 - 1)]

_UNITS_US = {
    "w": 7 * DAY_US,
    "d": DAY_US,
    "h": HOUR_US,
    "m": 60 * SECOND_US,
    "s": SECOND_US,
    "ms": MILLISECOND_US,
}
_LONGEST_SPAN_US = 36_500 * DAY_US
_MOST_BASKETS = 10**9


@dataclass(frozen=True)
class Span:
    """A length of stream: microseconds if `timed`, or else baskets."""

    size: int
    timed: bool = True

    @classmethod
    def parse(cls, value: object) -> Span:
        found = re.fullmatch(r"(\d+)|(\d+(?:\.\d+)?) ?(ms|[smhdw])", re.sub("_", "", str(value).strip()))
        if not found:
            raise ValueError("Expected a duration such as 30s, 5m, 1h or 7d, or a number of baskets")
        baskets, amount, unit = found.groups()
        span = cls(int(baskets), timed=False) if baskets else cls(int(Fraction(amount) * _UNITS_US[unit]))
        if span.size > (_LONGEST_SPAN_US if span.timed else _MOST_BASKETS):
            raise ValueError("Expected at most 36500d or a billion baskets")
        return span

    def __str__(self) -> str:
        if not self.timed:
            return str(self.size)
        whole_units = (u for u in ("d", "h", "m", "s") if self.size % _UNITS_US[u] == 0)
        unit = next(whole_units, "ms")
        return f"{self.size / _UNITS_US[unit]:.15g}{unit}"


_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Bound:
    """A limit on something named, as in `price<100`."""

    name: str
    sign: str
    limit: Fraction

    @classmethod
    def parse(cls, value: object) -> Bound:
        number = r"-?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d\d?)?"
        found = re.fullmatch(rf"([^<>]+?) *([<>]=?) *({number})", str(value).strip())
        if not found:
            raise ValueError("Expected a name, one of < <= > >=, and a number, as in price<100")
        return cls(found[1], found[2], Fraction(found[3].replace("_", "")))

    @property
    def compare(self) -> Callable[[Any, Any], Any]:
        return _COMPARISONS[self.sign]

    def __str__(self) -> str:
        return f"{self.name}{self.sign}{float(self.limit):.15g}"


@lru_cache
def least_fraction(threshold: float) -> Fraction:
    """The lower end of the numbers that round to this float.

    A float stands for all of them, so 7 of 25 baskets reach 0.28, and 5 of 7 reach the float of 5/7.
    """
    return (Fraction(math.nextafter(threshold, -math.inf)) + Fraction(threshold)) / 2


def about(description: str, **limits: Any) -> Meta:
    return Meta(description=description, **limits)
