"""Ports on loopback, the only address that the local servers listen on."""

import os
import socket
from contextlib import ExitStack

from stream_miner.errors import InputError

LOOPBACK = "127.0.0.1"
ANY_PORT = 0


def available_ports(*wanted: int) -> list[int]:
    """The wanted ports, checked, with a free one in place of each `ANY_PORT`."""
    # All are held until the end, so that no two are the same.
    with ExitStack() as held:
        return [held.enter_context(_listen(port)).getsockname()[1] for port in wanted]


def ask(port: int, request: bytes) -> bytes:
    """The start of a server's reply, or nothing if there is none."""
    try:
        with socket.create_connection((LOOPBACK, port), timeout=1) as connection:
            connection.sendall(request)
            return connection.recv(4096)
    except OSError:
        return b""


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise InputError(f"cannot use port {port} ({cause}): free it, or pass --free-ports") from None
