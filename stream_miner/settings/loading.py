"""Settings from values as people type them, or as programs pass them."""

import difflib
import math
import os
import tomllib
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec

from stream_miner.errors import InputError
from stream_miner.settings import inputs, mining, servers
from stream_miner.settings.mining import Settings
from stream_miner.settings.values import Bound, Span

# Where every window's rules are published, the defaults keep an update small.
STREAM_DEFAULTS: Mapping[str, object] = {"window": "7d", "max_length": 4, "max_rules": 10_000}
# Subscribers of the daemon want the present, whereas `replay` and `demo` exist to show the way there.
DAEMON_DEFAULTS: Mapping[str, object] = {**STREAM_DEFAULTS, "skip_backlog": True}

_FIELDS = {field.name: field for field in msgspec.structs.fields(Settings)}


def load(values: Mapping[str, object], defaults: Mapping[str, object] | None = None) -> Settings:
    given = {name: _convert(name, value) for name, value in {**(defaults or {}), **values}.items()}
    for group in (servers, inputs, mining):
        given = group.complete(given)
    settings = Settings(**given)
    mining.check(settings, given)
    return settings


def read_toml(path: Path) -> dict[str, object]:
    try:
        # TOML is UTF-8 by its specification; Notepad adds a byte-order mark.
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} is not in UTF-8, as TOML must be; save it so") from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML: {error}") from None


def _convert(name: str, value: object) -> Any:
    if name not in _FIELDS:
        close = difflib.get_close_matches(name.lower(), _FIELDS, n=1)
        raise InputError(f"unknown setting {name!r}" + (f"; did you mean {close[0]}?" if close else ""))
    field = _FIELDS[name]
    kind = get_args(field.type)[0]
    kinds = (kind, *get_args(kind))
    if field.default is None and (value is None or (str not in kinds and str(value).lower() == "none")):
        return None
    try:
        if get_origin(kind) is tuple:
            parts = value if isinstance(value, list | tuple | set | frozenset) else [value]
            if Bound in kinds:
                return tuple(map(Bound.parse, parts))
            # Items may be integers.
            value = [str(part) if type(part) is int else part for part in parts]
            if name == "exclude" or name.endswith(("_requires", "_allows")):
                # Items are read in Unicode's NFC, so these must be spelled in it to match.
                value = [unicodedata.normalize("NFC", part) if type(part) is str else part for part in value]
        elif Span in kinds:
            return Span.parse(value)
        elif float in kinds:
            # msgspec knows neither numpy's numbers nor the ".5" that people type.
            if not math.isfinite(value := float(str(value))):
                raise ValueError("Expected a finite number")
        elif isinstance(value, os.PathLike):
            value = os.fspath(value)
        elif (choices := _choices(kinds)) and isinstance(value, str):
            # People write JSON, and Kafka spells its mechanisms in capitals.
            if value.strip().lower() not in choices:
                raise ValueError(f"Expected one of {', '.join(choices)}")
            value = value.strip().lower()
        elif hasattr(value, "item"):
            value = value.item()
        return msgspec.convert(value, field.type, strict=False)
    except ValueError as error:
        if name in servers.NEVER_SHOWN:
            raise InputError(f"{name} must be text in UTF-8") from None
        raise InputError(f"{name} cannot be {value!r}: {error}") from None


def _choices(kinds: tuple[Any, ...]) -> list[str]:
    return [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
