"""What a value in an event means. A message names its field, and never the value, which may be personal."""

import re
from collections.abc import Iterable
from datetime import date, tzinfo
from decimal import Decimal
from typing import Any

import msgspec

from stream_miner.inputs.events.paths import MISSING
from stream_miner.times import SECOND_US, parse_time

LAST_VERSION = 2**63 - 1
# Versions below this keep six decimals, as times in seconds or milliseconds need. Greater ones keep none.
_FINE_VERSIONS = 2**42
_NUMBER_KINDS = (int, float, Decimal)
_NUMBER = re.compile(r"\s*[-+]?\d{1,30}(\.\d{0,30})?\s*")


def compound_id(parts: Iterable[str]) -> str:
    """One id from several, such that ("a,b", "c") and ("a", "b,c") differ."""
    return msgspec.json.encode(list(parts)).decode()


def as_text(found: Any, field: str) -> str:
    """Trimmed, and blank for a null."""
    kind = type(found)
    if kind is str:
        return str.strip(found)
    if found is None or found is MISSING:
        return ""
    if kind is bool:
        return "true" if found else "false"
    if kind is float and found.is_integer():
        return str(int(found))
    if kind in _NUMBER_KINDS or isinstance(found, date):
        return str(found)
    raise ValueError(f"{field} is neither text nor a number")


def as_condition_text(found: Any) -> str:
    """A list or an object is blank if it is empty, and otherwise equal to nothing."""
    try:
        return as_text(found, "")
    except ValueError:
        return "|" if found else ""


def as_id(found: Any, field: str) -> str:
    if type(found) is int:
        return str(found)
    if type(found) in (float, bool):
        raise ValueError(f"{field} is neither text nor an integer")
    return as_text(found, field)


def as_version(found: Any, field: str, zone: tzinfo) -> int:
    """A number or a time, as 64 bits in the same order."""
    if type(found) is str and _NUMBER.fullmatch(found):
        found = Decimal(found)
    if type(found) not in _NUMBER_KINDS:
        try:
            return parse_time(found, zone)
        except ValueError:
            raise ValueError(f"{field} is neither a number nor a time") from None
    if not -_FINE_VERSIONS < found < 2**62:
        raise ValueError(f"{field} is too large for a version")
    if found < _FINE_VERSIONS:
        return int(found * SECOND_US)
    return _FINE_VERSIONS * (SECOND_US - 1) + int(found)


def is_purchase(quantity: Any, field: str) -> bool:
    """A line that gives no quantity is one."""
    text = as_text(quantity, field)
    try:
        return not text or float(text) > 0
    except ValueError:
        raise ValueError(f"{field} is not a number") from None
