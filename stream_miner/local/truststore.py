"""The certificate authorities that this machine trusts, in a form that Java reads."""

import hashlib
import ssl
import struct
from pathlib import Path

_PASSWORD = "changeit"  # Java's customary one; the store holds nothing secret


def java_trust_options(folder: Path) -> list[str]:
    """Write the store into `folder`, and return the options for a Java that runs there."""
    certificates = ssl.create_default_context().get_ca_certs(binary_form=True)
    if not certificates:
        return []
    (folder / "trusted.jks").write_bytes(_keystore(certificates))
    return ["-Djavax.net.ssl.trustStore=trusted.jks", f"-Djavax.net.ssl.trustStorePassword={_PASSWORD}"]


def _keystore(certificates: list[bytes]) -> bytes:
    """The JKS format, written here because keytool takes one certificate a run."""
    body = struct.pack(">III", 0xFEEDFEED, 2, len(certificates))  # magic, version, entries
    for number, certificate in enumerate(certificates):
        # Kind (a trusted certificate), alias, date, encoding, length.
        body += struct.pack(">IH8sQH5sI", 2, 8, b"%08d" % number, 0, 5, b"X.509", len(certificate))
        body += certificate
    return body + hashlib.sha1(_PASSWORD.encode("utf-16-be") + b"Mighty Aphrodite" + body).digest()
