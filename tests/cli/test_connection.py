"""Every command makes the same choice between the API and the servers."""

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
    "export": ("export", "club"),
    "log": ("log", "club"),
}


@pytest.fixture(autouse=True)
def nowhere(monkeypatch):
    """An address that refuses connections. It also takes the place of the default Kafka and Redis."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        monkeypatch.setattr(options, "Settings", partial(Settings, kafka=address, redis=f"redis://{address}"))
        yield address


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_a_typed_url_wins_and_one_in_the_environment_gives_way_to_a_named_server(command, nowhere):
    url, redis = f"http://{nowhere}", f"redis://{nowhere}"
    by_api, by_servers = "the API does not answer", f"Redis at {redis} is away"
    env = {"GRADEWIRE_URL": url, "GRADEWIRE_TOKEN": "secret"}
    assert by_api in Runner(env).error(*command)
    assert by_api in Runner(env | {"GRADEWIRE_REDIS": redis}).error(*command, "--url", url)
    assert by_servers in Runner(env).error(*command, "--redis", redis)
    for name, value in ("KAFKA", nowhere), ("REDIS", redis), ("PREFIX", "other"):
        assert by_servers in Runner(env | {f"GRADEWIRE_{name}": value}).error(*command)


def test_with_only_a_url_no_command_falls_back_on_the_default_servers(nowhere):
    run = Runner({"GRADEWIRE_URL": f"http://{nowhere}", "GRADEWIRE_TOKEN": None})
    assert "export --events does not work through the API" in run.error("export", "club", "--events")
    for command in ("verify", "club"), ("log", "club"), ("token", "list"), ("send", "-"):
        assert "needs a token" in run(*command, code=2).stderr


def test_a_command_says_once_that_redis_is_away(offline, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(logging.root, "handlers", [])  # As outside pytest.
        assert offline(*COMMANDS["history"], code=1).stderr.count("is away") == 1
