"""A made-up bridge club, whose sessions are scored by matchpoints as the rounds are played."""

from collections.abc import Iterator
from itertools import count, islice
from random import Random
from statistics import fmean

from gradewire.events.times import DAY, SECOND, format_time, midnight, to_datetime
from gradewire.ops.local.demo.people import Event, Person, names

POOL = "bridge-club"
ROUNDS = 8

_BOARDS_A_ROUND = 3
_TABLES = 7
_REGULARS = 38
_NIGHTS = {1: "Tuesday pairs", 3: "Thursday pairs"}
_EVENING = 19 * 3600 * SECOND
_NEWCOMERS_SESSIONS = 6  # 144 boards, and a grade is official from 150.
_LUCK_A_ROUND = 16

Pair = tuple[Person, Person]


class BridgeClub:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._numbers = count(1)
        self.people = [Person(name, random.gauss(50, 6.5)) for name in islice(names(random), _REGULARS + 2)]
        # Neighbours in this list are partners, so partners tend to be of similar strength.
        self._regulars = sorted(self.people[:_REGULARS], key=lambda one: random.gauss(one.strength, 3))
        self.newcomers: Pair = (self.people[-2], self.people[-1])

    def opening(self) -> list[Event]:
        pool = {"type": "pool", "id": "open", "pool": POOL, "system": "ngs", "title": "Quayside Bridge Club"}
        return [pool, *(person.joins(POOL) for person in self.people)]

    def past_sessions(self, start: int, end: int) -> list[Event]:
        evenings = range(midnight(start) + _EVENING, end, DAY)
        nights = [(at, title) for at in evenings if (title := _NIGHTS.get(to_datetime(at).weekday()))]
        return [
            list(self.session(at, title, newcomers=len(nights) - index <= _NEWCOMERS_SESSIONS))[-1]
            for index, (at, title) in enumerate(nights)
        ]

    def session(self, at: int, title: str, *, newcomers: bool) -> Iterator[Event]:
        """Yield a session's revisions, one after each round. The last is final."""
        id_ = f"s{next(self._numbers)}"
        pairs = self._pairs(newcomers)
        fields = {"NS": pairs[::2], "EW": pairs[1::2]}
        totals = dict.fromkeys(pairs, 0.0)
        for played in range(1, ROUNDS + 1):
            for field in fields.values():
                for pair, percentage in self._round(field).items():
                    totals[pair] += percentage
            yield {
                "type": "session",
                "id": id_,
                "pool": POOL,
                "revision": played,
                "event": title,
                "played_at": format_time(at - at % SECOND),
                "boards": played * _BOARDS_A_ROUND,
                "final": played == ROUNDS,
                "pairs": [
                    {
                        "players": [one.id for one in pair],
                        "score": round(totals[pair] / played, 2),
                        "field": name,
                    }
                    for name, field in fields.items()
                    for pair in field
                ],
            }

    def _pairs(self, newcomers: bool) -> list[Pair]:
        """Most members come with their usual partner, and two pairs swap."""
        usual = list(zip(self._regulars[::2], self._regulars[1::2], strict=True))
        (a, b), (c, d), *others = self._random.sample(usual, 2 * _TABLES - newcomers)
        pairs = [(a, c), (b, d), *others]
        return [*pairs, self.newcomers] if newcomers else pairs

    def _round(self, field: list[Pair]) -> dict[Pair, float]:
        form = {
            pair: self._random.gauss(fmean(one.strength for one in pair), _LUCK_A_ROUND) for pair in field
        }
        average = fmean(form.values())
        return {pair: min(100.0, max(0.0, 50 + value - average)) for pair, value in form.items()}
