"""Folders in the user's cache that are filled once, whoever else is trying and however the last try ended."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from stream_miner.errors import StreamMinerError


def cache_root() -> Path:
    return user_cache_path("stream-miner") / "servers"


def cached_folder(name: str, fill: Callable[[Path], None]) -> Path:
    folder = cache_root() / name
    # A mark, not a rename at the end: conda packages record the path that they were installed to.
    complete = folder / ".complete"
    try:
        if not complete.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.parent / f"{name}.lock"):
                if not complete.exists():
                    shutil.rmtree(folder, ignore_errors=True)
                    folder.mkdir()
                    fill(folder)
                    complete.touch()
    except OSError as error:
        raise StreamMinerError(f"cannot fill the cache folder {folder}: {error}") from error
    return folder
