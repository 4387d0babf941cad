"""Kafka clients with the settings that exactness needs, and their errors in our terms."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient
from kafka import errors as kafka

from stream_miner.errors import InputError, UnavailableError
from stream_miner.settings import Settings, kafka_options
from stream_miner.topics.diagnosis import refusal, why_no_connection
from stream_miner.topics.internals import Consumer, Network, Producer

TIMEOUT_S = 15
# The shortest that a broker allows by default. A killed worker holds its partitions this long.
SESSION_S = 6
# For the client's request, the topic's batches, or its segments. A batch is split until one record is left.
TOO_LARGE = (kafka.MessageSizeTooLargeError, kafka.RecordListTooLargeError)
# Trying again cannot help.
_MISCONFIGURED = (
    kafka.KafkaConfigurationError,
    kafka.InvalidSessionTimeoutError,
    kafka.InvalidTopicError,
    kafka.IncompatibleBrokerVersion,
)


def _shared(settings: Settings) -> dict[str, Any]:
    return {
        "bootstrap_servers": [broker.strip() for broker in settings.kafka.split(",")],
        "client_id": settings.name,
        "bootstrap_timeout_ms": 5_000,
        "request_timeout_ms": TIMEOUT_S * 1000,
        "reconnect_backoff_max_ms": 1_000,
    }


def _security(settings: Settings) -> dict[str, Any]:
    protocol = "SSL" if settings.kafka_tls else "PLAINTEXT"
    return {
        "security_protocol": f"SASL_{protocol}" if settings.kafka_sasl else protocol,
        "ssl_cafile": settings.kafka_ca,
        "ssl_certfile": settings.kafka_cert,
        "ssl_keyfile": settings.kafka_key or None,
        "ssl_password": settings.kafka_key_password,
        "sasl_mechanism": settings.kafka_sasl and settings.kafka_sasl.upper(),
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": settings.kafka_password,
    }


def _connect(kind: Any, settings: Settings, options: dict[str, Any]) -> Any:
    chosen = kafka_options.parse(settings.kafka_option)
    options = options | {name: value for name, value in chosen.items() if name in kind.DEFAULT_CONFIG}
    networks: list[Network] = []

    def open_network(**configs: Any) -> Network:
        networks.append(Network(**configs))
        return networks[0]

    with kafka_errors():
        try:
            return kind(kafka_client=open_network, **_shared(settings) | _security(settings) | options)
        except BaseException as error:
            # A client that fails as it is made leaves its thread and sockets behind.
            for network in networks:
                failure = network.connections.last_failure
                network.close()
                if isinstance(error, kafka.KafkaTimeoutError):
                    network.connections.raise_refusal()
                    raise UnavailableError(why_no_connection(settings, failure)) from error
            raise


def admin_client(settings: Settings) -> Any:
    return _connect(KafkaAdminClient, settings, {})


def consumer(settings: Settings, **options: Any) -> Any:
    defaults = {
        "isolation_level": "read_committed",
        # An offset out of range must raise, or the client skips what was lost in silence.
        "auto_offset_reset": "none",
        "enable_auto_commit": False,
        "allow_auto_create_topics": False,
        "metrics_enabled": False,
        "max_poll_records": 20_000,
        "fetch_max_wait_ms": 100,
        "metadata_max_age_ms": 5_000,
        "session_timeout_ms": SESSION_S * 1000,
        "heartbeat_interval_ms": 500,
    }
    return _connect(Consumer, settings, defaults | options)


def producer(settings: Settings, **options: Any) -> Any:
    defaults = {
        "allow_auto_create_topics": False,
        "metrics_enabled": False,
        "batch_size": 900_000,
        # Whoever sends also flushes, which ends the wait.
        "linger_ms": 50,
        "max_block_ms": TIMEOUT_S * 1000,
        "delivery_timeout_ms": 2 * TIMEOUT_S * 1000,
        # Every client can read it, and it costs almost nothing.
        "compression_type": "lz4",
    }
    return _connect(Producer, settings, defaults | options)


def confirm(client: Any, sent: Iterable[Any]) -> None:
    """Wait until the broker has each of these records. A commit alone can succeed although one was lost."""
    while True:
        # This is how a flush ends when a batch was too large for its topic, and is sent again in halves.
        with suppress(kafka.UnknownError):
            try:
                client.flush(timeout=2 * TIMEOUT_S)
            except kafka.KafkaTimeoutError:
                raise UnavailableError(
                    f"Kafka took no records for {2 * TIMEOUT_S} s: a broker is away, or a topic was deleted"
                ) from None
            break
    for future in sent:
        if not future.succeeded():
            future.get(timeout=1)


def within_timeout(call: Callable[[], object], what: str) -> None:
    """For the client's calls that wait without limit while the broker is down."""
    errors: list[Exception] = []

    def run() -> None:
        try:
            call()
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(TIMEOUT_S)
    if thread.is_alive():
        raise UnavailableError(f"Kafka did not answer {what} within {TIMEOUT_S} s")
    if errors:
        raise errors[0]


def close_consumer(client: Any) -> None:
    with suppress(kafka.KafkaError):
        client.close(autocommit=False, timeout_ms=2_000)


@contextmanager
def kafka_errors() -> Iterator[None]:
    try:
        yield
    except _MISCONFIGURED as error:
        raise InputError(f"Kafka does not accept these settings: {error}") from None
    except kafka.KafkaError as error:
        # The client wraps this one in a plain error.
        if kafka.InvalidTransactionTimeoutError.__name__ in str(error):
            raise InputError(
                "Kafka allows no transaction this long: set a lower kafka_option transaction_timeout_ms"
            ) from None
        raise refusal(error) or UnavailableError(f"Kafka failed: {error}") from error
