"""Settings that say where baskets come from, and how an event or a table holds one."""

import re
from datetime import UTC, tzinfo
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from stream_miner.errors import InputError
from stream_miner.settings.presets import with_preset
from stream_miner.settings.servers import ServerSettings
from stream_miner.settings.values import about

# What Kafka allows in a topic's name, with room for our suffixes. Redis patterns take it literally.
NAME = r"^[A-Za-z0-9._-]{1,200}\Z"

# These decide what a stored batch holds.
FIELDS = (
    *("id_field", "time_field", "items_field", "name_field", "quantity_field", "version_field", "line_field"),
    *("segment_field", "dimension_field", "range_field", "keep_if", "cancel_if", "time_zone"),
    *("envelope", "placeholder"),
)
TABLES = ("layout", "time_format", "sheet", "encoding")


class InputSettings(ServerSettings, frozen=True, kw_only=True):
    input_topic: Annotated[str, about("Topic of basket events.", pattern=NAME)] = "baskets"
    input_format: Annotated[Literal["json", "msgpack", "avro"], about("Encoding of events.")] = "json"
    preset: Annotated[str | None, about("Field settings for a known source, such as shopify.")] = None

    id_field: Annotated[tuple[str, ...], about("Path or column of the id; repeat for a compound id.")] = ()
    time_field: Annotated[str | None, about("Path or column of the time.")] = None
    items_field: Annotated[str | None, about("Path or column of the items.")] = None
    name_field: Annotated[str | None, about("Path or column of each item's display name.")] = None
    quantity_field: Annotated[str | None, about("Path or column of each item's quantity.")] = None
    version_field: Annotated[str | None, about("Path or column that orders the versions of an order.")] = None
    line_field: Annotated[str | None, about("Path of the line's id, where each event is an order line.")] = (
        None
    )
    segment_field: Annotated[str | None, about("Path or column whose values each get their own rules.")] = (
        None
    )
    dimension_field: Annotated[
        tuple[str, ...], about("Path or column that becomes an item: channel=web.")
    ] = ()
    range_field: Annotated[
        tuple[str, ...], about("A number and its cuts, as in total=50:100, which gives total=[50,100).")
    ] = ()
    keep_if: Annotated[tuple[str, ...], about("Count only events where path=a|b or path!=a|b holds.")] = ()
    cancel_if: Annotated[tuple[str, ...], about("An event where this holds cancels its order.")] = ()
    time_zone: Annotated[str | None, about("Zone of times that have none, and of hour and weekday.")] = None
    envelope: Annotated[str | None, about("Path of the event within its envelope, as payload.")] = None
    placeholder: Annotated[tuple[str, ...], about("An id or item that stands for none.")] = ()

    layout: Annotated[Literal["lines", "long", "onehot"] | None, about("How a table holds baskets.")] = None
    time_format: Annotated[
        str | None, about("Times in a table: day-first, month-first, excel, epoch or a strptime pattern.")
    ] = None
    sheet: Annotated[str | None, about("Sheet of a workbook.")] = None
    encoding: Annotated[str | None, about("Encoding of a file that is not UTF-8, as cp1252.")] = None

    @property
    def zone(self) -> tzinfo:
        return _zone(self.time_zone)

    def zone_of(self, field: str | None) -> tzinfo:
        """WooCommerce's `date_created_gmt` has no Z, and is UTC wherever the shop is."""
        return UTC if re.search(r"[_ (](gmt|utc)\)?\??\Z", field or "", re.IGNORECASE) else self.zone

    @property
    def names_fields(self) -> bool:
        """Whether events have other than the default shape."""
        return any(getattr(self, name) for name in FIELDS if name != "time_zone")

    @property
    def can_cancel(self) -> bool:
        """A version or line whose quantities are all zero cancels too, and a table's need not be named."""
        return bool(self.cancel_if or self.quantity_field or self.version_field or self.line_field)


def complete(given: dict[str, Any]) -> dict[str, Any]:
    """The settings as given, checked, with those that follow from them."""
    _zone(given.get("time_zone"))
    _check_encoding(given.get("encoding"))
    if given.get("input_format") == "avro" and not given.get("schema_registry"):
        raise InputError("input_format avro needs schema_registry, the URL of the registry")
    return with_preset(given) if given.get("preset") else given


def _check_encoding(name: str | None) -> None:
    try:
        "a".encode(name or "utf-8")
    except LookupError, ValueError:
        raise InputError(f"encoding cannot be {name!r}: give a name such as cp1252 or shift_jis") from None


def _zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise InputError(f"time_zone cannot be {name!r}: give a name such as Europe/London or UTC") from None
