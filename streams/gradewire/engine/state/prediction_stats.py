"""Counters of what a pool's grades predicted and what happened.

They are whole numbers, so that taking a result back restores them exactly. Their names are:

    game/YEAR/ESTABLISHED/GAP/HALVES   games at a rounded gap in which player A took 0, 1 or 2 half points
    pair/YEAR/ESTABLISHED/GAP/SUM      for pairs at a rounded gap, SUM is n, or one of x, y, xx, xy and yy
                                       times PAIR_SCALE, where x is par less 50 and y the score less 50
    level/MONTH/n, level/MONTH/sum     results, and the sum of their levels times LEVEL_SCALE

ESTABLISHED is 0 or 1, and MONTH is as `times.month_of` gives it. A counter may stand at zero.
"""

from collections import defaultdict

from msgspec import Struct

from gradewire import limits
from gradewire.engine.state.schema import LEVEL_SCALE, PAIR_SCALE
from gradewire.events.times import DAY, month_of
from gradewire.systems.base import Forecast

WIDEST_GAME_GAP = 2_000
WIDEST_PAIR_GAP = 200

_GAPS = 2 * WIDEST_GAME_GAP + 1


class _Day(Struct, gc=False):
    """One day's counts during a batch."""

    year: int
    games: dict[int, int]  # The year's, by HALVES, ESTABLISHED and GAP as one number, which is quick to find.
    results: int = 0
    levels: int = 0


class PredictionStats:
    def __init__(self, kind: str) -> None:
        self.use(kind)
        self._days: dict[int, _Day] = {}
        self._games_by_year: defaultdict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        self._pairs: defaultdict[tuple[int, bool, int, str], int] = defaultdict(int)

    def use(self, kind: str) -> None:
        self._counts_games = kind == "games"

    def count(self, forecast: Forecast, at: int, sign: int) -> None:
        """Count a forecast if `sign` is 1, or take it back if `sign` is -1."""
        day = self._days.get(at // DAY) or self._add_day(at)
        level, gap = forecast.level, forecast.gap
        if abs(level) <= limits.GRADE:
            day.results += sign
            day.levels += sign * int(level * LEVEL_SCALE)
        if not self._counts_games:
            self._count_pair(forecast, day.year, sign)
            return
        if not abs(gap) <= WIDEST_GAME_GAP:
            gap = _within(gap, WIDEST_GAME_GAP)
        outcome = 2 * int(forecast.score * 2) + forecast.established
        day.games[outcome * _GAPS + round(gap) + WIDEST_GAME_GAP] += sign

    def _add_day(self, at: int) -> _Day:
        year = month_of(at) // 12
        day = self._days[at // DAY] = _Day(year, self._games_by_year[year])
        return day

    def _count_pair(self, forecast: Forecast, year: int, sign: int) -> None:
        x, y = _within(forecast.gap, WIDEST_PAIR_GAP), _within(forecast.score - 50, WIDEST_PAIR_GAP)
        self._pairs[year, forecast.established, round(x), "n"] += sign
        for name, amount in ("x", x), ("y", y), ("xx", x * x), ("xy", x * y), ("yy", y * y):
            self._pairs[year, forecast.established, round(x), name] += sign * round(amount * PAIR_SCALE)

    def flush(self) -> dict[str, int]:
        """Return the amount that this batch adds to each counter, and start the next batch."""
        amounts: defaultdict[str, int] = defaultdict(int)
        for year, games in self._games_by_year.items():
            for cell, amount in games.items():
                outcome, gap = divmod(cell, _GAPS)
                amounts[f"game/{year}/{outcome % 2}/{gap - WIDEST_GAME_GAP}/{outcome // 2}"] = amount
        for (year, established, gap, name), amount in self._pairs.items():
            amounts[f"pair/{year}/{established:d}/{gap}/{name}"] = amount
        for number, day in self._days.items():
            month = month_of(number * DAY)
            amounts[f"level/{month}/n"] += day.results
            amounts[f"level/{month}/sum"] += day.levels
        for counts in self._games_by_year, self._pairs, self._days:
            counts.clear()
        return {name: amount for name, amount in amounts.items() if amount}


def _within(value: float, bound: float) -> float:
    return max(-bound, min(bound, value))
