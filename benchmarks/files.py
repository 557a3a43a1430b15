"""`gradewire rate` against elote."""

import json
import subprocess
import sys
import time

from benchmarks.figures import Figure
from benchmarks.peers import installed
from benchmarks.workload import Games

RATE = [sys.executable, "-m", "gradewire", "rate", "--format", "json"]


def elote(servers, rounds):
    games = Games()
    path = games.write(servers.folder / "games.jsonl", 1_000_000)
    commands = RATE, installed.script("with_elote.py")
    turns = [[games.count / _seconds(command, path, games) for command in commands] for _ in range(rounds)]
    rates = zip(*turns, strict=True)
    yield Figure("`rate` on a million games, against elote", "games/s", *rates, at_least=0.8)


def _seconds(command, path, games):
    started = time.perf_counter()
    printed = subprocess.run([*command, path], check=True, capture_output=True).stdout
    seconds = time.perf_counter() - started
    grades = {f"pool0/{row['player']}": row["grade"] for row in json.loads(printed)}
    if any(abs(grades[key] - grade) > 1e-6 for key, grade in games.grades.items()):
        raise AssertionError(f"{command} printed wrong grades")
    return seconds
