"""A column of times, spelled as spreadsheets and people spell them. Never guesses between day and month."""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from functools import partial
from itertools import compress

import numpy as np

from stream_miner.data.baskets import Int64s
from stream_miner.errors import InputError
from stream_miner.inputs.cells import Cells
from stream_miner.times import NO_TIME, parse_time

_YEAR_LAST = re.compile(r"(?:[^\W\d]+,? )?(\d\d?)[./ -] ?(\d\d?)[./ -] ?(\d{4}|\d\d)(?![\d:])")
# pandas would fill in what is missing, so a year, a month and a day must all be there.
_WHOLE_DATE = re.compile(
    r"^\d{4}[./-]\d\d?[./-]\d|^\d{8}(\d{4}|\d{6})$"
    r"|\d\d?\w{0,2}[ ./-]*[a-z]{3,}[ .,/-]*\d{2,4}(?![\d:])|[a-z]{3,}\W+\d\d?\w{0,2}\W.*\d{4}",
    re.IGNORECASE,
)
# 202603041015 would pass for epoch milliseconds.
_COMPACT = re.compile(r"(19|20)\d\d[01]\d[0-3]\d[0-2]\d[0-5]\d([0-5]\d)?")
# Spreadsheets count days from 1899-12-30, so 1954 to 2119 is 20,000 to 80,000.
_SERIAL = re.compile(r"[2-7]\d{4}([.,]\d+)?")
_DAY_ZERO = datetime(1899, 12, 30)
_HAS_ZONE = re.compile(r"\d:\d\d.*(Z|UTC|GMT|[+-]\d\d?(:?\d\d)?)\b", re.IGNORECASE)
# pandas reads UTC+1 as POSIX does, an hour behind UTC. JavaScript adds the zone's name in brackets.
_NAMED_OFFSET = re.compile(r"(?:UTC|GMT) ?([+-][\d:]+)(?: \(.*\))?$", re.IGNORECASE)
_LONGEST = 100
_PATTERN = "a pattern such as '%d/%m/%Y %H:%M'"
_ORDERS = ("day-first", "month-first")


def read_times(column: Cells, time_format: str | None, zone: tzinfo, place: Callable[[int], str]) -> Int64s:
    """Each row's time, or NO_TIME for a blank."""
    texts = column.texts
    filled = list(filter(None, texts))
    if not time_format and filled and all(map(_SERIAL.fullmatch, filled)):
        raise InputError(
            f"the time {filled[0]} may be a spreadsheet's day number or epoch seconds; "
            "set --time-format excel or --time-format epoch"
        )
    times_us = _each(_parser(time_format, zone), texts)
    if None in times_us and (not time_format or time_format in _ORDERS):
        rest = {text: None for text, time_us in zip(texts, times_us, strict=True) if time_us is None}
        spelled = _read_spelled([text for text in rest if len(text) <= _LONGEST], time_format, zone)
        times_us = list(map(spelled.get, texts, times_us, strict=True))
    if None in times_us:
        row = int(column.spread([time_us is None for time_us in times_us]).argmax())
        spelling = f" in the format {time_format}" if time_format else ""
        raise InputError(
            f"{place(row)}: {texts[column.codes[row]][:_LONGEST]!r} is not a date{spelling}; "
            f"correct it, set --time-format to {_PATTERN}, or join two columns as Date+Time"
        )
    return column.spread(times_us, np.int64)


def _each(parse: Callable[[str], int], texts: list[str]) -> list[int | None]:
    times_us: list[int | None] = []
    for text in texts:
        try:
            times_us.append(parse(text) if text else NO_TIME)
        except ValueError, OverflowError, re.error:
            times_us.append(None)
    return times_us


def _parser(time_format: str | None, zone: tzinfo) -> Callable[[str], int]:
    if not time_format or time_format in _ORDERS:
        return lambda text: parse_time(None if text.isdigit() and _COMPACT.fullmatch(text) else text, zone)
    if time_format == "epoch":
        return lambda text: parse_time(float(text))
    if time_format == "excel":
        return lambda text: parse_time(_from_day_number(float(text.replace(",", "."))), zone)
    if "%" not in time_format:
        raise InputError(f"--time-format is day-first, month-first, excel, epoch or {_PATTERN}")
    return lambda text: parse_time(datetime.strptime(text, time_format), zone)


