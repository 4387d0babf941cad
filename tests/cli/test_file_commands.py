import csv
import io
import json
import os
import subprocess
import sys

import pytest

from tests import audit, oracle
from tests.deployment import event, json_lines, stream_miner


@pytest.fixture
def jsonl(tmp_path):
    def write(events):
        path = tmp_path / "events.jsonl"
        path.write_text("".join(json.dumps(each) + "\n" for each in events))
        return path

    return write


def test_three_layouts_give_one_result(tmp_path):
    files = {
        "cheese,fruit\ncheese,fruit,salad\ncheese\nfruit,cereal\n": [],
        "order,product\n1,cheese\n1,fruit\n2,cheese\n2,fruit\n2,salad\n3,cheese\n4,fruit\n4,cereal\n": [
            "--id-field=order",
            "--items-field=product",
        ],
        "cheese,fruit,salad,cereal\n1,1,0,0\n1,1,1,0\n1,0,0,0\n0,1,0,1\n": ["--layout=onehot"],
    }
    for text, flags in files.items():
        (path := tmp_path / "baskets.csv").write_text(text)
        found = json_lines(
            stream_miner("mine", path, "--min-support=0.6", "--find=itemsets", "--output=json", *flags)
        )
        assert found == [{"items": [item], "count": 3, "support": 0.75} for item in ("cheese", "fruit")]


def test_with_no_threshold_mine_chooses_a_count_that_fits_and_names_it(jsonl):
    baskets = [["tea", "jam"]] * 6 + [[f"bulk{number}" for number in range(40)]] * 9
    path = jsonl(baskets)
    done = stream_miner("mine", path, "--output=json", "--max-candidates=100000")
    assert audit.integers(json_lines(done)) == oracle.rules(baskets, 5, 0.1, 2)
    (line,) = [line for line in done.stderr.splitlines() if "count" in line]
    assert line.startswith("1,562 rules at count 10 (pairs at 5) in 15 baskets")
    refused = stream_miner("mine", path, "--min-count=5", "--max-candidates=100000", expect=2)
    assert "count 10 fits" in refused.stderr


def test_awkward_items_survive_every_format(jsonl):
    items = ["=1+1", "[red]x", "a,b", "line\n\x1b[2J", 'é"x']
    mined = ["mine", jsonl([items]), "--min-count=1", "--find=maximal"]
    assert json_lines(stream_miner(*mined, "--output=json"))[0]["items"] == items
    (row,) = csv.DictReader(io.StringIO(stream_miner(*mined, "--output=csv").stdout))
    assert json.loads(row["items"]) == items
    assert "=1+1, [red]x, 'a,b', 'line\\n\\x1b[2J', é\"x" in stream_miner(*mined).stdout


