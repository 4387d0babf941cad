"""The paths that serve rules. Each answer reads `Follower.served` once, so it comes from one update."""

import asyncio
import gzip
from collections.abc import AsyncIterator, Iterator
from threading import Event

import msgspec
import numpy as np
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exception_handlers import http_exception_handler
from fastapi.responses import HTMLResponse, StreamingResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from stream_miner.data.baskets import Int64s, name_items
from stream_miner.rules.rule_sets import NamedRules
from stream_miner.settings import Settings
from stream_miner.times import SECOND_US
from stream_miner.web import schemas
from stream_miner.web.changes import rules_at
from stream_miner.web.follower import Follower, Served
from stream_miner.web.page import Page
from stream_miner.web.schemas import Query, documented
from stream_miner.web.view import segments_of, view_of
from stream_miner.web.worker import Worker

_JSON = "application/json"
_RULES_AT_A_TIME = 500
_TICK_S, _TICKS_BETWEEN_PINGS = 0.05, 300
_RECOMMEND, _RULES, _VIEW = (
    Query(schemas.RecommendQuery),
    Query(schemas.RulesQuery),
    Query(schemas.SegmentQuery),
)
_encode = msgspec.json.Encoder().encode


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


class Api:
    def __init__(self, settings: Settings, follower: Follower, worker: Worker, stop: Event) -> None:
        self._follower, self._worker, self._stop = follower, worker, stop
        self._overdue_s = max(60, 2 * settings.slide.size / SECOND_US) if settings.slide.timed else 600
        self._page = Page(settings.name)
        self._building_view = asyncio.Lock()

    def add_to(self, app: FastAPI) -> None:
        app.get("/recommend", openapi_extra=documented(schemas.Recommendations, _RECOMMEND))(self.recommend)
        app.get("/rules", openapi_extra=documented(schemas.Rules, _RULES))(self.rules)
        app.get("/status", openapi_extra=documented(schemas.Status))(self.status)
        app.get("/updates", response_class=EventStream, status_code=200)(self.updates)
        app.get("/view", include_in_schema=False)(self.view)
        app.get("/", response_class=HTMLResponse)(self.page)

    def in_front_of(self, app: ASGIApp) -> ASGIApp:
        """The framework's way to a route costs more than a recommendation, so that one is answered first."""

        async def answer(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["path"] != "/recommend":
                return await app(scope, receive, send)
            request = Request(scope)
            try:
                response = await self.recommend(request)
            except HTTPException as refusal:
                response = await http_exception_handler(request, refusal)
            return await response(scope, receive, send)

        return answer

    async def recommend(self, request: Request) -> Response:
        """The best items for a cart, best first. An unknown segment gets the answer for all baskets."""
        query = _RECOMMEND.parse(request.scope["query_string"])
        served = await self._served()
        if served is None:
            return _json(schemas.Recommendations(version=None, items=[]))
        items = served.recommender.recommend(
            query.item,
            query.limit,
            segment=query.segment or None,
            exclude=query.exclude,
            popular=query.popular,
        )
        version, stale = served.snapshot.summary.version, bool(self._stale())
        return _json(schemas.Recommendations(version=version, stale=stale, items=items))

    async def rules(self, request: Request) -> Response:
        """The current rules, strongest first: those of all baskets, then each segment's."""
        query = _RULES.parse(request.scope["query_string"])
        served = await self._served()
        if served is None:
            return _json(schemas.Rules(version=None, rules=[]))
        parts = served.snapshot.segments
        groups = [part.rules for name, part in parts.items() if query.segment in ("", name)]
        if not groups:
            raise HTTPException(404, f"the window has no segment {query.segment!r}; /status lists them")
        version, stale = served.snapshot.summary.version, bool(self._stale())
        empty = _encode(schemas.Rules(version=version, stale=stale, rules=[]))
        return StreamingResponse(_filled(empty, groups, query), media_type=_JSON)

    async def status(self) -> Response:
        """The last update's summary, its segments, the flow of baskets, and any reason to doubt the rules."""
        served, flow = self._follower.served, self._worker.flow()
        stale = self._follower.trouble() or self._worker.not_ready() or self._worker.stale()
        if not stale and (flow.get("update_age_seconds") or 0) > self._overdue_s:
            stale = "no update has come for a while"
        summary = served.snapshot.summary if served else None
        segments = segments_of(served.snapshot) if served else []
        return _json(schemas.Status(summary, segments, stale, **flow))

    async def updates(self) -> Response:
        """Server-sent events: the summary of the current update, then of each that is served after it."""
        return EventStream(self._summaries(), headers={"x-accel-buffering": "no"})

    async def page(self) -> Response:
        """The live page."""
        policy = f"{self._page.policy}; frame-ancestors 'none'"
        return HTMLResponse(self._page.html(), headers={"content-security-policy": policy})

    async def view(self, request: Request) -> Response:
        query = _VIEW.parse(request.scope["query_string"])
        served = await self._served()
        if served is None:
            return _json(None)
        segment = query.segment if query.segment in served.snapshot.segments else None
        async with self._building_view:
            if segment not in served.views:
                served.views[segment] = await run_in_threadpool(_compressed_view, served, segment)
        if "gzip" not in request.headers.get("accept-encoding", ""):
            return Response(await run_in_threadpool(gzip.decompress, served.views[segment]), media_type=_JSON)
        return Response(served.views[segment], headers={"content-encoding": "gzip"}, media_type=_JSON)

    def _stale(self) -> str | None:
        return self._follower.trouble() or self._worker.stale()

    async def _served(self) -> Served | None:
        """None only if it is known that there is no update yet."""
        while self._follower.is_loading():
            await asyncio.sleep(_TICK_S)
        served = self._follower.served
        if served is None and (trouble := self._follower.trouble()):
            raise HTTPException(503, trouble, {"retry-after": "1"})
        return served

    async def _summaries(self) -> AsyncIterator[bytes]:
        sent, ticks = None, 0
        while not self._stop.is_set():
            summary = self._follower.served.snapshot.summary if self._follower.served else None
            if summary and summary is not sent:
                yield b"id: %d\ndata: %b\n\n" % (summary.version, _encode(summary))
                sent = summary
            elif ticks % _TICKS_BETWEEN_PINGS == 0:
                # Proxies close a connection that says nothing.
                yield b": ping\n\n"
            ticks += 1
            await asyncio.sleep(_TICK_S)


def _json(answer: object) -> Response:
    return Response(_encode(answer), media_type=_JSON)


def _filled(empty: bytes, groups: list[NamedRules], query: schemas.RulesQuery) -> Iterator[bytes]:
    """The answer that ends in an empty list, with the rules put in a few at a time."""
    yield empty.removesuffix(b"]}")
    start, end, separator = query.offset, query.offset + query.limit, b""
    for rules in groups:
        found = _holding(set(name_items(query.item)), rules)
        chosen = found[start:end]
        for first in range(0, len(chosen), _RULES_AT_A_TIME):
            yield separator + _encode(list(rules_at(rules, chosen[first : first + _RULES_AT_A_TIME])))[1:-1]
            separator = b","
        start, end = max(0, start - len(found)), end - len(found)
        if end <= 0:
            break
    yield b"]}"


def _holding(items: set[str], rules: NamedRules) -> Int64s:
    """The rules that hold all these items, strongest first."""
    order = rules.strongest_first()
    held = np.fromiter((len(items.intersection(side)) for side in rules.sides), np.int64)
    holding: Int64s = order[held[rules.antecedents[order]] + held[rules.consequents[order]] == len(items)]
    return holding


def _compressed_view(served: Served, segment: str | None) -> bytes:
    view = view_of(served.snapshot, segment, served.changes[segment])
    return gzip.compress(_encode(view | {"segments": segments_of(served.snapshot)}), compresslevel=1)
