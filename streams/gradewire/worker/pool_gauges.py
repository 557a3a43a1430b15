"""Gauges of each pool's health and unfinished work. A separate task reads them from Redis."""

import asyncio
import logging
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from gradewire.analysis.health.figures import Counters
from gradewire.errors import ServiceError
from gradewire.queries.view import PoolView
from gradewire.settings import Home
from gradewire.store.reader import Reader

log = logging.getLogger(__name__)

MOST_POOLS = 1_000  # Each pool adds several series to Prometheus.
ROUND_SECONDS = 2.0
CPU_SHARE = 0.02

_HEALTH_GAUGES = {
    "stretch": "How many times too wide the gaps between grades are.",
    "stretch_low": "The low end of the stretch's 95% interval.",
    "stretch_high": "The high end of the stretch's 95% interval.",
    "brier_score": "The mean squared error of recent games' predictions.",
    "log_loss": "The log loss of recent games' predictions.",
    "par_error": "The root mean square error of recent sessions' par.",
    "drift": "How far the mean grade moves in a year.",
}


class _PoolMeasures(NamedTuple):
    home: Home
    health: tuple[float | None, ...] = ()  # One for each health gauge.
    oldest_unfinished: int | None = None  # The input offset of the oldest unfinished correction.
    set_aside: str | None = None


class PoolGauges(Collector):
    """Only `collect` may be called from outside the event loop."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._homes: set[Home] = set()
        self._stale: dict[str, Home] = {}  # Longest waiting first.
        self._health: dict[str, _PoolMeasures] = {}  # Least recently changed first.
        # Each entry also has the time at which its correction or failure was first seen.
        self._unfinished: dict[str, tuple[_PoolMeasures, float]] = {}

    def changed(self, home: Home, pools: Iterable[str]) -> None:
        """Queue these pools to be measured again."""
        self._homes.add(home)
        self._stale.update(dict.fromkeys(pools, home))

    def drop(self, home: Home) -> None:
        """Forget a partition's pools, which its new owner exports from now on."""
        self._homes.discard(home)
        self._stale = {pool: its for pool, its in self._stale.items() if its != home}
        self._health = {pool: one for pool, one in self._health.items() if one.home != home}
        self._unfinished = {pool: one for pool, one in self._unfinished.items() if one[0].home != home}

    async def keep_current(self) -> None:
        while True:
            await asyncio.sleep(ROUND_SECONDS)
            for pool in list(islice(self._stale, MOST_POOLS)):
                if home := self._stale.pop(pool, None):
                    await self._refresh(pool, home)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        health, unfinished = self._health.copy(), self._unfinished.copy().values()
        for index, (name, text) in enumerate(_HEALTH_GAUGES.items()):
            gauge = GaugeMetricFamily(f"gradewire_pool_{name}", text, labels=["pool"])
            for pool, measures in health.items():
                if (value := measures.health[index]) is not None:
                    gauge.add_metric([pool], value)
            yield gauge
        ages = [time.monotonic() - since for measures, since in unfinished if not measures.set_aside]
        oldest = "How long the oldest unfinished correction has been seen unfinished."
        yield GaugeMetricFamily("gradewire_correcting_seconds", oldest, max(ages, default=0))
        set_aside = "Pools that are not being rated, because their rule failed."
        yield GaugeMetricFamily("gradewire_pools_set_aside", set_aside, len(unfinished) - len(ages))

    async def _refresh(self, pool: str, home: Home) -> None:
        try:
            measures, seconds = await asyncio.to_thread(self._measure, pool, home)
        except ServiceError:
            if home in self._homes:
                self._stale[pool] = home
            return
        except Exception:  # A gauge is not worth stopping the grades for.
            log.exception("The health of pool %s could not be measured", pool)
            measures, seconds = _PoolMeasures(home), 0.0
        if home in self._homes:
            self._note_health(pool, measures)
            self._note_unfinished(pool, measures)
        await asyncio.sleep(seconds / CPU_SHARE)

    def _note_health(self, pool: str, measures: _PoolMeasures) -> None:
        self._health.pop(pool, None)
        if any(value is not None for value in measures.health):
            self._health[pool] = measures
            if len(self._health) > MOST_POOLS:
                del self._health[next(iter(self._health))]

    def _note_unfinished(self, pool: str, now: _PoolMeasures) -> None:
        """Track how long a pool's oldest correction has been unfinished, or the pool has been set aside.

        Under a stream of late results a pool is always correcting. So the timer restarts whenever a different
        correction becomes the oldest.
        """
        before, _ = self._unfinished.get(pool, (_PoolMeasures(now.home), 0))
        if now.set_aside and now.set_aside != before.set_aside:
            log.error("Pool %s is set aside, because %s", pool, now.set_aside)
        if now.oldest_unfinished is None and not now.set_aside:
            self._unfinished.pop(pool, None)
        elif (now.oldest_unfinished, now.set_aside) != (before.oldest_unfinished, before.set_aside):
            self._unfinished[pool] = (now, time.monotonic())

    def _measure(self, pool: str, home: Home) -> tuple[_PoolMeasures, float]:
        """Read a pool's measures from Redis. Returns them with the CPU seconds that this took."""
        started = time.thread_time()
        tables = self._reader.pool_at(pool, home)
        measures = _PoolMeasures(home)
        if view := PoolView.open(tables, pool):
            health: tuple[float | None, ...] = ()
            if tally := tables.tally():
                figures = Counters(view.rule, tally).figures()
                stretch, recent = figures.stretch, figures.recent
                health = (stretch.value, stretch.low, stretch.high)
                health += (recent.brier_score, recent.log_loss, recent.par_error, figures.drift)
            unfinished = view.status.unfinished
            measures = _PoolMeasures(
                home, health, unfinished.offset if unfinished else None, view.status.set_aside
            )
        return measures, time.thread_time() - started
