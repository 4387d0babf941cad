"""The address that the server listens on. Loads no framework, so a wrong one is refused at once."""

import errno
import ipaddress
import logging
import re
import socket

from stream_miner.errors import InputError
from stream_miner.settings import Settings

log = logging.getLogger(__name__)

_ADDRESS = re.compile(r"(?:\[([\w:.%]+)\]|((?:[\w-]{1,63}\.)*[\w-]{1,63})):(\d{1,5})", re.ASCII)
_DEFAULT = Settings().http


def listen(settings: Settings) -> socket.socket | None:
    """None if HTTP is off. Only the default address gives way when taken, as by another worker."""
    if settings.http == "off":
        return None
    found = _ADDRESS.fullmatch(settings.http)
    if not found or int(found[3]) > 65535:
        raise InputError(f"http must be off or an address such as {_DEFAULT}, not {settings.http!r}")
    host, family = found[1] or found[2], socket.AF_INET6 if found[1] else socket.AF_INET
    try:
        return socket.create_server((host, int(found[3])), family=family)
    except OSError as error:
        if settings.http != _DEFAULT or error.errno != errno.EADDRINUSE:
            cause = str(error.strerror).partition(" (")[0].lower()
            raise InputError(f"cannot serve HTTP on {settings.http}: {cause}") from None
    listener = socket.create_server((host, 0))
    log.warning("%s is taken, so this worker serves HTTP at %s", _DEFAULT, url_of(listener))
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def is_loopback(host: str) -> bool:
    """By its spelling alone: whoever owns a name can make it resolve to loopback."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
