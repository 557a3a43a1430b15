"""Asks a person before a date that looks mistyped is sent. A program is never asked."""

import sys

import click

from gradewire.cli.output import printable


def is_at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def confirm_date(warning: str) -> None:
    """Ask whether to send despite the warning, and abort the command unless the answer is yes."""
    click.confirm(printable(f"Warning: {warning}. Send it?"), abort=True, err=True)
