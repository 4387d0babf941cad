"""Runs Maven: the one on PATH if it is new enough, or else Apache's own, fetched into the user's cache."""

import logging
import os
import subprocess
from pathlib import Path

from stream_miner.errors import StreamMinerError
from stream_miner.local import conda, programs
from stream_miner.local.cache import cache_root, cached_folder
from stream_miner.local.truststore import java_trust_options

log = logging.getLogger(__name__)

_LEAST_VERSION = (3, 10)
_FETCHED_VERSION = "3.10.3"
# Named in full, or Maven reports a network failure as an unknown plugin prefix.
_DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0"


def copy_dependencies(what: str, folder: Path) -> None:
    """Fill `folder` with the jars that its pom.xml needs at run time. `what` names them in an error."""
    _run(program(), what, folder, "copy-dependencies", "-DincludeScope=runtime")


def program() -> Path:
    environment = {**os.environ, "JAVA_HOME": programs.java_home()}
    found = programs.on_path("mvn", "--version", r"Apache Maven (\d+)\.(\d+)", _LEAST_VERSION, environment)
    name = f"apache-maven-{_FETCHED_VERSION}"
    return found or cached_folder(name, _fetch_maven) / name / "bin" / "mvn"


def _fetch_maven(folder: Path) -> None:
    """Apache publishes Maven as an artifact, which an older Maven fetches through the user's mirror."""
    # Its one dependency is Java, which is already here.
    older = conda.install("maven", ">=3.9,<4", dependencies=False) / "mvn"
    log.info("Fetching Maven %s into %s (first start only)", _FETCHED_VERSION, folder)
    artifact = f"org.apache.maven:apache-maven:{_FETCHED_VERSION}:tar.gz:bin"
    _run(older, "Maven", folder, "unpack", f"-Dartifact={artifact}", "-DmarkersDirectory=.")


def _run(maven: Path, what: str, folder: Path, goal: str, *options: str) -> None:
    # Without --update-snapshots, Maven remembers for a day that a jar was missing.
    flags = ["--batch-mode", "--quiet", "--update-snapshots", f"-DoutputDirectory={folder}", *options]
    ended = subprocess.run(
        [maven, *flags, f"{_DEPENDENCY_PLUGIN}:{goal}"],
        cwd=folder,
        env=_environment(folder),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if ended.returncode:
        report = ended.stdout.partition("-> [Help")[0]  # general advice follows
        cause = " ".join(report.replace("[ERROR]", "").split())
        raise StreamMinerError(f"Maven could not fetch {what}: {cause}")


def _environment(folder: Path) -> dict[str, str]:
    environment = {**os.environ, "JAVA_HOME": programs.java_home()}
    if programs.java().is_relative_to(cache_root()):
        # conda-forge's Java has its own list of authorities, which lacks that of a company's proxy.
        options = [*java_trust_options(folder), os.environ.get("MAVEN_OPTS", "")]
        environment["MAVEN_OPTS"] = " ".join(options)
    return environment
