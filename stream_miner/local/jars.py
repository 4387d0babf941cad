"""Apache Kafka's own jars, fetched through Maven into the user's cache."""

import hashlib
import logging
import os
import re
import subprocess
from pathlib import Path

from stream_miner.errors import StreamMinerError
from stream_miner.local import programs
from stream_miner.local.cache import cached_folder

log = logging.getLogger(__name__)

_POM = Path(__file__).with_name("pom.xml").read_bytes()


def kafka_jars() -> Path:
    """The folder that holds them. Its name follows the pom, so a new Kafka version is fetched afresh."""
    return cached_folder(f"kafka-{hashlib.sha256(_POM).hexdigest()[:8]}", _fetch)


def _fetch(folder: Path) -> None:
    environment = {**os.environ, "JAVA_HOME": programs.java_home()}
    maven = programs.maven(environment)
    log.info("Fetching Apache Kafka through Maven into %s (first start only)", folder)
    (folder / "pom.xml").write_bytes(_POM)
    goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=."]
    ended = subprocess.run(
        # Without --update-snapshots, Maven remembers for a day that a jar was missing.
        [maven, "--batch-mode", "--quiet", "--update-snapshots", *goal],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if ended.returncode:
        first_error = re.search(r"\[ERROR\] (.+)", ended.stdout)
        cause = first_error[1] if first_error else " ".join(ended.stdout.split())
        raise StreamMinerError(f"Maven could not fetch Kafka: {cause}")
