"""Items are compared exactly, as in the daemon, so é and e with a combining accent are two. This says so."""

import logging
import unicodedata
from collections.abc import Iterable
from itertools import filterfalse

from stream_miner.inputs.tables.columns import counted

log = logging.getLogger(__name__)

_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def warn_of_lookalikes(items: Iterable[str]) -> None:
    first_of: dict[str, str] = {}
    pairs = []
    for item in filterfalse(str.isdecimal, items):
        look = " ".join(
            unicodedata.normalize("NFKC", item).translate(_STRAIGHT).casefold().rstrip(".").split()
        )
        if (first := first_of.setdefault(look, item)) != item:
            pairs.append((first, item))
    if pairs:
        more = f", as do {counted(len(pairs) - 1, 'more pair')}" if len(pairs) > 1 else ""
        log.warning(f"{pairs[0][0]!a} and {pairs[0][1]!a} look alike but count as two items{more}")
