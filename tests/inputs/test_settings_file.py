"""A TOML file of settings, as people type and paste it."""

import tomllib
from contextlib import suppress
from random import Random

import pytest

from stream_miner.errors import InputError
from stream_miner.settings.loading import load, read_toml

CLEAN = """window = "1h"\nid_field = ["order", 'shop']\nmin_count = 2\n"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "s.toml").write_text(text, "utf-8")
        return read_toml(tmp_path / "s.toml")

    return read


@pytest.mark.parametrize(
    "pasted",
    [
        CLEAN.replace(" ", "\u00a0"),
        "window = \u201c1h\u201d\nid_field = [\u201eorder\u201c, \u2018shop\u2019]\nmin_count = 2",
        CLEAN.replace('1h"', "1h\u201d"),
        f"\ufeff```toml\n{CLEAN}```\n",
    ],
)
def test_a_pasted_file_reads_as_a_clean_one(read, pasted):
    assert read(pasted) == {"window": "1h", "id_field": ["order", "shop"], "min_count": 2}


def test_a_valid_file_keeps_every_character(read):
    random, valid = Random(0), 0
    parts = ['"', "'", '"""', "'''", "\\", "#", "\n", "a", "\u00a0", "\u201c", "\u201d", "\u2019", "```"]
    for _ in range(5_000):
        quote = random.choice(parts[:4])
        text = f"a = {quote}{''.join(random.choices(parts, k=4))}{quote}\nb = '\u201c\u00a0\u201d'"
        with suppress(tomllib.TOMLDecodeError):
            expected, valid = tomllib.loads(text), valid + 1
            assert read(text) == expected, text
    assert valid > 1_000


def test_any_other_fault_is_named_by_its_line(read):
    with pytest.raises(InputError, match=r"s\.toml is not TOML: .*line 4"):
        read(f"{CLEAN}slide = 5m")


def test_a_choice_may_be_in_capitals():
    assert load({"input_format": "MsgPack", "layout": "Long "}) == load(
        {"input_format": "msgpack", "layout": "long"}
    )
    with pytest.raises(InputError, match="Expected one of lines, long, onehot"):
        load({"layout": "wide"})
