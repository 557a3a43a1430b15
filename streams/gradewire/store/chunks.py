"""Turns packed rows into Redis commands, in chunks that one script can run."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from gradewire.engine.packing import PackedRows
from gradewire.engine.tables import TABLES
from gradewire.store.connection import pack
from gradewire.store.keys import Keys

WRITE_VALUES = 2_000  # The arguments of one command. Lua's `unpack` fails above about 8,000.
CHUNK_VALUES = 400_000
HOSTED_CHUNK_VALUES = 3_000  # Leaves room under `HOSTED_ARGUMENTS` for the checkpoint.
CHUNK_BYTES = 60_000_000


class Write(NamedTuple):
    """A command on one key.

    `packed` holds `values` strings: its name, its argument count and its arguments.
    """

    key: str
    values: int
    packed: bytes


def write(command: str, key: str, *arguments: str | bytes | int) -> Write:
    encoded = [one if isinstance(one, bytes) else str(one).encode() for one in arguments]
    return _packed_write(command, key, encoded)


class Chunks:
    """A batch's writes. The first chunk is packed at once, and any others lazily.

    Only a very large batch has more than one chunk.
    """

    def __init__(self, rows: PackedRows, keys: Keys, limits_arguments: bool) -> None:
        self.pools = list(dict.fromkeys(pool for pool, _ in rows))
        self.rest = _chunks(rows, keys, HOSTED_CHUNK_VALUES if limits_arguments else CHUNK_VALUES)
        self.first = next(self.rest)


def _chunks(rows: PackedRows, keys: Keys, most_values: int) -> Iterator[list[Write]]:
    chunk: list[Write] = []
    values = size = 0
    for one in _writes_for(rows, keys):
        if chunk and (values + 1 + one.values > most_values or size >= CHUNK_BYTES):
            yield chunk
            chunk, values, size = [], 0, 0
        chunk.append(one)
        values += 1 + one.values  # Its key is an argument too.
        size += len(one.packed)
    yield chunk


def _packed_write(command: str, key: str, arguments: Sequence[bytes]) -> Write:
    return Write(key, 2 + len(arguments), pack([command.encode(), b"%d" % len(arguments), *arguments]))


def _writes_for(rows: PackedRows, keys: Keys) -> Iterator[Write]:
    for (pool, part), changed in rows.items():
        key, is_hash = keys.part(pool, part), part in TABLES
        for kept, removed in _sets_and_removals(changed):
            if kept:
                pairs = kept.items() if is_hash else zip(kept.values(), kept, strict=True)
                yield _packed_write("HSET" if is_hash else "ZADD", key, list(chain.from_iterable(pairs)))
            if removed:
                yield _packed_write("HDEL" if is_hash else "ZREM", key, removed)


def _sets_and_removals(
    changed: dict[bytes, bytes | None],
) -> Iterator[tuple[dict[bytes, bytes], list[bytes]]]:
    """Yield the rows to set and the names to remove, in groups small enough for one command."""
    items = iter(changed.items())
    while some := dict(islice(items, WRITE_VALUES // 2)):
        removed = [name for name, value in some.items() if value is None]
        for name in removed:
            del some[name]
        yield some, removed  # type: ignore[misc]
