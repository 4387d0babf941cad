"""A column of times, spelled as spreadsheets and people spell them. Never guesses between day and month."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

import numpy as np

from stream_miner.errors import InputError
from stream_miner.inputs.columns import Column
from stream_miner.mining.baskets import Int64s
from stream_miner.times import DAY_US, NO_TIME, SECOND_US, parse_time

_YEAR_LAST = re.compile(r"(?:[^\W\d]+,? )?(\d\d?)[./ -] ?(\d\d?)[./ -] ?(?:\d{4}|\d\d)(?![\d:])")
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
_SERIAL_OF_EPOCH = 25_569
_PATTERN = "a pattern such as '%d/%m/%Y %H:%M'"
_ORDERS = ("day-first", "month-first")


def read_times(column: Column, time_format: str | None, place: Callable[[int], str]) -> Int64s:
    """Each row's time, or NO_TIME for a blank."""
    texts = column.texts
    filled = [text for text in texts if text]
    if not time_format and filled and all(map(_SERIAL.fullmatch, filled)):
        raise InputError(
            f"the time {filled[0]} may be a spreadsheet's day number or epoch seconds; "
            "set --time-format excel or --time-format epoch"
        )
    parse = _parser(time_format)
    times_us = {"": NO_TIME}
    for text in filled:
        with suppress(ValueError, OverflowError, re.error):
            times_us[text] = parse(text)
    if not time_format or time_format in _ORDERS:
        times_us |= _read_spelled([text for text in filled if text not in times_us], time_format)
    if (unread := column.spread([text not in times_us for text in texts])).any():
        row, spelling = int(unread.argmax()), f" in the format {time_format}" if time_format else ""
        raise InputError(
            f"{place(row)}: {texts[column.codes[row]]!r} is not a date{spelling}; "
            f"correct it, set --time-format to {_PATTERN}, or join two columns as Date+Time"
        )
    by_row: Int64s = np.array([times_us[text] for text in texts], np.int64)[column.codes]
    return by_row


def _parser(time_format: str | None) -> Callable[[str], int]:
    if not time_format or time_format in _ORDERS:
        return lambda text: parse_time(None if _COMPACT.fullmatch(text) else text)
    if time_format == "epoch":
        return lambda text: parse_time(float(text))
    if time_format == "excel":
        return lambda text: parse_time(
            round((float(text.replace(",", ".")) - _SERIAL_OF_EPOCH) * (DAY_US // SECOND_US))
        )
    if "%" not in time_format:
        raise InputError(f"--time-format is day-first, month-first, excel, epoch or {_PATTERN}")
    return lambda text: parse_time(datetime.strptime(text, time_format))


def _read_spelled(texts: list[str], order: str | None) -> dict[str, int]:
    """The times among these that are neither ISO 8601 nor epoch numbers."""
    numbered = {text: (int(m[1]), int(m[2])) for text in texts if (m := _YEAR_LAST.match(text))}
    day_first = (order or _order_of(numbered)) == "day-first"
    # pandas takes the order as a hint, and would swap a date that does not fit it.
    fitting = [text for text, (first, second) in numbered.items() if (second if day_first else first) <= 12]
    others = [text for text in texts if text not in numbered and _WHOLE_DATE.search(text)]
    return _read_with_pandas(fitting, day_first) | _read_with_pandas(others, day_first=False)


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


def _read_with_pandas(texts: list[str], day_first: bool) -> dict[str, int]:
    if not texts:
        return {}
    import pandas as pd  # Slow to load, and most files need none of it.

    moments = pd.to_datetime(texts, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    readable = (moments.year >= 1900) & (moments.year < 5000)
    times_us = moments.as_unit("us").asi8.tolist()
    return {
        text: time_us for text, time_us, is_time in zip(texts, times_us, readable, strict=True) if is_time
    }
