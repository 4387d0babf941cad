"""One named miner on real servers, driven as a user would: by the command line and an outside client."""

import json
import os
import re
import signal
import subprocess
import sys
import uuid

import httpx
import redis
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic
from prometheus_client.parser import text_string_to_metric_families

from stream_miner.cli.refusals import EVERYWHERE
from tests import audit
from tests.servers import wait_until

COMMAND = [sys.executable, "-m", "stream_miner"]
# Midnight on 1 January 2020. Times in the tests are seconds after it.
START = 1_577_836_800


def stream_miner(*arguments, expect=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=100, **options
    )
    assert done.returncode == expect, done.stderr
    assert "Traceback" not in done.stderr
    return done


def as_flags(settings):
    flags = {name.replace("_", "-"): value for name, value in settings.items()}
    return [
        f"--{name}" if value is True else f"--no-{name}" if value is False else f"--{name}={value}"
        for name, value in flags.items()
    ]


def json_lines(done):
    return [audit.decode(line.encode()) for line in done.stdout.split("\n") if line]


def event(seconds, items, event_id=None):
    return {"timestamp": START + seconds, "items": list(items)} | ({"id": event_id} if event_id else {})


class Probes:
    """A started worker's probes and metrics, at the address that its log names."""

    def __init__(self, process):
        wait_until(lambda: "http://" in process.log() or process.poll() is not None)
        found = re.search(r"http://127\.0\.0\.1:\d+", process.log())
        assert found, process.log()
        self.url = found[0]

    def get(self, path):
        return httpx.get(self.url + path, timeout=30, trust_env=False)

    def says(self, path):
        return self.get(path).text.strip()

    def metrics(self):
        """By name without the prefix, or by a tuple of that and the values of labels other than `miner`."""
        found = {}
        for family in text_string_to_metric_families(self.get("/metrics").text):
            for name, labels, value, *_ in family.samples:
                name = name.removeprefix("stream_miner_")
                values = [labels[label] for label in sorted(labels) if label != "miner"]
                found[(name, *values) if values else name] = value
        return found

    def wait_for(self, wanted):
        """Gives all the metrics, once these have their values."""
        seen = {}

        def matches():
            nonlocal seen
            seen = self.metrics()
            return wanted.items() <= seen.items()

        try:
            wait_until(matches)
        finally:
            assert {name: seen.get(name) for name in wanted} == wanted
        return seen


class Deployment:
    def __init__(self, servers, folder):
        self.kafka, self.folder = servers.kafka, folder
        self.redis = redis.Redis.from_url(servers.redis)
        self.name = f"test-{uuid.uuid4().hex[:8]}"
        self.input, self.output = f"{self.name}-baskets", f"{self.name}-rules"
        self.settings = {"kafka": self.kafka, "redis": servers.redis, "name": self.name, "http": "off"}
        self.settings |= {"input_topic": self.input, "output_topic": self.output}
        self.admin = AdminClient({"bootstrap.servers": self.kafka, "log_level": 0})
        self._processes = []

    def flags(self, **settings):
        return as_flags(self.settings | settings)

    def _call(self, arguments, settings):
        """A command's words and environment. Only `run` takes all the shop's own settings as flags."""
        shared = {} if arguments[0] == "run" else self.settings.keys() - EVERYWHERE - settings.keys()
        flags = {name: value for name, value in (self.settings | settings).items() if name not in shared}
        variables = {f"STREAM_MINER_{name.upper()}": str(self.settings[name]) for name in shared}
        return [*arguments, *as_flags(flags)], os.environ | variables

    def create(self, topic, partitions=1, **configs):
        configs = {name.replace("_", "."): str(value) for name, value in configs.items()}
        self.admin.create_topics([NewTopic(topic, partitions, config=configs)])[topic].result()
        wait_until(lambda: self.admin.list_topics(topic, timeout=30).topics[topic].partitions)

    def producer(self, **options):
        return Producer(
            {"bootstrap.servers": self.kafka, "log_level": 0, "enable.idempotence": True, **options}
        )

    def send(self, events, partitions=(0,), **options):
        producer = self.producer(**options)
        for turn, each in enumerate(events):
            value = each if isinstance(each, bytes | None) else json.dumps(each).encode()
            producer.produce(self.input, value, partition=partitions[turn % len(partitions)])
            if turn % 10_000 == 0:
                producer.flush(60)
        assert producer.flush(60) == 0

    def command(self, *arguments, expect=0, input=None, **settings):
        words, environment = self._call(arguments, settings)
        return stream_miner(*words, expect=expect, input=input, env=environment)

    def json(self, *arguments, **settings):
        return json_lines(self.command(*arguments, "--output=json", **settings))

    def run_until_idle(self, **settings):
        return self.command("run", "--until-idle", **settings)

    def start(self, *arguments, **settings):
        log = self.folder / f"process-{len(self._processes)}.log"
        with log.open("wb") as file:
            words, environment = self._call(arguments or ["run"], settings)
            process = subprocess.Popen(
                [*COMMAND, *words], env=environment, stdout=file, stderr=file, start_new_session=True
            )
        process.log = lambda: log.read_text("utf-8")
        self._processes.append(process)
        return process

    def start_with_probes(self, *arguments, **settings):
        process = self.start(*arguments, http="127.0.0.1:0", **settings)
        return process, Probes(process)

    def stop(self, process):
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0, process.log()
        assert "Traceback" not in process.log()

    def summaries(self):
        return audit.summaries(self.kafka, self.output)

    def wait_for_summary(self, wanted, timeout_s=60):
        wait_until(lambda: f"{self.output}.windows" in self.admin.list_topics(timeout=30).topics)
        wait_until(lambda: any(map(wanted, self.summaries())), timeout_s)
        return next(filter(wanted, self.summaries()))

    def wait_for_offsets(self, total, timeout_s=60):
        return self.wait_for_summary(
            lambda summary: sum(summary["offsets"][self.input].values()) >= total, timeout_s
        )

    def audit(self, **options):
        return audit.audit(self.kafka, self.input, self.output, **options)

    def current_rules(self, committed=True):
        return audit.current_rules(self.kafka, self.output, committed)

    def redis_keys(self):
        return sorted(self.redis.scan_iter(f"{self.name}:*"))

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
            print(process.log()[-5000:])
