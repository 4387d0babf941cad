"""Numbers as people write them: `$1,299.00`, `1.299,00 €`, `(5)`. Never guesses at `1,299`."""

import re
from collections.abc import Iterable
from decimal import Decimal

_CURRENCY = r"(?:[A-Z]{0,3}[$£¥₠-⃀]|[A-Z]{3}|kr\.?|zł|Kč|Ft|Rp\.?|Rs\.?|Fr\.|lei)"
_WRITTEN = re.compile(
    rf"(?P<before>[-+(]?{_CURRENCY}?[-+(]?)(?P<digits>[\d.,]+(?:[eE][-+]?\d\d?)?)(?P<after>\)?{_CURRENCY}?[-)]?)",
    re.ASCII,
)
# Turns the two dashes that stand for a minus into one, and drops the marks that can only group digits.
_PLAINER = str.maketrans("\u2212\u2013", "--", " '\u2019\u00a0\u2009\u202f")
_LONGEST = 60


def _with_marks(decimal: str, group: str) -> re.Pattern[str]:
    # India groups in twos above the thousands.
    whole = rf"\d*|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}"
    return re.compile(rf"(?=.?\d)(?:{whole})(?:[{decimal}]\d*)?(?:[eE].*)?")


_FITS = {".": _with_marks(".", ","), ",": _with_marks(",", ".")}


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that a column's numbers show beyond doubt, as `1,5` shows a comma."""
    fitting = (_fitting_marks(_parts(text)[1]) for text in texts)
    return {marks[0] for marks in fitting if len(marks) == 1}


def as_number(marks: set[str], prefers_point: bool, text: str) -> Decimal | None:
    """The exact number, or None for a blank. `marks` are the `decimal_marks` of its column, if it has one."""
    if not text:
        return None
    sign, digits = _parts(text)
    if not (fitting := _fitting_marks(digits)):
        raise ValueError("is not a number")
    if len(marks) > 1 and "," in digits:
        raise ValueError("has a decimal comma, and another number a point; write them one way")
    if len(fitting) > 1 and not marks and ("," in digits or ("." in digits and not prefers_point)):
        raise ValueError("may have decimals or thousands; write it with two decimals")
    decimal, group = ",." if fitting == [","] or marks == {","} else ".,"
    return Decimal(sign + digits.replace(group, "").replace(decimal, "."))


def is_purchase(quantity: str) -> bool:
    """Whether a quantity is above zero, or not given. A unit may follow it, as in `2 kg`."""
    sign, digits = _parts(re.sub(r"(?<=\d) ?[^\W\d_]+\.?$", "", quantity))
    if quantity and not _fitting_marks(digits):
        raise ValueError("is not a number")
    return not quantity or (not sign and bool(re.match(r"[0.,]*[1-9]", digits)))


def _fitting_marks(digits: str) -> list[str]:
    return [mark for mark, pattern in _FITS.items() if pattern.fullmatch(digits)]


def _parts(text: str) -> tuple[str, str]:
    """The sign and the digits, which are blank if this is no number."""
    found = _WRITTEN.fullmatch(text.translate(_PLAINER)) if len(text) <= _LONGEST else None
    if not found:
        return "", ""
    around = found["before"] + found["after"]
    return "-" if "-" in around or "(" in around else "", found["digits"]
