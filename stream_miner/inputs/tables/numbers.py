"""A column of numbers as people write them: `$1,299.00`, `1.299,00 €`, `(5)`. Never guesses at `1,299`."""

import re
from decimal import Decimal

from stream_miner.errors import InputError
from stream_miner.inputs.tables.columns import Column, Table

_CURRENCY = r"(?:[A-Z]{0,3}[$£¥₠-⃀]|[A-Z]{3}|kr\.?|zł|Kč|Ft|Rp\.?|Rs\.?|Fr\.|lei)"
_WRITTEN = re.compile(
    rf"(?P<before>[-+(]?{_CURRENCY}?[-+(]?)(?P<digits>[\d.,]+(?:[eE][-+]?\d\d?)?)(?P<after>\)?{_CURRENCY}?[-)]?)",
    re.ASCII,
)
# The two dashes that stand for a minus, and the marks that can only group digits.
_PLAINER = str.maketrans("\u2212\u2013", "--", " '\u2019\u00a0\u2009\u202f")
_LONGEST = 60


def _with_marks(decimal: str, group: str) -> re.Pattern[str]:
    # India groups in twos above the thousands.
    whole = rf"\d*|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}"
    return re.compile(rf"(?=.?\d)(?:{whole})(?:[{decimal}]\d*)?(?:[eE].*)?")


_FITS = {".": _with_marks(".", ","), ",": _with_marks(",", ".")}


def read_numbers(table: Table, index: int, column: Column) -> list[Decimal | None]:
    """The exact number that each of the column's values spells, or None for a blank."""
    parts = {text: _parts(text) for text in column.texts if text}

    def refuse(text: str, why: str) -> InputError:
        place, name = table.place(column.first_row(text)), table.names[index] or index + 1
        return InputError(f"{place}: {text[:40]!r} under {name!r} {why}")

    # For each decimal mark, a number that can be read with no other.
    witnesses: dict[str, str] = {}
    unclear = None
    for text, (_, digits) in parts.items():
        marks = [mark for mark, pattern in _FITS.items() if pattern.fullmatch(digits)]
        if not marks:
            raise refuse(text, "is not a number; correct it, or leave it blank")
        if len(marks) == 1:
            witnesses.setdefault(marks[0], text)
        elif "," in digits or ("." in digits and not table.has_decimal_points):
            unclear = unclear or text
    if len(witnesses) > 1:
        raise refuse(
            witnesses[","], f"has a decimal comma, and {witnesses['.']!r} a point; write them one way"
        )
    if unclear and not witnesses:
        raise refuse(unclear, "may have decimals or thousands; write one number there with two decimals")
    plain = str.maketrans(",", ".", ".") if "," in witnesses else str.maketrans("", "", ",")
    numbers = {text: Decimal(sign + digits.translate(plain)) for text, (sign, digits) in parts.items()}
    return [numbers.get(text) for text in column.texts]


def is_positive(text: str) -> bool | None:
    """None for what is no number. The sign needs no decimal mark, and a unit may follow: `2 kg`."""
    sign, digits = _parts(re.sub(r"(?<=\d) ?[^\W\d_]+\.?$", "", text))
    if not any(pattern.fullmatch(digits) for pattern in _FITS.values()):
        return None
    return not sign and bool(re.match(r"[0.,]*[1-9]", digits))


def _parts(text: str) -> tuple[str, str]:
    """The sign and the digits, which are blank if this is no number."""
    found = _WRITTEN.fullmatch(text.translate(_PLAINER)) if len(text) <= _LONGEST else None
    if not found:
        return "", ""
    around = found["before"] + found["after"]
    return "-" if "-" in around or "(" in around else "", found["digits"]
