"""The wall clock, in the unit of event times. The core never reads it: it is passed in."""

import time


def real_time_us() -> int:
    return time.time_ns() // 1000
