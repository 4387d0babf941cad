"""A trap is a file that names a step and an action. The first worker to reach the step takes it and acts."""

import os
import signal
from pathlib import Path

from stream_miner.errors import UnavailableError

STORING = ("before the rejections", "after the rejections", "before the append", "after the append")
PUBLISHING = (
    "before the transaction",
    "amid the records",
    "before the summary",
    "before the commit",
    "after the commit",
    "after the switch",
    "before a trim",
    "after a trim",
    "before a merge",
    "after a merge",
)
WRITES = ("after the append", "after the commit", "after the switch", "after a trim", "after a merge")


class Traps:
    def __init__(self, folder):
        self._folder = Path(folder)

    def set(self, step, action):
        draft = self._folder / "draft"
        draft.write_text(action)
        draft.rename(self._folder / step)

    def caught(self):
        """The process group of the worker that took the trap, once."""
        for taken in self._folder.glob("*.taken"):
            taken.unlink()
            return int(taken.stem)
        return None

    def reach(self, step):
        trap = self._folder / step
        try:
            action = trap.read_text()
            trap.rename(self._folder / f"{os.getpgrp()}.taken")
        except FileNotFoundError:
            return
        if action == "lose the reply":
            raise UnavailableError(f"the reply was lost {step}")
        os.killpg(os.getpgrp(), {"kill": signal.SIGKILL, "freeze": signal.SIGSTOP}[action])
