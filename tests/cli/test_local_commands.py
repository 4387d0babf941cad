import json
import re
import signal
import subprocess
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest

from stream_miner.local.pace import slide_for
from stream_miner.local.redis_server import redis_answers
from stream_miner.local.shop import Shop, shop_defaults
from stream_miner.settings import load
from tests import oracle
from tests.deployment import COMMAND, stream_miner
from tests.servers import wait_until


def until_line(arguments, wanted, stderr=None):
    """Run a command until it prints a line that is wanted, then interrupt it."""
    command = [*COMMAND, *arguments, "--output=json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr) as process:
        try:
            line = next(filter(wanted, map(json.loads, process.stdout)))
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()
    assert process.returncode == 0
    return line


def test_stack_prints_its_addresses_and_stops_its_servers():
    line = until_line(["stack", "--free-ports"], lambda line: redis_answers(urlsplit(line["redis"]).port))
    assert line["kafka"].startswith("127.0.0.1:")
    assert not redis_answers(urlsplit(line["redis"]).port)
    for command in (["rules"], ["watch"], ["run", "--until-idle"]):
        flags = [f"--{server}={address}" for server, address in line.items()]
        assert len(stream_miner(*command, *flags, expect=1).stderr.splitlines()) == 1


def test_the_demo_shows_a_promotion_arrive():
    rule = until_line(["demo", "--seconds=60"], lambda line: line.get("antecedent") == ["strawberries"])
    assert (rule["change"], rule["consequent"]) == ("added", ["cream"])


def test_the_demo_streams_a_file_and_serves_its_rules_whatever_other_servers_are_set(tmp_path):
    rows = (f"{order},2020-01-01T00:00:0{order}Z,north,{item}" for order in range(6) for item in "ab")
    (path := tmp_path / "orders.csv").write_text("\n".join(["order,time,store,product", *rows]))
    fields = ["--id-field=order", "--time-field=time", "--segment-field=store", "--items-field=product"]
    log, config = tmp_path / "demo.log", tmp_path / "production.toml"
    config.write_text(
        'kafka_sasl = "plain"\nkafka_username = "miner"\nkafka_password = "sesame"\ninput_format = "avro"\n'
        f'redis_password_file = "{tmp_path / "only-in-production"}"'
    )

    def is_served(line):
        url = re.search(r"Live page: (http://127\.0\.0\.1:\d+/)", log.read_text("utf-8"))[1]
        with httpx.Client(base_url=url, timeout=30, trust_env=False) as client:
            assert "What sells together" in client.get("").text
            wait_until(lambda: client.get("rules?segment=north").json().get("rules"))
        return line["kind"] == "rule"

    with log.open("wb") as stderr:
        command = ["demo", str(path), *fields, f"--config={config}", "--seconds=60"]
        assert until_line(command, is_served, stderr)["count"] == 6


@pytest.mark.parametrize(
    ("days", "window", "slide"),
    [(1, "7d", "5m"), (14, "7d", "1h"), (365, "7d", "1d"), (365, "6h", "6h"), (365, "1000", "10")],
)
def test_a_longer_file_gets_a_longer_slide(days, window, slide):
    each_minute_us = np.arange(days * 1440) * 60 * 10**6
    assert str(slide_for(each_minute_us, load({"window": window}))) == slide


def test_a_promotion_of_the_shop_comes_and_goes():
    shop, settings = Shop(opens_us=0), shop_defaults(())
    seen = []
    for start_s in (-12, 0, 12):
        baskets = shop.checkouts(start_s * 10**6, (start_s + 12) * 10**6).baskets.to_lists()
        count = oracle.least_count(len(baskets), settings["min_support"])
        seen.append(
            (("strawberries",), ("cream",)) in oracle.rules(baskets, count, settings["min_confidence"])
        )
    assert seen == [False, True, False]
