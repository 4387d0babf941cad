"""The server on a thread and a real Redis, with updates that the test chooses."""

import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import httpx
import msgspec
import numpy as np

from stream_miner import mine
from stream_miner.counting.checkpoint import Checkpoint
from stream_miner.engine.written import WrittenRules
from stream_miner.rules.snapshot import Snapshot
from stream_miner.settings import load
from stream_miner.store.store import Store
from stream_miner.times import HOUR_US, SECOND_US, format_time
from stream_miner.web.address import listen, url_of
from stream_miner.web.serving import serve
from tests.deployment import START
from tests.servers import wait_until


class Worker:
    """What the server is told of its worker."""

    dead = unready = behind = None
    age_s = 3

    def not_alive(self):
        return self.dead

    def not_ready(self):
        return self.unready

    def stale(self):
        return self.behind

    def metrics(self):
        return b"up 1\n"

    def flow(self):
        return {"baskets_per_second": 1234.4, "lag": 56, "update_age_seconds": self.age_s}


class Site:
    def __init__(self, redis, api=True, **settings):
        name = f"test-{uuid.uuid4().hex[:8]}"
        self.settings = load({"redis": redis, "name": name, "http": "127.0.0.1:0", **settings})
        self.worker, self.version, self._written = Worker(), 0, defaultdict(WrittenRules)
        listener = listen(self.settings)
        self.url, self.address = url_of(listener), listener.getsockname()
        self.client = httpx.Client(base_url=self.url, timeout=30, trust_env=False)
        self._stop, self._thread = Event(), ThreadPoolExecutor(1)
        self._serving = self._thread.submit(serve, self.settings, listener, self._stop, self.worker, api)

    def json(self, path, **query):
        return self.client.get(path, params=query).raise_for_status().json()

    def publish(self, baskets, wait=True, **settings):
        """Version n's window ends n hours after START."""
        self.version += 1
        end_us = START * SECOND_US + self.version * HOUR_US
        window = {"window_start": format_time(end_us - HOUR_US), "window_end": format_time(end_us)}
        mined = mine(baskets, **{"min_count": 2, **settings}).snapshot()
        parts = {
            segment: replace(
                part,
                summary=msgspec.structs.replace(part.summary, version=self.version, **window),
                rules=self._written[segment].replace(part.rules, 0, end_us)[0],
            )
            for segment, part in mined.segments.items()
        }
        snapshot, written = Snapshot(parts, mined.names), {name: part.rules for name, part in parts.items()}
        with Store(self.settings) as store:
            store.current.switch(snapshot.summary, snapshot, written, Checkpoint([], np.empty(0, int), []))
        if wait:
            wait_until(lambda: (self.json("status")["summary"] or {}).get("version") == self.version)

    def stop(self):
        self._stop.set()
        self._serving.result(30)

    def close(self):
        self.stop()
        self._thread.shutdown()
        self.client.close()
