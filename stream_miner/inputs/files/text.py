"""A text file's bytes as UTF-8."""

import codecs
import logging
import re
from collections import deque
from itertools import islice

from stream_miner.errors import InputError
from stream_miner.inputs.tables.table import list_names

log = logging.getLogger(__name__)

_BLOCK_BYTES = 1 << 20
_WESTERN = "cp1252"
# What Windows and its spreadsheets save in, from Western Europe to East Asia.
_ENCODINGS = (
    *("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5hkscs"),
    *(f"cp{page}" for page in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 1257, 874, 932, 949)),
)
# A word with a byte above ASCII. In East Asian pages, a letter's second byte may be any of @ to ~.
_ACCENTED = re.compile(rb"(?<![A-Za-z])[A-Za-z]{0,30}[\x80-\xff][@-{}~\x80-\xff]{0,60}")
# A Latin letter or a quotation mark in UTF-8, amid plain letters.
_UTF8_WORD = re.compile(rb"[A-Za-z]{2}(?:[\xc2-\xc5]|\xe2\x80)[\x80-\xbf]|\xc3[\x80-\xbf][A-Za-z]{2}")


def as_utf8(data: bytes, encoding: str | None) -> bytes:
    """`encoding` serves only files that are not UTF-8, since one setting covers the catalogue too."""
    if b"\0" in data or not _is_utf8(data):
        try:
            data = data.decode(encoding := encoding or _guess(data)).encode()
        except UnicodeError:
            raise InputError(f"this is not plain text in {encoding}; set --encoding") from None
        if b"\0" in data:
            raise InputError("this is not plain text, since it holds NUL bytes; save it as UTF-8 text")
    # Files that were joined keep each one's byte-order mark, and Windows' `copy` ends them with Ctrl-Z.
    data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n").removesuffix(b"\x1a")
    # Markdown's fence would otherwise become an item.
    return re.sub(rb"(?m)^```\w*", b"", data) if data.startswith(b"```") else data


def _is_utf8(data: bytes) -> bool:
    # This decodes in blocks, since the whole file as one string can take four times the memory.
    blocks = (data[start : start + _BLOCK_BYTES] for start in range(0, len(data), _BLOCK_BYTES))
    try:
        deque(codecs.iterdecode(blocks, "utf-8"), maxlen=0)
    except UnicodeDecodeError:
        return False
    return True


def _guess(data: bytes) -> str:
    """chardet alone reads Gruyère as Gruyčre. So it sees only accented words, and must win by a margin."""
    import chardet

    if b"\0" in data:
        return chardet.detect(data, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    found = (word for line in data.splitlines() if not line.isascii() for word in _ACCENTED.findall(line))
    words = list(dict.fromkeys(islice(found, 20_000)))
    for word in filter(_is_utf8, filter(_UTF8_WORD.search, words)):
        raise InputError(f"{word.decode()!r} is in UTF-8 and other words are not; save all of it as UTF-8")
    sample = b",".join(words)
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS)
    scores = {codecs.lookup(each["encoding"] or _WESTERN).name: each["confidence"] for each in guesses}
    best, western = max(scores, key=scores.__getitem__), scores.get(_WESTERN, 0)
    shown = {
        page: list_names([word.decode(page, "replace") for word in words[:5]]) for page in (_WESTERN, best)
    }
    if scores[best] < 1.5 * western or sample.decode(best, "replace") == sample.decode(_WESTERN, "replace"):
        best = _WESTERN
    elif scores[best] < (2 if len(words) > 4 else 5) * western:
        choices = ", or ".join(f"--encoding {page} for {reading}" for page, reading in shown.items())
        raise InputError(f"cannot tell the encoding; set {choices}")
    log.warning(f"read as {best}, as in {shown[best]}; if that is wrong, set --encoding")
    return best
