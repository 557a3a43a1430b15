"""Turns the engine's changes into Redis commands, in chunks that one script can run."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from math import isnan
from typing import Any

from gradewire.engine.table import PoolChanges
from gradewire.store.keys import Keys

Write = tuple[str, str, Sequence[Any]]
"""A command, its key and its other arguments."""

WRITE_VALUES = 2_000  # Lua's `unpack` takes about 8,000.
CHUNK_VALUES = 250_000
CHUNK_BYTES = 32_000_000


def chunks_of(changes: Mapping[str, PoolChanges], keys: Keys) -> Iterator[list[Write]]:
    """At least one chunk."""
    chunk: list[Write] = []
    values = size = 0
    for command, key, arguments in _writes(changes, keys):
        for start in range(0, len(arguments), WRITE_VALUES):
            if values >= CHUNK_VALUES or size >= CHUNK_BYTES:
                yield chunk
                chunk, values, size = [], 0, 0
            part = arguments[start : start + WRITE_VALUES]
            chunk.append((command, key, part))
            values += len(part)
            size += sum(map(len, part)) if command == "HSET" else 0
    yield chunk


def _writes(changes: Mapping[str, PoolChanges], keys: Keys) -> Iterator[Write]:
    for pool, change in changes.items():
        for table, rows in change.rows.items():
            kept, dropped = _split(rows)
            yield "HSET", keys.table(pool, table), list(chain.from_iterable(kept.items()))
            yield "HDEL", keys.table(pool, table), dropped
        for board, members in change.boards.items():
            kept, dropped = _split(members)
            if any(map(isnan, kept.values())):  # Redis would refuse it with the script half done.
                raise ValueError(f"a grade in pool {pool} is not a number")
            scored = zip(kept.values(), kept, strict=True)
            yield "ZADD", keys.board(pool, board), list(chain.from_iterable(scored))
            yield "ZREM", keys.board(pool, board), dropped
        for counter, amount in change.tally.items():
            yield "HINCRBY", keys.tally(pool), (counter, amount)


def _split(changed: dict[Any, Any]) -> tuple[dict[Any, Any], list[Any]]:
    if None not in changed.values():
        return changed, []
    kept = {name: value for name, value in changed.items() if value is not None}
    return kept, [name for name in changed if name not in kept]
