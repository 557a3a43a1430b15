"""Seeded games and sessions, and the plain Elo that every entrant's grades are checked against."""

import json
import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta

START = datetime(2020, 1, 1, tzinfo=UTC)


class Games:
    """Games between random players, ten seconds apart. Each pool has `players` of its own.

    The games with ids in `voided` are made, and left out of `grades`.
    """

    def __init__(self, players=20_000, pools=1, voided=()):
        self._voided = voided
        self._random = random.Random(1)
        self._players, self._pools = players, pools
        self.count = 0
        self.grades = defaultdict(lambda: 1500.0)

    def take(self, count):
        """The next games, each as a key and a value."""
        return [self._next() for _ in range(count)]

    def write(self, path, count):
        with path.open("wb") as file:
            file.writelines(self._next()[1] + b"\n" for _ in range(count))
        return path

    def _next(self):
        pool = f"pool{self._random.randrange(self._pools)}"
        a, b = (f"p{number}" for number in self._random.sample(range(self._players), 2))
        score = self._random.choice([0, 0.5, 1])
        game = {"type": "game", "id": f"g{self.count}", "pool": pool, "played_at": _time(self.count * 10)}
        if game["id"] not in self._voided:
            self._rate(f"{pool}/{a}", f"{pool}/{b}", score)
        self.count += 1
        return _record(game | {"player_a": a, "player_b": b, "score": score})

    def _rate(self, a, b, score):
        surprise = score - 1 / (1 + 10 ** ((self.grades[b] - self.grades[a]) / 400))
        for player, sign in (a, 1), (b, -1):
            self.grades[player] += sign * (16 if self.grades[player] >= 2400 else 32) * surprise


class Sessions:
    """Matchpoint sessions of 16 pairs, half an hour apart, among 1,000 regular partnerships."""

    def __init__(self):
        self._random = random.Random(1)
        self.count = 0

    def take(self, count):
        return [self._next() for _ in range(count)]

    def _next(self):
        swings = [round(self._random.gauss(0, 6), 2) for _ in range(8)]
        scores = [50 + sign * swing for swing in swings for sign in (1, -1)]
        numbers = self._random.sample(range(1000), len(scores))
        pairs = [{"players": [f"a{n}", f"b{n}"], "score": s} for n, s in zip(numbers, scores, strict=True)]
        session = {"type": "session", "id": f"s{self.count}", "pool": "club", "boards": 24, "pairs": pairs}
        self.count += 1
        return _record(session | {"played_at": _time(self.count * 1800)})


def _time(seconds):
    return (START + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def _record(event):
    return event["pool"].encode(), json.dumps(event, separators=(",", ":")).encode()
