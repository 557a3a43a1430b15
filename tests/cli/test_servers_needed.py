"""The commands that do not work through the API."""

import logging
import socket
from functools import partial

import pytest

from gradewire.cli import options
from gradewire.settings import Settings
from tests.cli.running import Runner

COMMANDS = {
    "history": ("history", "club", "ann"),
    "result": ("result", "club", "g1"),
    "verify": ("verify", "club"),
    "export --lists": ("export", "club", "--lists"),
    "export --events": ("export", "club", "--events"),
}


@pytest.fixture(autouse=True)
def nowhere(monkeypatch):
    """An address that refuses connections. It also takes the place of the default Kafka and Redis."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        monkeypatch.setattr(options, "Settings", partial(Settings, kafka=address, redis=f"redis://{address}"))
        yield address


@pytest.mark.parametrize("token", [None, "secret"])
@pytest.mark.parametrize("name", COMMANDS)
def test_with_only_a_url_a_command_says_that_it_does_not_work_through_the_api(name, token, nowhere):
    run = Runner({"GRADEWIRE_URL": f"http://{nowhere}", "GRADEWIRE_TOKEN": token})
    assert run.error(*COMMANDS[name]).startswith(f"Error: {name} does not work through the API")


def test_a_server_or_a_prefix_that_is_named_beside_the_url_is_used(nowhere):
    url, history = {"GRADEWIRE_URL": f"http://{nowhere}"}, COMMANDS["history"]
    away = f"Redis at redis://{nowhere} is away"
    assert away in Runner(url).error(*history, "--redis", f"redis://{nowhere}")
    for name, value in ("KAFKA", nowhere), ("REDIS", f"redis://{nowhere}"), ("PREFIX", "other"):
        assert away in Runner(url | {f"GRADEWIRE_{name}": value}).error(*history)


def test_a_command_says_once_that_redis_is_away(offline, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(logging.root, "handlers", [])  # As outside pytest.
        assert offline(*COMMANDS["history"], code=1).stderr.count("is away") == 1
