"""A made-up padel club, whose members change partners from one doubles match to the next."""

from itertools import count, islice
from random import Random

from gradewire.events.times import DAY, SECOND, format_time
from gradewire.ops.local.demo.people import Event, Person, names

POOL = "doubles"

_MEMBERS = 20
_MATCHES_A_DAY = 2
_FORM = 4  # How much a pair's play varies from one match to the next.


class DoublesClub:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._numbers = count(1)
        self.people = [Person(name, random.gauss(25, 4)) for name in islice(names(random), _MEMBERS)]

    def opening(self) -> list[Event]:
        pool = {"type": "pool", "id": "open", "pool": POOL, "system": "weng-lin", "title": "Ferry Lane Padel"}
        return [pool, *(person.joins(POOL) for person in self.people)]

    def past_matches(self, start: int, end: int) -> list[Event]:
        times = [self._random.randrange(start, end) for _ in range((end - start) // DAY * _MATCHES_A_DAY)]
        return [self.match(at) for at in sorted(times)]

    def match(self, at: int) -> Event:
        four = self._random.sample(self.people, 4)
        pairs = four[:2], four[2:]
        form = [self._random.gauss(one.strength + other.strength, _FORM) for one, other in pairs]
        return {
            "type": "match",
            "id": f"m{next(self._numbers)}",
            "pool": POOL,
            "played_at": format_time(at - at % SECOND),
            "sides": [
                {"players": [person.id for person in pair], "place": 1 if played == max(form) else 2}
                for pair, played in zip(pairs, form, strict=True)
            ],
        }
