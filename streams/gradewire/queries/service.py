"""Opens pools by name, with a viewer's rights."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from anyio import to_thread

from gradewire.errors import RedisAway
from gradewire.queries import limits
from gradewire.queries.answers import Paged, PoolSummary
from gradewire.queries.errors import NoSuchPool
from gradewire.queries.pool import VisiblePool
from gradewire.queries.privacy import sees_pool
from gradewire.queries.ranking import RankedJson
from gradewire.queries.snapshot import RoundTrip, Snapshot, read_snapshot
from gradewire.queries.view import PoolView
from gradewire.rights import Rights
from gradewire.settings import Home
from gradewire.store.connection import Command
from gradewire.store.reader import PoolTables, Reader, Restoring, StoredProgress

T = TypeVar("T")

_REMEMBERED_POOLS = 10_000

_log = logging.getLogger(__name__)


class QueryService:
    """Thread-safe. Raises `NotFound` for what a viewer may not see, and `ServiceError` if Redis fails."""

    def __init__(self, reader: Reader, expected_partitions: Callable[[], Iterable[Home]] = tuple) -> None:
        """`expected_partitions` lets the service tell a wiped Redis from one that has never had a pool."""
        self.reader = reader
        self._expected_partitions = expected_partitions
        self._tables: dict[str, PoolTables] = {}
        self._redis_is_away = False
        self._probing = threading.Lock()

    def read(self, name: str, rights: Rights, work: Callable[[VisiblePool], T], unmade: bool = False) -> T:
        """Run `work` on a pool, and run it again if a correction is stored meanwhile.

        With `unmade`, a name that has had only voids and refused records counts as a pool.
        """
        with self._failing_fast():
            if remembered := self.remembered(name):
                with suppress(NoSuchPool):  # The name may have been freed, and taken on another partition.
                    return read_tables(remembered, rights, work, unmade)
            for is_last_try in False, True:  # A restore may end between the first try and the check for one.
                if tables := self._look_up(name):
                    with suppress(NoSuchPool):
                        return read_tables(tables, rights, work, unmade)
                if not is_last_try and self.is_restoring():
                    raise Restoring
            raise NoSuchPool(name)

    def _look_up(self, name: str) -> PoolTables | None:
        if tables := self.reader.pool(name):
            if len(self._tables) >= _REMEMBERED_POOLS:
                self._tables.clear()
            self._tables[name] = tables
        return tables

    def is_restoring(self) -> bool:
        """Whether pools may be missing from Redis, because a partition is being restored or waits to be."""
        with self._failing_fast():
            return bool(self.reader.replays()) or any(
                self.reader.checkpoint_offset(home) < 0 for home in self._expected_partitions()
            )

    def remembered(self, name: str) -> PoolTables | None:
        """The pool's tables as they were last found. None if the pool is not cached, or Redis is away."""
        return None if self._redis_is_away else self._tables.get(name)

    def trip(self, tables: PoolTables, commands: Sequence[Command]) -> tuple[StoredProgress, list[Any]]:
        with self._failing_fast():
            return tables.run_with_progress(commands)

    def pools(self, rights: Rights, limit: int = 50, after: str = "") -> Paged[PoolSummary]:
        return self.read_each(rights, VisiblePool.summary, limit, after)

    def pool_names(self, rights: Rights, limit: int) -> list[str]:
        return self.read_each(rights, lambda pool: pool.name, limit).items

    def read_each(
        self, rights: Rights, work: Callable[[VisiblePool], T], limit: int, after: str = ""
    ) -> Paged[T]:
        """Run `work` on a page of the pools that the viewer may see, in order of name."""
        found: dict[str, T] = {}
        with self._failing_fast():
            for name, home in self.reader.pools().items():
                if name <= after:
                    continue
                tables = self.reader.pool_at(name, home)
                with suppress(NoSuchPool, Restoring):
                    if len(found) == limit:
                        read_tables(
                            tables, rights, lambda _: None
                        )  # Raises unless the viewer sees this pool.
                        return Paged(list(found.values()), max(found))
                    found[name] = read_tables(tables, rights, work)
        return Paged(list(found.values()))

    def player_in_pools(
        self, player: str, rights: Rights, pools: Collection[str] = (), limit: int = 50, after: str = ""
    ) -> Paged[RankedJson]:
        """A player's current grade in each pool where they have one, in order of pool.

        With no `pools` it looks in all. A page may be short, with a `next`.
        """
        found: list[RankedJson] = []
        with self._failing_fast():
            homes = self.reader.pools()
            names = [name for name in homes if name > after and (not pools or name in pools)]
            for scanned, name in enumerate(names, 1):
                with suppress(NoSuchPool):
                    tables = self.reader.pool_at(name, homes[name])
                    found += read_tables(tables, rights, lambda pool: pool.ranking.players([player]))
                    # Stop only at a visible pool, so that `next` never names a hidden pool.
                    if scanned < len(names) and (len(found) == limit or scanned >= limits.SCANNED_POOLS):
                        return Paged(found, name)
        if not found and self.is_restoring():
            raise Restoring
        return Paged(found)

    def version(self, pool: str, home: Home) -> int:
        """The highest version that the pool had published when Redis was last written."""
        view = PoolView.open(self.reader.pool_at(pool, home), pool)
        return view.pool_state.meta.version if view else 0

    async def reaches(self, cursors: Mapping[Home, int], seconds: float) -> bool:
        """Like `Reader.wait_for`, but without holding a thread while it waits."""
        return await self.comes_true(lambda: self.reader.wait_for(cursors, 0), seconds)

    async def comes_true(self, condition: Callable[[], bool], seconds: float) -> bool:
        """Poll a condition that reads Redis. Returns False if it is still false after `seconds`."""

        def look() -> bool:
            with self._failing_fast():
                return condition()

        started = time.monotonic()
        while not await to_thread.run_sync(look):
            if (waited := time.monotonic() - started) > seconds:
                return False
            await asyncio.sleep(min(0.001 + waited / 4, 0.1))
        return True

    def ping(self) -> None:
        with self._failing_fast():
            self.reader.ping()

    @contextmanager
    def _failing_fast(self) -> Iterator[None]:
        """While Redis is away, let one request at a time probe it, and fail the other requests at once."""
        try:
            if self._redis_is_away:
                self._probe()
            yield
        except RedisAway as error:
            if not self._redis_is_away:
                _log.warning("%s", error)
            self._redis_is_away = True
            raise

    def _probe(self) -> None:
        if not self._probing.acquire(timeout=0.05):
            raise RedisAway("Redis is away")
        try:
            self.reader.ping()
            self._redis_is_away = False
        finally:
            self._probing.release()


def read_tables(
    tables: PoolTables,
    rights: Rights,
    work: Callable[[VisiblePool], T],
    unmade: bool = False,
    trip: RoundTrip | None = None,
) -> T:
    def admits(view: PoolView) -> bool:
        return (view.status.exists or unmade) and sees_pool(rights, view)

    def answer(snapshot: Snapshot) -> T:
        result = work(VisiblePool(snapshot, rights))
        _ = snapshot.view  # Work that read nothing must still fail for a pool that is not there.
        return result

    return read_snapshot(tables, admits, answer, trip)
