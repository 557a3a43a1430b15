"""Reads and writes one partition's tables in Redis, for the worker that owns the partition.

Every write goes through one script, which refuses unless the partition's stamp is the one that this writer
last left. The stamp changes with every write. So a wipe, a rollback, a command that is sent twice and another
owner all show as a wrong stamp. After any exception, discard the writer.
"""

import secrets
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, AnyStr, NamedTuple

import msgspec

from gradewire.checkpoint import FORMAT, Checkpoint, Fingerprint
from gradewire.engine.packing import PackedRows
from gradewire.engine.tables import Part, Request
from gradewire.errors import Halt, RedisAway, Surprise
from gradewire.settings import Home
from gradewire.store.chunks import WRITE_VALUES, Chunks, Write, write
from gradewire.store.connection import HOSTED_ARGUMENTS, Command, Connection, pack
from gradewire.store.disk import DiskCleaner
from gradewire.store.keys import Keys, applying_field, check_format, directory_key, fields_in
from gradewire.store.scanning import scan_rows

SERVER_CHECK_SECONDS = 5.0

# The first line makes Redis refuse the whole script when it is out of memory, not stop half way.
# ARGV is the expected stamp, the new one, and for each write its command, its size and its arguments.
_GUARDED_WRITE = """#!lua
if (redis.call('HGET', KEYS[1], 'stamp') or '') ~= ARGV[1] then return 0 end
local at = 3
for key = 2, #KEYS do
    local last = at + 1 + tonumber(ARGV[at + 1])
    redis.call(ARGV[at], KEYS[key], unpack(ARGV, at + 2, last))
    at = last + 1
end
redis.call('HSET', KEYS[1], 'stamp', ARGV[2])
return 1
"""


class Position(NamedTuple):
    """The checkpoint up to which a partition's tables are written."""

    checkpoint: Checkpoint = Checkpoint()
    # The checkpoint's offset in the changelog. None if the tables predate the changelog.
    offset: int | None = None


