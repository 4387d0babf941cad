"""A flag that would change the answer is applied or refused, and never ignored."""

import json
import random

import click
import pytest
from click.testing import CliRunner

from stream_miner.cli.main import commands
from stream_miner.settings import Settings
from tests import oracle
from tests.deployment import event, stream_miner
from tests.servers import wait_until

NORTH, SOUTH, WEST = (oracle.random_baskets(random.Random(seed), 60, 6) for seed in range(3))
STORES = {"north": NORTH, "south": SOUTH, "west": WEST}


def invoke(*words, **variables):
    """In this process, since starting one for each of so many cases would be slow."""
    return CliRunner().invoke(commands, words, env=variables, standalone_mode=False, catch_exceptions=False)


def refusal(line):
    with pytest.raises(click.UsageError) as refused:
        invoke(*line.split())
    return refused.value.format_message()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rules --window 1d", "`rules` does not use --window: it is for `run`, `feed`, `replay`, `demo`"),
        ("rules --prune-redundant", "`rules` does not use --prune-redundant"),
        ("watch --trend 1h", "`watch` does not use --trend"),
        ("watch --output-format json", "use --output"),
        ("count a --exclude b", "`count` does not use --exclude"),
        ("recommend a --min-lift 3", "`recommend` does not use --min-lift"),
        ("reset --yes --window 1d", "`reset` does not use --window"),
        ("feed f --exclude bag", "`feed` does not use --exclude"),
        ("mine f --window 7d", "`mine` does not use --window"),
        ("tune f --trend 1h", "`tune` does not use --trend"),
        ("run --sheet 2", "`run` does not use --sheet"),
        ("mine f --find closed --min-lift 3", "--min-lift has no effect with --find closed"),
        ("rules --find itemsets --only rising", "--only has no effect with --find itemsets"),
        ("mine f --find substitutes --min-confidence 0.5", "--min-confidence has no effect on substitutes"),
        ("replay f --substitutes --prune-redundant", "--prune-redundant has no effect on substitutes"),
        ("rules --catalogue f", "--catalogue has no effect on published rules"),
        ("demo --rate 5", "--rate has no effect on the simulated shop"),
        ("preview --sheet 2", "--sheet has no effect on a topic"),
        ("preview f --input-format msgpack", "--input-format has no effect on a file"),
        ("tune f --segment a --segment b", "--segment is given different values"),
        ("mine f --min-count 2 --min-count=3", "--min-count is given different values"),
        ("recommend a --popular --no-popular", "--popular/--no-popular is given different values"),
        ("stack --data a --data b", "--data is given different values"),
    ],
)
def test_a_flag_that_would_be_ignored_is_refused(line, cause):
    assert cause in refusal(line)


def test_a_refusal_is_one_line_with_status_2_and_no_secret():
    done = stream_miner("status", "--redis-password=first", "--redis-password=second", expect=2)
    assert (
        done.stderr
        == "stream-miner: --redis-password is given different values, but `status` takes only one\n"
    )


def test_status_refuses_every_setting_of_mining():
    names = Settings.__struct_fields__
    for name in names[names.index("window") :]:
        flag = f"--{name.replace('_', '-')}"
        value = "" if isinstance(getattr(Settings(), name), bool) else "1"
        assert f"does not use {flag}" in refusal(f"status {flag} {value}")


def test_server_flags_files_variables_and_equal_repeats_are_accepted(tmp_path):
    (file := tmp_path / "baskets.dat").write_text("a b\n" * 5)
    (config := tmp_path / "shop.toml").write_text('window = "1d"\nmin_lift = 3\noutput_format = "msgpack"\n')
    plain = ["mine", str(file), "--find=itemsets", "--output=json"]
    places = (
        "--kafka=127.0.0.1:1 --redis=redis://127.0.0.1:1 --name=n --input-topic=i --output-topic=o --http=off"
    )
    words = [*plain, *places.split(), "--output=json", f"--config={config}"]
    printed = invoke(*words, STREAM_MINER_SLIDE="1h", STREAM_MINER_TOP="1").stdout
    assert printed == invoke(*plain).stdout
    assert len(printed.splitlines()) == 3


