"""The paths that every worker serves: liveness, readiness and metrics."""

from collections.abc import Callable
from typing import Any

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse

from stream_miner.web.worker import Worker


def add_probes(app: FastAPI, worker: Worker, not_loaded: Callable[[], str | None]) -> None:
    plain: dict[str, Any] = {"response_class": PlainTextResponse, "tags": ["operations"]}
    probe: dict[str, Any] = {**plain, "responses": {503: {"description": "The reason, as one line."}}}

    @app.get("/healthz", **probe)
    async def liveness() -> PlainTextResponse:
        """Fails only when the worker should be restarted."""
        return _verdict(worker.not_alive())

    @app.get("/readyz", **probe)
    async def readiness() -> PlainTextResponse:
        """Fails while the worker cannot do its job."""
        return _verdict(worker.not_ready() or not_loaded())

    @app.get("/metrics", **plain)
    async def metrics() -> PlainTextResponse:
        """In Prometheus's text format."""
        return PlainTextResponse(worker.metrics(), media_type="text/plain; version=0.0.4")


def _verdict(reason: str | None) -> PlainTextResponse:
    return PlainTextResponse(f"{reason or 'ok'}\n", 503 if reason else 200)
