"""The help and the manual's list of settings, against the commands and settings that there are."""

import re
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from stream_miner.cli.main import commands
from stream_miner.settings import Settings, load, servers

PAGE = (Path(__file__).parents[2] / "docs" / "settings.md").read_text("utf-8")
SETTINGS = set(Settings.__struct_fields__)


def settings_in_help(command):
    text = CliRunner().invoke(commands, [command, "--help"]).output
    return SETTINGS & {flag.replace("-", "_") for flag in re.findall(r"^  --([\w-]+)", text, re.MULTILINE)}


def test_the_manual_lists_every_setting_and_no_other():
    first_cells = re.findall(r"^\| (`.+?) \|", PAGE.partition("## Names and formats")[2], re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)`", " ".join(first_cells))) == sorted(SETTINGS)


def test_the_manual_lists_every_command_with_its_own_options():
    rows = re.findall(r"^\| `(\w+).*\|(.*)\|$", PAGE.partition("## Names and formats")[0], re.MULTILINE)
    listed = {name: set(re.findall(r"--(?:no-)?([\w-]+)", options)) for name, options in rows}
    everywhere = {*SETTINGS, "config", "output"}
    assert listed == {
        name: {
            option.name.replace("_", "-")
            for option in command.params
            if option.param_type_name == "option" and option.name not in everywhere
        }
        for name, command in commands.commands.items()
    }


def test_the_manuals_settings_file_loads():
    assert load(tomllib.loads(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])).min_count == 20


def test_each_setting_is_in_the_help_of_some_command():
    assert set().union(*map(settings_in_help, commands.commands)) == SETTINGS


@pytest.mark.parametrize(
    ("names", "wanted"),
    [
        ("feed watch preview", servers.KAFKA),
        ("rules count recommend reset", servers.REDIS),
        ("run status", (*servers.KAFKA, *servers.REDIS)),
        ("mine tune replay demo", ()),
    ],
)
def test_help_lists_the_settings_of_the_servers_that_a_command_reaches(names, wanted):
    for name in names.split():
        assert settings_in_help(name) & {*servers.KAFKA, *servers.REDIS} == set(wanted), name
