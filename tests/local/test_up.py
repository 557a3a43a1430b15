import os
import re
import signal
import subprocess
import sys

import httpx
import pytest

from gradewire.ops.local.process import Process, free_port, is_free
from tests.support.service import eventually

TOKEN = "a-secret-that-is-long-enough"
CLEAN_ENV = {name: value for name, value in os.environ.items() if not name.startswith("GRADEWIRE_")}


def up_command(folder, *flags):
    return [sys.executable, "-m", "gradewire", "up", "--data", str(folder), *flags]


def refusal(folder, *flags, env=CLEAN_ENV):
    run = subprocess.run(up_command(folder, *flags), env=env, capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (1, "", 1), run.stderr
    return run.stderr


def wait_until_ready(up):
    eventually(lambda: "is ready" in up.log.read_text() or not up.running, "up to be ready", timeout=180)
    assert up.running, up.log_tail()


def ann_wins(api, game):
    event = {"type": "game", "id": game, "pool": "blitz", "player_a": "ann", "player_b": "bob", "score": 1}
    httpx.post(
        f"{api}/v1/events", json=event, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=30
    ).raise_for_status()


def anns(api):
    return httpx.get(f"{api}/v1/pools/blitz/players/ann").json()


@pytest.mark.real_kafka
def test_up_keeps_its_grades_and_ports_through_a_dead_child_and_a_restart(tmp_path):
    folder, ports = tmp_path / "club data", [free_port() for _ in range(3)]
    given = {
        "GRADEWIRE_KAFKA": f"127.0.0.1:{ports[0]}",
        "GRADEWIRE_REDIS": f"redis://127.0.0.1:{ports[1]}/0",
        "GRADEWIRE_PREFIX": "club",
    }
    exports = "".join(f"export {name}={value}\n" for name, value in given.items())
    api, env = f"http://127.0.0.1:{ports[2]}", {**CLEAN_ENV, "GRADEWIRE_TOKEN": TOKEN}
    exports += f"export GRADEWIRE_URL={api}\n"

    with Process("up", up_command(folder, "--http", f":{ports[2]}"), tmp_path / "1.log", env | given) as up:
        wait_until_ready(up)
        assert "in use by another `gradewire up`" in refusal(folder)
        ann_wins(api, "g1")
        assert eventually(lambda: anns(api).get("grade"), "the first grade") == 1516
        redis_pid = re.match(r"\d+", (folder / "redis" / "redis.log").read_text())[0]
        os.kill(int(redis_pid), signal.SIGKILL)
        eventually(
            lambda: "Redis stopped with status -9; starting it again" in up.log.read_text(), "the restart"
        )
        eventually(lambda: anns(api).get("grade") == 1516, "the grade again")
        up.send_signal(signal.SIGTERM)
        assert up.wait() == 0
    assert all(map(is_free, ports))
    assert (folder / "gradewire.env").read_text() == exports

    with Process("up", up_command(folder), tmp_path / "2.log", env) as up:
        wait_until_ready(up)
        assert exports in up.log.read_text()
        ann_wins(api, "g2")
        eventually(lambda: anns(api)["played"] == 2, "the second grade")
        assert anns(api)["grade"] == pytest.approx(1516 + 32 * (1 - 1 / (1 + 10 ** (-32 / 400))))
    eventually(lambda: all(map(is_free, ports)), "everything to end")


def test_up_never_keeps_data_on_the_mock_broker(tmp_path):
    assert "needs Java 17" in refusal(tmp_path, env={**CLEAN_ENV, "PATH": str(tmp_path)})


def test_a_malformed_address_is_refused_before_the_folder_is_made(tmp_path):
    assert "--http takes host:port" in refusal(tmp_path / "data", "--http", "eighty")
    assert not (tmp_path / "data").exists()


def test_a_token_that_could_be_guessed_is_refused(tmp_path):
    assert "at least 16 characters" in refusal(tmp_path / "data", "--token", "fifteen-letters")
