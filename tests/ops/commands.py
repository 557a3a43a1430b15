"""Runs commands in this process, to save starting Python for each."""

import json
import os

from click.testing import CliRunner

from gradewire.cli.main import main
from tests.support.service import eventually


def _invoke(env, arguments):
    unset = {name: None for name in os.environ if name.startswith("GRADEWIRE_")}
    return CliRunner().invoke(main, list(map(str, arguments)), env=unset | env, catch_exceptions=False)


def wait_for_a_ready_worker(env):
    """Wait until `status` shows a ready worker, which can be a second after its probe does."""
    eventually(lambda: _invoke(env, ["status"]).exit_code == 0, lambda: _invoke(env, ["status"]).output)


def gradewire(env, *arguments, status=0):
    """Run a command and check its exit status. A `status` of None accepts any."""
    run = _invoke(env, arguments)
    assert status in (None, run.exit_code), run.output
    return run


def json_from(env, *arguments, status=0):
    return json.loads(gradewire(env, *arguments, "--format", "json", status=status).stdout)
