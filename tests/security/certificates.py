"""A private authority and its certificates, as PEM files."""

from types import SimpleNamespace

import trustme
from cryptography.hazmat.primitives import serialization

from stream_miner.local.ports import LOOPBACK

# Every secret in these tests holds this, so that one search finds any leak.
MARK = "hunter2"
KEY_PASSWORD = f"key-{MARK}"


def make_certificates(folder):
    """The server's is for 127.0.0.1 alone, so `localhost` is a wrong name for it."""
    ours, theirs = trustme.CA(), trustme.CA()
    server, client, stranger = ours.issue_cert(LOOPBACK), ours.issue_cert("shop"), theirs.issue_cert("shop")
    contents = {
        "ca": ours.cert_pem.bytes(),
        "other_ca": theirs.cert_pem.bytes(),
        "server": _key(server) + _chain(server),
        "cert": _chain(client),
        "key": _key(client),
        "locked_key": _key(client, serialization.BestAvailableEncryption(KEY_PASSWORD.encode())),
        "stranger": _key(stranger) + _chain(stranger),
    }
    for name, content in contents.items():
        (folder / f"{name}.pem").write_bytes(content)
    return SimpleNamespace(**{name: str(folder / f"{name}.pem") for name in contents})


def _chain(certificate):
    return b"".join(part.bytes() for part in certificate.cert_chain_pems)


def _key(certificate, encryption=None):
    """In PKCS #8, the one form that Kafka reads."""
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(*form, encryption or serialization.NoEncryption())


def redis_tls(pem):
    """Lines of redis.conf for a port that asks for client certificates, and for TLS among the servers."""
    files = f"tls-cert-file {pem.server}\ntls-key-file {pem.server}\ntls-ca-cert-file {pem.ca}"
    return f"tls-port {{tls_port}}\n{files}\ntls-replication yes\ntls-cluster yes\n"
