"""Simulated pools, in which each player's true strength is known."""

import numpy as np

from gradewire.analysis.health.figures import Counters
from gradewire.analysis.health.report import health_report
from gradewire.events.times import DAY, format_time, parse_time
from gradewire.systems import make_system
from tests.support.league import League
from tests.support.rig import Rig, match

FROZEN = {"k": 0.001}
"""Elo settings under which a pool keeps the stretch that it is given."""


class Club(League):
    """Results follow the system's own curve at the true gaps. The grades start `stretch` times wider."""

    def __init__(self, system="elo", players=60, stretch=1.0, settings=FROZEN, seed=1, pool="league"):
        super().__init__(system, pool, **settings)
        self.random = np.random.default_rng(seed)
        self.expect = make_system(system, settings).expect
        self.middle, spread = (130, 22) if system == "ecf" else (2000, 170)
        self.strength = np.sort(self.random.normal(self.middle, spread, players))
        if stretch:
            grades = self.middle + stretch * (self.strength - self.middle)
            self.send(
                *(
                    {"type": "player", "player": f"p{number}", "grade": round(grade), "played": 500}
                    for number, grade in enumerate(grades.tolist())
                )
            )

    def send(self, *events):
        (Rig.load if len(events) > 1000 else Rig.send)(self, *events)
        assert self.refusals == []

    def games(self, count, since="2020-06-01", days=360, reach=None, advantage=0):
        """Return simulated games. With `reach`, opponents are at most that many places apart."""
        players, start = len(self.strength), parse_time(since)
        first = self.random.integers(players, size=count)
        ahead = self.random.integers(1, reach or players, size=count)
        second = np.where(
            first + ahead < players, first + ahead, first - ahead if reach else first + ahead - players
        )
        events = []
        for index, (a, b) in enumerate(self.random.permuted(np.c_[first, second], axis=1).tolist()):
            expected = self.expect(self.strength[a] - self.strength[b] + advantage)
            drawn = 0.6 * min(expected, 1 - expected)
            luck = self.random.random()
            score = 0.5 if luck < drawn else float(luck < expected + drawn / 2)
            events.append(
                self.game(f"p{a}", f"p{b}", score, format_time(start + index * days * DAY // count))
            )
        return events

    def season(self, *args, **kwargs):
        self.send(*self.games(*args, **kwargs))
        return self

    @property
    def tally(self):
        return self.table.tally(self.pool)

    def stretch_since(self, earlier_tally):
        later = {name: amount - earlier_tally[name] for name, amount in self.tally.items()}
        return Counters(self.view.rule, later).figures().stretch

    def report(self, **options):
        return health_report(self.view, self.tally, **options)


class Arena(Club):
    """Matches among pairs, whose finishing order is drawn from the Plackett-Luce model of their strengths."""

    def __init__(self, system, **settings):
        super().__init__(system, players=24, stretch=None, settings=settings)

    def games(self, count, sides):
        start, events = parse_time("2020-06-01"), []
        for number in range(count):
            teams = self.random.permutation(len(self.strength))[: 2 * sides].reshape(sides, 2)
            form = self.strength[teams].mean(axis=1) + self.random.gumbel(0, 173.7178, sides)
            order = " > ".join(f"p{one} p{other}" for one, other in teams[np.argsort(-form)])
            events.append(match(f"m{number}", order, format_time(start + number * 360 * DAY // count)))
        return events