class TableWriter:
    """Only one thread may write. `read` and `check` may run in other threads meanwhile."""

    def __init__(self, redis: Connection, prefix: str, home: Home) -> None:
        self._redis = redis
        self._home = home
        self._keys = Keys(prefix, home)
        self._directory = directory_key(prefix)
        self._owner = secrets.token_hex(8)
        self._writes = 0
        self._closed = self._limits_arguments = False
        self._server_checked_at = 0.0
        self._newest_pool: str | None = None
        self._disk = DiskCleaner(redis, self._keys.state)
        self._removals = self._rewritten_after = 0
        self.pools: set[str] = set()
        self.is_restoring = False

    def take_over(self) -> Position:
        """Fence the last owner, finish or drop its staged batch, and return the tables' position.

        This also writes the current format number, so earlier releases refuse the tables from now on.
        """
        self._check_server()
        keys = self._keys
        self._limits_arguments = self._redis.limits_arguments(keys.state)
        flat, pools = self._redis.atomically(keys.state, [("HGETALL", keys.state), ("SMEMBERS", keys.pools)])
        state = {name.decode(): value for name, value in zip(flat[::2], flat[1::2], strict=True)}
        check_format(state.get("format"))
        self._write([write("HSET", keys.state, "format", FORMAT)], expected=state.get("stamp", b""))
        if "applying" in state:
            self._drain()
        else:
            self._write([write("UNLINK", keys.staged)])
        self._list_in_directory([pool.decode() for pool in pools])
        self.is_restoring, self._rewritten_after = "restoring" in state, int(state.get("rewritten_after", 0))
        if "checkpoint" in state:
            return Position(
                msgspec.json.decode(state["checkpoint"], type=Checkpoint), int(state["checkpoint_offset"])
            )
        last = Fingerprint(*map(int, state["last"].split())) if state.get("last") else None
        return Position(Checkpoint(int(state.get("cursor", 0)), last))

    def piece_counts(self) -> dict[bytes, int]:
        (flat,) = self._read([("HGETALL", self._keys.pieces)])
        return dict(zip(flat[::2], map(int, flat[1::2]), strict=True))

    def scan(self) -> Iterator[PackedRows]:
        self.read([])
        return scan_rows(self._redis, self._keys)

    def read(self, requests: Sequence[Request]) -> Sequence[Sequence[bytes | None]]:
        """Read rows for the engine.

        The stamp is checked, so that a lost write is not taken for a missing row.
        """
        table_key = self._keys.part
        return self._read([("HMGET", table_key(pool, table), *fields) for pool, table, fields in requests])

    def marks_after(self, pool: str, after: bytes, count: int) -> list[bytes]:
        marks: list[bytes] = self._read([self._keys.read_marks(pool, after, count)])[0]
        return marks

    def some_fields(self, pool: str, part: Part, count: int) -> list[Any]:
        return fields_in(part, self._read([self._keys.read_some_fields(pool, part, count)])[0])

    def _read(self, commands: Sequence[Command]) -> list[Any]:
        state, writes = self._keys.state, self._writes
        stamp, *replies = self._redis.atomically(state, [("HGET", state, "stamp"), *commands])
        self.check_stamp(stamp, writes)
        return replies

    def check(self) -> None:
        """Raise `Surprise` if Redis has lost anything, or has another owner."""
        self.read([])
        if time.monotonic() - self._server_checked_at > SERVER_CHECK_SECONDS:
            self._check_server()  # Its eviction policy can be changed while it runs.
        pool = self._newest_pool  # Under Cluster the directory is on another node, and can be lost alone.
        if pool and not self._redis.call(self._directory, "HEXISTS", self._directory, pool):
            raise Surprise("Redis has lost the directory of pools")

    def clean_disk(self) -> None:
        """Have Redis's append-only file rewritten, if it still has rows that were erased or deleted."""
        if (removals := self._removals) > self._rewritten_after and self._disk.rewrite():
            self._rewritten_after = removals  # The next write records it.

    def close(self) -> None:
        """Make a thread that is still using this writer fail at its next read or write."""
        self._closed = True

    def check_stamp(self, stamp: bytes | None, writes: int) -> None:
        owner, _, count = (stamp or b"").decode().partition(":")
        if self._closed or owner != self._owner or int(count) < writes:
            raise Surprise("Redis has lost writes, or another worker has the partition")

    def chunks_of(self, rows: PackedRows) -> Chunks:
        return Chunks(rows, self._keys, self._limits_arguments)

    def begin_restore(self, pools: Iterable[str]) -> None:
        """Refuse readers of these pools, and of the partition's other pools, until `end_restore`."""
        if not self.is_restoring:
            self._write([write("HSET", self._keys.state, "restoring", 1)])
            self.is_restoring = True
        self._add_pools(pools)

    def end_restore(self) -> None:
        if self.is_restoring:
            self._write([write("HDEL", self._keys.state, "restoring")])
            self.is_restoring = False

    def empty(self) -> None:
        """Remove the partition's tables, during a restore."""
        keys = self._keys
        forget = write("HDEL", keys.state, "cursor", "last", "checkpoint", "checkpoint_offset")
        self._write([forget, write("UNLINK", keys.pieces)])
        for pool in self.pools:
            self._write([write("UNLINK", key) for key in keys.of_pool(pool)])

    def load(self, chunks: Chunks, pieces: Mapping[bytes, int]) -> None:
        """Write rows during a restore, when nobody reads them and they need not appear together."""
        self._add_pools(chunks.pools)
        for chunk in chain([self._count_pieces(pieces) + chunks.first], chunks.rest):
            self._write(chunk)

    def store(self, chunks: Chunks, position: Position, pieces: Mapping[bytes, int] = {}) -> None:
        """Write a batch's changes and move the cursor, so that readers see all of it or none."""
        keys, (checkpoint, offset) = self._keys, position
        new_pools = [pool for pool in chunks.pools if pool not in self.pools]
        self._list_in_directory(new_pools)
        state: list[str | bytes | int] = [
            "cursor",
            checkpoint.cursor,
            "rewritten_after",
            self._rewritten_after,
        ]
        if offset is None:
            state += ["last", " ".join(map(str, checkpoint.last or ()))]
        else:
            state += ["checkpoint", msgspec.json.encode(checkpoint), "checkpoint_offset", offset]
        commit = [write("HSET", keys.state, *state), *self._count_pieces(pieces)]
        commit += [write("SADD", keys.pools, *some) for some in _in_groups(new_pools)]
        self._commit(chunks, commit)
        self._removals = checkpoint.removals

    def _commit(self, chunks: Chunks, commit: list[Write]) -> None:
        keys = self._keys
        second = next(chunks.rest, None)
        if second is None:
            self._write(chunks.first + commit)
            return
        for chunk in chain([chunks.first, second], chunks.rest):
            self.stage(chunk)
        marks = ["applying", *map(applying_field, chunks.pools)]
        commit += [
            write("HSET", keys.state, *(part for mark in some for part in (mark, "1")))
            for some in _in_groups(marks)
        ]
        self._write([*commit, write("HINCRBY", keys.state, "stagings", 1)])
        self._drain()

    def stage(self, chunk: list[Write]) -> None:
        self._write([write("RPUSH", self._keys.staged, msgspec.msgpack.encode(chunk))])

    def apply(self, chunk: list[Write]) -> None:
        self._write([*chunk, write("LTRIM", self._keys.staged, 1, -1)])

    def _drain(self) -> None:
        keys = self._keys
        while staged := self._read([("LINDEX", keys.staged, 0)])[0]:
            self.apply(msgspec.msgpack.decode(staged, type=list[Write]))
        (fields,) = self._read([("HKEYS", keys.state)])
        marks = [field for field in fields if field.startswith(b"applying")]
        self._write([write("HDEL", keys.state, *some) for some in _in_groups(marks)])

    def _write(self, writes: list[Write], expected: bytes | None = None) -> None:
        if self._closed:
            raise Surprise("the partition has been given up")
        if expected is None:
            expected = f"{self._owner}:{self._writes}".encode()
        state = self._keys.state
        keys = [key.encode() for key in (state, *(one.key for one in writes))]
        stamp = f"{self._owner}:{self._writes + 1}".encode()
        start = [b"EVAL", _GUARDED_WRITE.encode(), b"%d" % len(keys), *keys, expected, stamp]
        values = len(start) + sum(one.values for one in writes)
        if self._limits_arguments and values > HOSTED_ARGUMENTS:
            raise RedisAway(
                f"a batch needs {values:,} arguments, and this Redis allows {HOSTED_ARGUMENTS:,}: "
                "spread the pools over more partitions, or use a Redis without that limit"
            )
        if not self._redis.call_packed(state, values, [pack(start), *(one.packed for one in writes)]):
            raise Surprise("Redis has lost writes, or another worker has the partition")
        self._writes += 1

    def _count_pieces(self, pieces: Mapping[bytes, int]) -> list[Write]:
        key = self._keys.pieces
        return [
            write("HSET", key, row, count) if count else write("HDEL", key, row)
            for row, count in pieces.items()
        ]

    def _add_pools(self, pools: Iterable[str]) -> None:
        if new_pools := [pool for pool in pools if pool not in self.pools]:
            self._list_in_directory(new_pools)
            for some in _in_groups(new_pools):
                self._write([write("SADD", self._keys.pools, *some)])

    def _list_in_directory(self, pools: list[str]) -> None:
        for part in _in_groups(pools):
            entries: Iterable[str] = chain.from_iterable((pool, str(self._home)) for pool in part)
            self._redis.call(self._directory, "HSET", self._directory, *entries)
            self.pools.update(part)
            self._newest_pool = part[-1]

    def _check_server(self) -> None:
        with self._redis.node(self._keys.state) as node:
            info: Any = node.info()
        self._server_checked_at = time.monotonic()
        if int(str(info["redis_version"]).split(".")[0]) < 7:
            raise Halt(f"Redis is version {info['redis_version']}: Gradewire needs 7 or later")
        if evicts_any_key(policy := info.get("maxmemory_policy", "")):
            raise Halt(f"Redis may drop rows under maxmemory-policy {policy}: set it to noeviction")


def _in_groups(names: list[AnyStr]) -> Iterator[list[AnyStr]]:
    """Split names into groups that fit in one command, with a value for each name."""
    size = WRITE_VALUES // 2
    return (names[start : start + size] for start in range(0, len(names), size))


def evicts_any_key(policy: str) -> bool:
    """Whether a maxmemory-policy can evict rows. The "volatile" policies evict only keys with an expiry."""
    return policy.startswith("allkeys")
