"""Warns of items whose names differ only in case, spacing or punctuation, since they count as two."""

import logging
import unicodedata
from collections.abc import Iterable
from itertools import filterfalse

from stream_miner.inputs.tables.table import counted

log = logging.getLogger(__name__)

_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def warn_of_lookalikes(items: Iterable[str]) -> None:
    first_of: dict[str, str] = {}
    pairs = []
    for item in filterfalse(str.isdecimal, items):
        plain = unicodedata.normalize("NFKC", item).translate(_STRAIGHT).casefold().rstrip(".")
        if (first := first_of.setdefault(" ".join(plain.split()), item)) != item:
            pairs.append((first, item))
    if pairs:
        more = f", as do {counted(len(pairs) - 1, 'more pair')}" if len(pairs) > 1 else ""
        log.warning(f"{pairs[0][0]!a} and {pairs[0][1]!a} look alike but count as two items{more}")
