"""The ECF's iteration: starting grades for ungraded players, with the 40-point rule off.

Each player's estimate is the mean of what their games score against the other estimates.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gradewire import limits

_SETTLED = 1e-7


class EstimateGames(NamedTuple):
    """A player's games against one ungraded opponent, or against graded ones."""

    opponent: str | None  # A player who is being estimated too.
    games: int
    points: float  # The sum of ±50 for wins and losses, and of the grades of graded opponents.


class StartingEstimate(NamedTuple):
    grade: float
    unanchored: int  # The size of the player's group, if it has no path to a graded player. Otherwise 0.
    settled: bool


def estimate(
    links: Mapping[str, Sequence[EstimateGames]], anchor: float, rounds: int
) -> dict[str, StartingEstimate]:
    """Every player needs a game. A group with no path to a graded player gets `anchor` as its mean."""
    import numpy as np

    if not links:
        return {}
    count, index = len(links), {player: number for number, player in enumerate(links)}
    rows = [
        (index[player], count if link.opponent is None else index[link.opponent], link.games, link.points)
        for player, own in links.items()
        for link in own
    ]
    columns = np.array(rows, dtype=float).T
    own, other, games, points = columns[0].astype(int), columns[1].astype(int), columns[2], columns[3]
    group = np.array(_groups(count, [row[:2] for row in rows if row[1] < count]))
    size = np.bincount(group)
    played = np.bincount(own, games)
    anchoring = np.bincount(group[own], games * (other == count))
    anchored = anchoring > 0

    estimates = np.zeros(count + 1)  # The last stays 0, for graded opponents: their grades are in the points.
    grades = estimates[:count]
    moving = np.ones(len(size), dtype=bool)
    for _ in range(rounds):
        previous = grades.copy()
        # Go half of the way, as two players who have met only each other would swap grades for ever.
        grades += (np.bincount(own, points + games * estimates[other]) / played - grades) / 2
        # Then move each group as a whole to where its games against graded players put it.
        surplus = np.bincount(group[own], points + games * (estimates[other] - estimates[own]))
        to_anchor = anchor - np.bincount(group, grades) / size
        grades += np.where(anchored, surplus / np.maximum(anchoring, 1), to_anchor)[group]
        np.clip(grades, -limits.GRADE, limits.GRADE, out=grades)
        # A group that has settled stands still, so that its grades do not depend on any other group's games.
        np.copyto(grades, previous, where=~moving[group])
        moving = np.bincount(group, np.abs(grades - previous) > _SETTLED) > 0
        if not moving.any():
            break
    return {
        player: StartingEstimate(round(float(grade), 4), 0 if anchored[g] else int(size[g]), not moving[g])
        for player, grade, g in zip(links, grades, group, strict=True)
    }


def _groups(count: int, pairs: Sequence[tuple[int, int]]) -> list[int]:
    """For each player, the number of their group: those whom a chain of games joins."""
    leader = list(range(count))

    def find(player: int) -> int:
        while leader[player] != player:
            leader[player] = leader[leader[player]]
            player = leader[player]
        return player

    for one, other in pairs:
        leader[find(one)] = find(other)
    numbers: dict[int, int] = {}
    return [numbers.setdefault(find(player), len(numbers)) for player in range(count)]
