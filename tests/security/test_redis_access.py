"""TLS and passwords on a real Redis, a real Sentinel and a real Cluster."""

import ssl
from urllib.parse import quote

import pytest

from stream_miner.errors import StreamMinerError, UnavailableError
from stream_miner.local.ports import LOOPBACK
from stream_miner.settings import load
from stream_miner.store.connection import connect
from stream_miner.store.store import Store
from tests.redis_servers import RedisServers
from tests.security.certificates import KEY_PASSWORD, MARK, redis_tls
from tests.security.documented import add_documented_redis_user
from tests.security.refusals import refused

pytestmark = pytest.mark.xdist_group("secured-redis")

PASSWORD, SENTINEL_PASSWORD = f"p@ss/{MARK}?&#+,%41", f"sentinel-{MARK}"


@pytest.fixture(scope="module")
def redises(tmp_path_factory):
    with RedisServers(tmp_path_factory.mktemp("redis")) as servers:
        yield servers


@pytest.fixture(scope="module")
def master(redises, pem):
    return redises.start(redis_tls(pem), password=PASSWORD)


@pytest.fixture(scope="module")
def topologies(redises, master, pem):
    watch = f'sentinel monitor shop {LOOPBACK} {master.tls_port} 1\nsentinel auth-pass shop "{PASSWORD}"'
    sentinel = redises.start(redis_tls(pem) + watch, "--sentinel", password=SENTINEL_PASSWORD)
    nodes = redises.start_cluster(redis_tls(pem), password=PASSWORD)
    shared = {"redis_ca": pem.ca, "redis_cert": pem.cert, "redis_key": pem.key, "redis_password": PASSWORD}
    # The first host of each list is down.
    down = f"{LOOPBACK}:{master.bus_port}"
    return {
        "one": shared | {"redis": f"rediss://{LOOPBACK}:{master.tls_port}/1"},
        "cluster": shared | {"redis": f"rediss+cluster://{down},{LOOPBACK}:{nodes[0].tls_port}"},
        "sentinel": shared
        | {"redis": f"rediss+sentinel://{down},{LOOPBACK}:{sentinel.tls_port}/shop/2"}
        | {"redis_sentinel_password": SENTINEL_PASSWORD},
    }


@pytest.fixture(params=["one", "sentinel", "cluster"])
def given(request, topologies):
    return topologies[request.param]


def claim_and_reset(given):
    with Store(load(given)) as store:
        store.claim("topic")
        assert store.is_claimed()
        assert store.reset() == 1


def test_the_password_may_be_beside_the_url_or_in_it(given, pem):
    claim_and_reset(given | {"redis_key": pem.locked_key, "redis_key_password": KEY_PASSWORD})
    url = given["redis"].replace("://", f"://default:{quote(PASSWORD, safe='')}@")
    claim_and_reset(given | {"redis": url, "redis_password": None})


def test_a_wrong_or_missing_password_is_named(given):
    for password in (MARK, None):
        assert "Redis refused the login" in refused(claim_and_reset, given | {"redis_password": password})


def test_a_wrong_password_for_the_sentinels_is_named(topologies):
    given = topologies["sentinel"] | {"redis_sentinel_password": MARK}
    assert "redis_sentinel_password): Redis refused the login" in refused(claim_and_reset, given)


def test_an_untrusted_certificate_is_named(given, pem):
    for authority in (None, pem.other_ca):
        assert "certificate is not trusted" in refused(claim_and_reset, given | {"redis_ca": authority})


def test_host_names_are_checked_unless_that_is_switched_off(given):
    # Another name for loopback. The Cluster's client would turn `localhost` back into the address.
    url = given["redis"].replace(LOOPBACK, "127.1")
    assert "not valid for '127.1'" in refused(claim_and_reset, given | {"redis": url})
    claim_and_reset(given | {"redis": f"{url}?ssl_check_hostname=false"})


def test_a_missing_or_untrusted_client_certificate_is_named(given, pem):
    for cert in (None, pem.stranger):
        # Redis hangs up as it says why, and the hang-up may come first. Either way the line names the cause.
        line = refused(
            claim_and_reset, given | {"redis_cert": cert, "redis_key": None}, kind=StreamMinerError
        )
        assert "a client certificate" in line


def test_the_documented_user_has_enough_rights_on_a_cluster(redises):
    nodes = redises.start_cluster()
    for node in nodes:
        add_documented_redis_user(node, "stream-miner", MARK, "+cluster|slots")
    claim_and_reset({"redis": f"redis+cluster://miner:{MARK}@{LOOPBACK}:{nodes[0].port}"})
    given = {"redis": f"redis+cluster://miner:{MARK}@{LOOPBACK}:{nodes[0].port}", "name": "other"}
    assert "refused access" in refused(claim_and_reset, given)


def test_a_url_without_tls_gets_a_hint(master):
    given = {"redis": f"redis://{LOOPBACK}:{master.tls_port}"}
    assert "needs TLS" in refused(claim_and_reset, given, kind=UnavailableError)


def test_options_pass_through(given):
    with connect(load(given | {"redis": given["redis"] + "?client_name=till&protocol=2"}).redis) as client:
        assert client.client_getname() in ("till", b"till")


@pytest.mark.parametrize("version", ["1.3", "TLSv1.3", "TLSv1_3", "772"])
def test_the_least_version_of_tls_is_taken_by_name_or_number(given, version):
    url = load(given | {"redis": f"{given['redis']}?ssl_min_version={version}"}).redis
    assert f"ssl_min_version={ssl.TLSVersion.TLSv1_3.value}" in url
    with connect(url) as client:
        assert client.ping()


def test_the_database_of_a_sentinel_url_is_used(topologies, master):
    with connect(load(topologies["sentinel"]).redis) as client:
        assert client.client_info()["db"] == 2


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("redis://{}/99", "no database of that number"),
        ("redis+cluster://{}", "not a Cluster"),
        ("redis+sentinel://{}/shop?sentinel_password=" + quote(PASSWORD, safe=""), "not a Sentinel"),
        ("redis://{}?socket_timeout=soon", "socket_timeout"),
        ("redis://{}?protocol=7", "protocol"),
    ],
    ids=["database", "cluster", "sentinel", "option", "protocol"],
)
def test_a_url_that_can_never_work_is_not_taken_for_an_outage(master, url, cause):
    given = {"redis": url.format(f"{LOOPBACK}:{master.port}"), "redis_password": PASSWORD}
    assert cause in refused(claim_and_reset, given)


def test_a_server_that_repeats_the_login_does_not_get_it_into_an_error(redises):
    server = redises.start('rename-command HELLO ""\nrename-command AUTH ""')
    given = {"redis": f"redis://:{MARK}@{LOOPBACK}:{server.port}"}
    assert "lacks a command" in refused(claim_and_reset, given)
