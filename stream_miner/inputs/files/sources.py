"""A file or standard input as unpacked bytes of a known kind. The only reader that touches the disk."""

import bz2
import codecs
import csv
import functools
import gzip
import io
import logging
import lzma
import re
import sys
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from stream_miner.errors import InputError
from stream_miner.inputs.files.progress import report, showing_progress
from stream_miner.inputs.tables.columns import list_names

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 2_000_000_000
_BLOCK_BYTES = 1 << 20

# The content decides what `text` is.
_KINDS = (
    {
        ".csv": "csv",
        ".tsv": "tsv",
        ".dat": "dat",
        ".parquet": "parquet",
    }
    | dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl")
    | dict.fromkeys((".xlsx", ".xlsm", ".xls"), "workbook")
    | dict.fromkeys((".txt", ""), "text")
)
_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")
# zipfile raises RuntimeError for a password or an unknown method.
_DAMAGED = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
# What Windows and its spreadsheets save in, from Western Europe to East Asia.
_ENCODINGS = (
    *("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 1257, 874, 932, 949)),
    *("gb18030", "big5hkscs"),
)


@dataclass(frozen=True)
class Source:
    """`kind` is parquet or workbook, or else csv, tsv, jsonl, dat or text, whose data is UTF-8."""

    kind: str
    data: bytes


@contextmanager
def opened(path: Path) -> Iterator[Source]:
    """Shows progress until the block ends, and puts the file's name on any InputError from it."""
    name = "standard input" if str(path) == "-" else str(path)
    try:
        with showing_progress(Path(name).name):
            if str(path) == "-":
                yield _standard_input(sys.stdin)
            else:
                yield _from_pipe(path, path.stat().st_ino) if path.is_fifo() else _from_disk(path)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{name}: {error}") from None


@functools.lru_cache(1)
def _standard_input(stdin: Any) -> Source:
    """Kept, since it can be read only once."""
    if stdin is None or stdin.isatty():
        raise InputError("nothing is piped in; name a file, or pipe one to this command")
    return _identify("", _read_all(stdin.buffer))


@functools.lru_cache(1)
def _from_pipe(path: Path, inode: int) -> Source:
    """The same for `<(command)`."""
    return _from_disk(path)


def _from_disk(path: Path) -> Source:
    with path.open("rb") as file:
        _kind_of(path.name)
        _check_size(size := path.stat().st_size)
        # A pipe has no size.
        return _identify(path.name, file.read(size) if size else _read_all(file))


def _kind_of(name: str) -> str:
    path = PurePosixPath(name.lower())
    suffix = PurePosixPath(path.stem).suffix if path.suffix in _PACKED else path.suffix
    # As in sales.2026.zip, where the archive knows the name.
    if suffix not in _KINDS and path.suffix != ".zip":
        raise InputError(f"this type of file is not read; save it as {', '.join(filter(None, _KINDS))}")
    return _KINDS.get(suffix, "text")


def _identify(name: str, data: bytes) -> Source:
    """First bytes count for more than a name: browsers unpack files, and people rename them."""
    name, data = _unpacked(name, data)
    kind = _kind_of(name)
    if data.startswith(b"PAR1") and (kind == "parquet" or data.endswith(b"PAR1")):
        return Source("parquet", data)
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        return Source("workbook", data)
    if kind in ("parquet", "workbook"):
        raise InputError(f"this is no {kind} file, whatever its name says; if it is text, call it .csv")
    data = _as_utf8(data)
    if data.startswith(b"```"):  # Copied from a README, with its fence.
        data = re.sub(rb"(?m)^```\w*", b"", data)
    is_json = kind == "text" and re.match(rb'\s*(\{\s*"[^\n]*"\s*:|\[\s*["\d\]\[{])', data)
    return Source("jsonl" if is_json else kind, data)


def _unpacked(name: str, data: bytes) -> tuple[str, bytes]:
    try:
        if data.startswith((b"PK\3\4", b"PK\5\6")):
            return _unzipped(name, data)
        for signature, unpack in _UNPACKERS.items():
            if re.match(signature, data):
                return name, _read_all(unpack(io.BytesIO(data)))
    except InputError:
        raise
    except _DAMAGED as error:
        raise InputError(f"cannot be unpacked, and may be cut short or locked ({error})") from None
    return name, data


def _unzipped(name: str, data: bytes) -> tuple[str, bytes]:
    """An archive's one file. A workbook is an archive too, and stays whole."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
        if "[Content_Types].xml" in archive.namelist():
            return name, data
        # macOS adds hidden files and a folder of its own.
        names = [name for name in archive.namelist() if not re.search(r"(^|/)(\.|__MACOSX/|$)", name)]
        if len(names) != 1:
            raise InputError(f"the archive holds {len(names)} files; unpack it, and name one of them")
        return names[0], _read_all(archive.open(names[0]))


def _open_zstd(packed: io.BytesIO) -> Any:
    # Unlike the zstandard package's stream, this one notices a missing end.
    import pyarrow as pa

    return pa.input_stream(packed, "zstd")


_UNPACKERS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": _open_zstd,
}


def _read_all(stream: Any) -> bytes:
    whole = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        whole.write(block)
        _check_size(whole.tell())
        report(f"loading {whole.tell() // 10**6:,} MB")
    return whole.getvalue()


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"holds over {MAX_FILE_BYTES:,} bytes, the most that is read; split it")


def _as_utf8(data: bytes) -> bytes:
    if b"\0" not in data and _is_utf8(data):
        return data.removeprefix(codecs.BOM_UTF8)
    if "\0" in (text := _decode_legacy(data)):
        raise InputError("this is not plain text, since it holds NUL bytes; save it as UTF-8 text")
    return text.encode()


def _is_utf8(data: bytes) -> bool:
    # In blocks, since the whole as one string can take four times the room.
    blocks = (data[start : start + _BLOCK_BYTES] for start in range(0, len(data), _BLOCK_BYTES))
    try:
        deque(codecs.iterdecode(blocks, "utf-8"), maxlen=0)
    except UnicodeDecodeError:
        return False
    return True


def _decode_legacy(data: bytes) -> str:
    import chardet

    # Only the start of a sample is examined, and the first accent may come late.
    sample = data if b"\0" in data else b"\n".join(line for line in data.splitlines() if not line.isascii())
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        raise InputError("this is not plain text in any one encoding; save it as UTF-8 text") from None
    if b"\0" not in data:
        start = sample[:_BLOCK_BYTES].decode(encoding or "utf-8", "ignore")
        words = dict.fromkeys(re.findall(r"\w{0,20}[^\0-\xa0]\w{0,20}", start))
        shown = f", as in {list_names(list(words)[:8])}" if words else ""
        log.warning(f"read as {encoding}{shown}; if that is wrong, save the file as UTF-8")
    return text
