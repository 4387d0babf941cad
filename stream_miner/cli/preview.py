"""What the settings make of events: `preview`."""

import click

COMMANDS: list[click.Command] = []
