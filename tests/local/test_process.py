import socket
import subprocess
import sys
import time

import pytest

from gradewire.ops.local.process import LocalError, Process, free_port, is_free
from gradewire.ops.local.redis import Redis
from gradewire.ops.local.service import Supervisor, supervised
from tests.support.service import eventually


def shell(tmp_path, script, name="The script"):
    return Process(name, ["sh", "-c", script], tmp_path / "script.log")


def test_a_server_dies_with_a_parent_that_is_killed(tmp_path):
    port = free_port()
    script = (
        "import pathlib, sys, time; from gradewire.ops.local.redis import Redis\n"
        f"redis = Redis(pathlib.Path(sys.argv[1]), port={port}); redis.start()\n"
        "print(flush=True); time.sleep(60)"
    )
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        assert not is_free(port)
        parent.kill()
    eventually(lambda: is_free(port), "Redis to end")


def test_killing_a_process_kills_its_children(tmp_path):
    port = free_port()
    listener = f"import socket, time; s = socket.create_server(('127.0.0.1', {port})); time.sleep(60)"
    with shell(tmp_path, f'"{sys.executable}" -c "{listener}" & wait'):
        eventually(lambda: not is_free(port), "the child to listen")
    eventually(lambda: is_free(port), "the child to end")


def test_a_process_that_ignores_the_request_to_stop_is_killed(tmp_path):
    with shell(tmp_path, "trap '' TERM; echo deaf; sleep 60") as process:
        eventually(lambda: "deaf" in process.log_tail(), "the trap")
        process.stop(timeout=0.1)
        assert not process.running


def test_a_server_that_cannot_start_shows_the_end_of_its_log(tmp_path):
    with pytest.raises(LocalError, match=r"(?s)Redis stopped while starting.*no-such-setting"):
        Redis(tmp_path, config=["no-such-setting yes"]).start()


def test_another_program_on_the_port_is_not_taken_for_the_server(tmp_path):
    port = free_port()
    with socket.create_server(("127.0.0.1", port)), pytest.raises(LocalError, match=f"needs port {port}"):
        Redis(tmp_path, port=port).start()


def test_the_supervisor_restarts_a_dead_process_and_gives_up_on_one_that_keeps_dying(tmp_path):
    said = []
    process = shell(tmp_path, "echo the disk is full; exit 3")
    supervisor = Supervisor([process], said.append)
    process.launch()
    with pytest.raises(LocalError, match=r"(?s)keeps stopping.*the disk is full"):
        for _ in range(1000):
            supervisor.check()
            time.sleep(0.01)
    assert len(said) == 5
    assert "stopped with status 3" in said[0]


def test_stages_stop_in_reverse(tmp_path):
    first, second = (
        shell(tmp_path, f"trap 'echo {name} stops; exit' TERM; echo up; sleep 60 & wait")
        for name in ("a", "b")
    )
    with supervised([[first], [second]], print):
        eventually(lambda: first.log_tail().count("up") == 2, "both to start")
    assert first.log.read_text().splitlines()[2:] == ["b stops", "a stops"]


def test_a_start_that_makes_progress_is_waited_for_and_shown_and_one_that_stops_is_not(tmp_path):
    class Restoring(Process):
        looks = 0

        def progress(self):
            self.looks += 1
            return f"{min(self.looks, self.stops_at)} of 6"

        def is_ready(self):
            return self.looks >= 6 <= self.stops_at

    said, process = [], Restoring("Restore", ["sleep", "60"], tmp_path / "log")
    process.launch()
    try:
        process.stops_at = 6
        process.wait_ready(timeout=0.2, say=said.append)
        assert said == [f"Restore is not ready yet: {done} of 6" for done in range(1, 7)]
        process.looks, process.stops_at = 0, 2
        with pytest.raises(LocalError, match="with no progress"):
            process.wait_ready(timeout=0.2)
    finally:
        process.kill()
