"""The `stream-miner` command and other programs, as processes that always end."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from benchmarks.run import BenchmarkError

TIMEOUT_S = 300


class Process(NamedTuple):
    handle: subprocess.Popen[bytes]
    log: IO[bytes]

    def said(self) -> str:
        return os.pread(self.log.fileno(), 2**24, 0).decode(errors="replace")

    def failure(self, what: str) -> BenchmarkError:
        return BenchmarkError(f"{' '.join(self.handle.args)} {what}:\n{self.said()[-3000:]}")

    def finish(self, timeout_s: float = TIMEOUT_S) -> None:
        # `Popen.wait` with a timeout looks only every 50 ms, which would show in the short commands.
        deadline = time.monotonic() + timeout_s
        while self.handle.poll() is None:
            if time.monotonic() > deadline:
                raise self.failure(f"did not end within {timeout_s} s")
            time.sleep(0.005)
        if self.handle.returncode:
            raise self.failure(f"ended with status {self.handle.returncode}")


def stream_miner(*arguments: object, **settings: object) -> list[str]:
    flags = [
        f"--{'no-' * (value is False)}{name.replace('_', '-')}"
        + ("" if isinstance(value, bool) else f"={value}")
        for name, value in settings.items()
    ]
    return [str(Path(sys.executable).with_name("stream-miner")), *map(str, arguments), *flags]


@contextmanager
def started(command: Sequence[object], **variables: str) -> Iterator[Process]:
    """Discards standard output and keeps standard error."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("STREAM_MINER_")}
    with TemporaryFile() as log:
        handle = subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.DEVNULL,
            stderr=log,
            env=inherited | variables,
            start_new_session=True,
        )
        try:
            yield Process(handle, log)
        finally:
            # The whole group, since the daemon has other processes.
            with suppress(ProcessLookupError):
                os.killpg(handle.pid, signal.SIGKILL)
            handle.wait(TIMEOUT_S)


def wall_time(command: Sequence[object]) -> float:
    """From launch to exit."""
    began = time.perf_counter()
    with started(command) as process:
        process.finish()
        return time.perf_counter() - began
