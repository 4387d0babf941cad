"""What one value means, in an event or in a table's cell. A ValueError says what is wrong with it."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, tzinfo
from decimal import Decimal
from operator import attrgetter
from typing import Any

import numpy as np

from stream_miner.data.baskets import Baskets, composed
from stream_miner.times import NO_TIME, SECOND_US, parse_time

LAST_VERSION = 2**63 - 1
VERSION_NUMBER = re.compile(r"\s*[-+]?\d{1,30}(\.\d{0,30})?\s*")
# Stands for a list or an object in a place where one value belongs. Its text matches no condition.
NESTED = ("|",)
NESTED_TEXT = str(NESTED)
# Versions below this keep six decimals, as times in seconds or milliseconds need. Greater ones keep none.
_FINE_VERSIONS = 2**42
# As microseconds, a greater number would lie past the year 5000.
_LEAST_NANOSECONDS = 10**17


def normalised(texts: list[str], placeholders: Collection[str] = ()) -> list[str]:
    """The texts in Unicode's NFC, so that é has one spelling, and with blanks for the placeholders."""
    texts = composed(texts)
    if placeholders and (blanks := set(composed(list(placeholders))).intersection(texts)):
        return ["" if text in blanks else text for text in texts]
    return texts


def with_normalised_items(baskets: Baskets, placeholders: Collection[str]) -> Baskets:
    names = normalised(baskets.names, placeholders)
    return baskets if names is baskets.names else Baskets.from_codes(baskets.starts, baskets.items, names)


def as_text(value: Any) -> str:
    """Trimmed text, which is blank for a null. A data frame stores 7 as 7.0 in a column that has a gap."""
    if isinstance(value, str):
        return str.strip(value)
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_label(value: Any) -> str:
    """The text of an id, a segment or a dimension."""
    if value is NESTED:
        raise ValueError("is neither text nor a number")
    if isinstance(value, float) and abs(value) > 2**53:
        raise ValueError("is a floating-point number too large to be exact")
    return as_text(value)


def as_item(value: Any) -> str:
    text = as_label(value)
    if isinstance(value, bool) or (isinstance(value, float) and text and not value.is_integer()):
        raise ValueError("is neither text nor an integer")
    return text


def as_time(zone: tzinfo | None, value: Any) -> int:
    if value is None or value == "":
        return NO_TIME
    return parse_time(value // 1000 if type(value) is int and value >= _LEAST_NANOSECONDS else value, zone)


def times_with_zones(values: Any) -> Any:
    """A shortcut for the usual column, where each time is ISO 8601 with a zone. None for any other."""
    with suppress(TypeError, ValueError):
        moments = list(map(datetime.fromisoformat, values))
        if all(map(attrgetter("tzinfo"), moments)):
            seconds = np.fromiter(map(datetime.timestamp, moments), np.float64, len(moments))
            # Up to here, which is the year 2106, a float holds each microsecond exactly enough.
            if seconds.min() >= 0 and seconds.max() < 2**32:
                return np.rint(seconds * SECOND_US)
    return None


def as_version(zone: tzinfo, value: Any) -> int:
    """A number or a time as a 64-bit integer, such that later versions are greater."""
    if type(value) is str and VERSION_NUMBER.fullmatch(value):
        value = Decimal(value)
    if type(value) not in (int, float, Decimal):
        try:
            return as_time(zone, value)
        except ValueError:
            raise ValueError("is neither a number nor a time") from None
    if not -_FINE_VERSIONS < value < 2**62:
        raise ValueError("is too large for a version")
    if value < _FINE_VERSIONS:
        return int(value * SECOND_US)
    return _FINE_VERSIONS * (SECOND_US - 1) + int(value)
