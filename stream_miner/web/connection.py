"""Limits on a request that is still arriving. uvicorn's fast parser would gather one without end."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# More than the guard allows, so that its clearer refusals come first.
MOST_HEAD_BYTES = 70_000
_LONGEST_HEAD_S = 10


class LimitedConnection(HttpToolsProtocol):
    _head_bytes = 0
    _awaits_head = True
    _head_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        self._awaits_head = True
        super().data_received(data)
        if self._awaits_head and not self.transport.is_closing():
            self._start_timer()
            if self._head_bytes > MOST_HEAD_BYTES:
                self.send_400_response(f"a request may have at most {MOST_HEAD_BYTES:,} bytes")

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
