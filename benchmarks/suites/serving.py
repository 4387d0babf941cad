"""`/recommend` under load, while the same daemon takes in baskets and publishes updates."""

import json
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

import httpx
import numpy as np

from benchmarks.commands import TIMEOUT_S, Process, started
from benchmarks.daemon_rules import count_for_rules
from benchmarks.datasets import zipf
from benchmarks.deployment import Deployment
from benchmarks.events import RATE, Stream, seconds_in
from benchmarks.programs import shoppers
from benchmarks.run import BenchmarkError, Run
from benchmarks.tables import Figure, Row, Table, Target
from stream_miner.local.ports import ANY_PORT, LOOPBACK, available_ports

_REQUESTS_A_SECOND = 2_000
_SPARE_S = 120


def measure(run: Run) -> Table:
    window_s, slide_s, load_s = run.size(200, 20), run.size(10, 1), run.size(60, 3)
    stream = Stream(zipf((window_s + 2 * load_s + _SPARE_S) * RATE))
    wanted_rules, rate = run.size(100_000, 1_000), run.size(_REQUESTS_A_SECOND, 200)
    settings = {"window": f"{window_s}s", "slide": f"{slide_s}s", "grace": "0s", "skip_backlog": True}
    settings["min_count"] = count_for_rules(stream.baskets[: window_s * RATE], wanted_rules)
    carts = [items[: 1 + turn % 10] for turn, items in enumerate(zipf(10_000, seed=1).name_lists())]
    paths = (f"/recommend?{urlencode({'item': cart}, doseq=True)}" for cart in carts)
    (run.folder / "carts").write_text("\n".join(paths))
    (port,) = available_ports(ANY_PORT)
    with Deployment(run) as deployment:
        deployment.load(stream.part(0, (window_s + 1) * RATE))
        command = deployment.daemon(max_rules=2 * wanted_rules, http=f"{LOOPBACK}:{port}", **settings)
        with started(command) as daemon:
            summary = _first_full_window(daemon, port, window_s)
            with _feeding(deployment, stream, (window_s + 1) * RATE):
                paced, flat_out = _load(run, port, rate, load_s), _load(run, port, 0, load_s / 4)

    versions = _check(paced["answers"])
    _check(flat_out["answers"])
    if len(versions) < 2:
        raise BenchmarkError("no update arrived during the load")
    median, high, worst = (
        Figure(each, "s") for each in np.percentile(paced["waits_s"], [50, 99, 100]).tolist()
    )
    return Table(
        "Recommendations over HTTP",
        f"One daemon with {summary['rules']:,} rules takes {RATE:,} baskets a second and slides every "
        f"{slide_s} s; answers came from {len(versions)} updates. Carts have one to ten items. Requests are "
        f"sent at a fixed rate for {load_s} s, and each is timed from when it was due. The client, Kafka and "
        "Redis share the machine.",
        [
            Row(f"median, at {rate:,} requests a second", median),
            Row("99th percentile", high, target=Target("under", 0.02)),
            Row("worst", worst),
            Row(
                "requests answered, with no pacing",
                Figure(flat_out["rate"], "/s"),
                target=Target("at least", _REQUESTS_A_SECOND),
            ),
        ],
    )


def _first_full_window(daemon: Process, port: int, window_s: int) -> dict[str, Any]:
    deadline = time.monotonic() + TIMEOUT_S
    while time.monotonic() < deadline and daemon.handle.poll() is None:
        time.sleep(0.2)
        if f":{port}" in daemon.said():
            status = httpx.get(f"http://{LOOPBACK}:{port}/status", timeout=TIMEOUT_S, trust_env=False).json()
            if status["summary"] and seconds_in(status["summary"]["window_end"]) >= window_s:
                return status["summary"]
    raise daemon.failure("served no full window")


@contextmanager
def _feeding(deployment: Deployment, stream: Stream, first: int) -> Iterator[None]:
    """In real time, ten times a second."""
    events, step, stop = stream.part(first, len(stream.baskets)).as_json(), RATE // 10, Event()

    def feed() -> None:
        began = time.monotonic()
        for sent in range(0, len(events), step):
            if stop.wait(began + sent / RATE - time.monotonic()):
                return
            deployment.send(events[sent : sent + step])
        raise BenchmarkError("the baskets ran out before the load ended")

    with ThreadPoolExecutor(1) as thread:
        feeding = thread.submit(feed)
        try:
            yield
        finally:
            stop.set()
        feeding.result()


def _load(run: Run, port: int, rate: int, seconds: float) -> dict[str, Any]:
    carts, output = run.folder / "carts", run.folder / "load.json"
    with started([sys.executable, shoppers.__file__, port, carts, rate, seconds, output]) as client:
        client.finish()
    return json.loads(output.read_text())


def _check(answers: list[tuple[str, str]]) -> set[int]:
    """Gives the versions that these answers came from."""
    versions = set()
    for path, body in answers:
        cart, answer = set(parse_qs(urlsplit(path).query)["item"]), json.loads(body)
        offered = {each["item"] for each in answer["items"]}
        reasons = [each["rule"]["antecedent"] for each in answer["items"] if each["rule"]]
        if len(offered - cart) != 5 or not all(map(cart.issuperset, reasons)):
            raise BenchmarkError(f"{path} was answered with {body}")
        versions.add(answer["version"])
    return versions
