"""Reads the tables in Redis for the commands and the API. Synchronous and thread-safe."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Self, TypeVar

import redis

from gradewire.engine.tables import Board, Part, Request, Table
from gradewire.errors import RedisAway, ServiceError
from gradewire.settings import Home, Settings
from gradewire.store.connection import Command, Connection
from gradewire.store.keys import Keys, applying_field, check_format, directory_key, fields_in
from gradewire.store.presence import Presence, RestoreProgress, read_presence

T = TypeVar("T")

SCAN_ROWS = 2_000
MEMORY_SAMPLES = 200  # How many rows of each table Redis samples to estimate its size.


class Busy(ServiceError):
    """A pool cannot be read now, for example because it keeps changing. Trying again may work."""


class Restoring(Busy):
    """Redis is being filled from Kafka, so its grades would be those of an earlier time."""

    def __init__(self) -> None:
        super().__init__("the tables are being restored from Kafka: try again shortly")


class StoredProgress(NamedTuple):
    """How far a partition has been stored."""

    cursor: int
    stagings: int


class Reader:
    """Every method raises `RedisAway` at once if Redis is away, and `Halt` for a newer storage format."""

    def __init__(self, settings: Settings, timeout_seconds: float = 5.0, patience_seconds: float = 60.0):
        self._redis = Connection(settings, timeout_seconds)
        self._prefix = settings.prefix
        self._patience_seconds = patience_seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._redis.close()

    def ping(self) -> None:
        self._redis.call(directory_key(self._prefix), "PING")

    def pools(self) -> dict[str, Home]:
        """Each pool's home, sorted by name. It includes names that have had only voids or refused records."""
        key = directory_key(self._prefix)
        flat = [text.decode() for text in self._redis.call(key, "HGETALL", key)]
        return {pool: Home.parse(home) for pool, home in sorted(_pairs(flat))}

    def home(self, pool: str) -> Home | None:
        key = directory_key(self._prefix)
        home = self._redis.call(key, "HGET", key, pool.encode(errors="replace"))
        return Home.parse(home.decode()) if home else None

    def pool(self, pool: str) -> "PoolTables | None":
        home = self.home(pool)
        return None if home is None else self.pool_at(pool, home)

    def pool_at(self, pool: str, home: Home) -> "PoolTables":
        return PoolTables(self._redis, Keys(self._prefix, home), pool, home, self._patience_seconds)

    def read(self, requests: Sequence[Request]) -> Sequence[Sequence[bytes | None]]:
        """Read rows of any pools. An unknown pool reads as empty. For one pool, `pool` is quicker."""
        rows: dict[int, Sequence[bytes | None]] = {}
        for name in {request[0] for request in requests}:
            own = {index: request for index, request in enumerate(requests) if request[0] == name}
            if tables := self.pool(name):
                rows.update(zip(own, tables.read(list(own.values())), strict=True))
        return [rows.get(index) or [None] * len(request[2]) for index, request in enumerate(requests)]

    def marks_after(self, pool: str, after: bytes, count: int) -> list[bytes]:
        tables = self.pool(pool)
        return tables.marks_after(pool, after, count) if tables else []

    def some_fields(self, pool: str, part: Part, count: int) -> list[Any]:
        tables = self.pool(pool)
        return tables.some_fields(pool, part, count) if tables else []

    def checkpoint_offset(self, home: Home) -> int:
        """The changelog offset that a partition's tables have reached, or -1 if they are incomplete."""
        key = Keys(self._prefix, home).state
        restoring, offset = self._redis.call(key, "HMGET", key, "restoring", "checkpoint_offset")
        return -1 if restoring or offset is None else int(offset)

    def cursor(self, home: Home) -> int:
        """The offset of the partition's first record that is not in the tables."""
        key = Keys(self._prefix, home).state
        version, restoring, cursor = self._redis.call(key, "HMGET", key, "format", "restoring", "cursor")
        check_format(version)
        return 0 if restoring else int(cursor or 0)

    def wait_for(self, cursors: Mapping[Home, int], timeout_seconds: float) -> bool:
        """Wait until each cursor reaches its offset, and return False on a timeout.

        To wait for a record, give the record's offset plus one.
        """
        behind = dict(cursors)
        for _ in _attempts(timeout_seconds):
            behind = {home: offset for home, offset in behind.items() if self.cursor(home) < offset}
            if not behind:
                return True
        return False

    def workers(self) -> list[Presence]:
        return read_presence(self._redis, self._prefix)

    def replays(self) -> list[RestoreProgress]:
        """The partitions that workers were restoring a second ago. Their pools may be missing from Redis."""
        return sorted(replay for worker in self.workers() for replay in worker.replays)


