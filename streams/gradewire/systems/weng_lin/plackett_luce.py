"""How surprising a finishing order is under the Plackett-Luce model (Weng and Lin, JMLR 12, 2011).

The model hands out places from first to last. Each goes to one of the sides still left, with a chance p in
proportion to its odds. A side's surprise is 1 − Σp, and its information Σ p(1 − p), over the places up to and
including its own.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from gradewire.systems.matches import pair_score

# Ties of under twice this size are summed term by term. Larger ones use blocks, to bound the cost.
_EXACT_TIE = 8


def surprises(odds: Sequence[float], places: Sequence[int]) -> list[tuple[float, float]]:
    """Return each side's surprise and information. Tied sides get the mean over their possible orders."""
    if len(odds) == 2:  # As below, in closed form.
        chance = odds[0] / (odds[0] + odds[1])
        surprise, information = pair_score(places[0], places[1]) - chance, chance * (1 - chance)
        return [(surprise, information), (-surprise, information)]

    # For each place, from last to first: its sides, their total odds, and the total odds of all below it.
    sharing: dict[int, list[int]] = {}
    for side, place in enumerate(places):
        sharing.setdefault(place, []).append(side)
    groups, worse = [], 0.0
    for place in sorted(sharing, reverse=True):
        total = 0.0
        for side in sharing[place]:
            total += odds[side]
        groups.append((sharing[place], total, worse))
        worse += total

    found = [(0.0, 0.0)] * len(odds)
    # Over the places handed out so far: the sums of 1 / (the odds still left), and of its square.
    inverses = squares = 0.0
    for group, total, worse in reversed(groups):
        tied = len(group)
        if tied == 1:
            inverse = 1 / (worse + total)
            inverses += inverse
            squares += inverse * inverse
            chances = total * inverses
            found[group[0]] = 1 - chances, max(chances - total * total * squares, 0.0)
            continue
        for side in group:
            own = odds[side]
            chances, chances_squared = _within_a_place(own, total, tied, worse)
            chances += own * inverses
            found[side] = 1 - chances, max(chances - chances_squared - own * own * squares, 0.0)
        for still_left in range(1, tied + 1):
            inverse = 1 / (worse + total * still_left / tied)
            inverses += inverse
            squares += inverse * inverse
    return found


def _within_a_place(own: float, total: float, tied: int, worse: float) -> tuple[float, float]:
    """Return one side's Σp and Σp² over the places that `tied` sides share, itself included.

    When n of those sides are left, this side is among them with a chance of n / `tied`, and the others count
    at their mean odds. That is exact for two sides, and for any number of equally strong sides.
    """
    rival, chances, chances_squared = (total - own) / (tied - 1), 0.0, 0.0
    for still_left, terms in _blocks(tied):
        chance = own / (own + rival * (still_left - 1) + worse)
        weight = terms * still_left / tied
        chances += weight * chance
        chances_squared += weight * chance * chance
    return chances, chances_squared


@lru_cache(maxsize=256)
def _blocks(tied: int) -> tuple[tuple[float, int], ...]:
    """Split the numbers from 1 to `tied` into growing runs, and return each run's middle and length."""

    def runs() -> Iterator[tuple[float, int]]:
        first = 1
        while first <= tied:
            length = min(max(first // _EXACT_TIE, 1), tied - first + 1)
            yield first + (length - 1) / 2, length
            first += length

    return tuple(runs())
