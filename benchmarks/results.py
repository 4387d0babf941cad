"""Each suite's latest figures on disk, so that suites can be run one at a time."""

import os
import platform
import re
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import msgspec
import psutil

from benchmarks.tables import Table

_FOLDER = Path(__file__).parent / "results"
_PACKAGES = ("stream-miner", "numba", "numpy", "pyarrow", "kafka-python", "pyfim", "rusket", "mlxtend")


class SuiteResult(msgspec.Struct):
    table: Table
    machine: str


def save(suite: str, table: Table, quick: bool) -> None:
    file = _file(suite, quick)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(msgspec.json.format(msgspec.json.encode(SuiteResult(table, _machine()))))


def load(suites: Iterable[str], quick: bool) -> list[SuiteResult]:
    """Leaves out suites that have never run."""
    files = [_file(suite, quick) for suite in suites]
    return [msgspec.json.decode(file.read_bytes(), type=SuiteResult) for file in files if file.exists()]


def _file(suite: str, quick: bool) -> Path:
    return _FOLDER / ("quick" if quick else "full") / f"{suite}.json"


def _machine() -> str:
    memory_gib = psutil.virtual_memory().total / 2**30
    versions = ", ".join(f"{package} {version(package)}" for package in _PACKAGES)
    return (
        f"{os.cpu_count()} cores ({_processor()}), {memory_gib:.0f} GiB, {platform.system()}. "
        f"Python {platform.python_version()}, {versions}."
    )


def _processor() -> str:
    # On Linux, `platform` knows only the architecture.
    details = Path("/proc/cpuinfo")
    named = details.exists() and re.search(r"model name\s*: (.+)", details.read_text())
    return named[1] if named else platform.processor() or platform.machine()
