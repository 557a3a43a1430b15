"""Health reports are slow to make, so they are made one at a time, and cached."""

import threading
import time
from typing import NamedTuple

from gradewire.analysis.health.models import Report
from gradewire.queries.pool import VisiblePool
from gradewire.store.reader import Busy

FRESH_SECONDS = 30.0
MOST_WAITING = 8  # Each waiting request holds one of the threads that all reads share.
MOST_KEPT = 256
CROWD = 20  # The spread of fewer players' grades would give the grades away.


class _KeptReport(NamedTuple):
    report: Report
    cursor: int
    fresh_until: float


class HealthReports:
    def __init__(self) -> None:
        self._kept: dict[str, _KeptReport] = {}
        self._making = threading.Lock()
        self._places = threading.Semaphore(MOST_WAITING)

    def of(self, pool: VisiblePool) -> Report:
        cursor = pool.snapshot.progress.cursor
        report = self._fresh(pool.name, cursor) or self._in_turn(pool, cursor)
        return report if pool.privacy.sees_all else _for_the_public(report)

    def _fresh(self, name: str, cursor: int) -> Report | None:
        kept = self._kept.get(name)
        return (
            kept.report if kept and (kept.cursor == cursor or time.monotonic() < kept.fresh_until) else None
        )

    def _in_turn(self, pool: VisiblePool, cursor: int) -> Report:
        if not self._places.acquire(blocking=False):
            raise Busy("other health reports are being made: try again shortly")
        try:
            with self._making:
                return self._fresh(pool.name, cursor) or self._make(pool, cursor)
        finally:
            self._places.release()

    def _make(self, pool: VisiblePool, cursor: int) -> Report:
        """A report is cached for ten times the CPU time that it took, up to `FRESH_SECONDS`."""
        from gradewire.analysis.health.report import health_report

        started = time.thread_time()
        report = health_report(pool.view, pool.snapshot.tables.tally())
        seconds = min(10 * (time.thread_time() - started), FRESH_SECONDS)
        self._kept.pop(pool.name, None)
        self._kept[pool.name] = _KeptReport(report, cursor, time.monotonic() + seconds)
        if len(self._kept) > MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        return report


def _for_the_public(report: Report) -> Report:
    """A report without names, since a player may have become private after the report was made."""
    public = {
        "groups": [group.model_copy(update={"names": []}) for group in report.groups],
        "distribution": [row for row in report.distribution if row.players >= CROWD],
        "histogram": report.histogram if report.players >= CROWD else [],
    }
    return report.model_copy(update=public)
