"""A Quix Streams hopping window that feeds pyfim, and publishes what changed as the daemon does.

Its one argument is a JSON object of settings. It writes when it finished each window to the file `report`.
"""

import sys
import time
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import fim
import orjson
from quixstreams import Application
from quixstreams.dataframe.windows import Collect

Rules = dict[tuple[tuple[str, ...], str], tuple[int, int, int, int]]


class RulePublisher:
    def __init__(self, settings: SimpleNamespace, producer: Any) -> None:
        self._settings, self._producer = settings, producer
        self._written: Rules = {}
        self._began = 0.0
        self.finished_s: list[float] = []

    def time_of(self, event: dict[str, Any], *_: object) -> int:
        # The clock starts at the first event, so start-up is free.
        self._began = self._began or time.perf_counter()
        return round(datetime.fromisoformat(event["timestamp"]).timestamp() * 1000)

    def publish(self, window: dict[str, Any]) -> int:
        output, produce, written = self._settings.output, self._producer.produce, self._written
        rules = self._mine(window["baskets"])
        stamp = {"version": len(self.finished_s) + 1}
        stamp |= {
            f"window_{edge}": datetime.fromtimestamp(window[edge] / 1000, UTC) for edge in ("start", "end")
        }
        sizes = {"added": 0, "updated": 0, "removed": len(removed := written.keys() - rules.keys())}
        for sides, integers in rules.items():
            if written.get(sides) != integers:
                change, key = "updated" if sides in written else "added", _key(*sides)
                sizes[change] += 1
                value = key | stamp | _measures(*integers) | {"change": change}
                produce(output, key=orjson.dumps(key), value=orjson.dumps(value))
        for sides in removed:
            produce(output, key=orjson.dumps(_key(*sides)), value=None)
        summary = stamp | sizes | {"baskets": len(window["baskets"]), "rules": len(rules)}
        produce(f"{output}.windows", key=b'{"segment":null}', value=orjson.dumps(summary))
        self._written = rules
        self.finished_s.append(time.perf_counter() - self._began)
        return len(rules)

    def _mine(self, baskets: list[list[str]]) -> Rules:
        settings = self._settings
        found = getattr(fim, settings.method)(
            baskets,
            target="r",
            supp=-settings.min_count,
            # Just below, since a rule may be exactly at the threshold.
            conf=100 * settings.min_confidence - 1e-7,
            zmin=2,
            zmax=settings.max_length,
            report="abh",
            # Support is that of the whole rule, not of its antecedent.
            mode="o",
        )
        return {(tuple(sorted(body)), head): (len(baskets), *counts) for head, body, *counts in found}


def _key(antecedent: tuple[str, ...], consequent: str) -> dict[str, Any]:
    return {"segment": None, "antecedent": antecedent, "consequent": [consequent]}


def _measures(baskets: int, count: int, antecedent_count: int, consequent_count: int) -> dict[str, Any]:
    confidence, prior = count / antecedent_count, consequent_count / baskets
    return {
        "baskets": baskets,
        "count": count,
        "antecedent_count": antecedent_count,
        "consequent_count": consequent_count,
        "support": count / baskets,
        "confidence": confidence,
        "lift": confidence / prior,
        "interest": confidence - prior,
        "leverage": (count - antecedent_count * prior) / baskets,
        "conviction": (1 - prior) / (1 - confidence) if confidence < 1 else None,
    }


def main(settings: SimpleNamespace) -> None:
    application = Application(
        settings.kafka,
        consumer_group=settings.output,
        auto_offset_reset="earliest",
        state_dir=settings.state,
        use_changelog_topics=False,
        loglevel="WARNING",
    )
    with application.get_producer() as producer:
        publisher = RulePublisher(settings, producer)
        events = application.dataframe(
            application.topic(settings.input, timestamp_extractor=publisher.time_of)
        )
        windows = events.hopping_window(settings.window_s * 1000, settings.slide_s * 1000)
        windows.agg(baskets=Collect("items")).final().apply(publisher.publish)
        application.run(count=settings.windows, timeout=60, collect=False)
    report = {"version": version("quixstreams"), "finished_s": publisher.finished_s}
    Path(settings.report).write_bytes(orjson.dumps(report))


if __name__ == "__main__":
    main(SimpleNamespace(**orjson.loads(sys.argv[1])))
