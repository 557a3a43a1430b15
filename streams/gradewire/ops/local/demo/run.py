"""Starts the service in a temporary folder, sends it the demo's events, and shows the grades."""

import math
import os
import secrets
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console

from gradewire.ops.local.demo.board import NewsLine, Scoreboard
from gradewire.ops.local.demo.screen import Screen
from gradewire.ops.local.demo.story import Story
from gradewire.ops.local.demo.wire import Wire
from gradewire.ops.local.jars import why_no_kafka
from gradewire.ops.local.kafka import Kafka
from gradewire.ops.local.mock import MockKafka
from gradewire.ops.local.process import LOOPBACK, LocalError, Process, free_port
from gradewire.ops.local.redis import Redis
from gradewire.ops.local.service import Command, Say, Supervisor, supervised

_FRAME_S = 0.2
_HISTORY_TIMEOUT_S = 120


def run_demo(seconds: float | None, http: str | None, say: Say) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="gradewire-demo-")))
        redis = Redis(folder / "redis")
        kafka = _broker(folder, stack, say)
        token = secrets.token_urlsafe(12)
        env = {
            # The user's own settings could lead the demo to a real installation.
            **{name: value for name, value in os.environ.items() if not name.startswith("GRADEWIRE_")},
            "GRADEWIRE_KAFKA": kafka.address,
            "GRADEWIRE_REDIS": redis.url,
            "GRADEWIRE_TOKEN": token,
        }
        worker = Command("worker", f"{LOOPBACK}:{free_port()}", folder, env)
        api = Command("api", http or f"{LOOPBACK}:{free_port()}", folder, env)
        servers: list[Process] = [redis, kafka] if isinstance(kafka, Kafka) else [redis]
        say("Starting Kafka, Redis, a worker and the API.")
        supervisor = stack.enter_context(supervised([servers, [worker, api]], say, stop_s=0))
        heading = [
            f"Dashboard: {api.url}   Token for uploads: {token}",
            f"GRADEWIRE_KAFKA={kafka.address} GRADEWIRE_REDIS={redis.url}",
        ]
        say("\n".join(heading))
        wire = stack.enter_context(Wire(kafka.address))
        story = Story(time.time_ns() // 1000)
        say(f"Sending half a year of made-up chess, bridge and doubles: {len(story.history):,} events.")
        board = _rate_history(story, wire, supervisor)
        screen = stack.enter_context(Screen(board, heading, Console()))
        _play(story, wire, board, screen, supervisor, seconds or math.inf)


def _broker(folder: Path, stack: ExitStack, say: Say) -> Kafka | MockKafka:
    if reason := why_no_kafka():
        say(f"{reason}. Using librdkafka's mock broker, which is fit for a demo only.")
        return stack.enter_context(MockKafka())
    return Kafka(folder / "kafka")


def _rate_history(story: Story, wire: Wire, supervisor: Supervisor) -> Scoreboard:
    """Send the past results. Returns once each pool's last one has been rated, and the topics are quiet."""
    board = Scoreboard(story.names)
    awaited = {event["pool"]: event["id"] for event in story.history}
    deadline = time.monotonic() + _HISTORY_TIMEOUT_S
    wire.send(story.history)
    while (updates := wire.read(2 * _FRAME_S)) or awaited:
        board.take(updates)
        for grade in (update.grade for update in updates):
            if grade and awaited.get(grade.pool) == grade.cause.id:
                del awaited[grade.pool]
        supervisor.check()
        if awaited and time.monotonic() > deadline:
            raise LocalError(f"The worker had not rated {' or '.join(awaited)} after {_HISTORY_TIMEOUT_S} s.")
    return board


def _play(
    story: Story, wire: Wire, board: Scoreboard, screen: Screen, supervisor: Supervisor, seconds: float
) -> None:
    start = time.monotonic()
    for beat in story.beats():
        while (wait := start + min(beat.seconds, seconds) - time.monotonic()) > 0:
            screen.show(board.take(wire.read(min(wait, _FRAME_S))))
        if beat.seconds >= seconds:
            return
        wire.send(beat.events)
        screen.show(NewsLine(pool, note, notable=True) for pool, note in beat.notes)
        supervisor.check()
