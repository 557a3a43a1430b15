"""Real matches: how well they are predicted, how fast they are rated, and that the service is exact on them.

    python -m benchmarks.matches accuracy|speed|live FILE...
    python -m benchmarks.matches fields

A file is a CSV with the columns id, date, teams and ranks, as in `1,2000-01-03,ann+bob|cy+di,2|1`. It needs
the development tools.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import deque
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.peers import with_openskill
from gradewire.analysis.health.backtest import Backtester
from gradewire.analysis.health.history import PoolHistory
from gradewire.engine.state.schema import Config
from gradewire.events.parse import check_all
from gradewire.events.times import LATEST
from gradewire.ops.local.kafka import Kafka
from gradewire.ops.local.redis import Redis
from gradewire.systems.base import MATCH_SYSTEMS
from gradewire.systems.loop import RatingLoop
from gradewire.systems.rulebook import Rulebook
from tests.support import rig
from tests.support.league import League
from tests.support.rules import Table
from tests.support.service import Service, eventually

ROUNDS = 5
VOIDS = 25


def events_in(path, pool="p"):
    return [
        {
            "type": "match",
            "id": row["id"],
            "pool": pool,
            "played_at": row["date"],
            "sequence": number,
            "sides": [{"players": team, "place": place} for team, place in zip(teams, places, strict=True)],
        }
        for number, (row, teams, places) in enumerate(with_openskill.read(path))
    ]


def matches_of(events):
    return [record.item for record in check_all(events, "games", LATEST)]


def accuracy(path):
    """As `gradewire backtest`: settings are chosen on the earlier half, and scored on the later."""
    history = PoolHistory(matches_of(events_in(path)))
    found = Backtester(history, Config("elo"), len(history.results) // 2).run([], 100, lambda *_: None)
    for entrant in found.entrants:
        print(f"| {entrant.system} | {entrant.origin} | {entrant.later.log_loss:.4f} | {entrant.settings} |")


def speed(path):
    """In CPU time, the median of some rounds in turn."""
    rows = [match[1:] for match in with_openskill.read(path)]
    matches = matches_of(events_in(path))
    ours = [sys.executable, "-m", "gradewire", "rate", path, "--system", "weng-lin", "--format", "json"]
    races = {
        "The rating alone": (
            lambda: deque(RatingLoop(Rulebook("weng-lin", {})).run(matches), maxlen=0),
            lambda: with_openskill.rate(rows),
        ),
        "The whole command": (
            lambda: _run(ours),
            lambda: _run([sys.executable, with_openskill.__file__, path]),
        ),
    }
    for name, pair in races.items():
        rounds = [[len(rows) / _cpu_seconds(work) for work in pair] for _ in range(ROUNDS)]
        gradewire, openskill = map(median, zip(*rounds, strict=True))
        print(f"| {name} | {gradewire:,.0f} | {openskill:,.0f} | {gradewire / openskill:.2f}× |")


def fields():
    """A player's share of the CPU time that the engine takes over one match, as the field grows."""
    for system, settings in ("weng-lin", {}), ("elo", {}), ("elo", {"curve": "normal"}):
        costs = []
        for sides in 100, 1000:
            league, order = League(system, **settings), " > ".join(map(str, range(sides)))
            matches = (rig.match(f"m{number}", order) for number in range(ROUNDS))
            costs.append(median(_cpu_seconds(partial(league.send, match)) for match in matches) / sides)
        print(f"| {system} {settings} | {costs[1] * 1e6:.0f} µs | {costs[1] / costs[0]:.2f}× that at 100 |")


def _run(command):
    assert json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def _cpu_seconds(work):
    started = time.process_time() + sum(os.times()[2:4])
    work()
    return time.process_time() + sum(os.times()[2:4]) - started


def live(path):
    """The matches and some voids, all shuffled, through a worker on a Kafka and a Redis of its own."""
    chance = random.Random(1)
    with (
        tempfile.TemporaryDirectory() as folder,
        Kafka(Path(folder, "kafka")) as kafka,
        Redis(Path(folder, "redis")) as redis,
        Service(kafka.address, redis.url, "matches", Path(folder)) as service,
    ):
        service.start_worker()
        for system in MATCH_SYSTEMS:
            events = events_in(path, system)
            voided = {event["id"] for event in chance.sample(events, VOIDS)}
            shuffled = [*events, *({"type": "void", "pool": system, "id": id_} for id_ in sorted(voided))]
            chance.shuffle(shuffled)
            started = time.monotonic()
            service.send([{"type": "pool", "pool": system, "system": system}, *shuffled])
            service.drain(timeout=3600)
            eventually(lambda pool=system: not service.view(pool).correcting, "the corrections", timeout=3600)
            seconds = time.monotonic() - started

            plain = Table(system)
            for match in matches_of([event for event in events if event["id"] not in voided]):
                plain.rate(match)
            right = {f"{system}/{player}": plain.grade(player) for player in plain.states}
            for grades in service.stored_grades(), service.published_grades():
                found = {key: grade["grade"] for key, grade in grades.items() if grade["pool"] == system}
                assert found == right, f"{system} differs from the plain loop"
            print(f"| {system} | {len(right):,} grades equal the plain loop | {seconds:.0f} s |")


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (accuracy, speed, live)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=[*measures, "fields"])
    parser.add_argument("files", nargs="*")
    asked = parser.parse_args()
    if asked.measure == "fields":
        fields()
    for file in asked.files:
        print(file)
        measures[asked.measure](file)
