"""Redis servers of a test's own, with any configuration."""

import subprocess

import redis

from stream_miner.local import programs
from stream_miner.local.ports import ANY_PORT, LOOPBACK, ask, available_ports
from tests.servers import wait_until


class RedisServers:
    def __init__(self, folder):
        self._folder, self._processes = folder, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()

    def start(self, config, *arguments, password=None):
        """A client for the plain port. `config` may use the free ports {bus_port} and {tls_port}."""
        port, bus_port, tls_port = available_ports(ANY_PORT, ANY_PORT, ANY_PORT)
        (folder := self._folder / str(port)).mkdir()
        lines = [f"bind {LOOPBACK}", f"port {port}", "logfile log", f'requirepass "{password or ""}"']
        lines.append(config.format(bus_port=bus_port, tls_port=tls_port))
        (folder / "redis.conf").write_text("\n".join(lines))
        command = [programs.redis_server(), folder / "redis.conf", *arguments]
        self._processes.append(subprocess.Popen(command, cwd=folder, env={"LC_ALL": "C"}))
        wait_until(lambda: ask(port, b"PING\r\n").startswith((b"+PONG", b"-NOAUTH")))
        client = redis.Redis(LOOPBACK, port, password=password, decode_responses=True)
        client.port, client.bus_port, client.tls_port = port, bus_port, tls_port
        client.process = self._processes[-1]
        return client

    def start_cluster(self, config="", password=None):
        """Two nodes, with half of the slots each."""
        config += "\ncluster-enabled yes\ncluster-port {bus_port}"
        nodes = [self.start(config, password=password) for _ in range(2)]
        for number, node in enumerate(nodes):
            node.execute_command("CLUSTER", "ADDSLOTSRANGE", 8192 * number, 8192 * number + 8191)
        nodes[0].execute_command("CLUSTER", "MEET", LOOPBACK, nodes[1].port, nodes[1].bus_port)
        wait_until(
            lambda: all(node.execute_command("CLUSTER INFO")["cluster_state"] == "ok" for node in nodes)
        )
        return nodes
