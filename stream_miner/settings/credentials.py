"""Secrets, and URLs that may hold one. No message here repeats a value, which may be a misplaced secret."""

from collections.abc import Collection
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

from stream_miner.errors import InputError

_LONGEST_SECRET = 65_536


class Secret(str):
    """Text like any other, except that it stays hidden when whatever holds it is printed."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "<hidden>"


def take_secret(given: dict[str, Any], name: str) -> None:
    """Hide this setting's value, which may come from the file that `<name>_file` names."""
    if (path := given.pop(f"{name}_file", None)) is not None:
        if given.get(name) is not None:
            raise InputError(f"set {name} or {name}_file, not both")
        given[name] = _read_secret(f"{name}_file", path)
    if given.get(name) is not None:
        if not given[name].isprintable():
            raise InputError(f"{name} must be one line of printable text in UTF-8")
        given[name] = Secret(given[name])


def _read_secret(name: str, path: str) -> str:
    # Editors and `echo` end a file with a newline. Spaces may belong to the secret.
    secret = read_start(name, path).rstrip("\r\n")
    if not 0 < len(secret) <= _LONGEST_SECRET:
        raise InputError(f"{name} must hold from 1 to {_LONGEST_SECRET:,} characters")
    return secret


def read_start(name: str, path: str) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig", errors="surrogateescape") as file:
            return file.read(2 * _LONGEST_SECRET)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', 'not a path')}") from None


def split_url(name: str, url: str, schemes: Collection[str], example: str) -> SplitResult:
    """Refuses a URL in which part of a password would be taken for an address, and so be shown in errors."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in schemes or "#" in url or "@" in parts.path + parts.query:
            raise ValueError
        if parts.scheme != "unix":
            addresses(parts)
    except ValueError:
        raise InputError(
            f"{name} must be a URL such as {example}, with any / ? # @ [ ] in a password percent-encoded"
        ) from None
    return parts


def addresses(url: SplitResult) -> list[tuple[str, int | None]]:
    """The hosts and ports of a URL that may list several, with commas between them."""
    listed = [urlsplit(f"//{address}") for address in url.netloc.rpartition("@")[2].split(",")]
    if not all(address.hostname for address in listed):
        raise ValueError("no host")
    return [(str(address.hostname), address.port) for address in listed]
