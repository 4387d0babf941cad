"""The workers of one service. Each leads a process group, which also holds its ingest process."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from tests.chaos.traps import Traps


class Workers:
    def __init__(self, shop, without=""):
        self._shop, self._logs = shop, {}
        self._environment = os.environ | {"CHAOS_TRAPS": str(shop.folder), "CHAOS_WITHOUT": without}
        self.traps = Traps(shop.folder)
        self.running = {}

    def start(self):
        log = self._shop.folder / f"worker-{len(self._logs):03}.log"
        with log.open("wb") as file:
            process = subprocess.Popen(
                [sys.executable, "-m", "tests.chaos.launcher", "run", *self._shop.flags()],
                stdin=subprocess.PIPE,
                stdout=file,
                stderr=file,
                cwd=Path(__file__).parents[2],
                env=self._environment,
                start_new_session=True,
            )
        process.log = partial(self.log, process.pid)
        self.running[process.pid], self._logs[process.pid] = process, log
        return process.pid

    def log(self, pid):
        return self._logs[pid].read_text("utf-8")

    def kill(self, pid):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
        self.running.pop(pid).communicate(timeout=30)

    def stop(self, *pids):
        for pid in pids:
            self.running[pid].terminate()
        for pid in pids:
            # A worker that is still importing has no handler for the signal yet.
            assert self.running[pid].wait(90) in (0, -signal.SIGTERM), self.log(pid)[-3000:]
            self.kill(pid)

    def check_alive(self):
        for pid, process in self.running.items():
            assert process.poll() is None, f"{self._logs[pid]} ended by itself: {self.log(pid)[-3000:]}"

    def check_no_traceback(self):
        for pid, log in self._logs.items():
            _, found, rest = self.log(pid).partition("Traceback")
            assert not found, f"{log} has a traceback{rest[:3000]}"

    def close(self):
        for pid in list(self.running):
            self.kill(pid)
