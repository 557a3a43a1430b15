"""How surprising a finishing order is under the Plackett-Luce model (Weng and Lin, JMLR 12, 2011).

The model hands out places from first to last. Each goes to one of the sides still left, with a chance p in
proportion to its odds. A side's surprise is 1 − Σp, and its information Σ p(1 − p), over the places up to and
including its own.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

_EXACT_TIE = 8  # A larger tie's terms are taken in blocks, each about this fraction of those before it.


def surprises(odds: Sequence[float], places: Sequence[int]) -> list[tuple[float, float]]:
    """Each side's surprise and information. Tied sides get the mean over the orders they might have had."""
    sharing: dict[int, list[int]] = {}
    for side, place in enumerate(places):
        sharing.setdefault(place, []).append(side)
    groups = [sharing[place] for place in sorted(sharing)]
    totals = [sum([odds[side] for side in group]) for group in groups]
    placed_worse = list(accumulate(reversed(totals[1:]), initial=0.0))[::-1]

    found = [(0.0, 0.0)] * len(odds)
    # Over the places handed out so far: the sums of 1 / (the odds still left), and of its square.
    inverses = squares = 0.0
    for group, total, worse in zip(groups, totals, placed_worse, strict=True):
        for side in group:
            own = odds[side]
            chances, chances_squared = _within_a_place(own, total, len(group), worse)
            chances += own * inverses
            chances_squared += own * own * squares
            found[side] = 1 - chances, max(chances - chances_squared, 0.0)
        for still_left in range(1, len(group) + 1):
            inverse = 1 / (worse + total * still_left / len(group))
            inverses += inverse
            squares += inverse * inverse
    return found


def _within_a_place(own: float, total: float, tied: int, worse: float) -> tuple[float, float]:
    """A side's Σp and Σp² over the places that it shares with so many tied sides, itself included.

    When n of them are left, it is among them n times in `tied`, and the others count at their mean odds.
    That is exact for two, and for any number of equals.
    """
    if tied == 1:
        chance = own / (own + worse)
        return chance, chance * chance
    rival, chances, chances_squared = (total - own) / (tied - 1), 0.0, 0.0
    for still_left, terms in _blocks(tied):
        chance = own / (own + rival * (still_left - 1) + worse)
        weight = terms * still_left / tied
        chances += weight * chance
        chances_squared += weight * chance * chance
    return chances, chances_squared


@lru_cache(maxsize=256)
def _blocks(tied: int) -> tuple[tuple[float, int], ...]:
    """The numbers from 1 to `tied` in ever longer runs, each as its middle and its length."""

    def runs() -> Iterator[tuple[float, int]]:
        first = 1
        while first <= tied:
            length = min(max(first // _EXACT_TIE, 1), tied - first + 1)
            yield first + (length - 1) / 2, length
            first += length

    return tuple(runs())
