"""How well the systems predict real results.

python benchmarks/accuracy.py [--football results.csv] [--club FOLDER_OF_PBN_FILES]
"""

import argparse
import subprocess
import sys
from collections import defaultdict
from statistics import fmean

import numpy as np

from gradewire.analysis.health.backtest import predict
from gradewire.analysis.health.history import PoolHistory
from gradewire.events.results import Pair, Session
from gradewire.events.times import format_date, parse_time
from gradewire.ingest.formats.items import ParsedEvent, ReadOptions
from gradewire.ingest.formats.reading import read
from gradewire.systems.rulebook import Rulebook


def football(path):
    """The command as it comes, with one well-known setting beside its own."""
    command = ["backtest", path, "--pool", "football", "--try", "elo k=40 advantage=80"]
    subprocess.run([sys.executable, "-m", "gradewire", *command], check=True)


def sessions_in(folder):
    """Unchecked, so that those which list a player twice are among them."""
    items = (item for reading in read([folder], ReadOptions(pool="club")) for item in reading)
    sessions = []
    for event in (item.fields for item in items if isinstance(item, ParsedEvent) and "pairs" in item.fields):
        pairs = tuple(
            Pair(
                tuple(pair["players"]),
                pair["score"],
                pair.get("boards", event.get("boards")),
                pair.get("field"),
            )
            for pair in event["pairs"]
        )
        sessions.append(Session(event["id"], parse_time(event["played_at"]), pairs))
    return sorted(sessions, key=lambda session: session.at)


def lists_each_player_once(session):
    return len(session.players) == sum(bool(player) for pair in session.pairs for player in pair.players)


def rolling_average_errors(sessions, start):
    """A grade is the mean percentage of all of a player's boards, and par is worked out as in `ngs`."""
    points, boards = defaultdict(float), defaultdict(int)
    for number, session in enumerate(sessions):
        grades = [
            fmean(points[p] / boards[p] if boards[p] else 50 for p in pair.players) for pair in session.pairs
        ]
        for grade, pair in zip(grades, session.pairs, strict=True):
            if number >= start:
                yield 50 + grade - (sum(grades) - grade) / (len(grades) - 1) - pair.score
            for player in filter(None, pair.players):
                points[player] += pair.score * pair.boards
                boards[player] += pair.boards


def par_errors(sessions, since, settings):
    start = sum(session.at < since for session in sessions)
    errors = {
        "Everyone scores 50": [pair.score - 50 for session in sessions[start:] for pair in session.pairs],
        "Rolling percentage average": list(rolling_average_errors(sessions, start)),
    }
    for system in "performance-grade", "ngs-ebu", "ngs":
        (found,) = predict(PoolHistory(sessions), Rulebook(system, settings), start, len(sessions))
        errors[f"`{system}`"] = found.expected - found.actual
    return {name: np.sqrt(np.mean(np.square(values))) for name, values in errors.items()}


def club(folder):
    every = sessions_in(folder)
    accepted, since = list(filter(lists_each_player_once, every)), every[len(every) // 2].at
    columns = {
        f"{len(accepted)} sessions, default settings": par_errors(accepted, since, {}),
        f"All {len(every)}, no fading": par_errors(every, since, {"fade_years": None}),
    }
    print(f"The root mean square error of par, from {format_date(since)}\n")
    print(f"| Predictor | {' | '.join(columns)} |\n|---|---|---|")
    for name in next(iter(columns.values())):
        print(f"| {name} | {' | '.join(f'{column[name]:.3f}' for column in columns.values())} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--football", help="results.csv of martj42/international_results")
    parser.add_argument("--club", help="the PBN files of lindsjorn/bridgeRanking")
    data = parser.parse_args()
    if not (data.football or data.club):
        parser.error("give --football, --club or both")
    if data.club:
        club(data.club)
    if data.football:
        football(data.football)
