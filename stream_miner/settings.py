"""Every setting, with its default and its checks. One name serves as flag, variable, key and keyword."""

import difflib
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from stream_miner.errors import InputError
from stream_miner.times import DAY_US, HOUR_US, MILLISECOND_US, SECOND_US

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
    def parse(cls, value: object) -> "Span":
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


def _about(description: str, **limits: Any) -> Meta:
    return Meta(description=description, **limits)


# What Kafka allows in a topic's name, with room for our suffixes. Redis patterns take it literally.
_NAME = r"^[A-Za-z0-9._-]{1,200}\Z"
_Count = Annotated[int, Meta(ge=1, le=2**31 - 1)]


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """Made by `load`, which fills the defaults that depend on other settings."""

    kafka: Annotated[str, _about("Kafka brokers, as host:port,host:port.")] = "localhost:9092"
    redis: Annotated[str, _about("Redis URL.")] = "redis://localhost:6379"
    name: Annotated[str, _about("Consumer group, transactional id and Redis prefix.", pattern=_NAME)] = (
        "stream-miner"
    )
    input_topic: Annotated[str, _about("Topic of basket events.", pattern=_NAME)] = "baskets"
    output_topic: Annotated[str, _about("Topic of rules.", pattern=_NAME)] = "rules"
    input_format: Annotated[Literal["json", "msgpack"], _about("Encoding of events.")] = "json"
    output_format: Annotated[Literal["json", "msgpack"], _about("Encoding of rules and summaries.")] = "json"
    http: Annotated[Literal["off"], _about("The daemon opens no port.")] = "off"

    window: Annotated[Span, _about("A duration (30s, 5m, 1h, 7d) or a number of baskets.")] = Span(7 * DAY_US)
    slide: Annotated[Span, _about("Step between windows; 1% of a window by count.")] = Span(300 * SECOND_US)
    grace: Annotated[Span, _about("How long a window waits for stragglers.")] = Span(10 * SECOND_US)
    skip_backlog: Annotated[bool, _about("When behind, publish only the newest closed window.")] = False

    min_support: Annotated[float, _about("Least fraction of baskets that hold a rule.", ge=0)] = 0.001
    min_count: Annotated[_Count, _about("Least number of baskets that hold a rule.")] = 5
    min_confidence: Annotated[float, _about("Least confidence of a rule.", ge=0, le=1)] = 0.1
    max_length: Annotated[_Count | None, _about("Most items in a rule, or none.")] = None
    max_consequent: Annotated[_Count | None, _about("Most items on a rule's right side, or none.")] = None
    max_candidates: Annotated[_Count, _about("Budget of candidates in a window.")] = 20_000_000
    max_rules: Annotated[_Count, _about("Budget of rules in a window.")] = 20_000_000
    min_change: Annotated[float, _about("Fraction a measure must move for a rule to be rewritten.", ge=0)] = (
        0.0
    )
    counter: Annotated[Literal["auto", "hash-tree"], _about("How candidates are counted.")] = "auto"

    id_field: Annotated[tuple[str, ...], _about("Field or column of the id; repeat for a compound id.")] = ()
    time_field: Annotated[str | None, _about("Field or column of the time.")] = None
    items_field: Annotated[str | None, _about("Field or column of the items.")] = None
    layout: Annotated[Literal["lines", "long", "onehot"] | None, _about("How a table holds baskets.")] = None
    time_format: Annotated[
        str | None, _about("Times in a table: day-first, month-first, excel, epoch or a strptime pattern.")
    ] = None

    @property
    def summaries_topic(self) -> str:
        return f"{self.output_topic}.windows"

    @property
    def rejected_topic(self) -> str:
        return f"{self.output_topic}.rejected"

    def count_for(self, baskets: int) -> int:
        """The least count that both thresholds allow among this many baskets."""
        return max(self.min_count, math.ceil(as_typed(self.min_support) * baskets))


# Where every window's rules are published, the defaults keep an update small.
STREAM_DEFAULTS: Mapping[str, object] = {"max_length": 4, "max_rules": 10_000}


def as_typed(threshold: float) -> Fraction:
    """The decimal that the user wrote, not its binary neighbour: 0.28 of 25 baskets is 7."""
    return Fraction(repr(threshold))


def load(values: Mapping[str, object], defaults: Mapping[str, object] | None = None) -> Settings:
    given = {name: _convert(name, value) for name, value in {**(defaults or {}), **values}.items()}
    if "min_support" in given or "min_count" in given:
        given = {"min_support": 0.0, "min_count": 1} | given
    settings = Settings(**given)
    if "slide" not in given:
        window = settings.window
        size = min(settings.slide.size, window.size) if window.timed else max(1, window.size // 100)
        settings = msgspec.structs.replace(settings, slide=Span(size, window.timed))
    _check(settings)
    return settings


_TYPES = {field.name: field.type for field in msgspec.structs.fields(Settings)}


def _convert(name: str, value: object) -> Any:
    if name not in _TYPES:
        close = difflib.get_close_matches(name.lower(), _TYPES, n=1)
        raise InputError(f"unknown setting {name!r}" + (f"; did you mean {close[0]}?" if close else ""))
    if name in ("max_length", "max_consequent") and str(value).lower() == "none":
        return None
    if name == "id_field" and isinstance(value, str):
        return (value,)
    try:
        if name in ("window", "slide", "grace"):
            return Span.parse(value)
        # msgspec knows neither numpy's numbers nor the ".5" that people type.
        if name in ("min_support", "min_confidence", "min_change"):
            value = float(str(value))
        elif hasattr(value, "item"):
            value = value.item()
        return msgspec.convert(value, _TYPES[name], strict=False)
    except ValueError as error:
        raise InputError(f"{name} cannot be {value!r}: {error}") from None


def _check(settings: Settings) -> None:
    window, slide = settings.window, settings.slide
    if settings.min_support > 1:
        raise InputError("min_support is a fraction from 0 to 1; for a number of baskets, set min_count")
    if not window.size or not slide.size:
        raise InputError("window and slide must be above zero")
    if window.timed != slide.timed:
        raise InputError(
            f"window {window} and slide {slide} must both be durations, or both be basket counts"
        )
    if slide.size > window.size:
        raise InputError(f"slide {slide} is longer than window {window}, which would leave baskets out")
    if settings.grace.size and not settings.grace.timed:
        raise InputError(f"grace needs a unit, as in {settings.grace}s")
    if settings.input_topic in (settings.output_topic, settings.summaries_topic, settings.rejected_topic):
        raise InputError(f"input_topic {settings.input_topic} is also an output topic")
