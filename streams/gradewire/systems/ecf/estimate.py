"""The ECF's iteration: starting grades for ungraded players, with the 40-point rule off.

Each player's estimate is the mean of what their games score against the other estimates. A group is the
players whom a chain of games joins.
"""

from array import array
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from gradewire import limits

_SETTLED = 1e-7
_PLAYERS_A_STEP = 4096
_LINKS_A_STEP = 65_536
_ARRAY_ITEMS_A_GAME = 32  # NumPy goes through this many links in the time that Python takes for one game.


class EstimateGames(NamedTuple):
    """A link: a player's games against one ungraded opponent, or against graded ones."""

    opponent: int | None  # The number of a player who is being estimated too.
    games: int
    points: float  # The sum of ±50 for wins and losses, and of the grades of graded opponents.


class StartingEstimate(NamedTuple):
    grade: float
    unanchored: int  # The size of the player's group, if it has no path to a graded player. Otherwise 0.
    settled: bool


class Estimates:
    """The players are numbered from 0. Add each player's games, exhaust `solve`, and read the estimates."""

    def __init__(self, players: int) -> None:
        self._count = players
        self._own, self._other, self._games, self._points = array("q"), array("q"), array("d"), array("d")
        self._leaders = array("q", range(players))  # A union-find forest, with one tree for each group.
        self._grades: Any = ()  # These three are NumPy arrays, by player.
        self._unanchored: Any = ()
        self._settled: Any = ()

    def add(self, player: int, links: Iterable[EstimateGames]) -> None:
        """Every player needs a game."""
        for opponent, games, points in links:
            self._own.append(player)
            self._other.append(self._count if opponent is None else opponent)
            self._games.append(games)
            self._points.append(points)
            if opponent is not None:
                self._leaders[self._leader(player)] = self._leader(opponent)

    def solve(self, anchor: float, rounds: int) -> Iterator[int]:
        """A group with no path to a graded player gets `anchor` as its mean. Yields as `Closing.solve`."""
        if not (count := self._count):
            return
        import numpy as np

        numbers: dict[int, int] = {}
        group = np.zeros(count, dtype=int)
        for start in range(0, count, _PLAYERS_A_STEP):
            players = range(start, min(count, start + _PLAYERS_A_STEP))
            group[start : players.stop] = [numbers.setdefault(self._leader(p), len(numbers)) for p in players]
            yield len(players)
        size = np.bincount(group)

        # `np.add.at` adds in order of link, so the sums do not depend on where the steps end.
        columns = [np.asarray(column) for column in (self._own, self._other, self._games, self._points)]
        starts = range(0, len(self._own), _LINKS_A_STEP)
        parts = [[column[start : start + _LINKS_A_STEP] for column in columns] for start in starts]
        played, anchoring = np.zeros(count), np.zeros(len(size))
        for own, other, games, _ in parts:
            np.add.at(played, own, games)
            np.add.at(anchoring, group[own], games * (other == count))
            yield len(own) // _ARRAY_ITEMS_A_GAME
        anchored = anchoring > 0

        estimates = np.zeros(count + 1)  # The last stays 0: graded opponents' grades are in the points.
        grades = estimates[:count]
        moving = np.ones(len(size), dtype=bool)
        for _ in range(rounds):
            previous, scored, surplus = grades.copy(), np.zeros(count), np.zeros(len(size))
            for own, other, games, points in parts:
                np.add.at(scored, own, points + games * estimates[other])
                yield len(own) // _ARRAY_ITEMS_A_GAME
            # Go half of the way, as two players who have met only each other would swap grades for ever.
            grades += (scored / played - grades) / 2
            # Then move each group as a whole to where its games against graded players put it.
            for own, other, games, points in parts:
                np.add.at(surplus, group[own], points + games * (estimates[other] - estimates[own]))
                yield len(own) // _ARRAY_ITEMS_A_GAME
            to_anchor = anchor - np.bincount(group, grades) / size
            grades += np.where(anchored, surplus / np.maximum(anchoring, 1), to_anchor)[group]
            np.clip(grades, -limits.GRADE, limits.GRADE, out=grades)
            # A group that has settled stands still, so that its grades do not depend on other groups' games.
            np.copyto(grades, previous, where=~moving[group])
            moving = np.bincount(group, np.abs(grades - previous) > _SETTLED) > 0
            if not moving.any():
                break
        self._grades, self._settled = grades, ~moving[group]
        self._unanchored = np.where(anchored, 0, size)[group]

    def grade(self, player: int) -> float:
        return round(float(self._grades[player]), 4)

    def __getitem__(self, player: int) -> StartingEstimate:
        return StartingEstimate(
            self.grade(player), int(self._unanchored[player]), bool(self._settled[player])
        )

    def _leader(self, player: int) -> int:
        leaders = self._leaders
        while leaders[player] != player:
            leaders[player] = leaders[leaders[player]]
            player = leaders[player]
        return player
