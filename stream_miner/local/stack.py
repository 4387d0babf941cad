"""A real Kafka and a real Redis on loopback, for as long as a `with` block lasts."""

import logging
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from filelock import FileLock, Timeout

from stream_miner.errors import InputError
from stream_miner.local.kafka_server import KafkaServer
from stream_miner.local.ports import ANY_PORT, LOOPBACK, available_ports
from stream_miner.local.redis_server import RedisServer

log = logging.getLogger(__name__)

KAFKA_PORT = 9092
REDIS_PORT = 6379


class Stack:
    """Entering returns once both servers answer. With `data`, topics and keys outlive the block."""

    kafka_server: KafkaServer
    redis_server: RedisServer

    def __init__(self, data: Path | None = None, free_ports: bool = False) -> None:
        self._data = data
        self._wanted_ports = (ANY_PORT, ANY_PORT) if free_ports else (KAFKA_PORT, REDIS_PORT)

    @property
    def kafka(self) -> str:
        return f"{LOOPBACK}:{self.kafka_server.port}"

    @property
    def redis(self) -> str:
        return f"redis://{LOOPBACK}:{self.redis_server.port}"

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            folder = self._claim_folder(cleanup)
            kafka_port, redis_port, controller_port = available_ports(*self._wanted_ports, ANY_PORT)
            self.kafka_server = KafkaServer(folder / "kafka", kafka_port, controller_port)
            self.redis_server = RedisServer(folder / "redis", redis_port)
            servers = (self.kafka_server, self.redis_server)
            log.info("Starting Kafka at %s and Redis at %s", self.kafka, self.redis)
            for server in servers:
                # An orderly stop takes time, which data that is about to be deleted does not deserve.
                cleanup.callback(server.stop if self._data else server.kill)
                server.launch()
            for server in reversed(servers):
                server.wait_until_ready()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def check_alive(self) -> None:
        """Raise if a server has died. One that was told to stop does not count."""
        self.kafka_server.check_alive()
        self.redis_server.check_alive()

    def _claim_folder(self, cleanup: ExitStack) -> Path:
        if not self._data:
            return Path(cleanup.enter_context(TemporaryDirectory(prefix="stream-miner-")))
        try:
            self._data.mkdir(parents=True, exist_ok=True)
            cleanup.enter_context(FileLock(self._data / "stack.lock", blocking=False, thread_local=False))
        except Timeout:
            raise InputError(
                f"another stack is using {self._data}: stop it, or pick another --data"
            ) from None
        except OSError as error:
            raise InputError(f"cannot keep data in {self._data}: {error.strerror}") from None
        return self._data.absolute()
