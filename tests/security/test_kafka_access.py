"""TLS, SASL and ACLs on a real broker."""

import gc
import os
import socket
import threading
import uuid

import pytest

from stream_miner import subscribe
from stream_miner.errors import UnavailableError
from stream_miner.local.ports import ANY_PORT, LOOPBACK, available_ports
from stream_miner.settings import kafka_options, load
from stream_miner.topics import clients
from stream_miner.topics.admin import Admin
from stream_miner.topics.input_records import write_events
from stream_miner.topics.outputs import OutputReader
from tests import audit
from tests.deployment import Deployment
from tests.redis_servers import RedisServers
from tests.security.broker import PASSWORD, PLAIN_PASSWORD, USER, SecuredKafka
from tests.security.certificates import KEY_PASSWORD, MARK, redis_tls
from tests.security.documented import add_documented_redis_user, documented_kafka_grants
from tests.security.refusals import refused
from tests.servers import Servers, wait_until

pytestmark = pytest.mark.xdist_group("secured-kafka")

SCRAM = {"kafka_sasl": "scram-sha-256", "kafka_username": USER, "kafka_password": PASSWORD}
PLAIN = SCRAM | {"kafka_sasl": "PLAIN", "kafka_password": PLAIN_PASSWORD}
CLEAR = {"kafka_tls": False}
BRIEFLY = {"kafka_option": "bootstrap_timeout_ms=1500"}


@pytest.fixture(scope="module")
def broker(pem, tmp_path_factory):
    server = SecuredKafka(tmp_path_factory.mktemp("secured"), pem)
    try:
        server.start()
        yield server
    finally:
        server.kill()


@pytest.fixture
def through(broker, pem):
    """The settings for a listener. Certificates are given by their names in `pem`."""

    def settings(listener, given):
        files = {
            name: getattr(pem, given[name]) for name in given.keys() & {"kafka_ca", "kafka_cert", "kafka_key"}
        }
        return given | files | {"kafka": broker.address.get(listener, broker.kafka)}

    return settings


CA = {"kafka_ca": "ca"}
LOCKED_KEY = {"kafka_cert": "cert", "kafka_key": "locked_key", "kafka_key_password": KEY_PASSWORD}
WAYS_IN = {
    "tls": ("tls", CA),
    "client certificate": ("mutual", CA | {"kafka_cert": "cert", "kafka_key": "key"}),
    "encrypted key": ("mutual", CA | LOCKED_KEY),
    "plain": ("sasl", CA | PLAIN),
    "scram-sha-256": ("sasl", CA | SCRAM),
    "scram-sha-512": ("sasl", CA | SCRAM | {"kafka_sasl": "scram-sha-512"}),
    "scram without tls": ("clear", SCRAM | CLEAR),
    "names unchecked": ("misnamed", CA | {"kafka_option": "ssl_check_hostname=false"}),
}


@pytest.mark.parametrize(("listener", "given"), WAYS_IN.values(), ids=WAYS_IN)
def test_each_kind_of_client_gets_in(broker, through, listener, given):
    topic = f"test-{uuid.uuid4().hex}"
    broker.allow(USER, [("TOPIC", topic, "ALL")])
    settings = load(through(listener, given) | {"input_topic": topic})
    with Admin(settings) as admin:
        admin.ensure_input()
    # Larger than a TLS record, and than a socket's buffer.
    event = os.urandom(500_000)
    write_events(settings, [[("", event)]])
    with OutputReader(load(through(listener, given) | {"output_topic": topic})) as reader:
        assert [record.value for record in reader.read(reader.rules, 0, 1)] == [event]


def first_update(**settings):
    return next(subscribe(**settings))


REFUSALS = {
    "wrong plain password": ("sasl", CA | PLAIN | {"kafka_password": MARK}, "refused the login"),
    "wrong scram password": ("sasl", CA | SCRAM | {"kafka_password": MARK}, "refused the login"),
    "unknown user": ("clear", SCRAM | CLEAR | {"kafka_username": "nobody"}, "refused the login"),
    "other mechanism": ("clear", PLAIN | CLEAR, "does not offer this SASL mechanism"),
    "needless login": ("tls", CA | SCRAM, "takes no SASL login"),
    "private authority": ("tls", {"kafka_tls": True}, "certificate is not trusted"),
    "other authority": ("tls", {"kafka_ca": "other_ca"}, "certificate is not trusted"),
    "wrong name": ("misnamed", CA, "not valid for 'localhost'"),
    "no client certificate": ("mutual", CA, "wants a client certificate"),
    "stranger's certificate": ("mutual", CA | {"kafka_cert": "stranger"}, "wants a client certificate"),
    "no acl": ("sasl", CA | SCRAM, "refused access"),
}


