"""Predictions and results summed by gap, and the scores, calibration and stretch that they give.

The stretch is 1 / b, where b is the maximum-likelihood factor on the gaps.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import sqrt

import numpy as np

from gradewire.analysis.health.curve import ExpectationCurve, Floats, log_losses, possible
from gradewire.analysis.health.models import GapBand, Scores, Stretch

WIDEST_STRETCH = 10

Z_95 = 1.959964
_FEWEST_RESULTS = 10


@dataclass(frozen=True)
class SumsByGap:
    """One row for each gap: how many results had it, and the sums of their scores and squared scores."""

    gap: Floats
    n: Floats
    y: Floats
    yy: Floats

    @classmethod
    def of(cls, gaps: Floats, n: Floats, y: Floats, yy: Floats) -> "SumsByGap":
        distinct, row = np.unique(gaps, return_inverse=True)
        return cls(distinct, *(np.bincount(row, column).astype(float) for column in (n, y, yy)))

    def squared_error(self, predicted: Floats | float) -> Floats:
        return np.maximum(self.yy - 2 * predicted * self.y + self.n * predicted**2, 0)


class Sample(ABC):
    results: int

    @abstractmethod
    def scores(self) -> Scores: ...

    @abstractmethod
    def stretch(self) -> Stretch: ...

    @abstractmethod
    def calibration(self, step: float) -> list[GapBand]: ...

    def _stretch(self, factor: float, least: float, most: float) -> Stretch:
        value, low, high = (
            round(1 / min(max(b, 1 / WIDEST_STRETCH), WIDEST_STRETCH), 4) for b in (factor, most, least)
        )
        return Stretch(value=value, low=low, high=high, results=self.results)


class GameSample(Sample):
    def __init__(self, sums: SumsByGap, curve: ExpectationCurve) -> None:
        self._sums = sums
        self._curve = curve
        self.results = int(sums.n.sum())

    @classmethod
    def of(cls, gaps: Floats, scores: Floats, curve: ExpectationCurve, step: float) -> "GameSample":
        """Build a sample from single games, rounding each gap to the nearest `step`."""
        return cls(SumsByGap.of(np.round(gaps / step) * step, np.ones(len(gaps)), scores, scores**2), curve)

    def scores(self) -> Scores:
        if not self.results:
            return Scores(results=0)
        sums = self._sums
        return Scores(
            results=self.results,
            brier_score=sums.squared_error(self._curve(sums.gap)).sum() / self.results,
            log_loss=self._losses(np.ones(1))[0] / self.results,
            baseline=sums.squared_error(0.5).sum() / self.results,
        )

    def _losses(self, factors: Floats) -> Floats:
        sums = self._sums
        return log_losses(self._curve(np.outer(factors, sums.gap)), sums.y / sums.n) @ sums.n

    def stretch(self) -> Stretch:
        """Find the stretch and its likelihood interval by a grid search, which narrows on each pass.

        A grid search needs no derivative, so it also works for FIDE's stepped table and the ECF's capped
        line.
        """
        if self._sums.n[self._sums.gap != 0].sum() < _FEWEST_RESULTS:
            return Stretch(results=self.results)
        least, most = 1 / WIDEST_STRETCH, float(WIDEST_STRETCH)
        for points in 33, 33, 129:
            factors = np.geomspace(least, most, points)
            losses = self._losses(factors)
            best = float(factors[losses.argmin()])
            near = np.flatnonzero(losses <= losses.min() + Z_95**2 / 2 * self._dispersion(best))
            least, most = factors[max(near[0] - 1, 0)], factors[min(near[-1] + 1, points - 1)]
        return self._stretch(best, least, most)

    def _dispersion(self, factor: float) -> float:
        """Return the scores' variance relative to wins and losses alone. Draws lower it."""
        expected = possible(self._curve(factor * self._sums.gap))
        variance = self._sums.n @ (expected * (1 - expected))
        return float(np.clip(self._sums.squared_error(expected).sum() / variance, 0.1, 1))

    def calibration(self, step: float) -> list[GapBand]:
        """Return the calibration bands, from the favourite's side."""
        sums, lead = self._sums, np.abs(self._sums.gap)
        won = np.where(sums.gap < 0, sums.n - sums.y, sums.y)
        return _bands(np.minimum(lead // step, 11), step, lead, sums.n, sums.n * self._curve(lead), won)


class PairSample(Sample):
    """The results of bridge pairs. x is the par minus 50, and y is the score minus 50."""

    def __init__(self, sums: SumsByGap, x: Floats, xx: float, xy: float) -> None:
        self._sums = sums
        self._x, self._xx, self._xy, self._yy = x, xx, xy, float(sums.yy.sum())
        self.results = int(sums.n.sum())

    def _squared_error(self, factor: float) -> float:
        return max(self._yy - 2 * factor * self._xy + factor**2 * self._xx, 0)

    def scores(self) -> Scores:
        if not self.results:
            return Scores(results=0)
        error, baseline = (sqrt(self._squared_error(factor) / self.results) for factor in (1, 0))
        return Scores(results=self.results, par_error=error, baseline=baseline)

    def stretch(self) -> Stretch:
        """Find the stretch by least squares, which is maximum likelihood if the errors are normal."""
        if self.results < _FEWEST_RESULTS or self._xx <= 0:
            return Stretch(results=self.results)
        factor = self._xy / self._xx
        margin = Z_95 * sqrt(self._squared_error(factor) / (self.results - 1) / self._xx)
        return self._stretch(factor, factor - margin, factor + margin)

    def calibration(self, step: float) -> list[GapBand]:
        sums = self._sums
        band = np.clip(sums.gap // step, -6, 5)
        return _bands(band, step, sums.gap, sums.n, 50 * sums.n + self._x, 50 * sums.n + sums.y)


def _bands(
    band: Floats, step: float, gap: Floats, n: Floats, expected: Floats, actual: Floats
) -> list[GapBand]:
    """Sum the rows into bands. The outermost bands widen to cover every gap beyond them."""
    found = []
    for number in np.unique(band):
        rows = band == number
        results = n[rows].sum()
        found.append(
            GapBand(
                low=min(number * step, gap[rows].min()),
                high=max((number + 1) * step, gap[rows].max()),
                results=int(results),
                expected=expected[rows].sum() / results,
                actual=actual[rows].sum() / results,
            )
        )
    return found
