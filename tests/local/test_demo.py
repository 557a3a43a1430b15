import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import islice

import httpx
import pytest

from gradewire.events.parse import Refusal, check
from gradewire.events.times import SECOND, parse_time
from gradewire.ops.local.demo.story import KINDS, Story
from gradewire.ops.local.process import is_free
from tests.support.service import eventually

DEMO = [sys.executable, "-m", "gradewire", "demo"]
NOW = parse_time("2026-06-01T12:00:00Z")


def events_of(story, beats):
    return [*story.history, *(event for beat in islice(story.beats(), beats) for event in beat.events)]


def ports_in(text):
    return {int(port) for port in re.findall(r"127\.0\.0\.1:(\d+)", text)}


def test_the_story_depends_only_on_its_seed_and_start():
    assert events_of(Story(NOW, 7), 200) == events_of(Story(NOW, 7), 200) != events_of(Story(NOW, 8), 200)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_service_would_take_every_event_of_the_story(seed):
    events = events_of(Story(NOW, seed), 1800)
    items = [check(event, KINDS[event["pool"]], NOW + 600 * SECOND).item for event in events]
    assert [item for item in items if isinstance(item, Refusal)] == []
    assert len({(event["pool"], event["id"], event.get("revision")) for event in events}) == len(events)


def test_without_java_the_demo_tells_its_whole_story_in_plain_lines(tmp_path):
    (tmp_path / "redis-server").symlink_to(shutil.which("redis-server") or shutil.which("valkey-server"))
    # The user's own settings must not reach the demo's worker, which would refuse this one.
    env = {**os.environ, "PATH": str(tmp_path), "TMPDIR": str(tmp_path), "GRADEWIRE_KAFKA_SASL": "PLAIN"}
    run = subprocess.run([*DEMO, "--seconds", "15"], env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "mock broker" in run.stderr
    for told in (
        r"blitz +game g\d+: .+ \d{4}\? \([+-]\d+\)",
        r"blitz +.+ turns official at \d{4}, after 20 games",
        r"blitz +exclude fair-play-1: \d\d grades move",
        r"blitz +Rook Solid's official grade is withdrawn",
        r"doubles +match m\d+: (.+ -?\d+\.\d\d \([+-]\d\.\d\d\),? ?){4}",
        r"bridge-club session s\d+: 28 grades move",
        r"bridge-club .+ turns official at \d\d\.\d\d, after 168 boards",
    ):
        assert re.search(told, run.stdout), told
    assert "\x1b" not in run.stdout
    assert "Rook Solid" not in run.stdout.partition("Chess site")[2]
    assert list(tmp_path.glob("gradewire-demo-*")) == []


@pytest.mark.real_kafka
def test_on_a_terminal_the_demo_serves_its_dashboard_and_ctrl_c_leaves_nothing(tmp_path):
    ours, its = pty.openpty()
    shown = bytearray()

    def watch():
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(65536):
                shown.extend(chunk)

    watcher = threading.Thread(target=watch)
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "80", "LINES": "24", "TMPDIR": str(tmp_path)}
    with subprocess.Popen([*DEMO, "--seconds", "120"], env=env, stdin=its, stdout=its, stderr=its) as demo:
        os.close(its)
        watcher.start()
        try:
            eventually(
                lambda: b"grades move" in shown or demo.poll() is not None,
                "grades on the screen",
                timeout=180,
            )
            text = shown.decode(errors="replace")
            assert "What happened" in text
            dashboard = re.search(r"Dashboard: (\S+)", text)[1]
            assert "Quayside Bridge Club" in httpx.get(dashboard, follow_redirects=True).text
        finally:
            demo.send_signal(signal.SIGINT)
    watcher.join()
    assert demo.returncode == 0
    assert b"Traceback" not in shown
    assert [is_free(port) for port in ports_in(text)] == [True] * 3
    assert list(tmp_path.glob("gradewire-demo-*")) == []
