"""Where the servers are and how to reach them. Workers of one service may differ in these settings."""

import re
from typing import Annotated, Any, Literal

import msgspec

from stream_miner.errors import InputError
from stream_miner.settings import kafka_options, redis_url
from stream_miner.settings.credentials import Secret, split_url, take_secret
from stream_miner.settings.tls import check_certificates, check_registry_authorities
from stream_miner.settings.values import about

KAFKA = (
    *("kafka", "kafka_tls", "kafka_ca", "kafka_cert", "kafka_key"),
    *("kafka_key_password", "kafka_key_password_file"),
    *("kafka_sasl", "kafka_username", "kafka_password", "kafka_password_file", "kafka_option"),
)
REDIS = (
    *("redis", "redis_file", "redis_password", "redis_password_file"),
    *("redis_sentinel_password", "redis_sentinel_password_file"),
    *("redis_ca", "redis_cert", "redis_key", "redis_key_password", "redis_key_password_file"),
)
SCHEMA_REGISTRY = ("schema_registry", "schema_registry_file")
HTTP = ("http", "http_token", "http_token_file")

# Each has a twin, `<name>_file`.
SECRETS = (
    *("kafka_password", "kafka_key_password", "redis", "redis_password", "redis_sentinel_password"),
    *("redis_key_password", "schema_registry", "http_token"),
)
# A malformed value of any of these may hold a secret, so no message repeats one.
NEVER_SHOWN = frozenset((*KAFKA, *REDIS, *SCHEMA_REGISTRY, *HTTP)) - {"kafka_tls", "kafka_sasl", "http"}

_Mechanism = Literal["plain", "scram-sha-256", "scram-sha-512"]
_BROKER = r" *(\w+://)?([\w.-]+|\[[\w:.%]+\])(:(?P<port>\d{1,5}))? *"


class ServerSettings(msgspec.Struct, frozen=True, kw_only=True):
    kafka: Annotated[str, about("Kafka brokers, as host:port,host:port.")] = "localhost:9092"
    kafka_tls: Annotated[bool, about("Use TLS. On by default with a certificate or SASL.")] = False
    kafka_ca: Annotated[str | None, about("PEM file of authorities to trust; else the system's.")] = None
    kafka_cert: Annotated[str | None, about("PEM file of this client's certificate.")] = None
    kafka_key: Annotated[str | None, about("PEM file of its key, if that is apart.")] = None
    kafka_key_password: Annotated[str | None, about("Password of an encrypted key.")] = None
    kafka_key_password_file: Annotated[str | None, about("File that holds the key's password.")] = None
    kafka_sasl: Annotated[_Mechanism | None, about("How to log in to Kafka.")] = None
    kafka_username: Annotated[str | None, about("User for SASL.")] = None
    kafka_password: Annotated[str | None, about("Password for SASL.")] = None
    kafka_password_file: Annotated[str | None, about("File that holds the password for SASL.")] = None
    kafka_option: Annotated[tuple[str, ...], about("Setting of the Kafka client, as name=value.")] = ()

    redis: Annotated[str, about("Redis URL; rediss:// for TLS.")] = "redis://localhost:6379"
    redis_file: Annotated[str | None, about("File that holds the Redis URL.")] = None
    redis_password: Annotated[str | None, about("Redis password, if the URL has none.")] = None
    redis_password_file: Annotated[str | None, about("File that holds the Redis password.")] = None
    redis_sentinel_password: Annotated[str | None, about("Password of the Sentinels themselves.")] = None
    redis_sentinel_password_file: Annotated[str | None, about("File that holds their password.")] = None
    redis_ca: Annotated[str | None, about("PEM file of authorities to trust, beside the system's.")] = None
    redis_cert: Annotated[str | None, about("PEM file of this client's certificate.")] = None
    redis_key: Annotated[str | None, about("PEM file of its key, if that is apart.")] = None
    redis_key_password: Annotated[str | None, about("Password of an encrypted key.")] = None
    redis_key_password_file: Annotated[str | None, about("File that holds the key's password.")] = None

    schema_registry: Annotated[str | None, about("URL of the schema registry.")] = None
    schema_registry_file: Annotated[str | None, about("File that holds the registry's URL.")] = None

    http: Annotated[str, about("Address of the API, page, probes and metrics, or off.")] = "127.0.0.1:8470"
    http_token: Annotated[str | None, about("Token that the API asks for; needed off loopback.")] = None
    http_token_file: Annotated[str | None, about("File that holds the token.")] = None
    log_format: Annotated[Literal["text", "json"], about("Form of the daemon's logs.")] = "text"


def complete(given: dict[str, Any]) -> dict[str, Any]:
    """The settings as given, checked, with secrets read from their files and hidden."""
    given = dict(given)
    for name in SECRETS:
        take_secret(given, name)
    _complete_kafka(given)
    if given.keys() & REDIS:
        given["redis"] = redis_url.complete(given.get("redis", ServerSettings().redis), given)
        if given["redis"].startswith("rediss"):
            check_certificates(redis_url.certificates(given["redis"]), "redis")
    if url := given.get("schema_registry"):
        split_url("schema_registry", url, ("http", "https"), "https://user:password@host:8081")
        check_registry_authorities()
    return given


def _complete_kafka(given: dict[str, Any]) -> None:
    for broker in given["kafka"].split(",") if "kafka" in given else ():
        if not (found := re.fullmatch(_BROKER, broker)) or int(found["port"] or 0) > 65_535:
            raise InputError("kafka must be host:port, or several with commas between them")
    login = [given.get(name) for name in ("kafka_sasl", "kafka_username", "kafka_password")]
    if any(login) and not all(login):
        raise InputError("SASL needs all of kafka_sasl, kafka_username and kafka_password (or its file)")
    certified = any(given.get(f"kafka_{part}") for part in ("ca", "cert", "key", "key_password"))
    # A password travels in the clear only if the user says so.
    if given.setdefault("kafka_tls", certified or any(login)):
        check_certificates(given, "kafka")
    elif certified:
        raise InputError("Kafka's certificates need TLS, but kafka_tls is off")
    given["kafka_option"] = tuple(map(Secret, given.get("kafka_option", ())))
    kafka_options.parse(given["kafka_option"])