def _from_day_number(days: float) -> datetime:
    return _DAY_ZERO + timedelta(seconds=round(days * 86_400))


def _read_spelled(texts: list[str], order: str | None, zone: tzinfo) -> dict[str, int]:
    """The times among these that are neither ISO 8601 nor epoch numbers."""
    numbered = {text: (int(m[1]), int(m[2])) for text in texts if (m := _YEAR_LAST.match(text))}
    if not order:
        _check_year_is_last(list(numbered))
    day_first = (order or _order_of(numbered)) == "day-first"
    # pandas takes the order as a hint, and would swap a date that does not fit it.
    fitting = [text for text, (first, second) in numbered.items() if (second if day_first else first) <= 12]
    others = [text for text in texts if text not in numbered and _WHOLE_DATE.search(text)]
    return _read_with_pandas(fitting, day_first, zone) | _read_with_pandas(others, False, zone)


def _check_year_is_last(texts: list[str]) -> None:
    """26-03-14, 26-03-15 and 26-03-16 are more likely three days than three years."""
    dates = [tuple(map(int, found.groups())) for found in map(_YEAR_LAST.match, texts) if found]
    if dates and all(month <= 12 and 1 <= day <= 31 for _, month, day in dates):
        firsts, _, lasts = map(set, zip(*dates, strict=True))
        if len(firsts) < len(lasts):
            raise InputError(
                f"{texts[0]!r} may have the year first; set --time-format to a pattern such as '%y-%m-%d', "
                "or else to day-first or month-first"
            )


def _order_of(numbered: dict[str, tuple[int, int]]) -> str:
    day_first = next((text for text, (first, _) in numbered.items() if first > 12), None)
    month_first = next((text for text, (_, second) in numbered.items() if second > 12), None)
    if day_first and month_first:
        raise InputError(f"{day_first!r} has the day first and {month_first!r} the month; spell them one way")
    unclear = next((text for text, (first, second) in numbered.items() if first != second), None)
    if unclear and not day_first and not month_first:
        raise InputError(
            f"{unclear!r} may have the day or the month first, and no other date tells; "
            "set --time-format day-first or --time-format month-first"
        )
    return "day-first" if day_first else "month-first"


def _read_with_pandas(texts: list[str], day_first: bool, zone: tzinfo) -> dict[str, int]:
    if not texts:
        return {}
    import pandas as pd  # Slow to load, and most files need none of it.

    given, texts = texts, [_NAMED_OFFSET.sub(r" \1", text) for text in texts]
    # Times are parsed as UTC, since pandas takes no mixture of zones, and the zoneless ones are then moved.
    parse = partial(pd.to_datetime, dayfirst=day_first, utc=True, errors="coerce")
    with warnings.catch_warnings(action="ignore"):
        # One pattern for all the texts is many times quicker, but pandas guesses only plain ones reliably.
        pattern = pd.tseries.api.guess_datetime_format(texts[0], dayfirst=day_first) or ""
        is_safe = re.fullmatch(rf"{'%d.%m' if day_first else '%m.%d'}.%Y( %H:%M(:%S)?)?", pattern)
        moments = pd.Series(parse(texts, format=pattern if is_safe else "mixed").as_unit("us"), given)
        if is_safe and (rest := moments.isna().to_numpy()).any():
            moments[rest] = parse(list(compress(texts, rest)), format="mixed").as_unit("us")
    moments, times_us = moments.dropna().dt.tz_localize(None), {}
    for text, moment in zip(moments.index.tolist(), moments.to_numpy().tolist(), strict=True):
        with suppress(ValueError):
            times_us[text] = parse_time(moment, None if _HAS_ZONE.search(text) else zone)
    return times_us
