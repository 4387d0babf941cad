"""The formats of other mining tools. FIMI's and SPMF's are read, and Weka's and Orange's refused by name."""

import re

from stream_miner.data.baskets import Baskets
from stream_miner.errors import InputError
from stream_miner.inputs.arrays import Events
from stream_miner.inputs.files.progress import reported
from stream_miner.inputs.files.sources import UNREAD_FORMATS, Source
from stream_miner.inputs.scalars import normalised
from stream_miner.inputs.tables.layouts import named_columns
from stream_miner.settings import Settings

_SAMPLE_BYTES = 100_000
_MARKUP = {
    ".arff": rb'(?im)^"?@relation\s',
    # Orange's second line gives each column's type, and its third holds nothing but flags.
    ".tab": rb"\A.*\n(?=.*\t)(?:.*\t)?(?:[cds]|continuous|discrete|string)(?:\t.*|\r)?\n"
    rb"(?:\t|class|meta|ignore|weight|\b[cmiw]\b)*\r?\n",
}
# Comments, and SPMF's metadata. A line may still begin with an item such as #10 or @ann.
_REMARK = re.compile(rb"(?m)^(?:(?:#+|%|//)(?!\S)|[#%][A-Za-z](?=.*\n\d)|@CONVERTED_FROM_|@[A-Z_]+=)[^\r\n]*")
# A line of SPMF's utility files holds its items, their total utility, and the utility of each.
_UTILITY = re.compile(rb"(?m)^(\d[\d ]*):-?[\d.]+:-?\d[\d. :-]*(?=\r?$)")


def read(source: Source, settings: Settings) -> Events | None:
    """The baskets of a file whose items are separated by spaces, whatever its name. None for any other."""
    if source.kind not in ("text", "csv", "tsv", "dat"):
        return None
    top = source.utf8[:_SAMPLE_BYTES]
    _refuse_markup(top, settings)
    is_dat = source.kind == "dat" or re.search(rb"(?m)^@(CONVERTED_FROM_|ITEM=)", top)
    if not is_dat and (source.kind == "tsv" or named_columns(settings) or _has_separator(top)):
        return None
    data = _REMARK.sub(b"", source.utf8) if any(mark in source.utf8 for mark in b"#%/@") else source.utf8
    data = _UTILITY.sub(rb"\1", data) if _UTILITY.match(data.lstrip()) else data
    if re.search(rb" -1 +-2\b", top):
        raise InputError("SPMF's sequence databases are not read; give each basket a line of its own")
    if not is_dat and (_has_separator(data) or not re.search(rb"\S +\S", source.utf8)):
        return None
    if not is_dat and re.search(rb"[^\d\s]", data):
        if source.kind == "csv" or settings.layout:
            return None
        raise InputError(
            "cannot tell whether spaces part the items; if they do, read it from a file called .dat; "
            "if each line is one item, set --layout lines"
        )
    if named_columns(settings) or settings.layout not in (None, "lines"):
        raise InputError("a .dat file has a basket a line and no columns; leave out fields and --layout")
    lines = data.splitlines()
    rows = (line.decode().split() for line in reported("reading", lines, len(lines)))
    baskets = Baskets.from_lists(filter(None, rows))
    name_of = dict(re.findall(r"(?m)^@ITEM=(\d+)=(.*)", source.utf8.decode() if b"@ITEM=" in top else ""))
    names = normalised([name_of.get(item, item).strip() for item in baskets.names], settings.placeholder)
    return Events.of_baskets(Baskets.from_codes(baskets.starts, baskets.items, names))


def _has_separator(data: bytes) -> bool:
    return any(mark in data for mark in b",;|\t") and bool(re.search(rb"[,;|\t]", _REMARK.sub(b"", data)))


def _refuse_markup(top: bytes, settings: Settings) -> None:
    for suffix, markup in _MARKUP.items():
        if re.search(markup, top):
            raise InputError(UNREAD_FORMATS[suffix])
    if b"=" in top and not settings.layout and not named_columns(settings):
        # An item may be called size=2, but then no other is called just size.
        cells = {cell.strip() for cell in re.split(rb"[,\r\n]", top)}
        if any((found := re.fullmatch(rb"(.+?) ?= ?[\d.]+", cell)) and found[1] in cells for cell in cells):
            raise InputError(f"{UNREAD_FORMATS['.basket']}; if those are parts of names, set --layout lines")
