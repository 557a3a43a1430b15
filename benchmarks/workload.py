"""Seeded games and sessions, and the plain Elo that every entrant's grades are checked against."""

import json
import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import islice
from math import floor
from operator import itemgetter

START = datetime(2020, 1, 1, tzinfo=UTC)
DAY = 86_400


class Games:
    """Games between random players, ten seconds apart. Each pool has `players` of its own."""

    def __init__(self, players=20_000, pools=1):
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
        self._rate(f"{pool}/{a}", f"{pool}/{b}", score)
        self.count += 1
        return _record(game | {"player_a": a, "player_b": b, "score": score})

    def _rate(self, a, b, score):
        surprise = score - 1 / (1 + 10 ** ((self.grades[b] - self.grades[a]) / 400))
        for player, sign in (a, 1), (b, -1):
            self.grades[player] += sign * (16 if self.grades[player] >= 2400 else 32) * surprise


class Site:
    """One busy pool, whose games are remembered so that they can be corrected and rated by a plain loop."""

    def __init__(self, pool="pool0", players=20_000, per_second=39, bot_plays_every=None):
        self.pool, self._players, self._per_second = pool, players, per_second
        self._bot_plays_every = bot_plays_every
        self._random = random.Random(pool)
        self._games = {}  # By id, in order of arrival.
        self._count = 0
        self._k, self._rounds = 32, False

    def take(self, count):
        return [self.game() for _ in range(count)]

    def game(self, seconds_late=0):
        id_ = f"{'late' if seconds_late else 'g'}{self._count}"
        at = round(self._count / self._per_second - seconds_late, 3)
        a, b = self._random.sample(range(self._players), 2)
        if self._bot_plays_every and self._count % self._bot_plays_every == 0:
            a = self._players  # The bot's number comes after everyone else's.
        score = self._random.choice([0, 0.5, 1])
        self._games[id_] = at, a, b, score
        self._count += 1
        played_at = (START + timedelta(seconds=at)).isoformat(timespec="milliseconds")
        players = {"player_a": f"p{a}", "player_b": f"p{b}"}
        return self.event("game", id=id_, played_at=played_at, score=score, **players)

    def void(self, share=0.0):
        """Of the first decisive game from some share of the way in. A draw of newcomers moves nobody."""
        later = islice(self._games.items(), int(share * len(self._games)), None)
        id_ = next(id_ for id_, game in later if game[3] != 0.5)
        del self._games[id_]
        return self.event("void", id=id_)

    def settings(self, k=32, precision=None, **fields):
        self._k, self._rounds = k, precision == 0
        return self.event("pool", settings={"k": k, "precision": precision}, **fields)

    def publish(self):
        """A list of all the games so far."""
        return self.event(
            "publish", until=f"{START + timedelta(days=1 + self._count / self._per_second // DAY):%F}"
        )

    def check(self, service):
        """Raises unless the pool's ranking has a plain loop's grades."""
        grades = defaultdict(lambda: 1500.0)
        for _, a, b, score in sorted(self._games.values(), key=itemgetter(0)):
            change = self._k * (score - 1 / (1 + 10 ** ((grades[b] - grades[a]) / 400)))
            for player, moved in (a, grades[a] + change), (b, grades[b] - change):
                grades[player] = floor(moved + 0.5) if self._rounds else moved
        tables = service.tables.pool(self.pool)  # Its reads wait while a large change is being stored.
        (board,) = tables.run([("ZRANGE", tables.board_key("all"), 0, -1, "WITHSCORES")])
        stored = dict(zip(board[::2], map(float, board[1::2]), strict=True))
        if wrong := sum(
            abs(stored.get(b"p%d" % player, 0) - grade) > 1e-6 for player, grade in grades.items()
        ):
            raise AssertionError(f"{service.name}: {wrong} grades of {self.pool} are wrong")

    def event(self, type_, **fields):
        return _record({"type": type_, "pool": self.pool} | fields)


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
