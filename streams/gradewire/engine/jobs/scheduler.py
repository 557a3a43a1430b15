"""Shares a partition's time for background work among its pools. Work is measured in timeline rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Protocol, Self

ROWS_AT_ONCE = 1_000
"""The budget of a batch that starts with no work left over. A small correction ends in its own batch."""
BUSY_ROWS = 160
"""The budget of any other batch. A live record waits for this many rows, which take a few milliseconds."""
QUIET_ROWS = 2_000
"""The budget of a step in a short pause between records.

The next record ends the step, and waits while the rows done so far are stored.
"""
IDLE_ROWS = 40_000
"""The budget of a step once records have stopped.

A step stores each changed page once, so large steps are cheaper.
"""
ROWS_FOR_A_RECORD = 6
"""A pool earns this many more rows for each of its results, so that its jobs keep pace with a backlog."""
ROWS_FOR_A_LATE_RESULT = 32
"""The rows of correction that are done straight after a late result.

A result that is seconds late is then corrected before the rest of its batch is rated. Otherwise those results
would be rated from stale grades, and would need correcting too.
"""

_FEWEST_ROWS_A_TURN = 50
_ROWS_BETWEEN_INPUT_CHECKS = 500
# In an idle step, a row on an already open page costs less, because it adds nothing to what is stored.
_OPEN_PAGE_ROW_COST = 1 / 8


class HasJobs(Protocol):
    @property
    def has_work(self) -> bool: ...

    @property
    def rows_on_open_pages(self) -> int:
        """A running count of the corrected rows whose pages their batch had already opened."""

    def run_jobs(self, budget: float) -> int: ...


@dataclass
class Budget:
    """How many rows of background work one batch may still do."""

    rows: float
    is_interrupted: Callable[[], bool] | None = None
    rows_for_a_late_result: int = 0
    is_idle: bool = False

    @classmethod
    def unlimited(cls) -> Self:
        return cls(inf)

    @classmethod
    def until_input(cls, has_input: Callable[[], bool], is_idle: bool = True) -> Self:
        """Return a large budget, which ends early once a record is waiting."""
        return cls(IDLE_ROWS if is_idle else min(QUIET_ROWS, IDLE_ROWS), has_input, is_idle=is_idle)

    def spend(self, rows: float) -> None:
        self.rows = 0 if self.is_interrupted and self.is_interrupted() else self.rows - rows

    def share(self, pools: int) -> float:
        """Return the rows for one pool's turn, when this many pools have work."""
        rows = max(0, min(self.rows, max(self.rows / pools, _FEWEST_ROWS_A_TURN)))
        return min(rows, _ROWS_BETWEEN_INPUT_CHECKS) if self.is_interrupted else rows


class Scheduler:
    """The pools that have work take turns, round robin."""

    def __init__(self) -> None:
        self._turns: dict[str, None] = {}  # The next pool comes first.

    @property
    def pools(self) -> Sequence[str]:
        return list(self._turns)

    def add(self, pool: str) -> None:
        self._turns.setdefault(pool)

    def usual_budget(self) -> Budget:
        rows = BUSY_ROWS if self._turns else ROWS_AT_ONCE
        return Budget(rows, rows_for_a_late_result=min(rows, ROWS_FOR_A_LATE_RESULT))

    def run(self, open_pool: Callable[[str], HasJobs], budget: Budget, results: Mapping[str, int]) -> None:
        """Spend the budget, and the rows that each pool has earned by its number of `results`."""
        earned = {pool: ROWS_FOR_A_RECORD * count for pool, count in results.items() if count}
        while self._turns and (budget.rows > 0 or earned):
            pool = next(iter(self._turns if budget.rows > 0 else earned))
            jobs, share = open_pool(pool), budget.share(len(self._turns))
            own, on_open_pages = earned.pop(pool, 0), jobs.rows_on_open_pages
            rows = jobs.run_jobs(share + own)
            cheap = jobs.rows_on_open_pages - on_open_pages if budget.is_idle else 0
            budget.spend(max(1, rows - own - cheap * (1 - _OPEN_PAGE_ROW_COST)))
            del self._turns[pool]
            if rows and jobs.has_work:  # A pool that is set aside has work that it cannot do.
                self._turns[pool] = None
