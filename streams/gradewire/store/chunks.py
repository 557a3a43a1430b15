"""Turns the engine's changes into Redis commands, in chunks that one script can run."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from msgspec import json

from gradewire.engine.tables import DROPPED_TABLES, PoolChanges
from gradewire.store.connection import pack
from gradewire.store.keys import Keys

WRITE_VALUES = 2_000  # Lua's `unpack` takes about 8,000.
CHUNK_VALUES = 300_000
CHUNK_BYTES = 40_000_000


class Write(NamedTuple):
    """A command on one key. The script is given its name, its count of arguments, and those."""

    key: str
    values: int
    packed: bytes


def write(command: str, key: str, *arguments: str | bytes | int) -> Write:
    encoded = [one if isinstance(one, bytes) else str(one).encode() for one in arguments]
    return _packed_write(command, key, encoded)


class Chunks:
    """The first chunk is packed at once. Only a large re-rate has more, and those are packed as needed."""

    def __init__(self, changes: Mapping[str, PoolChanges], keys: Keys) -> None:
        self.pools = list(changes)
        self.rest = _chunks(changes, keys)
        self.first = next(self.rest)


def _chunks(changes: Mapping[str, PoolChanges], keys: Keys) -> Iterator[list[Write]]:
    chunk: list[Write] = []
    values = size = 0
    for one in _writes_for(changes, keys):
        if values >= CHUNK_VALUES or size >= CHUNK_BYTES:
            yield chunk
            chunk, values, size = [], 0, 0
        chunk.append(one)
        values += one.values
        size += len(one.packed)
    yield chunk


def _packed_write(command: str, key: str, arguments: Sequence[bytes]) -> Write:
    return Write(key, 2 + len(arguments), pack([command.encode(), b"%d" % len(arguments), *arguments]))


def _writes_for(changes: Mapping[str, PoolChanges], keys: Keys) -> Iterator[Write]:
    for pool, change in changes.items():
        if change.drops_tables:
            yield from (write("UNLINK", key) for key in keys.of_pool(pool, DROPPED_TABLES))
        for table, rows in change.rows.items():
            for kept, dropped in _pieces(rows):
                if kept:
                    yield _packed_write(
                        "HSET", keys.table(pool, table), list(chain.from_iterable(kept.items()))
                    )
                if dropped:
                    yield _packed_write("HDEL", keys.table(pool, table), dropped)
        for board, members in change.boards.items():
            for kept, dropped in _pieces(members):
                if kept:
                    yield _packed_write("ZADD", keys.board(pool, board), _scored(kept, pool))
                if dropped:
                    yield write("ZREM", keys.board(pool, board), *dropped)
        marks = {mark: b"0" if stands else None for mark, stands in change.marks.items()}
        for kept, dropped in _pieces(marks):
            if kept:
                scored = chain.from_iterable(zip(kept.values(), kept, strict=True))
                yield _packed_write("ZADD", keys.worklist(pool), list(scored))
            if dropped:
                yield _packed_write("ZREM", keys.worklist(pool), dropped)
        tally = keys.tally(pool)
        for counter, amount in change.tally.items():
            yield _packed_write("HINCRBY", tally, [counter.encode(), b"%d" % amount])


def _pieces(changed: dict[Any, Any]) -> Iterator[tuple[dict[Any, Any], list[Any]]]:
    """What is set and what is removed, a command's worth at a time."""
    items = iter(changed.items())
    while some := dict(islice(items, WRITE_VALUES // 2)):
        dropped = [name for name, value in some.items() if value is None]
        for name in dropped:
            del some[name]
        yield some, dropped


def _scored(grades: dict[str, float], pool: str) -> list[bytes]:
    numbers = json.encode(list(grades.values()))  # As exact as `repr`, and several times quicker.
    if b"null" in numbers:  # Redis would refuse it with the script half done.
        raise ValueError(f"a grade in pool {pool} is not a number")
    return list(chain.from_iterable(zip(numbers[1:-1].split(b","), map(str.encode, grades), strict=True)))
