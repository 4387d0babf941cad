"""Redis on loopback, with an append-only file and no eviction."""

from stream_miner.local import programs
from stream_miner.local.ports import LOOPBACK, ask
from stream_miner.local.server import Server

# The append-only file alone keeps the data, and an evicted batch would falsify a window.
REDIS_OPTIONS = ["--appendonly", "yes", "--save", "", "--maxmemory-policy", "noeviction"]


def redis_answers(port: int) -> bool:
    return ask(port, b"PING\r\n").startswith(b"+PONG")  # it says LOADING until its data is back


class RedisServer(Server):
    name = "Redis"
    cause_patterns = (r"Could not create server .+", r" # (?!WARNING)(.+)")

    def prepare(self) -> list[str]:
        address = ["--bind", LOOPBACK, "--port", str(self.port)]
        # Redis refuses to start under a locale that is named but not installed.
        return ["/usr/bin/env", "LC_ALL=C", str(programs.redis_server()), *address, *REDIS_OPTIONS]

    def answers(self) -> bool:
        return redis_answers(self.port)
