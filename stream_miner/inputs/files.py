"""Baskets from a file, by its extension. The only reader that touches the disk."""

import csv
import gzip
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
from bs4.dammit import UnicodeDammit

from stream_miner.errors import InputError
from stream_miner.inputs.events import EventCodec, Events
from stream_miner.inputs.layouts import read_layout, without_fields
from stream_miner.inputs.sheets import read_sheet
from stream_miner.mining.baskets import Baskets
from stream_miner.settings import Settings


def read_file(path: Path, settings: Settings) -> Events:
    """The file's baskets in its order. An InputError names the file, the cause and the fix."""
    name = path.name.lower()
    reader = _READERS.get(Path(name.removesuffix(".gz")).suffix)
    try:
        if reader is None:
            path.stat()  # A mistyped name is the likelier cause.
            raise InputError(f"this type of file is not read; save it as {', '.join(_READERS)}, plain or .gz")
        data = path.read_bytes()
        return reader(gzip.decompress(data) if name.endswith(".gz") else data, settings)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: not a whole gzip file ({error})") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def read_lines(path: Path) -> dict[int, bytes] | None:
    """A JSON Lines file's events by line number. None for any other kind of file."""
    name = path.name.lower()
    if _READERS.get(Path(name.removesuffix(".gz")).suffix) is not _read_jsonl:
        return None
    try:
        data = path.read_bytes()
        return _numbered_lines(gzip.decompress(data) if name.endswith(".gz") else data)
    except (OSError, EOFError, zlib.error, InputError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _numbered_lines(data: bytes) -> dict[int, bytes]:
    return {number: line for number, line in enumerate(_as_utf8(data).splitlines(), 1) if line.strip()}


def _as_utf8(data: bytes) -> bytes:
    # A byte-order mark decides; without one, the first of these that fits. Latin-1 fits anything.
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    if "\0" in text:
        raise InputError("this is not plain text, since it holds NUL bytes; save it as UTF-8 text")
    return text.encode()


def _read_jsonl(data: bytes, settings: Settings) -> Events:
    if settings.layout not in (None, "lines"):
        raise InputError(f"JSON Lines holds a basket a line; leave out --layout {settings.layout}")
    lines = _numbered_lines(data)
    events, reasons = EventCodec(msgspec.structs.replace(settings, input_format="json")).decode(
        lines.values()
    )
    if reasons:
        position = min(reasons)
        more = f" ({len(reasons):,} lines are refused)" if len(reasons) > 1 else ""
        raise InputError(
            f"line {list(lines)[position]}: {reasons[position]}; each line must be one event{more}"
        )
    return events


def _read_dat(data: bytes, settings: Settings) -> Events:
    if (
        settings.id_field
        or settings.time_field
        or settings.items_field
        or settings.layout not in (None, "lines")
    ):
        raise InputError(
            "a .dat file holds a basket a line and has no columns; leave out fields and --layout"
        )
    baskets = [items for line in _as_utf8(data).splitlines() if (items := line.decode().split())]
    return without_fields(Baskets.from_lists(baskets))


def _read_csv(data: bytes, settings: Settings, separator: str | None = None) -> Events:
    return read_layout(read_sheet(_as_utf8(data), settings, separator), settings)


_READERS: dict[str, Callable[[bytes, Settings], Events]] = {
    ".csv": _read_csv,
    ".tsv": partial(_read_csv, separator="\t"),
    ".jsonl": _read_jsonl,
    ".ndjson": _read_jsonl,
    ".dat": _read_dat,
}
