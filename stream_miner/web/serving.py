"""Runs the HTTP server on a socket until it is told to stop. The framework loads only in `serve`."""

import gc
import logging
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Thread

from stream_miner.settings import Settings
from stream_miner.web.address import is_loopback, url_of
from stream_miner.web.worker import Worker

log = logging.getLogger(__name__)


def serve(settings: Settings, listener: socket.socket, stop: Event, worker: Worker, api: bool) -> None:
    """Without `api`, only probes and metrics."""
    import uvicorn

    from stream_miner.web.app import probes_only, whole_api
    from stream_miner.web.guard import Guard
    from stream_miner.web.http_protocol import LimitedConnection

    on_loopback = is_loopback(listener.getsockname()[0])
    if api and not on_loopback and not settings.http_token:
        log.warning("%s is not on loopback: set http_token to serve the API and the page", settings.http)
        api = False
    log.info("%s at %s", "the page and the API are" if api else "probes and metrics are", url_of(listener))
    app = whole_api(settings, worker, stop) if api else probes_only(worker)
    if api:
        # No request should wait for a collection to walk the libraries, or 5 ms for a busy thread's turn.
        gc.freeze()
        gc.set_threshold(100_000)
        sys.setswitchinterval(0.0002)
    server = uvicorn.Server(
        uvicorn.Config(
            Guard(app, settings.http_token, on_loopback),
            http=LimitedConnection,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level=logging.ERROR,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
    )

    def exit_when_stopped() -> None:
        stop.wait()
        server.should_exit = True

    Thread(target=exit_when_stopped, daemon=True).start()
    # On the main thread, uvicorn would take the signals from whoever owns `stop`.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(server.run, [listener]).result()
