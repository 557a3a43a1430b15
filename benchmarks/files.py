"""`gradewire rate` against elote, and voiding a pool's first game against `gradewire rate`."""

import json
import subprocess
import sys
import time

from benchmarks.entrants import Gradewire
from benchmarks.figures import Figure, say
from benchmarks.peers import installed
from benchmarks.workload import Games

RATE = [sys.executable, "-m", "gradewire", "rate", "--format", "json"]


def elote(servers, rounds):
    games = Games()
    path = games.write(servers.folder / "games.jsonl", 1_000_000)
    commands = RATE, installed.script("with_elote.py")
    turns = [[games.count / _seconds(command, path, games) for command in commands] for _ in range(rounds)]
    yield Figure("`rate` on a million games, against elote", "games/s", *zip(*turns, strict=True), at_least=1)


def void(servers, rounds):
    # A draw between two newcomers moves nobody, so voiding one would cost nothing.
    opening = (json.loads(value) for _, value in Games().take(10 * rounds))
    ids, costs = [game["id"] for game in opening if game["score"] != 0.5][:rounds], []
    for count in 100_000, 1_000_000:
        games, standing, voids, rates = Games(), Games(voided=ids), [], []
        path = games.write(servers.folder / "games.jsonl", count)
        with Gradewire(servers) as service:
            service.clear(standing.take(count))
            for id_ in ids:
                event = {"type": "void", "pool": "pool0", "id": id_}
                voids.append(service.clear([(b"pool0", json.dumps(event).encode())]))
                rates.append(_seconds(RATE, path, games))
                say(f"void: {voids[-1]:.1f} s, rate: {rates[-1]:.1f} s")
            service.check(standing, corrected=True)
            peak = service.peak_megabytes()
        costs.append([seconds / count * 1e6 for seconds in voids])
        yield Figure(f"Voiding the first of {count:,} games, against `rate`", "s", voids, rates, at_most=2)
    yield Figure("The void's cost for each game, 1,000,000 against 100,000", "µs", *costs[::-1], at_most=1)
    yield Figure("Worker memory in the larger void", "MB", [peak])


def _seconds(command, path, games):
    started = time.perf_counter()
    printed = subprocess.run([*command, path], check=True, capture_output=True).stdout
    seconds = time.perf_counter() - started
    grades = {f"pool0/{row['player']}": row["grade"] for row in json.loads(printed)}
    if any(abs(grades[key] - grade) > 1e-6 for key, grade in games.grades.items()):
        raise AssertionError(f"{command} printed wrong grades")
    return seconds
