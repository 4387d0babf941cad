"""What the suites of one run share: sizes, data files, a scratch folder and the servers."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from stream_miner.local.stack import Stack


class BenchmarkError(Exception):
    """The figures would mean nothing: results differ, or a process failed."""


class Run:
    def __init__(self, data: Path | None, quick: bool) -> None:
        self._data, self.quick = data, quick
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def find(self, file_name: str) -> Path | None:
        return min(self._data.rglob(file_name), default=None) if self._data else None

    @cached_property
    def folder(self) -> Path:
        return Path(self._cleanup.enter_context(TemporaryDirectory(prefix="stream-miner-bench-")))

    @cached_property
    def stack(self) -> Stack:
        return self._cleanup.enter_context(Stack(free_ports=True))
