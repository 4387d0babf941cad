"""Limits on a request that is still arriving, which uvicorn's fast parser would gather without end."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# More than the guard allows, so that its clearer refusals come first.
MOST_HEAD_BYTES = 70_000
_LONGEST_HEAD_S = 10


class _JoinedWrites:
    """uvicorn sends an answer's head and body apart, and a send costs as much as a recommendation."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._waiting = transport, list[bytes]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._waiting:
            asyncio.get_running_loop().call_soon(self._flush)
        self._waiting.append(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._waiting and not self._transport.is_closing():
            self._transport.write(b"".join(self._waiting))
        self._waiting.clear()


class LimitedConnection(HttpToolsProtocol):
    _head_bytes = 0
    _awaits_head = True
    _head_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = _JoinedWrites(transport)  # type: ignore[assignment]
        self._start_timer()

    def data_received(self, data: bytes | memoryview) -> None:
        self._head_bytes += len(data)
        self._awaits_head = True
        super().data_received(data)
        if self._awaits_head and not self.transport.is_closing():
            self._start_timer()
            if self._head_bytes > MOST_HEAD_BYTES:
                self.send_400_response(f"a request may have at most {MOST_HEAD_BYTES:,} bytes")

    def eof_received(self) -> None:
        # The transport is about to close itself, which would drop an answer that is waiting.
        self.transport.close()

    def on_message_begin(self) -> None:
        self._awaits_head = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes, self._awaits_head = 0, False
        self._stop_timer()
        super().on_headers_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        self._head_timer = self._head_timer or self.loop.call_later(_LONGEST_HEAD_S, self.transport.close)

    def _stop_timer(self) -> None:
        if self._head_timer:
            self._head_timer.cancel()
            self._head_timer = None
