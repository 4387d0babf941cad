"""A real Sentinel, through a failover, and a real Cluster."""

import pytest

from stream_miner.local.ports import LOOPBACK
from tests import audit
from tests.redis_servers import RedisServers
from tests.servers import wait_until
from tests.service.test_daemon import SMALL, random_events


@pytest.fixture
def redises(tmp_path):
    with RedisServers(tmp_path) as servers:
        yield servers


def check_rules(shop, baskets):
    shop.wait_for_offsets(baskets)
    wait_until(lambda: shop.json("status")[0]["version"] == shop.summaries()[-1]["version"])
    shop.audit()
    wait_until(lambda: audit.integers(shop.json("rules")) == shop.current_rules())


def test_a_sentinel_failover(shop, redises):
    master = redises.start("repl-diskless-sync-delay 0")
    replica = redises.start(f"replicaof {LOOPBACK} {master.port}")
    wait_until(lambda: replica.info("replication")["master_link_status"] == "up")
    watch = f"sentinel monitor shop {LOOPBACK} {master.port} 1\nsentinel down-after-milliseconds shop 500"
    sentinel = redises.start(watch, "--sentinel")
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


def test_a_cluster(shop, redises):
    nodes = redises.start_cluster()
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
