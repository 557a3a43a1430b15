"""Fits grades to many games at once, so that each player's expected score equals their actual score."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, diags_array
from scipy.sparse.linalg import LinearOperator, cg

from gradewire.analysis.health.curve import ExpectationCurve, Floats, Ints, class_gap
from gradewire.systems.base import AnySystem

Mask = NDArray[np.bool_]

# Distances are in classes: see `class_gap`.
# A prior so weak that it decides only what the games cannot: a group's level, and a perfect score.
_LOOSE = 10.0
_TIGHTEST = 0.1
_SETTLED = 0.002
_TAIL = 0.92  # A little less than the logistic curve's slope in a class, in log-odds.

_ROUNDS = 40
_SOLVER_STEPS = 100


@dataclass(frozen=True)
class Crosstable:
    """Games between players who are numbered from 0."""

    players: int
    a: Ints
    b: Ints
    score: Floats
    advantage: Floats

    def where(self, chosen: Mask) -> Self:
        return type(self)(
            self.players, self.a[chosen], self.b[chosen], self.score[chosen], self.advantage[chosen]
        )

    def among(self, players: Mask) -> Self:
        return self.where(players[self.a] & players[self.b])

    def counts(self) -> Floats:
        return self.totals(np.ones(len(self.a)), 1)

    def totals(self, figures: Floats, sign_for_b: int) -> Floats:
        of_a, of_b = (np.bincount(side, figures, self.players) for side in (self.a, self.b))
        return np.asarray(of_a + sign_for_b * of_b, dtype=float)

    def links(self, weights: Floats) -> "coo_array[np.float64, tuple[int, int]]":
        return coo_array((weights, (self.a, self.b)), shape=(self.players, self.players))

    def gaps(self, grades: Floats) -> Floats:
        return grades[self.a] - grades[self.b] + self.advantage

    def company(self, grades: Floats) -> Floats:
        """Return, for each player, the mean grade of their opponents and of their opponents' opponents."""
        links, counts = self.links(np.ones(len(self.a))), np.maximum(self.counts(), 1)
        opponents = (links @ grades + links.T @ grades) / counts
        return np.asarray((opponents + (links @ opponents + links.T @ opponents) / counts) / 2)


class Fitter:
    """Fits by Newton's method, which converges in a few rounds where plain averaging takes thousands."""

    def __init__(self, rule: AnySystem) -> None:
        self._curve, self._class = ExpectationCurve(rule), class_gap(rule)
        self._gaps = np.linspace(-10, 10, 2001) * self._class
        # A curve that stops short of 100% would let a higher score push a grade up for ever.
        tail = 1 / (1 + np.exp(-_TAIL * self._gaps / self._class))
        curve = self._curve(self._gaps)
        self._expected = np.where(self._gaps > 0, np.maximum(curve, tail), np.minimum(curve, tail))
        wide = [
            np.interp(self._gaps + side * self._class / 4, self._gaps, self._expected) for side in (-1, 1)
        ]
        self._slopes = (wide[1] - wide[0]) / (self._class / 2)

    def fit(self, games: Crosstable, grades: Floats, free: Mask, spread: float = _LOOSE) -> Floats:
        """Fit the `free` players' grades, with a prior of `spread` classes around each starting grade."""
        centres = grades
        for _ in range(_ROUNDS):
            step, _ = self._step(games, grades, free, centres, spread)
            grades = grades + step
            if np.abs(step).max() < _SETTLED * self._class:
                break
        return grades

    def without_luck(self, games: Crosstable, grades: Floats, free: Mask) -> Floats:
        """Shrink fitted grades to remove the luck in their games, which later games would show as stretch.

        The prior for each player is centred on the grades of their opponents, and its spread is estimated
        from the games.
        """
        company = games.company(grades)
        # The best players can only meet worse ones, which pulls their prior to the middle. The second term
        # corrects for that.
        centres = company + (company - games.company(company))
        spread = 1.0
        for _ in range(_ROUNDS):
            step, known = self._step(games, grades, free, centres, spread)
            grades = grades + step
            distances = (grades - centres)[free] / self._class
            spread = max(np.sqrt(distances @ distances / known[free].sum()), _TIGHTEST)
            if np.abs(step).max() < _SETTLED * self._class:
                break
        return grades

    def _step(
        self, games: Crosstable, grades: Floats, free: Mask, centres: Floats, spread: float
    ) -> tuple[Floats, Floats]:
        """Return one Newton step, and the share of each grade that the games decide and not the prior."""
        gaps = games.gaps(grades)
        surplus = games.score - np.interp(gaps, self._gaps, self._expected)
        slopes = np.interp(gaps, self._gaps, self._slopes)
        pull = float(surplus @ surplus / slopes.sum()) / (spread * self._class) ** 2 + 1e-6 / self._class
        links, firmness = games.links(slopes), games.totals(slopes, 1) + pull
        shape = (games.players, games.players)
        system = LinearOperator(
            shape, matvec=lambda x: free * (firmness * x - links @ x - links.T @ x), dtype=float
        )
        force = free * (games.totals(surplus, -1) - pull * (grades - centres))
        step, _ = cg(system, force, rtol=1e-3, maxiter=_SOLVER_STEPS, M=diags_array(1 / firmness))
        return np.clip(step, -self._class, self._class), 1 - pull / firmness
