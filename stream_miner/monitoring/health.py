"""What a loop says of itself, in memory that the worker's processes share, and what the probes make of it."""

import time
from enum import Enum
from multiprocessing.sharedctypes import RawValue

# In an outage a loop waits out several client timeouts in a row, and mining a large window takes minutes.
STUCK_AFTER_S = {"ingest": 120, "miner": 600}
# A full Redis fails a loop only at its first write, and readiness should not flicker meanwhile.
_RECOVERED_AFTER_S = 2


class State(Enum):
    STARTING = "is starting"
    STANDING_BY = "stands by"
    RESUMING = "is catching up with the last update"
    WORKING = "is working"
    WAITING = "is waiting to start over"


_STATES = list(State)


class Pulse:
    def __init__(self, loop: str) -> None:
        self.loop = loop
        self._state = RawValue("i", _STATES.index(State.STARTING))
        # The monotonic clock is the same for all processes of a machine.
        self._beat_at, self._recovered_at = RawValue("d", time.monotonic()), RawValue("d", 0)

    @property
    def state(self) -> State:
        return _STATES[int(self._state.value)]

    def beat(self, state: State | None = None) -> None:
        """The loop has come round, whether or not it had anything to do."""
        self._beat_at.value = now = time.monotonic()
        if state:
            if self.state is State.WAITING:
                self._recovered_at.value = now + _RECOVERED_AFTER_S
            self._state.value = _STATES.index(state)

    def not_alive(self) -> str | None:
        silent_s = time.monotonic() - self._beat_at.value
        if silent_s > STUCK_AFTER_S[self.loop]:
            return f"the {self.loop} loop has not come round for {silent_s:.0f} s"
        return None

    def not_ready(self) -> str | None:
        if (state := self.state) not in (State.WORKING, State.STANDING_BY):
            return f"the {self.loop} loop {state.value}"
        if time.monotonic() < self._recovered_at.value:
            return f"the {self.loop} loop has just started over"
        return self.not_alive()
