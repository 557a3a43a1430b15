"""Runs commands in this process, which spares each the start of Python."""

import json
import os

from click.testing import CliRunner

from gradewire.cli.main import main


def gradewire(env, *arguments, status=0):
    unset = {name: None for name in os.environ if name.startswith("GRADEWIRE_")}
    run = CliRunner().invoke(main, list(map(str, arguments)), env=unset | env, catch_exceptions=False)
    assert run.exit_code == status, run.output
    return run


def json_from(env, *arguments, status=0):
    return json.loads(gradewire(env, *arguments, "--format", "json", status=status).stdout)
