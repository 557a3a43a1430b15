"""The way in to every pool. Synchronous and thread-safe."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from anyio import to_thread

from gradewire.analysis.health.models import Report
from gradewire.errors import RedisAway
from gradewire.queries.view import PoolView
from gradewire.settings import Home, Settings
from gradewire.store.keys import Keys
from gradewire.store.reader import PoolTables, Reader
from gradewire.web.problems import NotFound
from gradewire.web.read.answers import PoolSummary, Slice
from gradewire.web.read.pool import Pool
from gradewire.web.read.reports import Reports

T = TypeVar("T")

REDIS_SECONDS = 2.0
PATIENCE_SECONDS = 10.0

_log = logging.getLogger(__name__)


class Library:
    """Raises `NotFound` for what a viewer may not see, and `ServiceError` when it cannot answer."""

    def __init__(self, settings: Settings) -> None:
        self.reader = Reader(settings, REDIS_SECONDS, PATIENCE_SECONDS)
        self._prefix = settings.prefix
        self._away = False
        self._probing = threading.Lock()
        self._reports = Reports()

    def read(self, name: str, trusted: bool, work: Callable[[Pool], T], unmade: bool = False) -> T:
        """Run `work`, again if a correction landed under it. `unmade` admits a pool with only refusals."""
        with self._redis():
            tables = self.reader.pool(name)
            if tables is None:
                raise no_pool(name)

            def attempt() -> T:
                pool = self._open(tables, trusted)
                if pool is None or not (pool.view.meta.exists or unmade):
                    raise no_pool(name)
                return work(pool)

            return tables.consistently(attempt)

    def pools(self, trusted: bool, limit: int = 50, after: str = "") -> Slice[PoolSummary]:
        """In order of name."""
        found: list[PoolSummary] = []
        with self._redis():
            for name, home in self.reader.pools().items():
                pool = self._open(self.reader.pool_at(name, home), trusted) if name > after else None
                if pool and pool.view.meta.exists:
                    if len(found) == limit:
                        return Slice(found, found[-1].pool)
                    found.append(pool.summary())
        return Slice(found)

    def health(self, name: str, trusted: bool) -> Report:
        return self.read(name, trusted, self._reports.of)

    async def reaches(self, cursors: Mapping[Home, int], seconds: float) -> bool:
        """As `Reader.wait_for`, but it holds no thread while it waits."""

        def look() -> bool:
            with self._redis():
                return self.reader.wait_for(cursors, 0)

        started = time.monotonic()
        while not await to_thread.run_sync(look):
            if (waited := time.monotonic() - started) > seconds:
                return False
            await asyncio.sleep(min(0.001 + waited / 4, 0.1))
        return True

    def ping(self) -> None:
        with self._redis():
            self.reader.ping()

    def _open(self, tables: PoolTables, trusted: bool) -> Pool | None:
        view = PoolView.open(tables, tables.name)
        heads_key = Keys(self._prefix, tables.home).table(tables.name, "heads")
        pool = view and Pool(tables, heads_key, view, trusted)
        return pool if pool and pool.sight.sees_pool else None

    @contextmanager
    def _redis(self) -> Iterator[None]:
        """While Redis is away one request at a time looks for it, and the rest fail at once."""
        try:
            if self._away:
                self._probe()
            yield
        except RedisAway as error:
            if not self._away:
                _log.warning("%s", error)
            self._away = True
            raise

    def _probe(self) -> None:
        if not self._probing.acquire(timeout=0.05):
            raise RedisAway("Redis is away")
        try:
            self.reader.ping()
            self._away = False
        finally:
            self._probing.release()


def no_pool(name: str) -> NotFound:
    return NotFound(f"there is no pool {name!r:.80}")
