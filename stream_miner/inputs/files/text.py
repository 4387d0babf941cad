"""A text file's bytes as UTF-8. Refuses where two code pages are about as likely and read it differently."""

import codecs
import logging
import re
from collections import deque
from itertools import islice

from stream_miner.errors import InputError
from stream_miner.inputs.tables.columns import list_names

log = logging.getLogger(__name__)

_BLOCK_BYTES = 1 << 20
_WESTERN = "cp1252"
# What Windows and its spreadsheets save in, from Western Europe to East Asia.
_ENCODINGS = (
    *("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 1257, 874, 932, 949)),
    *("gb18030", "big5hkscs"),
)
# A word with a byte above ASCII. In East Asian pages, a letter's second byte may be any of @ to ~.
_ACCENTED = re.compile(rb"(?<![A-Za-z])[A-Za-z]{0,30}[\x80-\xff][@-{}~\x80-\xff]{0,60}")
_SAMPLE_WORDS = 20_000
# How many times likelier than the Western page another must be, to be a doubt and to be the answer.
# On a few words chardet's scores lie close together, and it would read Gruyère as Gruyčre.
_DOUBT, _CERTAIN, _CERTAIN_OF_A_FEW = 1.5, 2, 5
_FEW_WORDS = 4


def as_utf8(data: bytes, encoding: str | None) -> bytes:
    """`encoding` serves only files that are not UTF-8, since one setting covers the catalogue too."""
    if b"\0" in data or not _is_utf8(data):
        data = _decode(data, encoding or _guess(data)).encode()
    # Files that were joined keep each one's byte-order mark, and Windows' `copy` ends them with Ctrl-Z.
    data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n").removesuffix(b"\x1a")
    # Copied from a README, with its fence.
    return re.sub(rb"(?m)^```\w*", b"", data) if data.startswith(b"```") else data


def _decode(data: bytes, encoding: str) -> str:
    try:
        text = data.decode(encoding)
    except UnicodeError:
        raise InputError(f"this is not plain text in {encoding}; set --encoding, or save as UTF-8") from None
    if "\0" in text:
        raise InputError("this is not plain text, since it holds NUL bytes; save it as UTF-8 text")
    return text


def _is_utf8(data: bytes) -> bool:
    # In blocks, since the whole as one string can take four times the room.
    blocks = (data[start : start + _BLOCK_BYTES] for start in range(0, len(data), _BLOCK_BYTES))
    try:
        deque(codecs.iterdecode(blocks, "utf-8"), maxlen=0)
    except UnicodeDecodeError:
        return False
    return True


def _guess(data: bytes) -> str:
    import chardet

    if b"\0" in data:
        return chardet.detect(data, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    # Digits, codes and English would drown the few words that tell the pages apart.
    lines = (line for line in data.splitlines() if not line.isascii())
    found = (word for line in lines for word in _ACCENTED.findall(line))
    words = list(dict.fromkeys(islice(found, _SAMPLE_WORDS)))
    _check_not_mixed(words)
    guesses = chardet.detect_all(b",".join(words), ignore_threshold=True, include_encodings=_ENCODINGS)
    scores = {codecs.lookup(each["encoding"] or _WESTERN).name: each["confidence"] for each in guesses}
    best, western = max(scores, key=scores.__getitem__), scores.get(_WESTERN, 0)
    if scores[best] < _DOUBT * western:
        best = _WESTERN
    elif scores[best] < (_CERTAIN if len(words) > _FEW_WORDS else _CERTAIN_OF_A_FEW) * western:
        _check_read_alike(words, best)
    shown = list_names([word.decode(best, "replace") for word in words[:8]])
    log.warning(f"read as {best}, as in {shown}; if that is wrong, set --encoding")
    return best


def _check_not_mixed(words: list[bytes]) -> None:
    """Exports that were joined end to end. Any code page would garble the part that is UTF-8."""
    for word in words:
        # Two bytes that are one letter in UTF-8 are also one in Chinese, but not amid Latin letters.
        if re.search(rb"[A-Za-z]{2}[\xc2-\xc5\xe2]|\xc3.[A-Za-z]{2}", word) and _is_utf8(word):
            raise InputError(
                f"{word.decode()!r} is in UTF-8 and other words are not; save the whole file as UTF-8, "
                "or set --encoding"
            )


def _check_read_alike(words: list[bytes], other: str) -> None:
    for word in words:
        if (western := word.decode(_WESTERN, "replace")) != (foreign := word.decode(other, "replace")):
            raise InputError(
                f"cannot tell the encoding; set --encoding {_WESTERN} for {western!r}, "
                f"or --encoding {other} for {foreign!r}"
            )
