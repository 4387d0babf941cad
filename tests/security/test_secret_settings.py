import pickle
import ssl

import msgspec
import pytest
from click.testing import CliRunner

from stream_miner.cli.main import commands
from stream_miner.errors import UnavailableError
from stream_miner.inputs.events import EventCodec
from stream_miner.settings import Settings, load, servers
from tests.deployment import stream_miner
from tests.registry import Registry, array, avro
from tests.security.certificates import KEY_PASSWORD, MARK
from tests.security.refusals import refused

LOGIN = {"kafka_sasl": "plain", "kafka_username": "shop"}


@pytest.fixture
def secrets():
    return {
        "kafka_password": f" kafka {MARK} ",
        "kafka_key_password": KEY_PASSWORD,
        "redis": f"rediss+sentinel://shop-{MARK}@127.0.0.1:1/master",
        "redis_password": f"redis/{MARK}",
        "redis_sentinel_password": f"sentinel&{MARK}",
        "redis_key_password": KEY_PASSWORD,
        "schema_registry": f"https://shop:{MARK}@127.0.0.1:1",
        "http_token": f"token-{MARK}",
    }


@pytest.fixture
def others(pem):
    keys = {f"{server}_key": pem.locked_key for server in ("kafka", "redis")}
    return LOGIN | keys | {"kafka_cert": pem.cert, "redis_cert": pem.cert}


def test_secrets_are_plain_text_to_code_but_are_never_printed(secrets, others):
    assert set(secrets) == set(servers.SECRETS)
    loaded = load(secrets | others | {"kafka_option": f"proxy_url=socks5://shop:{MARK}@127.0.0.1:1"})
    for settings in (loaded, pickle.loads(pickle.dumps(loaded)), msgspec.structs.replace(loaded, name="x")):
        assert MARK not in f"{settings} {settings!r} {msgspec.structs.asdict(settings)}"
        assert f"Bearer {settings.http_token}" == f"Bearer token-{MARK}"
        assert settings.schema_registry == secrets["schema_registry"]


def test_every_secret_can_come_from_a_file(secrets, others, tmp_path):
    for ending in ("", "\n", "\r\n"):
        for name, secret in secrets.items():
            (tmp_path / name).write_text(secret + ending, "utf-8-sig" if ending == "\r\n" else "utf-8")
        assert load({f"{name}_file": tmp_path / name for name in secrets} | others) == load(secrets | others)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "from 1 to"),
        (b"x" * 70_000, "from 1 to"),
        (f"{MARK}\nmore".encode(), "one line"),
        (MARK.encode("utf-16"), "UTF-8"),
    ],
    ids=["empty", "long", "two lines", "utf-16"],
)
def test_a_bad_file_is_refused(content, cause, tmp_path):
    (tmp_path / "token").write_bytes(content)
    assert cause in refused(load, {"http_token_file": tmp_path / "token"})


@pytest.mark.parametrize("name", sorted(servers.NEVER_SHOWN - {"kafka_option"}))
def test_a_value_of_the_wrong_kind_is_not_repeated(name):
    for value in ([MARK], {MARK: 1}, MARK.encode()):
        assert refused(load, {name: value}).startswith(name)


