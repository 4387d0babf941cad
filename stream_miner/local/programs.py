"""Finds Java and Redis: the one on PATH if it is new enough, or else conda-forge's."""

import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from stream_miner.errors import StreamMinerError
from stream_miner.local import conda


def java() -> Path:
    found = on_path("java", "-version", r'version "(\d+)', least=(25,))
    return found or conda.install("openjdk", ">=25") / "java"


def java_home() -> str:
    """Asked of Java itself, since the one on PATH may be a link or a version manager's shim."""
    program = java()
    found = re.search(r"java\.home = (.+)", _output_of(program, "-XshowSettings:properties", "-version"))
    if not found:
        raise StreamMinerError(f"{program} does not run")
    return found[1]


def redis_server() -> Path:
    found = on_path("redis-server", "--version", r" v=(\d+)", least=(7,))
    return found or conda.install("redis-server", ">=7") / "redis-server"


def on_path(
    name: str,
    version_flag: str,
    version_pattern: str,
    least: tuple[int, ...],
    environment: Mapping[str, str] | None = None,
) -> Path | None:
    program = shutil.which(name)
    if not program:
        return None
    version = re.search(version_pattern, _output_of(program, version_flag, environment=environment))
    return Path(program).absolute() if version and tuple(map(int, version.groups())) >= least else None


def _output_of(*command: str | Path, environment: Mapping[str, str] | None = None) -> str:
    """All that a program prints, or nothing if it does not run."""
    try:
        ended = subprocess.run(command, env=environment, capture_output=True, check=True, timeout=60)
    except OSError, subprocess.SubprocessError:
        return ""
    return (ended.stdout + ended.stderr).decode(errors="replace")
