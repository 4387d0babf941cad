"""Real servers for the tests: containers where a Docker engine answers, and the local stack otherwise."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import docker
from testcontainers.core.config import testcontainers_config
from testcontainers.core.container import DockerContainer

from stream_miner.local.kafka_server import broker_environment, kafka_answers
from stream_miner.local.ports import ANY_PORT, LOOPBACK, available_ports
from stream_miner.local.redis_server import REDIS_OPTIONS, redis_answers
from stream_miner.local.stack import Stack

KAFKA_IMAGE = "apache/kafka:4.4.0"
REDIS_IMAGE = "redis:8"


class Servers(NamedTuple):
    kafka: str
    redis: str


def wait_until(condition: Callable[[], object], timeout_s: float = 60) -> None:
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, f"still false after {timeout_s} s: {condition}"
        time.sleep(0.02)


def spare_the_brokers_compiler() -> None:
    """A test's broker does too little to repay the processor time that Java's best compiler takes."""
    os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")


@contextmanager
def real_servers() -> Iterator[Servers]:
    with _containers() if _docker_answers() else Stack(free_ports=True) as running:
        yield Servers(running.kafka, running.redis)


def _docker_answers() -> bool:
    try:
        with closing(docker.from_env(timeout=5)) as client:
            return client.ping()
    except docker.errors.DockerException, OSError:
        return False


@contextmanager
def _containers() -> Iterator[Servers]:
    # Kafka tells its clients where to connect, so its port must be known before it starts.
    kafka_port, redis_port = available_ports(ANY_PORT, ANY_PORT)
    kafka = DockerContainer(KAFKA_IMAGE).with_envs(
        **broker_environment(),
        KAFKA_LISTENERS="HOST://:9092,CLIENTS://localhost:19092,CONTROLLER://localhost:9093",
        KAFKA_ADVERTISED_LISTENERS=f"HOST://{LOOPBACK}:{kafka_port},CLIENTS://localhost:19092",
        KAFKA_CONTROLLER_QUORUM_VOTERS="1@localhost:9093",
    )
    redis = DockerContainer(REDIS_IMAGE).with_command(["redis-server", *REDIS_OPTIONS])
    # with_bind_ports takes no address, and the reaper's port would be open on every interface.
    kafka.ports["9092"] = (LOOPBACK, kafka_port)
    redis.ports["6379"] = (LOOPBACK, redis_port)
    testcontainers_config.ryuk_disabled = True
    with kafka, redis:
        wait_until(lambda: kafka_answers(kafka_port) and redis_answers(redis_port), timeout_s=120)
        yield Servers(f"{LOOPBACK}:{kafka_port}", f"redis://{LOOPBACK}:{redis_port}")
