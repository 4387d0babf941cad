"""A real Sentinel before the run's Redis, and failovers that lose writes."""

from contextlib import ExitStack

import redis

from stream_miner.local import programs
from stream_miner.local.ports import ANY_PORT, LOOPBACK, available_ports
from stream_miner.local.redis_server import RedisServer
from tests.servers import wait_until

_MASTER = "shop"


def _client(server):
    return redis.Redis.from_url(f"redis://{LOOPBACK}:{server.port}")


class _SentinelServer(RedisServer):
    name = "Sentinel"

    def prepare(self):
        (self.folder / "sentinel.conf").write_text(f"bind {LOOPBACK}\nport {self.port}\n")
        return ["/usr/bin/env", "LC_ALL=C", str(programs.redis_server()), "sentinel.conf", "--sentinel"]


class Sentinel:
    def __init__(self, stack):
        self._stack, self._cleanup = stack, ExitStack()
        server = self._start(_SentinelServer)
        self.url = f"redis+sentinel://{LOOPBACK}:{server.port}/{_MASTER}"
        self._client = _client(server)
        self._command("MONITOR", LOOPBACK, stack.redis_server.port, 1)
        # It promotes no replica whose link has been down for ten times this, and `fail_over` keeps one down.
        self._command("SET", "down-after-milliseconds", 8000, "failover-timeout", 5000)

    def _start(self, kind):
        (port,) = available_ports(ANY_PORT)
        server = kind(self._stack.redis_server.folder.with_name(f"{kind.name}-{port}"), port)
        self._cleanup.callback(server.kill)
        server.start()
        return server

    def _command(self, name, *arguments):
        return self._client.execute_command("SENTINEL", name, _MASTER, *arguments)

    def add_replica(self):
        master, replica = self._stack.redis_server, self._start(RedisServer)
        _client(master).config_set("repl-diskless-sync-delay", 0)
        _client(replica).replicaof(LOOPBACK, master.port)
        wait_until(lambda: _client(replica).info("replication")["master_link_status"] == "up")
        # It forgets earlier masters, and asks for replicas at once.
        self._command("RESET")
        wait_until(
            lambda: any(each["role-reported"] == "slave" and each["master-port"] for each in self._replicas())
        )
        return replica

    def _replicas(self):
        return self._client.sentinel_slaves(_MASTER)

    def order_failover(self):
        self._command("FAILOVER")

    def wait_for_master(self, server):
        wait_until(lambda: self._client.sentinel_master(_MASTER)["port"] == server.port, 120)

    def close(self):
        self._cleanup.close()


def fail_over(run, master_dies):
    """A master that lives on takes writes that its successor never sees."""
    sentinel, master = run.sentinel, run.stack.redis_server
    replica = sentinel.add_replica()
    if master_dies:
        # A password that the master does not know keeps the link down, so the replica falls behind.
        _client(replica).config_set("masterauth", "unknown")
        _client(replica).client_kill_filter(_type="master")
        run.wait_for_fresh_update()
        master.kill()
    else:
        sentinel.order_failover()
    sentinel.wait_for_master(replica)
    run.wait_for_fresh_update()
    master.kill()
    run.stack.redis_server, run.shop.redis = replica, _client(replica)
