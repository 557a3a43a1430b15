"""Consistent reads of one pool in Redis, across several round trips.

Every round trip also fetches the pool's `Meta` and `Config` rows. So opening a pool costs no extra trip, and
each trip shows whether a correction has been stored since the first trip.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from gradewire.engine.state.pool import CONFIG, META, epoch_of
from gradewire.engine.tables import Request
from gradewire.errors import RedisAway
from gradewire.queries.errors import BadQuery, NoSuchPool, NotFound
from gradewire.queries.view import PoolView
from gradewire.store.connection import Command
from gradewire.store.reader import Busy, PoolTables, StoredProgress

T = TypeVar("T")

RoundTrip = Callable[[Sequence[Command]], tuple[StoredProgress, list[Any]]]
"""Stands in for `PoolTables.run_with_progress`."""


class _Torn(Exception):
    """The pool's past changed between two round trips."""


class Snapshot:
    """One consistent reading of a pool, and the `Source` of the pool's view.

    New results may be stored during the reading, since they do not change the past. So may background work
    that had already begun: the reading could otherwise never finish, and the pool's summary reports that
    work. Any other change restarts the reading. The first round trip raises `NoSuchPool` unless `admits`
    accepts the pool.
    """

    def __init__(self, tables: PoolTables, admits: Callable[[PoolView], bool], trip: RoundTrip) -> None:
        self._trip = trip
        self.tables = tables
        self.name = tables.name
        self.has_moved = False
        """Whether two of its round trips saw different cursors."""
        self._admits = admits
        self._first: StoredProgress | None = None
        self._view: PoolView | None = None
        self._config_row: bytes | None = None

    @property
    def view(self) -> PoolView:
        if self._view is None:
            self.run([])
        assert self._view is not None
        return self._view

    @property
    def progress(self) -> StoredProgress:
        """How far the pool's partition had been stored at the first round trip."""
        if self._first is None:
            self.run([])
        assert self._first is not None
        return self._first

    def run(self, commands: Sequence[Command]) -> list[Any]:
        """Run read commands on the pool's keys atomically, in one round trip, and return the raw replies."""
        own_rows = ("HMGET", self.tables.table_key("pool"), META, CONFIG)
        progress, ((meta, config), *replies) = self._trip([own_rows, *commands])
        if self._view is None or self._first is None:
            view = PoolView.from_rows(self, self.name, meta, config)
            if view is None or not self._admits(view):
                raise NoSuchPool(self.name)
            self._view, self._first, self._config_row = view, progress, config
        elif progress != self._first:
            self.has_moved = True
            if progress.cursor < self._first.cursor or config != self._config_row:
                raise _Torn
            is_same_past = (
                epoch_of(meta) == self._view.pool_state.meta.epoch
                and progress.stagings == self._first.stagings
            )
            if not is_same_past and not self._view.has_background_work:
                raise _Torn
        return replies

    def read(self, requests: Sequence[Request]) -> Sequence[Sequence[bytes | None]]:
        return self.run([("HMGET", self.tables.table_key(table), *fields) for _, table, fields in requests])


def read_snapshot(
    tables: PoolTables,
    admits: Callable[[PoolView], bool],
    work: Callable[[Snapshot], T],
    trip: RoundTrip | None = None,
) -> T:
    """Run `work`, and run it again whenever a correction is stored between its round trips."""
    for _ in tables.attempts():
        snapshot = Snapshot(tables, admits, trip or tables.run_with_progress)
        try:
            return work(snapshot)
        except _Torn:
            continue
        except (RedisAway, NotFound, BadQuery):
            raise
        except Exception:
            if not snapshot.has_moved:  # If the pool moved, mismatched rows may be the cause, so retry.
                raise
    raise Busy(f"pool {tables.name} kept changing while it was read: try again when it is quieter")


def consistently(tables: PoolTables, work: Callable[[], T]) -> T:
    """Like `read_snapshot`, for work that reads the pool through a source of its own."""

    def between_two_looks(snapshot: Snapshot) -> T:
        try:
            snapshot.run([])
        except NoSuchPool:  # A pool that does not exist has no past that could change.
            return work()
        try:
            return work()
        finally:
            snapshot.run([])

    return read_snapshot(tables, lambda _: True, between_two_looks)
