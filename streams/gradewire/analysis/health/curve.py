"""A system's expected-score curve over NumPy arrays, and the log loss of predictions."""

import numpy as np
from numpy.typing import NDArray

from gradewire.systems.base import AnySystem, GameSystem

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_CLASS_SCORE = 0.76
_BRIDGE_CLASS = 10.0
# FIDE's table gives some results no chance, and one such result would make the log loss infinite.
_LEAST_CHANCE = 1e-4


def class_gap(rule: AnySystem) -> float:
    """Return the size of a class, which is the lead that gives an expected score of 76%.

    It is 200 in Elo and 26 at the ECF, and serves as a unit that works on every scale.
    """
    if not isinstance(rule, GameSystem):
        return _BRIDGE_CLASS
    wanted = min(_CLASS_SCORE, rule.expect(2000))
    return float(next(gap for gap in range(1, 2001) if rule.expect(gap) >= wanted - 5e-4))


def class_width(rule: AnySystem) -> float:
    """Return a class as a difference of grades. It equals `class_gap` unless gaps have their own scale."""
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
