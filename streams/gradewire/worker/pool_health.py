"""The gauges of each pool's health. They are worked out from Redis, away from the batches."""

import asyncio
import logging
import time
from collections.abc import Iterable, Iterator
from itertools import islice

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from gradewire.analysis.health.figures import Counters
from gradewire.errors import ServiceError
from gradewire.queries.view import PoolView
from gradewire.settings import Home
from gradewire.store.reader import Reader

log = logging.getLogger(__name__)

MOST_POOLS = 1_000  # Each is several series in Prometheus.
ROUND_SECONDS = 2.0
CPU_SHARE = 0.02

_GAUGES = {
    "stretch": "How many times too wide the gaps between grades are.",
    "stretch_low": "The low end of the stretch's 95% interval.",
    "stretch_high": "The high end of the stretch's 95% interval.",
    "brier_score": "The mean squared error of recent games' predictions.",
    "log_loss": "The log loss of recent games' predictions.",
    "par_error": "The root mean square error of recent sessions' par.",
    "drift": "How far the mean grade moves in a year.",
}

Values = tuple[float | None, ...]
"""One for each gauge."""


class PoolHealth(Collector):
    """Only `collect` may be called from outside the event loop."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._stale: dict[str, Home] = {}  # Longest waiting first.
        self._measured: dict[str, tuple[Home, Values]] = {}  # Least recently changed first.
        self._homes: set[Home] = set()

    def changed(self, home: Home, pools: Iterable[str]) -> None:
        self._homes.add(home)
        self._stale.update(dict.fromkeys(pools, home))

    def drop(self, home: Home) -> None:
        """The partition's new owner exports its pools from now on."""
        self._homes.discard(home)
        self._stale = {pool: its for pool, its in self._stale.items() if its != home}
        self._measured = {pool: entry for pool, entry in self._measured.items() if entry[0] != home}

    async def keep_current(self) -> None:
        while True:
            await asyncio.sleep(ROUND_SECONDS)
            for pool in list(islice(self._stale, MOST_POOLS)):
                if home := self._stale.pop(pool, None):
                    await self._refresh(pool, home)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        measured = self._measured.copy()
        for index, (name, text) in enumerate(_GAUGES.items()):
            gauge = GaugeMetricFamily(f"gradewire_pool_{name}", text, labels=["pool"])
            for pool, (_, values) in measured.items():
                if (value := values[index]) is not None:
                    gauge.add_metric([pool], value)
            yield gauge

    async def _refresh(self, pool: str, home: Home) -> None:
        try:
            values, seconds = await asyncio.to_thread(self._measure, pool, home)
        except ServiceError:
            if home in self._homes:
                self._stale[pool] = home
            return
        except Exception:  # A gauge is not worth stopping the grades for.
            log.exception("The health of pool %s could not be measured", pool)
            values, seconds = (), 0.0
        self._measured.pop(pool, None)
        if home in self._homes and any(value is not None for value in values):
            self._measured[pool] = (home, values)
            if len(self._measured) > MOST_POOLS:
                del self._measured[next(iter(self._measured))]
        await asyncio.sleep(seconds / CPU_SHARE)

    def _measure(self, pool: str, home: Home) -> tuple[Values, float]:
        """Also gives the processor time that it took."""
        started = time.thread_time()
        tables = self._reader.pool_at(pool, home)
        values: Values = ()
        if (tally := tables.tally()) and (view := PoolView.open(tables, pool)):
            figures = Counters(view.rule, tally).figures()
            stretch, recent = figures.stretch, figures.recent
            values = (stretch.value, stretch.low, stretch.high)
            values += (recent.brier_score, recent.log_loss, recent.par_error, figures.drift)
        return values, time.thread_time() - started
