"""Settings that say which windows are mined, which rules count, and where they go."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, get_args

from stream_miner.errors import InputError
from stream_miner.settings.inputs import NAME, InputSettings
from stream_miner.settings.values import Bound, Count, Span, about
from stream_miner.times import DAY_US, SECOND_US

Measure = Literal[
    "lift",
    "confidence",
    "support",
    "count",
    "interest",
    "leverage",
    "conviction",
    "zhangs_metric",
    "jaccard",
    "certainty",
    "kulczynski",
]
_Items = tuple[str, ...]
_Bounds = tuple[Bound, ...]

WINDOWS = ("window", "slide", "grace", "skip_backlog", "min_change")
THRESHOLDS = (
    *("min_support", "min_count", "min_confidence", "max_length", "max_consequent"),
    *("max_candidates", "max_rules", "max_basket", "max_segments", "counter"),
)
ITEMS = ("catalogue", "catalogue_item", "catalogue_name", "level", "time_dimension", "exclude")
SIDES = (
    *("antecedent_requires", "antecedent_allows", "antecedent_sum"),
    *("consequent_requires", "consequent_allows", "consequent_sum"),
)
CHOICE = (
    *SIDES,
    *("min_lift", "min_interest", "where", "significance", "prune_redundant", "top", "by"),
    *("substitutes", "trend"),
)


class Settings(InputSettings, frozen=True, kw_only=True):
    """Made by `load`, which fills the defaults that depend on other settings."""

    name: Annotated[str, about("Consumer group, transactional id and Redis prefix.", pattern=NAME)] = (
        "stream-miner"
    )
    output_topic: Annotated[str, about("Topic of rules.", pattern=NAME)] = "rules"
    output_format: Annotated[Literal["json", "msgpack"], about("Encoding of rules and summaries.")] = "json"
    replication_factor: Annotated[
        Count | None, about("Replicas of the topics that are created: 3, or all brokers if there are fewer.")
    ] = None

    window: Annotated[Span, about("A duration (30s, 5m, 1h, 7d) or a number of baskets.")] = Span(7 * DAY_US)
    slide: Annotated[Span, about("Step between windows; 1% of a window by count.")] = Span(300 * SECOND_US)
    grace: Annotated[Span, about("How long a window waits for stragglers.")] = Span(10 * SECOND_US)
    skip_backlog: Annotated[bool, about("When behind, publish only the newest closed window.")] = False
    min_change: Annotated[float, about("Fraction a measure must move for a rule to be rewritten.", ge=0)] = (
        0.0
    )

    min_support: Annotated[float, about("Least fraction of baskets that hold a rule.", ge=0)] = 0.001
    min_count: Annotated[Count, about("Least number of baskets that hold a rule.")] = 5
    min_confidence: Annotated[float, about("Least confidence of a rule.", ge=0, le=1)] = 0.1
    max_length: Annotated[Count | None, about("Most items in a rule, or none.")] = None
    max_consequent: Annotated[Count | None, about("Most items on a rule's right side, or none.")] = None
    max_candidates: Annotated[Count, about("Budget of candidates in a window.")] = 20_000_000
    max_rules: Annotated[Count, about("Budget of rules in a window, for each segment.")] = 20_000_000
    max_basket: Annotated[Count | None, about("Leave out a basket with more items than this.")] = None
    max_segments: Annotated[Count, about("Most segments that get rules; the largest do.")] = 10_000
    counter: Annotated[Literal["auto", "hash-tree"], about("How candidates are counted.")] = "auto"

    catalogue: Annotated[str | None, about("File with a row for each item: name, price, categories.")] = None
    catalogue_item: Annotated[str | None, about("The catalogue's column of items; else its first.")] = None
    catalogue_name: Annotated[str | None, about("The catalogue's column of display names.")] = None
    level: Annotated[tuple[str, ...], about("Catalogue column whose categories become items.")] = ()
    time_dimension: Annotated[
        tuple[Literal["hour", "weekday"], ...], about("Add an item such as weekday=Sat to each basket.")
    ] = ()
    exclude: Annotated[_Items, about("Item to leave out of every basket. A final * matches anything.")] = ()

    antecedent_requires: Annotated[_Items, about("The left side holds at least one of these items.")] = ()
    antecedent_allows: Annotated[_Items, about("The left side holds only these items.")] = ()
    antecedent_sum: Annotated[_Bounds, about("Bound on the left side's sum of a column: price<100.")] = ()
    consequent_requires: Annotated[_Items, about("The right side holds at least one of these items.")] = ()
    consequent_allows: Annotated[_Items, about("The right side holds only these items.")] = ()
    consequent_sum: Annotated[_Bounds, about("Bound on the right side's sum of a column: price>1000.")] = ()
    min_lift: Annotated[float | None, about("Least lift of a rule.")] = None
    min_interest: Annotated[float | None, about("Least interest of a rule.")] = None
    where: Annotated[_Bounds, about("Bound on any measure, as in conviction>=1.2.")] = ()
    significance: Annotated[float | None, about("Most chance of any false rule in a window, as 0.05.")] = None
    prune_redundant: Annotated[bool, about("Drop a rule when a simpler one is as confident.")] = False
    top: Annotated[Count | None, about("Keep only this many rules, the best by a measure.")] = None
    by: Annotated[Measure, about("The measure that orders rules.")] = "lift"
    substitutes: Annotated[bool, about("Give pairs that avoid each other, in place of the usual rules.")] = (
        False
    )
    trend: Annotated[Span | None, about("Compare this latest span, as 1h, with the rest of the window.")] = (
        None
    )

    @property
    def summaries_topic(self) -> str:
        return f"{self.output_topic}.windows"

    @property
    def rejected_topic(self) -> str:
        return f"{self.output_topic}.rejected"

    @property
    def dimension_prefixes(self) -> tuple[str, ...]:
        ranges = (each.rpartition("=")[0].strip() for each in self.range_field)
        return tuple(f"{field}=" for field in (*self.dimension_field, *ranges, *self.time_dimension))

    def as_given(self, *names: str) -> dict[str, object]:
        """Those of these settings that are set, in a form that `load` takes."""
        values = {name: value for name in names if (value := getattr(self, name)) not in (None, ())}
        return {
            name: [*map(str, each)] if type(each) is tuple else str(each) for name, each in values.items()
        }


def complete(given: dict[str, Any]) -> dict[str, Any]:
    """The settings as given, with the defaults that follow from them."""
    if "min_support" in given or "min_count" in given:
        given = {"min_support": 0.0, "min_count": 1} | given
    if (window := given.get("window")) and "slide" not in given:
        size = min(Settings().slide.size, window.size) if window.timed else max(1, window.size // 100)
        given["slide"] = Span(size, window.timed)
    return given


def check(settings: Settings, given: Collection[str]) -> None:
    _check_spans(settings, given)
    if settings.min_support > 1:
        raise InputError("min_support is a fraction from 0 to 1; for a number of baskets, set min_count")
    if settings.significance is not None and not 0 < settings.significance < 1:
        raise InputError("significance is a chance between 0 and 1, such as 0.05")
    if settings.substitutes and settings.trend:
        raise InputError("trend follows rules that occur, and substitutes hardly do: set only one of them")
    if settings.input_topic in (settings.output_topic, settings.summaries_topic, settings.rejected_topic):
        raise InputError(f"input_topic {settings.input_topic} is also an output topic")
    for bound in settings.where:
        if bound.name not in get_args(Measure):
            raise InputError(f"where names {bound.name!r}; the measures are {', '.join(get_args(Measure))}")
    for name in ("catalogue_item", "catalogue_name", "level", "antecedent_sum", "consequent_sum"):
        if getattr(settings, name) and not settings.catalogue:
            raise InputError(f"{name} names a column of the catalogue: set catalogue to its file")


def _check_spans(settings: Settings, given: Collection[str]) -> None:
    window, slide, trend = settings.window, settings.slide, settings.trend
    if not window.size or not slide.size or (trend and not trend.size):
        raise InputError("window, slide and trend must be above zero")
    if window.timed != slide.timed:
        raise InputError(
            f"window {window} and slide {slide} must both be durations, or both be basket counts"
        )
    if slide.size > window.size:
        raise InputError(f"slide {slide} is longer than window {window}, which would leave baskets out")
    if trend and window.timed == trend.timed and trend.size >= window.size and "window" in given:
        raise InputError(
            f"trend {trend} must be shorter than window {window}, to leave a rest to compare with"
        )
    if settings.grace.size and not settings.grace.timed:
        raise InputError(f"grace needs a unit, as in {settings.grace}s")