@pytest.mark.parametrize(("listener", "given", "cause"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_names_its_cause(through, listener, given, cause):
    assert cause in refused(first_update, **through(listener, given))


@pytest.mark.parametrize(
    ("listener", "given", "doubt"),
    [
        ("tls", {}, "may need TLS"),
        ("sasl", SCRAM | CLEAR, "may need TLS"),
        ("open", CA, "may have no TLS"),
        ("clear", SCRAM, "may have no TLS"),
        ("sasl", CA, "may need a login"),
        ("clear", {}, "or a login"),
    ],
)
def test_a_broker_that_only_hangs_up_gets_a_hint(through, listener, given, doubt):
    assert doubt in refused(first_update, kind=UnavailableError, **through(listener, given | BRIEFLY))


def test_the_daemon_logs_that_hint(broker, through, shop):
    daemon = shop.start(**through("tls", BRIEFLY))
    wait_until(lambda: "it may need TLS (kafka_tls) or a login (kafka_sasl); the miner loop" in daemon.log())


def test_the_daemon_ends_on_a_wrong_password(broker, through, servers, tmp_path):
    shop = Deployment(Servers(broker.kafka, servers.redis), tmp_path)
    ended = shop.command("run", expect=2, **through("sasl", CA | SCRAM | {"kafka_password": MARK}))
    assert "Kafka refused the login" in ended.stderr.splitlines()[-1]
    assert MARK not in ended.stderr


def test_a_reader_notices_a_changed_password(broker, through):
    topic = user = f"test-{uuid.uuid4().hex}"
    broker.set_password(user, PASSWORD)
    broker.allow(user, [("TOPIC", topic, "ALL")])
    given = through("clear", SCRAM | CLEAR | {"kafka_username": user})
    with Admin(load(given | {"input_topic": topic})) as admin:
        admin.ensure_input()
    with OutputReader(load(given | {"output_topic": topic})) as reader:
        reader.follow({reader.rules: 0})
        assert reader.end(reader.rules) == 0
        broker.set_password(user, f"new {MARK}")
        assert "refused the login" in refused(wait_until, reader.poll)


def test_the_whole_service_with_the_documented_rights_alone(broker, through, pem, tmp_path):
    (tmp_path / "baskets.dat").write_text("milk beer\nmilk beer\nmilk\n")
    for server in ("kafka", "redis"):
        (tmp_path / server).write_text(f"{PASSWORD}\n", "utf-8")
    with RedisServers(tmp_path) as redises:
        cache = redises.start(redis_tls(pem))
        shop = Deployment(Servers(broker.kafka, f"redis://{LOOPBACK}:{cache.port}"), tmp_path)
        broker.allow(USER, documented_kafka_grants(shop))
        add_documented_redis_user(cache, shop.name, PASSWORD)
        kafka = through("sasl", CA | {"kafka_sasl": "scram-sha-512", "kafka_username": USER})
        kafka["kafka_password_file"] = tmp_path / "kafka"
        shop.settings |= kafka | {"min_count": 2, "redis": f"rediss://miner@{LOOPBACK}:{cache.tls_port}"}
        shop.settings |= {"redis_ca": pem.ca, "redis_cert": pem.cert, "redis_key": pem.key}
        shop.settings |= {"redis_password_file": tmp_path / "redis", "log_format": "json"}
        shop.settings |= {"http": f"{LOOPBACK}:0", "http_token": MARK}
        shop.settings["schema_registry"] = f"http://shop:{MARK}@{LOOPBACK}:{cache.bus_port}"

        ran = [shop.command("feed", tmp_path / "baskets.dat"), shop.run_until_idle()]
        ran += [shop.command(*words) for words in (["status"], ["count", "milk"], ["reset", "--yes"])]
        assert not [done for done in ran if MARK in done.stdout + done.stderr]
        assert not cache.acl_log()
        rules = first_update(output_topic=shop.output, **kafka).rules
        assert {(rule.antecedent, rule.count) for rule in rules} == {(("beer",), 2), (("milk",), 2)}
        assert len(audit.current_rules(broker.kafka, shop.output)) == 2


@pytest.mark.parametrize(
    ("operations", "cause"),
    [("DESCRIBE", "will not create topic"), ("CREATE DESCRIBE", "needs DescribeConfigs")],
)
def test_a_missing_right_on_a_topic_is_named(broker, through, operations, cause):
    topic = f"test-{uuid.uuid4().hex}"
    broker.allow(USER, [("TOPIC", topic, operations)])
    with Admin(load(through("sasl", CA | SCRAM) | {"input_topic": topic})) as admin:
        assert cause in refused(admin.ensure_input)


def test_options_reach_the_clients_that_know_them(broker):
    options = ["client.rack=west", "linger_ms=0", "compression_type=none", "request_timeout_ms=9000"]
    settings = load({"kafka": broker.kafka, "kafka_option": options})
    consumer, producer = clients.consumer(settings), clients.producer(settings)
    clients.close_consumer(consumer)
    producer.abandon()
    assert (consumer.config["client_rack"], consumer.config["request_timeout_ms"]) == ("west", 9000)
    assert (producer.config["linger_ms"], producer.config["compression_type"]) == (0, None)
    assert kafka_options.KINDS.keys() <= consumer.config.keys() | producer.config.keys()


@pytest.mark.parametrize("client", [clients.consumer, clients.producer])
def test_options_that_contradict_each_other_are_refused(broker, client):
    settings = load({"kafka": broker.kafka, "kafka_option": "request_timeout_ms=600000"})
    assert "request_timeout_ms" in refused(client, settings)


def test_a_silent_port_does_not_hold_up_a_tls_handshake_for_ever():
    with socket.create_server((LOOPBACK, 0)) as silent:
        given = {"kafka": f"{LOOPBACK}:{silent.getsockname()[1]}", "kafka_tls": True} | BRIEFLY
        assert "timed out" in refused(first_update, kind=UnavailableError, **given)


@pytest.mark.parametrize("client", [clients.admin_client, clients.consumer, clients.producer])
def test_a_failed_connection_leaves_no_thread_behind(client):
    (port,) = available_ports(ANY_PORT)
    settings = load({"kafka": f"{LOOPBACK}:{port}", "kafka_option": "bootstrap_timeout_ms=200"})
    before = set(threading.enumerate())
    assert "ECONNREFUSED" in refused(client, settings, kind=UnavailableError)
    gc.collect()
    assert set(threading.enumerate()) <= before
