"""One server's process: started, awaited, watched and stopped. It knows neither Kafka nor Redis."""

import os
import re
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from stream_miner.errors import StreamMinerError

_START_TIMEOUT_S = 120
_STOP_TIMEOUT_S = 30

# Standard input is a pipe that only Python holds open, so it closes however Python ends, SIGKILL included.
# A subshell waits for that and kills its own process group; the shell itself becomes the server.
_TETHER = 'exec 3<&0 </dev/null; { read -r _ <&3; kill -s KILL 0; } & exec "$@" 3<&-'


class Server(ABC):
    """May be stopped and started again, on the same port and data."""

    name: str
    # Patterns for the line of the log that says why the server ended, the most telling first.
    cause_patterns: tuple[str, ...]

    def __init__(self, folder: Path, port: int) -> None:
        self.folder = folder
        self.port = port
        self.log = folder / "server.log"
        self._process: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def prepare(self) -> list[str]:
        """Make the folder ready, and return the command that serves from it."""

    @abstractmethod
    def answers(self) -> bool:
        """Whether a request in the server's own protocol gets its reply."""

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def launch(self) -> None:
        self.stop()
        self.folder.mkdir(exist_ok=True)
        self._spawn(self.prepare())

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_TIMEOUT_S
        while not self.answers():
            self.check_alive()
            if time.monotonic() > deadline:
                raise StreamMinerError(f"{self.name} gave no answer in {_START_TIMEOUT_S} s: {self._cause()}")
            time.sleep(0.02)
        self.check_alive()

    def check_alive(self) -> None:
        """Raise if the server has ended without being told to."""
        process = self._process
        if process and process.poll() is not None and process is self._process:
            raise self._failure(process.returncode)

    def stop(self) -> None:
        """Let the server put its files in order first."""
        self._end(signal.SIGTERM)

    def kill(self) -> None:
        """End the server at once, as a crash would."""
        self._end(signal.SIGKILL)

    def run_to_end(self, command: list[str]) -> None:
        """Run a step of `prepare` as the server itself is run."""
        status = self._spawn(command).wait()
        self.kill()
        if status:
            raise self._failure(status)

    def _spawn(self, command: list[str]) -> subprocess.Popen[bytes]:
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _TETHER, self.name, *command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                # Out of reach of the terminal's Ctrl-C, so that clients can finish first.
                start_new_session=True,
            )
        return self._process

    def _end(self, how: signal.Signals) -> None:
        process, self._process = self._process, None
        if not process:
            return
        with process:  # closes the tether, and waits
            try:
                process.send_signal(how)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_STOP_TIMEOUT_S)
            finally:
                # A forked copy of Python may hold the tether open too.
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)

    def _failure(self, status: int) -> StreamMinerError:
        if status < 0:
            return StreamMinerError(f"{self.name} was ended by signal {-status}")
        return StreamMinerError(f"{self.name} exited with status {status}: {self._cause()}")

    def _cause(self) -> str:
        text = self.log.read_text(errors="replace")
        for pattern in (*self.cause_patterns, r"\S.*"):
            if lines := re.findall(pattern, text, re.MULTILINE):
                return str(lines[-1])
        return "its log is empty"
