"""A TOML file of settings, as people type it."""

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


def test_a_file_as_notepad_saves_it(read):
    saved = "\ufeff" + CLEAN.replace("\n", "\r\n")
    assert read(saved) == {"window": "1h", "id_field": ["order", "shop"], "min_count": 2}


@pytest.mark.parametrize("line", ["slide = 5m", "slide = \u201c5m\u201d", "```"])
def test_a_fault_is_named_by_its_line(read, line):
    with pytest.raises(InputError, match=r"s\.toml is not TOML: .*line 4"):
        read(f"{CLEAN}{line}\n")


def test_a_choice_may_be_in_capitals():
    assert load({"input_format": "MsgPack", "layout": "Long "}) == load(
        {"input_format": "msgpack", "layout": "long"}
    )
    with pytest.raises(InputError, match="Expected one of lines, long, onehot"):
        load({"layout": "wide"})
