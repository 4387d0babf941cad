"""A real Sentinel, through a failover, and a real Cluster."""

import subprocess

import pytest
import redis

from stream_miner.local import programs
from stream_miner.local.ports import ANY_PORT, LOOPBACK, available_ports
from stream_miner.local.redis_server import redis_answers
from tests import audit
from tests.servers import wait_until
from tests.service.test_daemon import SMALL, random_events


@pytest.fixture
def start_redis(tmp_path):
    processes = []

    def start(config, *arguments):
        port, bus_port = available_ports(ANY_PORT, ANY_PORT)
        (folder := tmp_path / str(port)).mkdir()
        lines = f"bind {LOOPBACK}\nport {port}\nlogfile log\n" + config.format(bus_port=bus_port)
        (folder / "redis.conf").write_text(lines)
        command = [programs.redis_server(), folder / "redis.conf", *arguments]
        processes.append(subprocess.Popen(command, cwd=folder, env={"LC_ALL": "C"}))
        wait_until(lambda: redis_answers(port))
        client = redis.Redis.from_url(f"redis://{LOOPBACK}:{port}", decode_responses=True)
        client.port, client.bus_port, client.process = port, bus_port, processes[-1]
        return client

    yield start
    for process in processes:
        process.kill()
        process.wait()


def check_rules(shop, baskets):
    shop.wait_for_offsets(baskets)
    wait_until(lambda: shop.json("status")[0]["version"] == shop.summaries()[-1]["version"])
    shop.audit()
    wait_until(lambda: audit.integers(shop.json("rules")) == shop.current_rules())


def test_a_sentinel_failover(shop, start_redis):
    master = start_redis("repl-diskless-sync-delay 0")
    replica = start_redis(f"replicaof {LOOPBACK} {master.port}")
    wait_until(lambda: replica.info("replication")["master_link_status"] == "up")
    watch = f"sentinel monitor shop {LOOPBACK} {master.port} 1\nsentinel down-after-milliseconds shop 500"
    sentinel = start_redis(watch, "--sentinel")
    wait_until(lambda: sentinel.info("sentinel")["master0"]["slaves"])
    shop.settings |= SMALL | {"redis": f"redis+sentinel://{LOOPBACK}:{sentinel.port}/shop"}
    shop.create(shop.input, 2)
    daemon = shop.start()
    shop.send(random_events(0, 100), partitions=(0, 1))
    shop.wait_for_offsets(100)
    master.process.kill()
    shop.send(random_events(1, 100, 100), partitions=(0, 1))
    check_rules(shop, 200)
    assert replica.info("replication")["role"] == "master"
    shop.stop(daemon)


def test_a_cluster(shop, start_redis):
    nodes = [start_redis("cluster-enabled yes\ncluster-port {bus_port}") for _ in range(2)]
    for number, node in enumerate(nodes):
        node.execute_command("CLUSTER", "ADDSLOTSRANGE", 8192 * number, 8192 * number + 8191)
    nodes[0].execute_command("CLUSTER", "MEET", LOOPBACK, nodes[1].port, nodes[1].bus_port)
    wait_until(lambda: all(node.execute_command("CLUSTER INFO")["cluster_state"] == "ok" for node in nodes))
    shop.settings |= SMALL | {"redis": f"redis+cluster://{LOOPBACK}:{nodes[0].port}"}
    shop.create(shop.input, 8)
    shop.send(random_events(0, 200), partitions=range(8))
    shop.run_until_idle()
    check_rules(shop, 200)
    assert all(node.dbsize() for node in nodes)
    assert (
        "redis+cluster://"
        in shop.command("status", redis=f"redis://{LOOPBACK}:{nodes[0].port}", expect=2).stderr
    )
    shop.command("reset", "--yes")
    assert not any(node.dbsize() for node in nodes)
