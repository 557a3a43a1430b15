"""Works out a pool's health figures from the prediction counters that the engine keeps."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gradewire.analysis.health.curve import ExpectationCurve, class_gap
from gradewire.analysis.health.models import Figures, GapBand, Year
from gradewire.analysis.health.samples import GameSample, PairSample, Sample, SumsByGap
from gradewire.engine.state.schema import LEVEL_SCALE, PAIR_SCALE
from gradewire.systems.base import AnySystem

RECENT_YEARS = 4
ENOUGH_RESULTS = 200

_FEWEST_MONTHS = 6
_COLUMNS = {"games": ("0", "1", "2"), "sessions": ("n", "x", "y", "xx", "xy", "yy")}


class Drift(NamedTuple):
    a_year: float
    error: float
    months: int  # From the first month with results to the last.


class Counters:
    """Reads the counters that `engine.state.prediction_stats` keeps."""

    def __init__(self, rule: AnySystem, tally: Mapping[str, int]) -> None:
        self.class_gap = class_gap(rule)
        self._curve = ExpectationCurve(rule) if rule.kind == "games" else None
        columns = _COLUMNS[rule.kind]
        cells: defaultdict[str, list[int]] = defaultdict(lambda: [0] * len(columns))
        self._levels: dict[int, tuple[int, float]] = {}
        for name, amount in tally.items():
            kind, _, place = name.partition("/")
            place, _, what = place.rpartition("/")
            if kind != "level":
                cells[place][columns.index(what)] = amount
            elif what == "n" and amount:
                self._levels[int(place)] = amount, tally.get(f"level/{place}/sum", 0) / LEVEL_SCALE
        rows = sorted([*map(int, place.split("/")), *sums] for place, sums in cells.items() if any(sums))
        self._rows = np.array(rows, dtype=float).reshape(-1, 3 + len(columns))
        self._years = sorted({row[0] for row in rows})
        self.since = self._years[-RECENT_YEARS:][0] if rows else None
        self.established = self._recent(True).results >= ENOUGH_RESULTS

    def _sample(self, first: float, last: float, established: bool) -> Sample:
        year, known = self._rows[:, 0], self._rows[:, 1]
        gap, *sums = self._rows[(first <= year) & (year <= last) & (known >= established), 2:].T
        if self._curve:
            lost, drawn, won = sums
            return GameSample(
                SumsByGap.of(gap, lost + drawn + won, drawn / 2 + won, drawn / 4 + won), self._curve
            )
        n, (x, y, xx, xy, yy) = sums[0], (column / PAIR_SCALE for column in sums[1:])
        return PairSample(SumsByGap(gap, n, y, yy), x, xx.sum(), xy.sum())

    def _recent(self, established: bool) -> Sample:
        return self._sample(self.since or 0, np.inf, established)

    def figures(self) -> Figures:
        drift = self.drift()
        return Figures(
            since=self.since,
            recent=self._recent(False).scores(),
            all_time=self._sample(0, np.inf, False).scores(),
            stretch=self._recent(self.established).stretch(),
            established=self.established,
            drift=drift.a_year if drift else None,
            drift_margin=round(2 * drift.error, 4) if drift else None,
        )

    def calibration(self) -> list[GapBand]:
        return self._recent(self.established).calibration(round_step(self.class_gap / 4.5))

    def years(self) -> list[Year]:
        found = []
        for year in self._years:
            months = [
                self._levels[month] for month in range(year * 12, year * 12 + 12) if month in self._levels
            ]
            found.append(
                Year(
                    year=year,
                    scores=self._sample(year, year, False).scores(),
                    stretch=self._sample(year, year, self.established).stretch(),
                    mean_grade=sum(s for _, s in months) / sum(n for n, _ in months) if months else None,
                )
            )
        return found

    def drift(self) -> Drift | None:
        """Return the slope of the recent months' mean grades, with each month weighted by its results."""
        months = sorted(month for month in self._levels if month // 12 >= (self.since or 0))
        if len(months) < _FEWEST_MONTHS:
            return None
        results, sums = np.array([self._levels[month] for month in months]).T
        years = (np.array(months) - months[0]) / 12
        (slope, _), covariance = np.polyfit(years, sums / results, 1, w=np.sqrt(results), cov=True)
        return Drift(round(float(slope), 4), float(np.sqrt(covariance[0, 0])), months[-1] - months[0] + 1)


def round_step(about: float) -> float:
    """Return the nearest number that is 1, 2 or 5 times a power of ten."""
    power = 10 ** np.floor(np.log10(about))
    return float(min((power * step for step in (1, 2, 5, 10)), key=lambda step: abs(np.log(step / about))))
