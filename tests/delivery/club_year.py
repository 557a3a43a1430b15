"""A club's year of files, with a sender who knows the truth. Run it to see how often the sender is asked."""

import random
from collections import Counter
from datetime import date, timedelta
from typing import NamedTuple

from gradewire.events.times import format_time
from tests.delivery.club import Club

PLAYERS = ("Amara", "Bruno", "Carys", "Dmitri", "Elif", "Farid", "Greta", "Hamish")
HABITS = (
    "growing sheet",
    "growing sheet, renamed weekly",
    "nightly sheets",
    "nightly sheets, one name",
    "growing export of four weeks",
    "nightly sheets, no dates",
)
NEVER_ASKED = ("the same file", "a grown sheet", "a new night", "one score in a season's sheet")


class Played(NamedTuple):
    day: str
    winner: str
    loser: str


class ClubYear:
    def __init__(self, seed):
        self.chance, self.club = random.Random(seed), Club()
        self.habit = HABITS[seed % len(HABITS)]
        self.names_winner_first = self.chance.random() < 0.5
        self.sheets = []  # Each is a list of the games that it should hold, as a scorer keeps them.
        self.sent, self.asked = Counter(), Counter()

    def play(self, weeks):
        for self.week in range(weeks):
            day = str(date(2025, 1, 6) + timedelta(weeks=self.week))
            if self.habit.startswith("growing"):
                self._grow(day)
            else:
                self._send_nights(day)
            if self.chance.random() < 0.5:
                self.chance.choice([self._same, self._winners, self._respell, self._delete, self._bad_row])()
        return self

    def _night(self, day):
        players = self.chance.sample(PLAYERS, self.chance.randint(4, 8))
        return [Played(day, *self.chance.sample(players, 2)) for _ in range(self.chance.randint(4, 8))]

    def _grow(self, day):
        self.sheets = self.sheets or [[], []]
        if "four weeks" in self.habit:
            start = str(date.fromisoformat(day) - timedelta(weeks=3))
            self.sheets[0] += [game for game in self.sheets[1] if game.day < start]
            self.sheets[1] = [game for game in self.sheets[1] if game.day >= start]
        for _ in range(self.chance.choice([1, 1, 1, 2])):
            self.sheets[1] += self._night(day)
            self._send("a grown sheet")

    def _send_nights(self, day):
        self.sheets.append(first := self._night(day))
        self._send("a new night", is_new=True)
        roll = self.chance.random()
        if roll < 0.15:
            self.sheets.append(self._night(day))
            self._send("a second half", is_new=True)
        elif roll < 0.3:
            self.sheets.append(list(first))
            self._turn(self.chance.randint(1, len(first)))
            self._send("a return leg", is_new=True)

    def _turn(self, count):
        games = self.sheets[-1]
        for at in self.chance.sample(range(len(games)), count):
            games[at] = Played(games[at].day, games[at].loser, games[at].winner)
        if any(Counter(games) == Counter(other) for other in self.sheets[-2:-1]):
            self._turn(1)  # Nothing could tell this leg from the first leg sent again.

    def _same(self):
        self._send("the same file")

    def _winners(self):
        count = self.chance.choice([1, 1, 2, 3, 4])
        self._turn(count)
        is_season = len({game.day for game in self.sheets[-1]}) > 1
        self._send("one score in a season's sheet" if count == 1 and is_season else "corrected winners")

    def _respell(self):
        old = self.chance.choice(self.sheets[-1]).winner
        self.sheets[-1] = [
            Played(*(f"{old}h" if cell == old else cell for cell in game)) for game in self.sheets[-1]
        ]
        self._send("a respelled name")

    def _delete(self):
        for _ in range(self.chance.randint(1, 2)):
            self.sheets[-1].pop(self.chance.randrange(len(self.sheets[-1])))
        self._send("deleted rows")

    def _bad_row(self):
        self._send("a bad row", spoiled=self.chance.randrange(len(self.sheets[-1])))
        self._send("the same file")

    def _send(self, what, is_new=False, spoiled=None):
        rows = [self._row(game) for game in self.sheets[-1]]
        if spoiled is not None:
            rows[spoiled] = f"soon{rows[spoiled][10:]}"
        headings = "date,winner,loser" if self.names_winner_first else "date,white,black,result"
        if "no dates" in self.habit:
            headings, rows = (
                headings[5:],
                [row.partition(",")[2] if row[0] == "2" else f"{row},x" for row in rows],
            )
        number = {
            "growing sheet, renamed weekly": self.week,
            "nightly sheets": len(self.sheets),
            "nightly sheets, no dates": len(self.sheets),
        }.get(self.habit, "")
        self.club.send("\n".join([headings, *rows, ""]), name=f"ladder{number}.csv")
        self.sent[what] += 1
        if self.club.question:
            self.asked[what] += 1
            self.club.answer("more results" if is_new else "This replaces")
        held = Counter(
            Played(format_time(game.at)[:10], *((game.a, game.b) if game.score else (game.b, game.a)))
            for game in self.club.results
        )
        truth = Counter(game for games in self.sheets for game in games)
        if "no dates" in self.habit:
            held, truth = (Counter(game[1:] for game in games.elements()) for games in (held, truth))
        assert held == truth, (self.habit, self.week, what, held - truth, truth - held)

    def _row(self, game):
        if self.names_winner_first:
            return ",".join(game)
        white, black = sorted(game[1:])
        return f"{game.day},{white},{black},{'1-0' if white == game.winner else '0-1'}"


if __name__ == "__main__":
    years = [ClubYear(seed).play(52) for seed in range(24)]
    sent, asked = (sum((getattr(year, name) for year in years), Counter()) for name in ("sent", "asked"))
    for what, count in [*sent.most_common(), ("all", sent.total())]:
        print(f"{what}: asked about {asked.total() if what == 'all' else asked[what]} of {count}")
