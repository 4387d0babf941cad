"""Refuses each flag that a command would otherwise accept and then ignore.

Only the command line is checked. A settings file or a variable describes a whole service, and so each command
takes from it what it needs.
"""

from collections.abc import Collection, Iterator, Mapping
from copy import copy
from typing import Any

import click
from click.core import ParameterSource

from stream_miner.settings import Settings, inputs
from stream_miner.settings.servers import ServerSettings

# These say where a service is, so a script may give one set of them to every command.
EVERYWHERE = frozenset(
    (*ServerSettings.__struct_fields__, "name", "input_topic", "output_topic", "replication_factor")
)
_NOT_OF_SUBSTITUTES = ("min_confidence", "max_length", "max_consequent", "prune_redundant", "trend", "only")
_NOT_OF_ITEMSETS = (
    *("min_confidence", "max_consequent", "min_lift", "min_interest", "where", "significance"),
    *("prune_redundant", "top", "by", "substitutes", "trend", "only"),
)
# With no file, `time_zone` still serves `time_dimension`, and `encoding` the catalogue.
_OF_A_FILE = {"rate", "preset", *inputs.FIELDS, *inputs.TABLES} - {"time_zone", "encoding"}


class StrictCommand(click.Command):
    """Refuses two different values for an option that takes one. Click itself would keep the last."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        repeatable = [copy(parameter) for parameter in self.get_params(ctx)]
        single = [each for each in repeatable if isinstance(each, click.Option) and not each.multiple]
        for option in single:
            option.multiple = True
        parser = click.Command(self.name, params=repeatable, add_help_option=False).make_parser(ctx)
        values, _, _ = parser.parse_args(list(args))
        for option in single:
            if len(set(values.get(option.name or "", ()))) > 1:
                # The values are not repeated, since they may be secrets.
                flag = "/".join([max(option.opts, key=len), *option.secondary_opts])
                raise click.UsageError(f"{flag} is given different values, but `{self.name}` takes only one")
        return super().parse_args(ctx, args)


def typed_flags() -> list[str]:
    """The names of the current command's options that were given on the command line."""
    context = click.get_current_context()
    return [
        name for name in context.params if context.get_parameter_source(name) is ParameterSource.COMMANDLINE
    ]


def refuse_other_commands_flags(used: Collection[str]) -> None:
    context = click.get_current_context()
    for name in typed_flags():
        if name in Settings.__struct_fields__ and name not in used and name not in EVERYWHERE:
            advice = "use --output" if name == "output_format" else f"it is for {_users_of(name, context)}"
            raise click.UsageError(f"`{context.command.name}` does not use {_flag(name)}: {advice}")


def refuse_idle_flags(settings: Settings) -> None:
    """Refuses a flag that the command does use, but not together with the rest of what it was given."""
    context, typed = click.get_current_context(), typed_flags()
    for names, reason in _idle(context.command.name, context.params, settings):
        if name := next((name for name in typed if name in names), None):
            raise click.UsageError(f"{_flag(name)} has no effect {reason}")


def _idle(
    command: str | None, options: Mapping[str, Any], settings: Settings
) -> Iterator[tuple[Collection[str], str]]:
    find = options.get("find", "rules")
    if find in ("itemsets", "closed", "maximal"):
        # A report has rules, whatever is printed.
        names = ["only"] if options.get("report") else _NOT_OF_ITEMSETS
        yield names, f"with --find {find}, since it applies to rules"
    elif find == "substitutes" or (settings.substitutes and command not in ("rules", "watch")):
        yield _NOT_OF_SUBSTITUTES, "on substitutes, which are pairs that seldom occur together"
    if command == "rules" and find == "rules":
        yield ["catalogue"], "on published rules, which have the names from the daemon's catalogue"
    if command == "demo" and not options["file"]:
        yield _OF_A_FILE, "on the simulated shop: also name a file"
    if command == "preview" and options["file"]:
        yield ["input_format"], "on a file: it is the encoding of the input topic"
    if command == "preview" and not options["file"]:
        yield inputs.TABLES, "on a topic: also name a file"


def _users_of(setting: str, context: click.Context) -> str:
    commands = getattr(context.find_root().command, "commands", {})
    return ", ".join(
        f"`{name}`"
        for name, command in commands.items()
        if any(option.name == setting and not option.hidden for option in command.params)
    )


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
