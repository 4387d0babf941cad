"""Apache Kafka's own jars, fetched through Maven into the user's cache."""

import hashlib
import logging
import os
import subprocess
from pathlib import Path

from stream_miner.errors import StreamMinerError
from stream_miner.local import programs
from stream_miner.local.cache import cache_root, cached_folder
from stream_miner.local.truststore import java_trust_options

log = logging.getLogger(__name__)

_POM = Path(__file__).with_name("pom.xml").read_bytes()
# In full, or Maven reports a network failure as an unknown plugin prefix.
_COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def kafka_jars() -> Path:
    """The folder that holds them. Its name follows the pom, so a new Kafka version is fetched afresh."""
    return cached_folder(f"kafka-{hashlib.sha256(_POM).hexdigest()[:8]}", _fetch)


def _fetch(folder: Path) -> None:
    environment = _maven_environment(folder)
    maven = programs.maven(environment)
    log.info("Fetching Apache Kafka through Maven into %s (first start only)", folder)
    (folder / "pom.xml").write_bytes(_POM)
    goal = [_COPY_DEPENDENCIES, "-DincludeScope=runtime", "-DoutputDirectory=."]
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
        report = ended.stdout.partition("-> [Help")[0]  # general advice follows
        cause = " ".join(report.replace("[ERROR]", "").split())
        raise StreamMinerError(f"Maven could not fetch Kafka: {cause}")


def _maven_environment(folder: Path) -> dict[str, str]:
    environment = {**os.environ, "JAVA_HOME": programs.java_home()}
    if programs.java().is_relative_to(cache_root()):
        # conda-forge's Java has its own list of authorities, which lacks that of a company's proxy.
        options = [*java_trust_options(folder), os.environ.get("MAVEN_OPTS", "")]
        environment["MAVEN_OPTS"] = " ".join(options)
    return environment
