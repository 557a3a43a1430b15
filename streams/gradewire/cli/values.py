"""The kinds of value that flags and arguments take."""

import re
from collections.abc import Iterable
from typing import Any

import click

from gradewire.events.fields import POOL_NAME
from gradewire.events.times import format_date, parse_time
from gradewire.systems import SYSTEMS, system_type
from gradewire.systems.setting_text import setting_value


class _Pool(click.ParamType):
    name = "pool"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if not re.fullmatch(POOL_NAME, value):
            self.fail("a pool's name is up to 64 small letters, digits, dots, dashes and underscores")
        return value


class _Time(click.ParamType):
    name = "date"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return format_date(parse_time(value))
        except ValueError as error:
            self.fail(str(error))


class _Text(click.ParamType):
    name = "text"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if not value or value != value.encode(errors="replace").decode():
            self.fail("it is empty, or is not in this terminal's encoding")
        return value


class _System(click.ParamType):
    """A rating system's name. Unlike `click.Choice`, it loads only the plug-in that is named."""

    name, choices = "name", SYSTEMS

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return system_type(value).name
        except ValueError as error:
            self.fail(str(error))


SYSTEM = _System()
TEXT = _Text()
POOL = _Pool()
TIME = _Time()
"""A date or time, converted to ISO 8601 text."""


def assignments(given: Iterable[str], flag: str) -> dict[str, str]:
    found = {}
    for text in given:
        name, equals, value = text.partition("=")
        if not equals or not name.strip():
            raise click.UsageError(f"{flag} takes NAME=VALUE, not {text!r}")
        found[name.strip()] = value.strip()
    return found


def settings_of(given: Iterable[str]) -> dict[str, Any]:
    """Parse the values of --set. Each is read as JSON if possible, and otherwise as text."""
    return {name: setting_value(value) for name, value in assignments(given, "--set").items()}
