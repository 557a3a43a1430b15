"""Counters of what a pool's grades predicted and what happened.

They are whole numbers, so that taking a result back restores them exactly. Their names are:

    game/YEAR/ESTABLISHED/GAP/HALVES   games at a rounded gap in which player A took 0, 1 or 2 half points
    pair/YEAR/ESTABLISHED/GAP/SUM      for pairs at a rounded gap, SUM is n, or one of x, y, xx, xy and yy
                                       times PAIR_SCALE, where x is par less 50 and y the score less 50
    level/MONTH/n, level/MONTH/sum     results, and the sum of their levels times LEVEL_SCALE

ESTABLISHED is 0 or 1, and MONTH is as `times.month_of` gives it. A counter may stand at zero.
"""

from collections import defaultdict

from gradewire import limits
from gradewire.engine.state.schema import LEVEL_SCALE, PAIR_SCALE
from gradewire.events.times import DAY, month_of
from gradewire.systems.base import Forecast

WIDEST_GAME_GAP = 2_000
WIDEST_PAIR_GAP = 200


class PredictionStats:
    def __init__(self, kind: str) -> None:
        self.use(kind)
        self._cells: defaultdict[tuple[int, bool, int, float | str], int] = defaultdict(int)
        self._days: dict[int, list[int]] = {}  # The day's year, results and levels.

    def use(self, kind: str) -> None:
        self._games = kind == "games"

    def count(self, forecast: Forecast, at: int, sign: int) -> None:
        day = self._days.get(at // DAY) or self._days.setdefault(at // DAY, [month_of(at) // 12, 0, 0])
        level, gap = forecast.level, forecast.gap
        if -limits.GRADE <= level <= limits.GRADE:
            day[1] += sign
            day[2] += sign * int(level * LEVEL_SCALE)
        if not self._games:
            self._count_pair(forecast, day[0], sign)
            return
        if not -WIDEST_GAME_GAP <= gap <= WIDEST_GAME_GAP:
            gap = _within(gap, WIDEST_GAME_GAP)
        self._cells[day[0], forecast.established, round(gap), forecast.score] += sign

    def _count_pair(self, forecast: Forecast, year: int, sign: int) -> None:
        x, y = _within(forecast.gap, WIDEST_PAIR_GAP), _within(forecast.score - 50, WIDEST_PAIR_GAP)
        self._cells[year, forecast.established, round(x), "n"] += sign
        for name, amount in ("x", x), ("y", y), ("xx", x * x), ("xy", x * y), ("yy", y * y):
            self._cells[year, forecast.established, round(x), name] += sign * round(amount * PAIR_SCALE)

    def flush(self) -> dict[str, int]:
        """The amounts to add for this batch."""
        amounts: defaultdict[str, int] = defaultdict(int)
        for (year, established, gap, what), amount in self._cells.items():
            if isinstance(what, str):
                amounts[f"pair/{year}/{established:d}/{gap}/{what}"] = amount
            else:
                amounts[f"game/{year}/{established:d}/{gap}/{int(what * 2)}"] = amount
        for day, (_, results, levels) in self._days.items():
            month = month_of(day * DAY)
            amounts[f"level/{month}/n"] += results
            amounts[f"level/{month}/sum"] += levels
        self._cells.clear()
        self._days.clear()
        return {name: amount for name, amount in amounts.items() if amount}


def _within(value: float, bound: float) -> float:
    return max(-bound, min(bound, value))
