"""Segments, categories, trends and the live window's itemsets, through real servers."""

import csv
import io
import json
import random

import pytest

from stream_miner import subscribe
from tests import audit, kinds_oracle, oracle
from tests.deployment import event, json_lines, stream_miner

ANCESTORS = {f"i{n}": (f"shelf={n % 3}",) for n in range(6)}
STORES = ("=north", "south")


@pytest.fixture
def settings(tmp_path):
    path = tmp_path / "catalogue.csv"
    path.write_text("sku,name,shelf\n" + "".join(f"i{n},Item {n},{n % 3}\n" for n in range(6)))
    given = {"window": "100s", "slide": "50s", "grace": "0s", "min_count": 3, "max_length": 3, "trend": "50s"}
    return given | {"catalogue": path, "level": "shelf", "segment_field": "store", "exclude": "i5"}


def sales(first, end, stores):
    baskets = oracle.random_baskets(random.Random(first), end - first, 6, longest=4)
    return [event(at, items) | {"store": stores[at % len(stores)]} for at, items in enumerate(baskets, first)]


def baskets_of(events, store):
    kept = [each["items"] for each in events if store in (None, each["store"])]
    return [kinds_oracle.shaped(items, {"exclude": ["i5"]}, ANCESTORS) for items in kept]


def expected(events):
    stores = {None, *(each["store"] for each in events)}
    return {
        s: kinds_oracle.constrained(baskets_of(events, s), 3, {"max_length": 3}, ANCESTORS, {})
        for s in stores
    }


def by_store(rules):
    return {
        store: audit.integers(r for r in rules if r["segment"] == store)
        for store in {r["segment"] for r in rules}
    }


def on_the_topic(shop):
    values = {record.key(): record.value() for record in audit.read_topic(shop.kafka, shop.output)}
    return [json.loads(value) for value in values.values() if value]


def test_each_segment_has_its_rules_until_it_empties(shop, settings, tmp_path):
    early, late = sales(0, 90, STORES), sales(90, 260, STORES[:1])
    shop.settings["skip_backlog"] = False
    shop.create(shop.input)
    shop.send(early)
    shop.run_until_idle(**settings)
    updates = subscribe(kafka=shop.kafka, output_topic=shop.output)
    first = next(updates)
    assert {rule.segment for rule in first.rules} == {None, *STORES}
    assert [each.segment for each in first.segments] == [*STORES]
    assert by_store(on_the_topic(shop)) == by_store(shop.json("rules")) == expected(early)
    check_the_live_window(shop, early)

    # A restart takes over every segment's rules, and has nothing to say.
    published = shop.summaries()
    assert [each["segment"] for each in published[-3:]] == [*STORES, None]
    shop.run_until_idle(**settings)
    assert shop.summaries() == published

    shop.send(late)
    shop.run_until_idle(**settings)
    rules, summaries = on_the_topic(shop), shop.summaries()
    assert by_store(rules) == expected(late[60:])
    *_, retraction = (each for each in summaries if each["segment"] == "south")
    assert (retraction["baskets"], retraction["rules"], retraction["removed"] > 0) == (0, 0, True)
    last = next(update for update in updates if update.version == summaries[-1]["version"])
    assert (len(last.rules), [each.segment for each in last.segments]) == (len(rules), ["=north"])
    assert min(rule["since"] for rule in rules) == published[0]["window_end"]

    (path := tmp_path / "sales.jsonl").write_text("\n".join(map(json.dumps, early + late)))
    replayed = {}
    for line in json_lines(stream_miner("replay", path, "--output=json", *shop.flags(**settings))):
        if line["kind"] != "window":
            replayed[json.dumps([line["segment"], line["antecedent"], line["consequent"]])] = line
    assert comparable(r for r in replayed.values() if r["kind"] == "rule") == comparable(rules)


def comparable(rules):
    fields = ("segment", "antecedent", "consequent", "count", "trend", "names")
    return sorted(json.dumps([rule.get(field) for field in fields]) for rule in rules)


def check_the_live_window(shop, events):
    """These commands are not told the daemon's settings."""
    for store, flags in ((None, []), ("south", ["--segment=south"])):
        baskets = baskets_of(events, store)
        counts = {
            items: count
            for items, count in oracle.itemsets(baskets, 3, 3).items()
            if not any(above in items for item in items for above in ANCESTORS.get(item, ()))
        }
        maximal = {
            items: n for items, n in counts.items() if not any(set(items) < set(more) for more in counts)
        }
        assert {
            tuple(e["items"]): e["count"] for e in shop.json("rules", "--find=maximal", *flags)
        } == maximal
        wanted = {"shelf=0", "shelf=1", "shelf=2", "i1"}
        assert shop.json("count", *wanted, *flags)[0]["count"] == sum(wanted <= each for each in baskets)
    rows = list(csv.DictReader(io.StringIO(shop.command("rules", "--output=csv").stdout)))
    assert {row["segment"] for row in rows} == {"", "'=north", "south"}
    assert {row["trend_direction"] for row in rows} == {"steady"}
    assert "Item 0 (i0)" in shop.command("rules", "--limit=0").stdout
    assert "no basket of segment" in shop.command("rules", "--segment=west", expect=2).stderr
