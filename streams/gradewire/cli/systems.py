"""`gradewire systems`"""

import json
import textwrap
from collections.abc import Iterator

import click

from gradewire.cli.output import Row, format_option, say, show, show_text
from gradewire.cli.values import SYSTEM
from gradewire.systems import SYSTEMS, make_system, system_type
from gradewire.systems.registry import broken_plug_ins


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1, type=SYSTEM)
@format_option
def systems(names: tuple[str, ...], format_: str) -> None:
    """List the rating systems, with their settings and defaults.

    Name a system to see what each of its settings means.
    """
    for fault in () if names else broken_plug_ins():
        say(f"Left out: {fault}")
    if format_ == "table" and not names:
        return show_text(_overview())
    rows = (_row(name, *setting, format_) for name in names or SYSTEMS for setting in _defaults(name).items())
    return show(format_, ("system", "setting", "default", "meaning"), rows)


def _row(name: str, setting: str, default: object, format_: str) -> Row:
    meaning, text = system_type(name).settings_type.model_fields[setting].description or "", _as_set(default)
    if format_ == "table" and len(text) > 20:  # Put a long default last, where it widens no column.
        return name, setting, "", f"{meaning} Default: {text}"
    return name, setting, default if format_ == "json" else text, meaning


def _overview() -> Iterator[str]:
    for name in SYSTEMS:
        system = system_type(name)
        summary, _, _ = (system.__doc__ or "").partition("\n")
        origin = f" (plug-in, fingerprint {system.fingerprint})" if system.fingerprint else ""
        yield f"{name}{origin}: {summary}"
        defaults = " ".join(f"{setting}={_as_set(value)}" for setting, value in _defaults(name).items())
        lines = textwrap.wrap(defaults, 76, break_long_words=False, break_on_hyphens=False)
        yield from (f"    {line}" for line in lines)


def _defaults(name: str) -> dict[str, object]:
    defaults: dict[str, object] = make_system(name, {}).settings.model_dump(mode="json", warnings=False)
    return {setting: _plain(value) for setting, value in defaults.items()}


def _plain(value: object) -> object:
    """Simplify a default for display: whole floats become ints, and fields that are None are dropped."""
    if isinstance(value, dict):
        return {name: _plain(inner) for name, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [_plain(inner) for inner in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_set(value: object) -> str:
    """Format a value as --set takes it."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
