"""What can be wrong with the certificates, for Kafka and Redis alike."""

import os
import ssl
from typing import Any

from stream_miner.errors import InputError
from stream_miner.settings.credentials import read_start

# How a server says that it lacks a certificate from us, or does not like ours.
_ALERTS = ("CERTIFICATE", "UNKNOWN_CA", "HANDSHAKE_FAILURE", "ACCESS_DENIED")
_WRONG_NAME_CODES = (62, 64)  # OpenSSL's, for a host name and an IP address


def check_certificates(given: dict[str, Any], server: str) -> None:
    """Load them once now: the clients would take a bad file for an outage, or ask for its password."""
    names = [f"{server}_{part}" for part in ("ca", "cert", "key")]
    ca, cert, key = paths = [given.get(name) for name in names]
    password = given.get(f"{server}_key_password")
    if (key or password) and not cert:
        raise InputError(f"{server}_key and {server}_key_password belong to a certificate: set {server}_cert")
    for name, path in zip(names, paths, strict=True):
        if path and "-----BEGIN " not in read_start(name, path):
            raise InputError(f"{name} must name a PEM file")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if ca:
            context.load_verify_locations(ca)
    except ssl.SSLError:
        raise InputError(f"{server}_ca holds no certificate") from None
    try:
        if cert:
            context.load_cert_chain(cert, key or None, password or "")
    except ssl.SSLError, ValueError:
        raise InputError(
            f"{server}_cert and {server}_key are not a certificate and its key, "
            f"or the key needs another {server}_key_password"
        ) from None


def check_registry_authorities() -> None:
    """The registry's client loads this file even for plain HTTP, and its error names no file."""
    if path := os.environ.get("SSL_CERT_FILE"):
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
        except ssl.SSLError:
            raise InputError("SSL_CERT_FILE must name a PEM file of certificates") from None
        except OSError as error:
            raise InputError(f"cannot read SSL_CERT_FILE: {error.strerror}") from None


def tls_refusal(server: str, error: BaseException | None) -> InputError | None:
    """What the user must change, if a lasting failure of TLS lies behind a client's error."""
    while error and not isinstance(error, ssl.SSLError):
        wrapped = (part for part in error.args if isinstance(part, BaseException))
        error = next(wrapped, error.__cause__ or error.__context__)
    prefix, reason = server.lower(), getattr(error, "reason", None) or ""
    if isinstance(error, ssl.SSLCertVerificationError):
        wrong_name = error.verify_code in _WRONG_NAME_CODES
        advice = "use a name that it lists" if wrong_name else f"check it and {prefix}_ca"
        cause = error.verify_message.rstrip(".")
        return InputError(f"{server}'s certificate is not trusted ({cause}): {advice}")
    if "ALERT" in reason and any(alert in reason for alert in _ALERTS):
        return InputError(
            f"{server} wants a client certificate that it trusts ({reason}): check {prefix}_cert"
        )
    if reason == "WRONG_VERSION_NUMBER":
        return InputError(f"{server} does not speak TLS on this port")
    return None
