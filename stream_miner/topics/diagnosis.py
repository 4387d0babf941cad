"""Why a Kafka client cannot connect, in words that name the setting to change."""

from kafka import errors as kafka

from stream_miner.errors import InputError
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


def why_no_connection(settings: Settings, failure: BaseException | None) -> str:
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