class PoolTables:
    """One pool's tables, usable as the engine's `Source`. Reads wait while a staged change is applied."""

    def __init__(self, redis: Connection, keys: Keys, name: str, home: Home, patience_seconds: float):
        self._redis = redis
        self._keys = keys
        self._patience_seconds = patience_seconds
        self.name = name
        self.home = home

    def read(self, requests: Sequence[Request]) -> Sequence[Sequence[bytes | None]]:
        table_key = self._keys.part
        return self.run([("HMGET", table_key(pool, table), *fields) for pool, table, fields in requests])

    def marks_after(self, pool: str, after: bytes, count: int) -> list[bytes]:
        marks: list[bytes] = self.run([self._keys.read_marks(pool, after, count)])[0]
        return marks

    def some_fields(self, pool: str, part: Part, count: int) -> list[Any]:
        return fields_in(part, self.run([self._keys.read_some_fields(pool, part, count)])[0])

    def run(self, commands: Sequence[Command]) -> list[Any]:
        """Run read commands on this pool's keys atomically, in one round trip, and return the raw replies."""
        return self.run_with_progress(commands)[1]

    def table_key(self, table: Table) -> str:
        return self._keys.part(self.name, table)

    def board_key(self, board: Board) -> str:
        return self._keys.part(self.name, board)

    def client(self) -> AbstractContextManager[redis.Redis]:
        """A client of the Redis node that holds this pool. Its reads do not wait for a staged change."""
        return self._redis.node(self._keys.state)

    def tally(self) -> dict[str, int]:
        (flat,) = self.run([("HGETALL", self._keys.part(self.name, "tally"))])
        return {counter.decode(): int(amount) for counter, amount in _pairs(flat)}

    def table(self, table: Table) -> dict[bytes, bytes]:
        """A whole table, read in pieces so that Redis is not held up."""
        key = self._keys.part(self.name, table)
        rows: dict[bytes, bytes] = {}
        position = b"0"
        while True:
            ((position, flat),) = self.run([("HSCAN", key, position, "COUNT", SCAN_ROWS)])
            rows.update(_pairs(flat))
            if position == b"0":
                return rows

    def memory_bytes(self) -> int | None:
        """Redis's estimate of the pool's size, or None if Redis refuses the MEMORY command."""
        keys = self._keys.of_pool(self.name)
        try:
            sizes = self.run([("MEMORY", "USAGE", key, "SAMPLES", MEMORY_SAMPLES) for key in keys])
        except RedisAway as error:
            if isinstance(error.__cause__, redis.ResponseError):
                return None
            raise
        return sum(filter(None, sizes))

    def cursor(self) -> int:
        return self.run_with_progress([])[0].cursor

    def attempts(self) -> Iterator[None]:
        """Yield at once, and then after growing pauses, for as long as a reader should keep trying."""
        return _attempts(self._patience_seconds)

    def run_with_progress(self, commands: Sequence[Command]) -> tuple[StoredProgress, list[Any]]:
        key = self._keys.state
        look = ("HMGET", key, "format", applying_field(self.name), "restoring", "cursor", "stagings")
        for _ in _attempts(self._patience_seconds):
            (version, applying, restoring, *progress), *replies = self._at_one_instant([look, *commands])
            check_format(version)
            if restoring:
                raise Restoring
            if not applying:
                return StoredProgress(*(int(number or 0) for number in progress)), replies
        raise Busy(
            f"a large change to pool {self.name} is still being stored: check that a worker is running"
        )

    def _at_one_instant(self, commands: Sequence[Command]) -> list[Any]:
        key = self._keys.state
        try:
            return self._redis.atomically(key, commands)
        except RedisAway as error:
            if not isinstance(error.__cause__, redis.exceptions.OutOfMemoryError):
                raise
            # A full Redis refuses any transaction, even one of reads. So read one by one, and use the
            # stamp to check that nothing was written meanwhile.
            stamp = ("HGET", key, "stamp")
            one_by_one: list[Any] = [stamp, *commands, stamp]
            before, *replies, after = [self._redis.call(key, *command) for command in one_by_one]
            if before != after:
                raise
            return replies


def _pairs(flat: list[T]) -> Iterator[tuple[T, T]]:
    return zip(flat[::2], flat[1::2], strict=True)


def _attempts(seconds: float) -> Iterator[None]:
    """Yield at once, and then after growing pauses until the time is up."""
    deadline = time.monotonic() + seconds
    pause = 0.001
    yield
    while time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
        yield
