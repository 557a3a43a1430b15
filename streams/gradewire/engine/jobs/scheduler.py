"""Shares a partition's time for background work among its pools. Work is measured in timeline rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Protocol, Self

ROWS_AT_ONCE = 1_000
"""For a batch that finds no work left over. A small correction then ends in the batch that brings it."""
BUSY_ROWS = 160
"""For any other batch. A live record waits for this many rows, which take a few milliseconds."""
IDLE_ROWS = 40_000
"""For a step while no records are arriving. Each changed page is stored once a step, so large steps pay."""
ROWS_FOR_A_RECORD = 6
"""A pool earns this many more rows for each of its records, so that its jobs keep pace with a backlog."""
ROWS_FOR_A_LATE_RESULT = 32
"""Spent straight after a late result. One that is seconds late is then corrected before the rest of its batch
is rated from stale grades, which would spread the correction through the batch."""

_FEWEST_ROWS_A_TURN = 50
_ROWS_BETWEEN_LOOKS = 1_000


class HasJobs(Protocol):
    @property
    def has_work(self) -> bool: ...

    def run_jobs(self, budget: float) -> int: ...


@dataclass
class Budget:
    """How many rows of background work one batch may still do."""

    rows: float
    is_interrupted: Callable[[], bool] | None = None
    rows_for_a_late_result: int = 0

    @classmethod
    def unlimited(cls) -> Self:
        return cls(inf)

    @classmethod
    def while_idle(cls, has_input: Callable[[], bool]) -> Self:
        """A large budget, which ends early once a record is waiting."""
        return cls(IDLE_ROWS, has_input)

    def spend(self, rows: int) -> None:
        self.rows = 0 if self.is_interrupted and self.is_interrupted() else self.rows - rows

    def share(self, pools: int) -> float:
        """The rows for one turn, when this many pools have work."""
        rows = max(0, min(self.rows, max(self.rows / pools, _FEWEST_ROWS_A_TURN)))
        return min(rows, _ROWS_BETWEEN_LOOKS) if self.is_interrupted else rows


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

    def run(self, open_pool: Callable[[str], HasJobs], budget: Budget, records: Mapping[str, int]) -> None:
        """Spend the budget, and the rows that each pool has earned by its number of `records`."""
        earned = {pool: ROWS_FOR_A_RECORD * count for pool, count in records.items() if pool in self._turns}
        while self._turns and (budget.rows > 0 or earned):
            pool = next(iter(self._turns if budget.rows > 0 else earned))
            jobs, share = open_pool(pool), budget.share(len(self._turns))
            own = earned.pop(pool, 0)
            rows = jobs.run_jobs(share + own)
            budget.spend(max(1, rows - own))
            del self._turns[pool]
            if rows and jobs.has_work:  # A pool that is set aside has work that it cannot do.
                self._turns[pool] = None
