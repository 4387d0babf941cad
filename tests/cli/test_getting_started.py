"""The commands of docs/getting-started.md, run in the page's order."""

import json
import re
import shlex
from pathlib import Path

from tests.deployment import stream_miner

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "getting-started.md").read_text("utf-8")


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_each_command_prints_what_the_page_shows(shop, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert blocks("toml") == [(ROOT / "examples" / "shop.toml").read_text()]
    steps = re.findall(r"^\$ (.+)\n((?:[^$].*\n)*)", "".join(blocks("console")), re.MULTILINE)
    assert len(steps) == PAGE.count("\n$ ") > 0
    for line, shown in steps:
        program, *arguments = shlex.split(line)
        if program == "export":
            monkeypatch.setenv(*arguments[0].split("="))
        else:
            printed = stream_miner(*arguments, *shop.flags()).stdout
            assert [each.rstrip() for each in printed.splitlines()] == shown.splitlines(), line

    shop.send(map(json.loads, blocks("json")))
    assert [each["kind"] for each in shop.json("preview")] == ["basket"] * 11
