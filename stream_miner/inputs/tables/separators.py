"""Which character separates the cells of a row, or the items of a basket that is written in one cell."""

import ast
import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice

import msgspec

from stream_miner.data.baskets import Baskets
from stream_miner.errors import InputError
from stream_miner.inputs.cells import Cells

# In a tie the earlier one wins, since names and numbers often hold commas, and seldom tabs.
_SEPARATORS = "\t;,|"
_ANY_SEPARATOR = re.compile(f"[{_SEPARATORS}]")
_SAMPLE_LINES = 1_000
_QUOTED_LIST = re.compile(r"""\[\s*["'].*\]""", re.DOTALL)
_BRACKETED = re.compile(r"\[([^\[\]]*)\]|\{([^{}]*)\}")


def choose_separator(lines: Iterable[str]) -> str:
    """The one that splits most lines. `csv.Sniffer` expects rows of one length, which baskets are not."""
    sample = list(islice(filter(_ANY_SEPARATOR.search, lines), _SAMPLE_LINES))
    splits = {
        mark: sum(len(_split(line, mark)) > 1 for line in sample if mark in line) for mark in _SEPARATORS
    }
    return max(splits, key=splits.__getitem__) if any(splits.values()) else ","


def _split(text: str, separator: str) -> list[str]:
    lines = text.replace("\r", "\n").split("\n")
    return [cell for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) for cell in row]


def share_of_lists(column: Cells) -> float:
    """The fraction of filled cells that look like a whole basket."""
    listed = [bool(_ANY_SEPARATOR.search(text) or _BRACKETED.fullmatch(text)) for text in column.texts]
    return int(column.spread(listed).sum()) / max(1, int(column.filled().sum()))


def split_cells(column: Cells) -> Baskets:
    """A basket from each cell: `a,b`, `a;b`, `a|b`, `{a,b}`, or a list as JSON or Python prints it."""
    texts = column.texts
    separator = choose_separator(texts)
    return Baskets.from_lists([_items_of(text, separator) for text in texts]).take(column.codes)


def _items_of(text: str, separator: str) -> Sequence[str | int | None]:
    if text.startswith("["):
        with suppress(ValueError):
            return msgspec.json.decode(text, type=list[str | int | None])
    if _QUOTED_LIST.fullmatch(text):
        # Python would join 'a' 'b', as numpy prints an array, into one item.
        with suppress(ValueError, SyntaxError, TypeError):
            if not re.search(r"""["']\s+["']""", text):
                return msgspec.convert(ast.literal_eval(text), list[str | int | None])
        raise InputError(f'{text[:60]!r} is not a list of items; write it as ["a", "b"] or as a,b')
    return _split(text[1:-1] if _BRACKETED.fullmatch(text) else text, separator)
