"""Elo among several sides, in which each pair of sides counts as a game."""

from collections.abc import Callable, Sequence
from itertools import combinations

from gradewire.systems.curves import logistic

_ARRAYS_FROM = 8  # With fewer sides than this, a plain loop is quicker than numpy.
_WIDEST_ODDS = 100_000  # Points between the best and the worst. The odds of a wider gap do not fit a float.


def expected_scores(ratings: Sequence[float], curve: Callable[[float], float]) -> list[float]:
    """Return each side's mean expected score against the other sides."""
    others, top = len(ratings) - 1, max(ratings)
    if curve is logistic and len(ratings) >= _ARRAYS_FROM and top - min(ratings) < _WIDEST_ODDS:
        import numpy as np  # Only here, as it is slow to load.

        odds = np.array([10.0 ** ((rating - top) / 400) for rating in ratings])
        against_all = (odds[:, None] / (odds[:, None] + odds)).sum(axis=1)
        return list(((against_all - 0.5) / others).tolist())  # A side's half against itself is taken out.
    totals = [0.0] * len(ratings)
    for one, other in combinations(range(len(ratings)), 2):
        expected = curve(ratings[one] - ratings[other])
        totals[one] += expected
        totals[other] += 1 - expected
    return [total / others for total in totals]


def actual_scores(places: Sequence[int]) -> list[float]:
    """Return each side's mean score against the other sides: 1 for a win, and a half for a tie."""
    sides = len(places)
    sharing = [0] * (sides + 1)
    for place in places:
        sharing[place] += 1
    return [(sides - place - (sharing[place] - 1) / 2) / (sides - 1) for place in places]
