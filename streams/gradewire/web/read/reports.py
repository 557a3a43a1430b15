"""Health reports take a while, so one is made at a time, and each is kept while it is fresh."""

import threading
import time
from typing import NamedTuple

from gradewire.analysis.health.models import Report
from gradewire.store.reader import Busy
from gradewire.web.read.pool import Pool

FRESH_SECONDS = 30.0
MOST_WAITING = 8  # Each holds one of the threads that all reading shares.
MOST_KEPT = 256


class _Kept(NamedTuple):
    report: Report
    cursor: int
    fresh_until: float


class Reports:
    def __init__(self) -> None:
        self._kept: dict[str, _Kept] = {}
        self._making = threading.Lock()
        self._places = threading.Semaphore(MOST_WAITING)

    def of(self, pool: Pool) -> Report:
        cursor = pool.tables.cursor()
        return pool.sight.report(self._fresh(pool.name, cursor) or self._in_turn(pool, cursor))

    def _fresh(self, name: str, cursor: int) -> Report | None:
        kept = self._kept.get(name)
        return (
            kept.report if kept and (kept.cursor == cursor or time.monotonic() < kept.fresh_until) else None
        )

    def _in_turn(self, pool: Pool, cursor: int) -> Report:
        if not self._places.acquire(blocking=False):
            raise Busy("other health reports are being made: try again shortly")
        try:
            with self._making:
                return self._fresh(pool.name, cursor) or self._make(pool, cursor)
        finally:
            self._places.release()

    def _make(self, pool: Pool, cursor: int) -> Report:
        """The dearer a report is, the longer it stays fresh."""
        from gradewire.analysis.health.report import health_report

        started = time.thread_time()
        report = health_report(pool.view, pool.tables.tally())
        seconds = min(10 * (time.thread_time() - started), FRESH_SECONDS)
        self._kept.pop(pool.name, None)
        self._kept[pool.name] = _Kept(report, cursor, time.monotonic() + seconds)
        if len(self._kept) > MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        return report
