"""The subscribers under examples/, on a real daemon's output."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from stream_miner.local import programs
from stream_miner.local.jars import kafka_jars
from tests import audit
from tests.servers import wait_until
from tests.service.test_daemon import SMALL, random_events

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def start_examples(shop, tmp_path):
    # One record a poll, so that Java passes through every state between two updates.
    (tmp_path / "client.properties").write_text("max.poll.records=1\n")
    java = [
        programs.java(),
        "-XX:TieredStopAtLevel=1",
        "-cp",
        kafka_jars() / "*",
        EXAMPLES / "Subscriber.java",
    ]
    commands = {
        tmp_path / "python.txt": [sys.executable, EXAMPLES / "subscriber.py", shop.kafka, shop.output],
        tmp_path / "java.txt": [*java, shop.kafka, shop.output, tmp_path / "client.properties"],
    }
    processes = []

    def start():
        for path, command in commands.items():
            with path.open("wb") as output:
                processes.append(subprocess.Popen(command, stdout=output))
        return list(commands)

    yield start
    for process in processes:
        process.kill()
        process.wait()


def printed(path):
    """Each version's lines, once all that it announced are there."""
    updates = re.findall(r"version (\d+): (\d+) rules\n((?:  .+\n)*)", path.read_text())
    return {
        int(version): sorted(lines.splitlines())
        for version, size, lines in updates
        if lines.count("\n") == int(size)
    }


def as_printed(rule):
    sides = " => ".join(", ".join(rule[side]) for side in ("antecedent", "consequent"))
    return f"  {sides} in {rule['count']} of {rule['baskets']} baskets"


def abort_an_update(shop):
    real = audit.read_topic(shop.kafka, shop.output)[0]
    crashed = shop.producer(**{"transactional.id": shop.name})
    crashed.init_transactions()
    crashed.begin_transaction()
    key = {"segment": None, "antecedent": ["never"], "consequent": ["committed"]}
    crashed.produce(
        shop.output, json.dumps(json.loads(real.value()) | key), key=json.dumps(key, separators=",:")
    )
    crashed.flush()
    crashed.abort_transaction()


def test_the_examples_hold_whole_updates_only(shop, start_examples):
    shop.settings |= SMALL
    shop.create(shop.input)
    shop.send(random_events(0, 100))
    shop.run_until_idle()
    abort_an_update(shop)
    python, java = start_examples()
    first = shop.summaries()[-1]["version"]
    wait_until(lambda: first in printed(python) and first in printed(java))
    shop.send(random_events(1, 100, 100))
    shop.run_until_idle()

    published = {
        summary["version"]: sorted(map(as_printed, rules.values()))
        for summary, rules in audit.updates(shop.kafka, shop.output)
        if summary["version"] >= first
    }
    assert len(published) > 3
    assert all(published.values())
    wait_until(lambda: max(published) in printed(python) and max(published) in printed(java))
    assert printed(python) == published
    assert printed(java) == {version: published[version] for version in printed(java)}
