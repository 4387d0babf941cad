import socket

import pytest

from stream_miner.errors import InputError
from stream_miner.settings import Settings
from stream_miner.web import address, http_protocol, serving

OPEN = ("healthz", "metrics")
CLOSED = ("", "rules", "recommend", "status", "view", "updates", "openapi.json")


def statuses(site, paths, **options):
    found = set()
    for path in paths:
        with site.client.stream("GET", path, **options) as answer:
            found.add(answer.status_code)
    return found


@pytest.fixture
def off_loopback(monkeypatch):
    """Tests listen on loopback only, so the server is told that its address is another."""
    monkeypatch.setattr(serving, "is_loopback", lambda host: False)


def test_loopback_answers_only_to_its_own_names(site):
    for host in ("localhost", "LOCALHOST:80", "127.0.0.1:1", "[::1]:8470"):
        assert statuses(site, OPEN + CLOSED, headers={"host": host}) == {200}
    for host in ("shop.example", "localhost.shop.example", "127.0.0.1.shop.example:8470", "a@localhost", ""):
        assert statuses(site, OPEN + CLOSED, headers={"host": host}) == {403}
    headers = site.client.get("rules", headers={"origin": "http://shop.example"}).headers
    assert "access-control-allow-origin" not in headers
    assert (headers["cross-origin-resource-policy"], headers["cache-control"]) == ("same-origin", "no-store")


def test_elsewhere_all_but_probes_and_metrics_needs_the_token(off_loopback, start_site):
    site = start_site(http_token="sésame:open")
    assert statuses(site, OPEN) == {200}
    assert statuses(site, (*CLOSED, "healthz/", "metrics/%2e%2e/rules")) == {401}
    for wrong in (b"Bearer", b"Bearer s", b"Basic !", b"Basic \xff", "sésame:open".encode()):
        assert statuses(site, CLOSED, headers={"authorization": wrong}) == {401}
    assert statuses(site, CLOSED, headers={"authorization": "bearer sésame:open".encode()}) == {200}
    assert statuses(site, CLOSED, auth=("anyone", "sésame:open")) == {200}


def test_elsewhere_without_a_token_only_probes_and_metrics_are_served(off_loopback, start_site, caplog):
    site = start_site()
    assert statuses(site, OPEN) == {200}
    assert statuses(site, CLOSED) == statuses(site, CLOSED, headers={"authorization": "Bearer"}) == {403}
    assert "set http_token" in caplog.text


def test_a_token_holds_on_loopback_too_and_lets_a_proxy_in(start_site):
    site, proxied = start_site(http_token="sesame"), {"host": "shop.example"}
    assert statuses(site, CLOSED) == statuses(site, OPEN, headers=proxied) == {401}
    assert statuses(site, CLOSED, headers=proxied, auth=("", "sesame")) == {200}


def test_requests_are_read_only_and_limited(site, monkeypatch):
    assert site.client.post("rules").status_code == 405
    assert site.client.request("GET", "rules", content=b"body").status_code == 413
    assert site.client.get("recommend", params={"item": "x" * 33_000}).status_code == 414
    assert site.client.get("recommend", params={"item": "x" * 32_000}).status_code == 200
    assert site.client.get("rules", headers={"cookie": "x" * 33_000}).status_code == 431
    with socket.create_connection(site.address, timeout=30) as endless:
        endless.sendall(b"GET / HTTP/1.1\r\ncookie: ".ljust(http_protocol.MOST_HEAD_BYTES + 1, b"x"))
        assert b"at most" in endless.makefile("rb").read()
    monkeypatch.setattr(http_protocol, "_LONGEST_HEAD_S", 0.05)
    for beginning in (b"", b"GET / HT"):
        with socket.create_connection(site.address, timeout=30) as stalled:
            stalled.sendall(beginning)
            assert stalled.recv(1) == b""


def test_a_client_that_has_finished_sending_gets_its_answer(site):
    for _ in range(10):
        with socket.create_connection(site.address, timeout=30) as client:
            client.sendall(b"GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n")
            client.shutdown(socket.SHUT_WR)
            assert client.makefile("rb").readline().startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize(
    "wrong", ["8470", ":8470", "localhost", "127.0.0.1:70000", "http://127.0.0.1:1", "a..b:1"]
)
def test_a_wrong_address_is_refused(wrong):
    with pytest.raises(InputError, match="http must be off or an address"):
        address.listen(Settings(http=wrong))


def test_only_the_default_address_gives_way(monkeypatch, caplog):
    assert address.listen(Settings(http="off")) is None
    with address.listen(Settings(http="127.0.0.1:0")) as first:
        taken = Settings(http=f"127.0.0.1:{first.getsockname()[1]}")
        with pytest.raises(InputError, match="already in use"):
            address.listen(taken)
        monkeypatch.setattr(address, "_DEFAULT", taken.http)
        with address.listen(taken) as second:
            assert address.url_of(first) != address.url_of(second)
            assert address.url_of(second) in caplog.text