def test_the_same_bytes_under_any_hash_seed_and_strict_json(jsonl):
    path = jsonl(oracle.baskets_of("AB*2, C, CDE*3, DEF, AF"))
    runs = [
        stream_miner(
            "mine", path, "--min-count=1", "--output=json", env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    ]
    assert runs[0].stdout == runs[1].stdout
    assert audit.integers(json_lines(runs[0])) == oracle.rules(
        oracle.baskets_of("AB*2, C, CDE*3, DEF, AF"), 1, 0.1
    )


@pytest.mark.parametrize("columns", [60, 200])
def test_a_terminal_shows_long_names_whole_whatever_its_width(jsonl, columns):
    names = ["GREEN REGENCY TEACUP AND SAUCER", "ROUND SNACK BOXES SET OF 4 FRUITS"]
    terminal = os.environ | {"TTY_COMPATIBLE": "1", "COLUMNS": str(columns)}
    table = stream_miner("mine", jsonl([names] * 5), env=terminal).stdout
    assert [table.count(text) for text in (*names, "1.00")] == [2, 2, 2]
    assert table.count("confidence") == (2 if columns == 60 else 1)


def test_a_misspelled_segment_is_told_the_closest(jsonl):
    path = jsonl([{"items": ["a"], "country": country} for country in ("France", "Germany")])
    done = stream_miner("mine", path, "--segment-field=country", "--segment=germany", expect=2)
    assert "the closest is 'Germany'" in done.stderr


def test_explain_shows_each_pass(tmp_path):
    (path := tmp_path / "passes.dat").write_text("1 3 4\n2 3 5\n1 2 3 5\n2 5\n")
    lines = stream_miner("mine", path, "--min-count=2", "--explain").stderr.splitlines()
    passes = [line.split()[:6] for line in lines if line.split()[0] in "123"]
    assert [" ".join(each) for each in passes] == ["1 5 0 5 4 -", "2 6 0 6 4 depth", "3 1 0 1 1 depth"]


def test_an_empty_result_names_the_best_count(jsonl):
    done = stream_miner("mine", jsonl([["A"], ["B"]]), "--min-support=0.9")
    assert (done.stdout, "no item is in more than 1 basket" in done.stderr) == ("", True)


def test_a_flag_beats_a_variable_which_beats_the_file(jsonl, tmp_path):
    (config := tmp_path / "settings.toml").write_bytes(
        b"\xef\xbb\xbfmin_count = 2\r\nmax_length = 'none'\r\n"
    )
    mined, variable = (
        ["mine", jsonl([["A"]]), "--config", config],
        os.environ | {"STREAM_MINER_MIN_COUNT": "3"},
    )
    assert "at count 2" in stream_miner(*mined).stderr
    assert "at count 3" in stream_miner(*mined, env=variable).stderr
    assert "at count 4" in stream_miner(*mined, "--min-count=4", env=variable).stderr
    config.write_text("min_cuont = 2")
    assert "did you mean min_count" in stream_miner(*mined, expect=2).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mine", "missing.csv"], "No such file"),
        (["mine", "x.csv", "--min-support=10"], "min_count"),
        (["mine", "x.csv", "--min-confidence=high"], "min_confidence"),
        (["mine", "x.csv", "--colour"], "--colour"),
        (["replay", "x.csv", "--window=1h", "--slide=2h"], "longer than window"),
        (["replay", "x.csv", "--window=1h", "--slide=100"], "both be durations"),
        (["replay", "x.csv", "--window=soon"], "such as 30s"),
        (["rules", "--redis=localhost"], "must be a URL"),
    ],
)
def test_wrong_settings_exit_2_with_one_line(arguments, cause):
    (line,) = stream_miner(*arguments, expect=2).stderr.splitlines()
    assert cause in line


def test_replay_prints_each_window_in_time_order(jsonl):
    path = jsonl(
        [event(15, "cd"), event(1, "ab"), event(2, "ab", "twice"), event(2, "ab", "twice"), event(41, "")]
    )
    replayed = ["replay", path, "--window=10s", "--min-count=1"]
    lines = json_lines(stream_miner(*replayed, "--output=json"))
    kinds = "rule rule window rule rule removed removed window removed removed window window"
    assert [line["kind"] for line in lines] == kinds.split()
    assert [line["baskets"] for line in lines if line["kind"] == "window"] == [2, 1, 0, 1]
    rows = csv.DictReader(io.StringIO(stream_miner(*replayed, "--output=csv").stdout))
    assert [row["kind"] for row in rows] == kinds.split()
    table = stream_miner(*replayed).stdout
    assert "  + c → d" in table
    assert "  - a → b" in table


def test_replay_needs_times_unless_it_counts_baskets(jsonl):
    path = jsonl([["a", "b"]] * 5)
    assert "--time-field" in stream_miner("replay", path, expect=2).stderr
    lines = json_lines(stream_miner("replay", path, "--window=3", "--slide=2", "--output=json"))
    assert [(line["baskets"], line["final"]) for line in lines] == [(2, True), (3, True), (3, False)]


def test_help_loads_nothing_heavy():
    check = "import sys, stream_miner.cli.main; print({'numpy', 'kafka', 'redis', 'rich'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stdout == "set()\n"
