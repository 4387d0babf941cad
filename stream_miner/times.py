"""Event times, as microseconds since the epoch in UTC. Reads no clock."""

from datetime import UTC, date, datetime, timedelta, tzinfo

MILLISECOND_US = 1_000
SECOND_US = 1_000_000
MINUTE_US = 60 * SECOND_US
HOUR_US = 60 * MINUTE_US
DAY_US = 24 * HOUR_US

# Far enough from the ends of int64 that adding a window to either cannot overflow.
NO_TIME = -(2**62)
END_OF_TIME = 2**62

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
EARLIEST_US = (datetime(1900, 1, 1, tzinfo=UTC) - _EPOCH) // _MICROSECOND
LATEST_US = (datetime(5000, 1, 1, tzinfo=UTC) - _EPOCH) // _MICROSECOND


def parse_time(value: object, zone: tzinfo | None = None) -> int:
    """Read ISO 8601, or epoch seconds, ms or µs. A time with no zone is in `zone`, or UTC."""
    if isinstance(value, str):
        value = value.strip().upper()
        try:
            # Eight digits are a date, as in 20270102.
            is_number = "-" not in value and len(value) != 8 and value.replace(".", "", 1).isdigit()
            value = float(value) if is_number else datetime.fromisoformat(value)
        except ValueError:
            value = None
    if isinstance(value, datetime):
        time_us = to_microseconds(value, zone)
    elif type(value) is int or type(value) is float:
        # 10^11 is the year 5138 in seconds and 1973 in milliseconds, so the units do not overlap.
        size = abs(value)
        scale = SECOND_US if size < 1e11 else MILLISECOND_US if size < 1e14 else 1
        time_us = round(value * scale) if size < END_OF_TIME else END_OF_TIME
    elif isinstance(value, date):
        time_us = to_microseconds(datetime(value.year, value.month, value.day), zone)
    else:
        raise ValueError("is neither ISO 8601 nor an epoch number")
    if not EARLIEST_US <= time_us < LATEST_US:
        raise ValueError("is outside the years 1900 to 4999")
    return time_us


def to_microseconds(moment: datetime, zone: tzinfo | None = None) -> int:
    """Where a zone's clocks change, a repeated or skipped time takes the offset from before the change."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=zone or UTC)) - _EPOCH) // _MICROSECOND


def to_datetime(time_us: int) -> datetime:
    return _EPOCH + timedelta(microseconds=time_us)


def format_time(time_us: int) -> str:
    return to_datetime(time_us).isoformat().replace("+00:00", "Z")
