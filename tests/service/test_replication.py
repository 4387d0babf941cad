"""Three real brokers with Kafka's default settings, under which a topic has one replica unless it asks."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from stream_miner.errors import InputError
from stream_miner.local.kafka_server import KafkaServer
from stream_miner.local.ports import ANY_PORT, LOOPBACK, available_ports
from stream_miner.settings import load
from stream_miner.topics.admin import Admin
from tests import audit, oracle
from tests.deployment import Deployment
from tests.servers import Servers, wait_until


class Broker(KafkaServer):
    """Node 1 is also the controller."""

    def __init__(self, node, folder, port, controller_port):
        super().__init__(folder / f"node-{node}", port, controller_port)
        self.node, self.cluster_id = node, "dGhyZWUtYnJva2Vycy0xMg"

    def properties(self):
        local = super().properties()
        addresses = {name: value for name, value in local.items() if "listener" in name or "quorum" in name}
        own = {"process.roles": "broker", "listeners": local["advertised.listeners"]} if self.node > 1 else {}
        roles = {"node.id": self.node, "process.roles": local["process.roles"]}
        return addresses | roles | {"log.dirs": "data"} | own


@pytest.fixture
def brokers(tmp_path):
    controller_port, *ports = available_ports(*[ANY_PORT] * 4)
    nodes = [Broker(node, tmp_path, port, controller_port) for node, port in enumerate(ports, 1)]
    try:
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(Broker.start, nodes))
        yield nodes
    finally:
        for node in nodes:
            node.kill()


def replicas(shop):
    topics = shop.admin.list_topics(timeout=30).topics
    return {
        name.removeprefix(f"{shop.name}-"): len(topic.partitions[0].replicas)
        for name, topic in topics.items()
        if name.startswith(shop.name)
    }


def make_topics(shop, **settings):
    with Admin(load(shop.settings | settings)) as admin:
        admin.ensure_input()
        admin.ensure_outputs()


def each_topic(count):
    return dict.fromkeys(("baskets", "rules", "rules.windows", "rules.rejected"), count)


@pytest.mark.timeout(300)
def test_topics_on_three_brokers(brokers, servers, tmp_path, caplog):
    cluster = Servers(f"{LOOPBACK}:{brokers[0].port}", servers.redis)
    shop, older, during_outage = (Deployment(cluster, tmp_path) for _ in range(3))
    (file := tmp_path / "baskets.dat").write_text("a b\n" * 5 + "a c\n" * 5)
    shop.command("feed", file)
    wait_until(lambda: replicas(shop) == {"baskets": 3})
    shop.run_until_idle()
    assert replicas(shop) == each_topic(3)

    make_topics(older, replication_factor=1)
    assert "replica(s), not" not in caplog.text
    make_topics(older)
    assert f"topic {older.output} has 1 replica(s), not 3" in caplog.text
    wait_until(lambda: replicas(older) == each_topic(1))

    # The rules topic's leader goes, unless that is the controller.
    leader = shop.admin.list_topics(timeout=30).topics[shop.output].partitions[0].leader
    brokers[max(leader, 2) - 1].stop()
    wait_until(lambda: len(during_outage.admin.list_topics(timeout=30).brokers) == 2)
    rules = [line for line in shop.json("watch", "--once") if line["kind"] == "rule"]
    assert audit.integers(rules) == oracle.rules(["ab", "ac"] * 5, 5, 0.1)
    make_topics(during_outage)
    wait_until(lambda: replicas(during_outage) == each_topic(3))


def test_a_lone_broker_holds_one_replica_and_refuses_more(shop, caplog):
    with pytest.raises(InputError, match=r"replication_factor 2: .* 1 broker"):
        make_topics(shop, replication_factor=2)
    make_topics(shop)
    assert replicas(shop) == each_topic(1)
    assert "replica(s), not" not in caplog.text


def test_workers_may_differ_in_the_replication_factor(shop):
    first = shop.start()
    wait_until(lambda: "mining " in first.log())
    second = shop.start(replication_factor=2)
    group = f"{shop.output}.miner"
    wait_until(lambda: len(shop.admin.describe_consumer_groups([group])[group].result().members) == 2)
    assert "has 1 replica(s), not 2" in second.log()
