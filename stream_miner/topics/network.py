"""Why a Kafka client cannot connect. Left alone, it reports a wrong password as a timeout."""

from typing import Any, Self

from kafka import errors as kafka
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector

from stream_miner.errors import InputError, UnavailableError
from stream_miner.settings import Settings
from stream_miner.settings.tls import tls_refusal


def refusal(error: BaseException) -> InputError | None:
    """What the user must change, if trying again cannot help."""
    if isinstance(error, kafka.SaslAuthenticationFailedError):
        return InputError("Kafka refused the login: check kafka_username, kafka_password and kafka_sasl")
    if isinstance(error, kafka.UnsupportedSaslMechanismError):
        return InputError("Kafka does not offer this SASL mechanism: set another kafka_sasl")
    if isinstance(error, kafka.IllegalSaslStateError):
        return InputError("Kafka takes no SASL login on this port: use another, or leave out kafka_sasl")
    if isinstance(error, kafka.AuthorizationError):
        return InputError(f"Kafka refused access: {error}")
    return tls_refusal("Kafka", error)


class _Connections(KafkaConnectionManager):  # type: ignore[misc]
    last_failure: BaseException | None = None
    _refusal: InputError | None = None

    def raise_refusal(self) -> None:
        if self._refusal:
            raise self._refusal

    async def _connect(self, node: Any, conn: Any, timeout_at: float, **options: Any) -> None:
        conn.close_future.add_errback(self._note)
        # The client's TLS handshake has no time limit of its own.
        timer = self._net.call_at(
            timeout_at, lambda: conn.close(kafka.KafkaConnectionError("Connection timed out"))
        )
        await super()._connect(node, conn, timeout_at=timeout_at, **options)
        self._net.cancel(timer)

    def _note(self, error: BaseException) -> None:
        # The last try of all is cut short by the deadline, which says less than the tries before it.
        if not (self.last_failure and "timed out" in str(error)):
            self.last_failure = error
        self._refusal = self._refusal or refusal(error)

    def get_connection(self, *arguments: Any, **options: Any) -> Any:
        if not self.bootstrapped:
            self.raise_refusal()
        return super().get_connection(*arguments, **options)


class _NetClient(KafkaNetClient):  # type: ignore[misc]
    def close(self, node_id: int | None = None) -> None:
        """The client's own closes sockets and cancels tasks while its I/O thread still uses them."""
        if node_id is None:
            self._net.stop()
        super().close(node_id)


class Network:
    """Spans the making of one client, which leaves its thread and sockets behind if it fails."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client: Any = None

    def open(self, **configs: Any) -> Any:
        selector = NetworkSelector(**configs)
        self._connections = _Connections(selector, **configs)
        self._client = _NetClient(selector, self._connections)
        return self._client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is None or self._client is None:
            return
        failure = self._connections.last_failure
        self._client.close()
        if isinstance(error, kafka.KafkaTimeoutError):
            self._connections.raise_refusal()
            raise UnavailableError(self._explain(failure)) from error

    def _explain(self, failure: BaseException | None) -> str:
        settings = self._settings
        cause = str(failure.args[0]) if failure and failure.args else "Connection timed out"
        hung_up = any(sign in cause for sign in ("disconnected", "reset", "pipe", "Handshake", "EOF"))
        if not (hung_up or isinstance(failure, kafka.InvalidReceiveError)):
            return f"Kafka does not answer at {settings.kafka} ({cause})"
        # This is all that a broker says to a client that speaks the wrong protocol, but also as it stops.
        if "Handshake" in cause:
            doubt = "it may have no TLS on this port (--no-kafka-tls)"
        elif settings.kafka_tls:
            doubt = "it may need a login (kafka_sasl) or a client certificate (kafka_cert)"
        else:
            doubt = "it may need TLS (kafka_tls) or a login (kafka_sasl)"
        return f"Kafka closes the connection at {settings.kafka}: {doubt}"
