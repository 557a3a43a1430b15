"""A system's expectation over arrays, and the scores of a prediction."""

import numpy as np
from numpy.typing import NDArray

from gradewire.systems.base import AnySystem, GameSystem

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_CLASS_SCORE = 0.76
_BRIDGE_CLASS = 10.0
_LEAST_CHANCE = 1e-4  # FIDE's table calls some results impossible, and one of them would be an infinite loss.


def class_gap(rule: AnySystem) -> float:
    """A yardstick for a scale: the lead that expects 76%. That is 200 in Elo and 26 at the ECF."""
    if not isinstance(rule, GameSystem):
        return _BRIDGE_CLASS
    wanted = min(_CLASS_SCORE, rule.expect(2000))
    return float(next(gap for gap in range(1, 2001) if rule.expect(gap) >= wanted - 5e-4))


def class_width(rule: AnySystem) -> float:
    """The same yardstick as a difference of grades. It differs where a system's gaps have their own scale."""
    return class_gap(rule) * rule.tuning.grade_per_gap


def same_scale(one: AnySystem, other: AnySystem) -> bool:
    return 0.5 < class_width(one) / class_width(other) < 2


class ExpectationCurve:
    def __init__(self, rule: AnySystem) -> None:
        assert isinstance(rule, GameSystem)
        self._gaps = np.linspace(-10, 10, 1041) * class_gap(rule)
        self._scores = np.array([rule.expect(gap) for gap in self._gaps.tolist()])

    def __call__(self, gaps: Floats) -> Floats:
        return np.asarray(np.interp(gaps, self._gaps, self._scores))


def possible(expected: Floats) -> Floats:
    return np.clip(expected, _LEAST_CHANCE, 1 - _LEAST_CHANCE)


def log_losses(expected: Floats, scores: Floats) -> Floats:
    chance = possible(expected)
    return -(scores * np.log(chance) + (1 - scores) * np.log1p(-chance))
