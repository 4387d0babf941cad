"""Settings as flags, variables and a TOML file, in that order of precedence."""

import functools
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, get_args

import click
import msgspec

from stream_miner.cli.refusals import refuse_idle_flags, refuse_other_commands_flags
from stream_miner.settings import Settings, inputs, load, mining, servers
from stream_miner.settings.loading import read_toml

KAFKA = servers.KAFKA
REDIS = (*servers.REDIS, "name")
WINDOWS = mining.WINDOWS
MINING = (*mining.THRESHOLDS, *mining.ITEMS, *mining.CHOICE)
FIELDS = ("preset", *inputs.FIELDS)
FILES = (*FIELDS, *inputs.TABLES)

# A setting's last word names its value in the help, but for these.
_METAVARS = {"if": "condition", "sum": "bound", "where": "bound", "top": "count", "trend": "span"}
_METAVARS |= dict.fromkeys(("requires", "allows", "exclude"), "item")
_METAVARS |= dict.fromkeys(("catalogue", "ca", "cert", "key"), "file")

Command = Callable[..., None]

file_argument = click.argument("file", type=click.Path(path_type=Path))
output_option = click.option(
    "--output",
    type=click.Choice(["table", "json", "csv"]),
    default="table",
    help="json is one object a line.",
)
segments_option = click.option("--segment", multiple=True, help="Only this segment; may be repeated.")
limit_option = click.option(
    "--limit",
    type=click.IntRange(0),
    help="Most rows to print; 0 is all.  [default: 30 in a table, else all]",
)


def with_settings(
    *used: str, defaults: Mapping[str, object] | None = None, ignored: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Give a command `settings`. Its help lists those `used`, and it refuses flags that it would ignore.

    A file or a variable may hold any setting, so that one file serves every command.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(config: Path | None, **arguments: Any) -> None:
            refuse_other_commands_flags(used)
            flags = {name: arguments.pop(name) for name in Settings.__struct_fields__}
            typed = {name: value for name, value in flags.items() if value not in (None, ())}
            given = {
                name: value
                for name, value in ((read_toml(config) if config else {}) | typed).items()
                if name not in ignored
            }
            click.get_current_context().obj = given
            settings = load(given, defaults)
            refuse_idle_flags(settings)
            command(settings=settings, **arguments)

        for field in reversed(msgspec.structs.fields(Settings)):
            _option(field, (defaults or {}).get(field.name, field.default), field.name in used)(run)
        click.option(
            "--config",
            type=click.Path(path_type=Path),
            envvar="STREAM_MINER_CONFIG",
            help="TOML file of settings.",
        )(run)
        return run

    return decorate


class _Repeatable(click.types.StringParamType):
    # A column's name may hold a space, at which click would split a variable.
    envvar_list_splitter = ","


def _option(field: msgspec.structs.FieldInfo, default: object, shown: bool) -> Callable[[Command], Command]:
    kind, *_, about = get_args(field.type)
    flag = "--" + field.name.replace("_", "-")
    choices = [
        choice for part in (kind, *get_args(kind)) for choice in get_args(part) if isinstance(choice, str)
    ]
    last_word = field.name.split("_")[-1]
    how: dict[str, Any] = {"metavar": "|".join(choices) or _METAVARS.get(last_word, last_word).upper()}
    if kind is bool:
        flag, how = f"{flag}/--no-{flag[2:]}", {"default": None}
    elif default == ():
        how |= {"multiple": True, "type": _Repeatable()}
    help_text = about.description + (
        "" if default in (None, ()) or kind is bool else f"  [default: {default}]"
    )
    variable = f"STREAM_MINER_{field.name.upper()}"
    return click.option(flag, field.name, envvar=variable, help=help_text, hidden=not shown, **how)
