"""Progress and logs on standard error."""

import logging
import sys


def set_up_logs(timed: bool = True, level: int = logging.INFO, log_format: str = "text") -> None:
    line = "%(asctime)s %(levelname)s %(message)s" if timed else "%(message)s"
    logging.basicConfig(format=line, level=logging.WARNING, force=True)
    logging.getLogger("stream_miner").setLevel(level)
    # The client logs each retry as an error. What matters reaches us as an exception, and is logged once.
    logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)
    if log_format == "json":
        _write_only_json()


def _write_only_json() -> None:
    from pythonjsonlogger.json import JsonFormatter

    names = {"timestamp": "time", "levelname": "level", "name": "logger", "exc_info": "traceback"}
    (handler,) = logging.getLogger().handlers
    handler.setFormatter(JsonFormatter(["levelname", "name", "message"], rename_fields=names, timestamp=True))
    logging.captureWarnings(True)
    sys.excepthook = lambda *error: logging.getLogger("stream_miner").critical("stopped", exc_info=error)
