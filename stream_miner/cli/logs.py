"""Progress and logs on standard error."""

import logging


def set_up_logs(timed: bool = True, level: int = logging.INFO) -> None:
    line = "%(asctime)s %(levelname)s %(message)s" if timed else "%(message)s"
    logging.basicConfig(format=line, level=logging.WARNING, force=True)
    logging.getLogger("stream_miner").setLevel(level)
    # The client logs each retry as an error. What matters reaches us as an exception, and is logged once.
    logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)
