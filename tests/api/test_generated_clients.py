"""Clients that are generated from the OpenAPI document post games and read a profile."""

import json
import shutil
import subprocess
import sys
from datetime import UTC, date, datetime
from importlib import import_module
from pathlib import Path

import pytest

from tests.api.served import TOKEN


@pytest.fixture
def run(api, tmp_path):
    """Runs a command in a folder that holds the API's document, and gives what it prints."""
    (tmp_path / "openapi.json").write_bytes(api.get("/v1/openapi.json").content)

    def run(*command):
        done = subprocess.run(list(map(str, command)), cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_a_generated_python_client_posts_and_reads(run, api, pool, tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text(json.dumps({"post_hooks": []}))  # They only format the code.
    flags = (
        "--path",
        "openapi.json",
        "--config",
        "config.json",
        "--meta",
        "none",
        "--output-path",
        "generated",
    )
    run(sys.executable, "-m", "openapi_python_client", "generate", *flags, "--fail-on-warning")
    monkeypatch.syspath_prepend(tmp_path)
    models = import_module("generated.models")
    client = import_module("generated").AuthenticatedClient(str(api.base_url), TOKEN)

    def call(route, *path, **arguments):
        return import_module(f"generated.api.default.{route}").sync(*path, client=client, **arguments)

    at = datetime(2026, 1, 5, 19, tzinfo=UTC)
    game = models.GameEvent(id="g1", pool=pool.name, player_a="ann", player_b="bob", score=1, played_at=at)
    (outcome,) = call("events", body=game, wait=True).results
    assert (outcome.status, outcome.changes[0].grade) == ("rated", 1516)
    ann = call("player", pool.name, "ann")
    assert (ann.grade, ann.rank, ann.percentile) == (1516, 1, 50)
    assert [(point.at, point.grade) for point in call("chart", pool.name, "ann").items] == [(at, 1516)]
    history = call("history", pool.name, "ann", opponent="bob", since=date(2026, 1, 1))
    assert (history.items[0].result.opponent, history.head_to_head.wins) == ("bob", 1)


@pytest.mark.needs("npm")
def test_a_minimal_game_passes_the_type_check_of_a_generated_typescript_client(run, api, pool, tmp_path):
    shutil.copytree(Path(__file__).with_name("typescript"), tmp_path, dirs_exist_ok=True)
    run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
    run("node_modules/.bin/openapi-typescript", "openapi.json", "--output", "api.d.ts")
    run(
        "node_modules/.bin/tsc",
        "--strict",
        "--skipLibCheck",
        "--module",
        "nodenext",
        "--target",
        "es2022",
        "site.ts",
    )
    assert run("node", "site.js", api.base_url, TOKEN, pool.name) == "1516\n"
