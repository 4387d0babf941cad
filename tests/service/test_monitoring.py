"""Probes, metrics and logs, as an operator sees them."""

import json
import os
import signal
import subprocess
import time
from datetime import datetime

import pytest

from stream_miner.monitoring import health
from stream_miner.monitoring.loop_metrics import LoopMetrics
from stream_miner.monitoring.metrics import BUCKETS_S, STAGES
from tests.deployment import event
from tests.servers import wait_until


def processes_in_group(group):
    table = subprocess.check_output(["ps", "-A", "-o", "pgid=", "-o", "stat="], text=True)
    return sum(int(pgid) == group and state[0] != "Z" for pgid, state in map(str.split, table.splitlines()))


def test_metrics_say_what_happened_and_a_killed_worker_leaves_nothing(shop, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    shop.create(shop.input)
    shop.settings |= {"window": "20s", "slide": "10s", "grace": "0s", "min_count": 1, "max_rules": 2}
    worker, probes = shop.start_with_probes(log_format="json")
    assert "update_age_seconds" not in probes.wait_for({"ready": 1, "alive": 1, "mining": 1})
    assert probes.says("/healthz") == probes.says("/readyz") == "ok"

    began = time.time()
    shop.send([event(101, "ab")] * 5 + [event(102, "cd"), b"{", b"7"])
    probes.wait_for({"window_baskets": 6})
    shop.send([event(1, "ab")])
    seen = probes.wait_for(
        {"accepted_events_total": 7, "rejected_events_total": 2, "late_events_total": 1}
        | {("lag_offsets", "ingest"): 0, ("lag_offsets", "miner"): 0, "window_complete": 1}
        | {"rules": 2, "threshold_baskets": 2, "threshold_raised": 1, ("rule_changes_total", "added"): 2}
    )
    updates = len(shop.summaries())
    probes.wait_for(
        {"updates_total": updates, "update_version": updates}
        | {("stage_seconds_count", stage): updates for stage in ("mine", "publish", "save")}
    )
    assert seen["raised_updates_total"] > 0
    assert all(seen["stage_seconds_sum", stage] > 0 for stage in STAGES.label_values)
    wait_until(lambda: "update_age_seconds" in probes.metrics())
    assert probes.metrics()["update_age_seconds"] < time.time() - began

    # As when a producer changes its schema.
    shop.send([{"products": ["a", "b"]}] * 2000)
    probes.wait_for({"rejected_events_total": 2002, ("lag_offsets", "miner"): 0, "rules": 2, "ready": 1})
    assert len(shop.current_rules()) == 2

    assert processes_in_group(worker.pid) >= 3
    worker.kill()
    wait_until(lambda: not processes_in_group(worker.pid))
    assert not list(temporary.iterdir())
    lines = [json.loads(line) for line in worker.log().splitlines()]
    assert all(datetime.fromisoformat(line["time"]).tzinfo for line in lines)
    assert ("WARNING", "stream_miner.daemon.ingest") in {(line["level"], line["logger"]) for line in lines}


def test_each_role_alone(shop):
    shop.create(shop.input)
    shop.send([event(1, "ab")] * 5)
    ingest, of_ingest = shop.start_with_probes("run", "--role=ingest")
    of_ingest.wait_for({"ready": 1, "mining": 0, ("lag_offsets", "ingest"): 0, ("lag_offsets", "miner"): 5})
    assert of_ingest.get("/rules").status_code == 404
    shop.command("run", "--role=mine", "--until-idle")
    shop.stop(ingest)
    started = time.time()
    server, of_server = shop.start_with_probes("run", "--role=serve")
    of_server.wait_for({"ready": 1, "rules": 2, ("lag_offsets", "miner"): 0, "accepted_events_total": 0})
    # Its age comes from Kafka, not from when this worker first saw the update.
    assert time.time() - started < of_server.metrics()["update_age_seconds"]
    wait_until(lambda: of_server.get("/rules").json().get("version") == 1)
    shop.stop(server)


def test_a_worker_ends_with_its_child(shop):
    worker, _ = shop.start_with_probes("run", "--role=ingest")
    table = subprocess.check_output(["ps", "-A", "-ww", "-o", "ppid=,pid=,args="], text=True).splitlines()
    (child,) = (
        row[1] for row in map(str.split, table) if int(row[0]) == worker.pid and "spawn_main" in str(row)
    )
    os.kill(int(child), signal.SIGKILL)
    assert worker.wait(60) == 1
    assert "the HTTP process ended with status -9" in worker.log()


def test_the_last_error_is_json_too(shop):
    done = shop.command("run", "--role=serve", log_format="json", expect=2)
    assert "needs an http address" in json.loads(done.stderr)["message"]


@pytest.mark.parametrize("loop", ["ingest", "miner"])
def test_liveness_follows_the_loop_and_readiness_its_state(loop, monkeypatch):
    now = 1000.0
    monkeypatch.setattr(health.time, "monotonic", lambda: now)
    pulse = health.Pulse(loop)
    assert (pulse.not_alive(), pulse.not_ready()) == (None, f"the {loop} loop is starting")
    # An outage, far longer than the limit.
    for _ in range(100):
        now += 60
        pulse.beat(health.State.WAITING)
        assert (pulse.not_alive(), pulse.not_ready()) == (None, f"the {loop} loop is waiting to start over")
    pulse.beat(health.State.WORKING)
    assert pulse.not_ready() == f"the {loop} loop has just started over"
    now += 5
    assert (pulse.not_alive(), pulse.not_ready()) == (None, None)
    now += 995
    assert pulse.not_alive() == pulse.not_ready() == f"the {loop} loop has not come round for 1000 s"


def test_a_time_falls_into_the_first_bucket_that_holds_it():
    loop_metrics = LoopMetrics("all")
    for seconds in (0.5, 0.75, 1000):
        loop_metrics.note_time("mine", seconds)
    total, *counts = loop_metrics.read(STAGES, "mine")
    assert total == 1001.25
    filled = {limit: count for limit, count in zip(BUCKETS_S, counts, strict=True) if count}
    assert filled == {0.5: 1, 1: 1, float("inf"): 1}
