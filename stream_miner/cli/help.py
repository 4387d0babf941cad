"""Help that lists a command's own options first, and then its settings by subject."""

import click

from stream_miner.cli.refusals import StrictCommand
from stream_miner.settings import inputs, mining, servers

_SUBJECTS = {
    "Windows": mining.WINDOWS,
    "Thresholds": mining.THRESHOLDS,
    "Fields": ("preset", *inputs.FIELDS, *inputs.TABLES),
    "Items": mining.ITEMS,
    "Choosing rules": mining.CHOICE,
    "Names and formats": (
        "name",
        "input_topic",
        "output_topic",
        "replication_factor",
        "input_format",
        "output_format",
        "log_format",
    ),
    "Kafka": (*servers.KAFKA, *servers.SCHEMA_REGISTRY),
    "Redis": servers.REDIS,
    "HTTP": servers.HTTP,
}
_SUBJECT_OF = {name: subject for subject, names in _SUBJECTS.items() for name in names}


class SectionedCommand(StrictCommand):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Options", *_SUBJECTS)}
        for option in self.get_params(ctx):
            if record := option.get_help_record(ctx):
                sections[_SUBJECT_OF.get(option.name or "", "Options")].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records, col_max=34)
