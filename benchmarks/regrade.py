"""Times `gradewire regrade` on a file of a stretched pool, and checks the new grades against the truth.

python benchmarks/regrade.py [--players 20000] [--games 1000000]
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from gradewire.analysis.health.curve import ExpectationCurve
from gradewire.analysis.health.samples import GameSample
from gradewire.systems import make_system

STRETCH = 1.25
TARGET_SECONDS = 60
EXPECT = ExpectationCurve(make_system("elo", {}))


def pairings(random, players, games):
    first = random.integers(players, size=games)
    return first, (first + random.integers(1, players, size=games)) % players


def events(random, strength, games):
    """Four years of games, under so small a K that the starting grades keep their stretch."""
    yield {"type": "pool", "system": "elo", "settings": {"k": 0.001}}
    for number, grade in enumerate((1800 + STRETCH * strength).round().tolist()):
        born = 2010 if number % 10 == 0 else 1980
        yield {"type": "player", "player": f"p{number}", "grade": grade, "played": 100, "born": born}
    a, b = pairings(random, len(strength), games)
    expected, luck = EXPECT(strength[a] - strength[b]), random.random(games)
    drawn = 0.6 * np.minimum(expected, 1 - expected)
    scores = np.where(luck < drawn, 0.5, luck < expected + drawn / 2)
    days = np.datetime64("2020-01-01") + np.arange(games) * 1460 // games
    rows = zip(a.tolist(), b.tolist(), scores.tolist(), days.astype(str).tolist(), strict=True)
    for number, (one, other, score, day) in enumerate(rows):
        players = {"player_a": f"p{one}", "player_b": f"p{other}"}
        yield {"type": "game", "id": f"g{number}", "played_at": day, "score": score} | players


def true_stretch(random, strength, grades):
    """Over a million later pairings, each of which scores just what the true strengths expect."""
    a, b = pairings(random, len(strength), 1_000_000)
    return GameSample.of(grades[a] - grades[b], EXPECT(strength[a] - strength[b]), EXPECT, 1).stretch().value


def timed_regrade(path):
    """Its answer, the seconds until it says that the file is rated, and the seconds in all."""
    command = [sys.executable, "-m", "gradewire", "regrade", path, "--format", "json"]
    answer, started = path.with_suffix(".json"), time.perf_counter()
    with answer.open("w") as out, subprocess.Popen(command, stdout=out, stderr=subprocess.PIPE) as process:
        said = {line.decode(): time.perf_counter() - started for line in process.stderr}
    if process.returncode:
        sys.exit("".join(said))
    rating = next(seconds for line, seconds in said.items() if line.startswith(f"{path}:"))
    return json.loads(answer.read_text()), rating, time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--players", type=int, default=20_000)
    parser.add_argument("--games", type=int, default=1_000_000)
    size, random = parser.parse_args(), np.random.default_rng(1)
    strength = random.normal(0, 200, size.players)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "games.jsonl")
        with path.open("w") as file:
            for event in events(random, strength, size.games):
                print(json.dumps(event | {"pool": "league"}), file=file)
        found, rating, seconds = timed_regrade(path)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    old, new = np.full((2, size.players), 1800 + STRETCH * strength)
    for row in found["players"]:
        new[int(row["player"][1:])] = row["new"]
    print(f"{size.players:,} players and {size.games:,} games: read, rated and regraded")
    print(f"Time: {seconds:.1f} s, against a target of {TARGET_SECONDS} s")
    print(f"Of that, the regrade after the file is rated: {seconds - rating:.1f} s")
    print(f"CPU time: {usage.ru_utime + usage.ru_stime:.1f} s")
    print(f"Memory: {usage.ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10):,.0f} MB")
    print(f"Stretch in its trial: {found['before']['value']:.3f} before, {found['after']['value']:.3f} after")
    before, after = (true_stretch(random, strength, grades) for grades in (old, new))
    print(f"Stretch against the truth: {before:.3f} before, {after:.3f} after")
    return int(abs(after - 1) > 0.03)


if __name__ == "__main__":
    sys.exit(main())