def test_mine_takes_several_segments(tmp_path):
    lines = (json.dumps({"items": ["a", "b"], "store": store}) for store in STORES)
    (file := tmp_path / "orders.jsonl").write_text("\n".join(lines))
    flags = "--segment-field=store --min-count=1 --output=json --segment=west --segment=north"
    rules = map(json.loads, invoke("mine", str(file), *flags.split()).stdout.splitlines())
    assert [rule["segment"] for rule in rules] == ["west", "west", "north", "north"]


def printed(shop, *words, **variables):
    lines = invoke(*words, *shop.flags(), "--output=json", **variables).stdout.splitlines()
    return list(map(json.loads, lines))


def keys(lines):
    return [(tuple(line["antecedent"]), tuple(line["consequent"])) for line in lines if "lift" in line]


def counts(lines):
    return {frozenset(line["items"]): line["count"] for line in lines}


def test_rules_and_count_apply_their_flags_to_a_daemons_window(shop):
    shop.create(shop.input)
    shop.send(event(0, basket) | {"store": store} for store, baskets in STORES.items() for basket in baskets)
    shop.run_until_idle(min_count=4, segment_field="store")
    north = printed(shop, "rules", "--segment=north")
    wanted = {
        "--min-lift=1.25": lambda r: 4 * r["count"] * 60 >= 5 * r["antecedent_count"] * r["consequent_count"],
        "--min-confidence=0.5": lambda r: 2 * r["count"] >= r["antecedent_count"],
        "--min-support=0.1": lambda r: r["count"] >= 6,
        "--where=count<6": lambda r: r["count"] < 6,
        "--max-length=2": lambda r: len(r["antecedent"] + r["consequent"]) == 2,
        "--max-consequent=1": lambda r: len(r["consequent"]) == 1,
        "--antecedent-requires=i1": lambda r: "i1" in r["antecedent"],
        "--consequent-allows=i1*": lambda r: r["consequent"] == ["i1"],
        "--exclude=i0": lambda r: "i0" not in r["antecedent"] + r["consequent"],
    }
    for flag, meets in wanted.items():
        assert [] != printed(shop, "rules", "--segment=north", flag) == [*filter(meets, north)] != north, flag
    best = printed(shop, "rules", "--segment=north", "--top=3", "--by=count")
    assert [rule["count"] for rule in best] == sorted((rule["count"] for rule in north), reverse=True)[:3]
    assert printed(shop, "rules", "--segment=north", STREAM_MINER_MIN_LIFT="9") == north

    both = ("--segment=north", "--segment=west")
    assert printed(shop, "rules", *both) == north + printed(shop, "rules", "--segment=west")
    assert [(row["segment"], row["count"]) for row in printed(shop, "count", "i1", *both)] == [
        (store, sum("i1" in basket for basket in STORES[store])) for store in ("north", "west")
    ]
    flags = ("--find=itemsets", "--segment=north", "--min-count=2", "--exclude=i0")
    expected = oracle.itemsets([set(basket) - {"i0"} for basket in NORTH], 2)
    assert counts(printed(shop, "rules", *flags)) == {frozenset(items): n for items, n in expected.items()}

    for flags in (["--by=confidence"], ["--by=conviction"], ["--min-lift=1.25", "--top=5"]):
        watched = shop.json("watch", "--once", *flags)
        of_north = keys(line for line in watched if line["segment"] == "north")
        assert of_north == keys(printed(shop, "rules", "--segment=north", *flags)) != keys(north)


def test_watch_adds_and_removes_a_rule_as_it_crosses_a_flags_threshold(shop):
    shop.settings |= {"window": 4, "slide": 4, "min_count": 1, "consequent_allows": "b"}
    shop.create(shop.input)
    shop.start()
    watcher = shop.start("watch", "--output=json", "--min-confidence=0.6")

    def lines():
        return [json.loads(line) for line in watcher.log().split("\n")[:-1] if line.startswith("{")]

    def shown_after(turn, baskets):
        """The last word on the rule a → b, once this window has closed."""
        shop.send(event(4 * turn + place, basket) for place, basket in enumerate(baskets.split()))
        wait_until(lambda: sum(bool(line.get("final")) for line in lines()) > turn)
        last = [line for line in lines() if line["kind"] != "window"][-1]
        return last["kind"], last.get("confidence")

    assert shown_after(0, "ab ab ab a") == ("rule", 0.75)
    assert shown_after(1, "ab ab a a") == ("removed", None)
    assert shown_after(2, "ab ab ab ab") == ("rule", 1.0)
