"""A made-up chess site: regulars, newcomers who are a few games from an official grade, and one cheat."""

from itertools import count, islice
from random import Random

from gradewire.events.times import DAY, format_time
from gradewire.ops.local.demo.people import Event, Person, names

POOL = "blitz"

_CLUBS = ("Harbour Knights", "Old Mill", "Northgate", "Castle Street")
_REGULARS = 44
_GAMES_A_DAY = 14
_NEWCOMERS_GAMES = (19, 18, 18, 17, 16, 14, 11, 8, 5, 2)  # Elo is official from 20.
_CHEAT_GAMES = 45
_RECENT = 21 * DAY


class ChessSite:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._numbers = count(1)
        people = [
            Person(name, random.gauss(1500, 170), random.choice(_CLUBS))
            for name in islice(names(random), _REGULARS + len(_NEWCOMERS_GAMES))
        ]
        self.regulars, self.newcomers = people[:_REGULARS], people[_REGULARS:]
        self.cheat = Person("Rook Solid", 2900)
        self.people = [*people, self.cheat]

    def opening(self) -> list[Event]:
        pool = {"type": "pool", "id": "open", "pool": POOL, "system": "elo", "title": "Lantern Chess blitz"}
        return [pool, *(person.joins(POOL) for person in self.people)]

    def past_games(self, start: int, end: int) -> list[Event]:
        random = self._random
        seats = [
            (random.randrange(start, end), random.choice(self.regulars))
            for _ in range((end - start) // DAY * _GAMES_A_DAY)
        ]
        for person, games in [
            *zip(self.newcomers, _NEWCOMERS_GAMES, strict=True),
            (self.cheat, _CHEAT_GAMES),
        ]:
            seats += [(random.randrange(end - _RECENT, end), person) for _ in range(games)]
        return [self.game(at, person) for at, person in sorted(seats, key=lambda seat: seat[0])]

    def anyone(self) -> Person:
        """Choose the next player to ask for a game. Newcomers play most often."""
        return self._random.choice(self.newcomers[:5] if self._random.random() < 0.3 else self.people[:-1])

    def game(self, at: int, person: Person) -> Event:
        """A game against one of the regulars, most often one of about the same strength."""
        others = self._random.sample([regular for regular in self.regulars if regular != person], 2)
        opponent = min(others, key=lambda other: abs(other.strength - person.strength))
        white, black = self._random.sample([person, opponent], 2)
        return {
            "type": "game",
            "id": f"g{next(self._numbers)}",
            "pool": POOL,
            "played_at": format_time(at - at % 1_000_000),
            "player_a": white.id,
            "player_b": black.id,
            "score": self._score(white, black),
        }

    def exclusion(self) -> Event:
        return {
            "type": "exclude",
            "id": "fair-play-1",
            "pool": POOL,
            "player": self.cheat.id,
            "reason": "engine use",
        }

    def _score(self, white: Person, black: Person) -> float:
        expected = 1 / (1 + 10 ** ((black.strength - white.strength) / 400))
        half_the_draws = 0.25 * expected * (1 - expected)
        luck = self._random.random()
        if abs(luck - expected) < half_the_draws:
            return 0.5
        return 1 if luck < expected else 0
