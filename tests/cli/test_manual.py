from pathlib import Path

import click
import pytest

from gradewire.cli.main import COMMANDS, main

MANUAL = (Path(__file__).parents[2] / "docs/commands.md").read_text(encoding="utf-8")
DESCRIBED_HERE = ("send", "rate", "export", "verify", "lookup", "corrections", "setup")


def test_the_manual_names_every_command():
    assert [name for name in COMMANDS if f"`{name}`" not in MANUAL] == []


@pytest.mark.parametrize("name", [name for name, module in COMMANDS.items() if module in DESCRIBED_HERE])
def test_the_manual_names_every_flag(name):
    params = main.get_command(click.Context(main), name).params
    flags = [flag for param in params for flag in param.opts + param.secondary_opts if flag.startswith("--")]
    assert [
        flag for flag in flags if flag not in MANUAL and "kafka" not in flag and "redis" not in flag
    ] == []
