"""A file or standard input as unpacked bytes of a known kind. The only reader that touches the disk."""

import bz2
import csv
import functools
import gzip
import io
import lzma
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from stream_miner.errors import InputError
from stream_miner.inputs.files.progress import report, showing_progress
from stream_miner.inputs.files.text import as_utf8

MAX_FILE_BYTES = 2_000_000_000
_BLOCK_BYTES = 1 << 20

# For the kind `text`, the file's content decides how it is read.
_KINDS = (
    {".csv": "csv", ".tsv": "tsv", ".dat": "dat", ".parquet": "parquet"}
    | dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl")
    | dict.fromkeys((".xlsx", ".xlsm", ".xls"), "workbook")
    | dict.fromkeys((".txt", ""), "text")
)
UNREAD_FORMATS = {
    ".arff": "Weka's ARFF is not read; save it from Weka as CSV",
    ".tab": "Orange's .tab is not read; delete its second and third line, and call it .tsv",
    ".basket": "Orange's .basket is not read; delete each quantity, such as =2, and call it .csv",
}
_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")


@dataclass(frozen=True)
class Source:
    """`kind` is parquet or workbook, or else csv, tsv, jsonl, dat or text."""

    kind: str
    data: bytes
    encoding: str | None = None

    @functools.cached_property
    def utf8(self) -> bytes:
        return as_utf8(self.data, self.encoding)


@contextmanager
def opened(path: Path, encoding: str | None) -> Iterator[Source]:
    """Shows progress until the block ends, and puts the file's name on any InputError from it."""
    name = "standard input" if str(path) == "-" else str(path)
    try:
        with showing_progress(Path(name).name):
            yield _identify(path.name, _bytes_of(path), encoding)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{name}: {error}") from None


def _bytes_of(path: Path) -> bytes:
    if str(path) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("nothing is piped in; name a file, or pipe one to this command")
        return _read_all(sys.stdin.buffer)
    with path.open("rb") as file:
        _kind_of(path.name)
        _check_size(size := path.stat().st_size)
        # A named pipe has no size.
        return file.read(size) if size else _read_all(file)


def _kind_of(name: str) -> str:
    path = PurePosixPath(name.lower())
    suffix = PurePosixPath(path.stem).suffix if path.suffix in _PACKED else path.suffix
    # A zip may have any name, such as sales.2026.zip, since the file within it has its own.
    if suffix not in _KINDS and path.suffix != ".zip":
        advice = f"this type of file is not read; save it as {', '.join(filter(None, _KINDS))}"
        raise InputError(UNREAD_FORMATS.get(suffix, advice))
    return _KINDS.get(suffix, "text")


def _identify(name: str, data: bytes, encoding: str | None) -> Source:
    """First bytes count for more than a name: browsers unpack files, and people rename them."""
    name, data = _unpacked(name, data)
    kind = _kind_of(name)
    if data.startswith(b"PAR1") and (kind == "parquet" or data.endswith(b"PAR1")):
        return Source("parquet", data)
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        return Source("workbook", data)
    if kind in ("parquet", "workbook"):
        raise InputError(f"this is no {kind} file, whatever its name says; if it is text, call it .csv")
    source = Source(kind, data, encoding)
    is_json = kind == "text" and re.match(rb'\s*(\{\s*"[^\n]*"\s*:|\[\s*["\d\]\[{])', source.utf8)
    return Source("jsonl", source.utf8) if is_json else source


def _unpacked(name: str, data: bytes) -> tuple[str, bytes]:
    try:
        if data.startswith((b"PK\3\4", b"PK\5\6")):
            return _unzipped(name, data)
        for signature, unpack in _UNPACKERS.items():
            if re.match(signature, data):
                return name, _read_all(unpack(io.BytesIO(data)))
    except InputError:
        raise
    except Exception as error:  # Each format has errors of its own.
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


_UNPACKERS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": zstd.open,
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
