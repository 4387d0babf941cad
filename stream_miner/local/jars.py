"""Apache Kafka's own jars, fetched through Maven into the user's cache."""

import hashlib
import logging
from pathlib import Path

from stream_miner.local import maven
from stream_miner.local.cache import cached_folder

log = logging.getLogger(__name__)

_POM = Path(__file__).with_name("pom.xml").read_bytes()


def kafka_jars() -> Path:
    """The folder that holds them. Its name follows the pom, so a new Kafka version is fetched afresh."""
    return cached_folder(f"kafka-{hashlib.sha256(_POM).hexdigest()[:8]}", _fetch)


def _fetch(folder: Path) -> None:
    log.info("Fetching Apache Kafka through Maven into %s (first start only)", folder)
    (folder / "pom.xml").write_bytes(_POM)
    maven.copy_dependencies("Kafka", folder)