MALFORMED = [
    ({"http_token_file": MARK}, "cannot read http_token_file: No such file"),
    ({"http_token_file": f"{MARK}\0"}, "cannot read http_token_file"),
    ({"http_token_file": "token", "http_token": MARK}, "not both"),
    ({"http_token": f"{MARK}\udcff"}, "UTF-8"),
    ({"kafka": f"shop:{MARK}@broker:9092"}, "host:port"),
    ({"kafka": "broker:99999"}, "host:port"),
    ({"kafka_password": MARK}, "SASL needs all"),
    ({"kafka_cert": f"-----BEGIN {MARK}"}, "cannot read kafka_cert"),
    ({"kafka_key_password": MARK}, "set kafka_cert"),
    ({"kafka_ca": "ca.pem", "kafka_tls": False}, "kafka_tls is off"),
    ({"kafka_option": MARK}, "name=value"),
    ({"kafka_option": f"sasl.jaas.config=Module password={MARK}"}, "settings of their own"),
    ({"kafka_option": f"linger_ms={MARK}"}, "wrong value for linger_ms"),
    ({"kafka_option": f"compression_type={MARK}"}, "wrong value for compression_type"),
    ({"kafka_option": f"proxy_url=shop:{MARK}@proxy"}, "must be a URL"),
    ({"kafka_option": "lingr_ms=5"}, "did you mean linger_ms"),
    *(
        ({"kafka_option": option}, "exact results depend on it")
        for option in ("acks=1", "isolation.level=read_uncommitted", "enable_auto_commit=true", "group_id=x")
    ),
    *(
        ({"redis": url}, "must be a URL")
        for url in (
            *(MARK, f":{MARK}@cache", f"http://:{MARK}@cache", f"redis://:{MARK}", f"redis://shop:{MARK}"),
            *(f"redis://{MARK}:12{sign}3@cache" for sign in "/?#"),
            *(f"redis://:[{MARK}@cache", f"redis://:{MARK}@cache/one", f"redis://:{MARK}@a,b"),
            *(f"redis+sentinel://:{MARK}@a,b", f"redis+cluster://:{MARK}@cache/1"),
        )
    ),
    ({"redis": f"redis://cache?password=a&{MARK}"}, "unknown option"),
    ({"redis": "redis://cache?decode_responses=true"}, "unknown option"),
    *(
        ({"redis": f"rediss://cache?{option}={value}"}, f"{option} in the redis URL must be")
        for option, value in (
            *(("socket_timeout", seconds) for seconds in (MARK, -1, 0, "nan", 1e30)),
            *(("socket_connect_timeout", -1), ("client_name", f"{MARK}%20shop")),
            *(("ssl_min_version", 3), ("ssl_min_version", MARK), ("ssl_ciphers", MARK)),
        )
    ),
    ({"redis": f"redis://:{MARK}@cache", "redis_password": MARK}, "not both"),
    ({"redis_ca": "ca.pem"}, "begin its URL with rediss"),
    ({"redis": "rediss://cache?ssl_ca_certs=missing.pem"}, "cannot read redis_ca"),
    ({"redis_sentinel_password": MARK}, "redis+sentinel://"),
    ({"schema_registry": f"shop:{MARK}@registry"}, "must be a URL"),
    ({"schema_registry": f"https://{MARK}:1/2@registry"}, "percent-encoded"),
]


@pytest.mark.parametrize(("given", "cause"), MALFORMED, ids=range(len(MALFORMED)))
def test_a_malformed_value_is_refused_and_not_repeated(given, cause):
    assert cause in refused(load, given)


def test_bad_certificate_files_are_refused_before_any_connection(pem):
    assert "must name a PEM file" in refused(
        load, {"kafka_ca": __file__.replace("test_secret_settings", "broker")}
    )
    assert "holds no certificate" in refused(load, {"kafka_ca": pem.key})
    for key in ({}, {"kafka_key": pem.stranger}, {"kafka_key": pem.locked_key}):
        assert "not a certificate and its key" in refused(load, {"kafka_cert": pem.cert} | key)


def test_a_bad_file_of_authorities_for_the_registry_is_named(pem, tmp_path, monkeypatch):
    registry = {"schema_registry": "https://registry"}
    for path, cause in (
        (tmp_path / "missing", "cannot read SSL_CERT_FILE"),
        (pem.key, "must name a PEM file"),
    ):
        monkeypatch.setenv("SSL_CERT_FILE", str(path))
        assert cause in refused(load, registry)
        assert load({})
    monkeypatch.setenv("SSL_CERT_FILE", pem.ca)
    assert load(registry)


def test_a_registry_with_a_private_authority_needs_it_named(pem, monkeypatch):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(pem.server)
    server = Registry()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    settings = {"input_format": "avro", "schema_registry": server.url.replace("http", "https")}
    with server:
        events = [server.register(array("string")) + avro(array("string"), ["tea"])]
        with pytest.raises(UnavailableError, match=r"is not trusted .* SSL_CERT_FILE"):
            EventCodec(load(settings)).decode(events)
        monkeypatch.setenv("SSL_CERT_FILE", pem.ca)
        assert EventCodec(load(settings)).decode(events)[0].baskets.names == ["tea"]


def test_a_password_travels_in_the_clear_only_on_request():
    login = LOGIN | {"kafka_password": MARK}
    assert load(login).kafka_tls
    assert not load(login | {"kafka_tls": False}).kafka_tls
    assert not load({}).kafka_tls


def test_help_shows_no_secret(secrets):
    variables = {f"STREAM_MINER_{name.upper()}": secret for name, secret in secrets.items()}
    for command in commands.commands:
        shown = CliRunner().invoke(commands, [command, "--help"], env=variables)
        assert shown.exit_code == 0
        assert MARK not in shown.output


def test_a_malformed_secret_in_a_config_file_is_not_repeated(tmp_path):
    for line in (f"kafka_password = ['{MARK}']", f"kafka_password = {MARK}"):
        (tmp_path / "settings.toml").write_text(line)
        assert MARK not in stream_miner("status", "--config", tmp_path / "settings.toml", expect=2).stderr


def test_the_groups_of_names_are_settings():
    named = {*servers.KAFKA, *servers.REDIS, *servers.SCHEMA_REGISTRY, *servers.HTTP}
    ours = ("kafka", "redis", "schema_registry", "http_token")
    assert {name for name in Settings.__struct_fields__ if name.startswith(ours)} == named - {"http"}
