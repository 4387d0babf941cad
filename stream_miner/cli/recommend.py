"""What goes with a cart, and which thresholds predict it: `recommend` and `tune`."""

import click

COMMANDS: list[click.Command] = []
