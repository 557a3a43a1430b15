"""Reads every row of a partition from Redis, for a copy in a changelog or a backup."""

from collections.abc import Iterator

import msgspec

from gradewire.checkpoint import Checkpoint
from gradewire.engine.packing import PackedRows
from gradewire.engine.tables import PARTS, TABLES
from gradewire.errors import Surprise
from gradewire.store.connection import Connection
from gradewire.store.keys import Keys

_ROWS_A_READ = 2_000


def stored_checkpoint(redis: Connection, keys: Keys) -> Checkpoint | None:
    """Return the checkpoint that Redis has reached, or None if it has none or is partly written."""
    checkpoint, *unfinished = redis.call(
        keys.state, "HMGET", keys.state, "checkpoint", "restoring", "applying"
    )
    return None if checkpoint is None or any(unfinished) else msgspec.json.decode(checkpoint, type=Checkpoint)


def scan_rows(redis: Connection, keys: Keys) -> Iterator[PackedRows]:
    """Yield every row of a partition, some perhaps twice. Raises `Surprise` if the partition changes."""
    stamp, pools = redis.atomically(keys.state, [("HGET", keys.state, "stamp"), ("SMEMBERS", keys.pools)])
    for pool in sorted(name.decode() for name in pools):
        positions = dict.fromkeys(PARTS, b"0")
        while positions:
            scans = [
                (
                    "HSCAN" if part in TABLES else "ZSCAN",
                    keys.part(pool, part),
                    position,
                    "COUNT",
                    _ROWS_A_READ,
                )
                for part, position in positions.items()
            ]
            now, *replies = redis.atomically(keys.state, [("HGET", keys.state, "stamp"), *scans])
            if now != stamp:
                raise Surprise("the tables in Redis changed while they were being copied")
            found = dict(zip(positions, replies, strict=True))
            positions = {part: position for part, (position, _) in found.items() if position != b"0"}
            yield {
                (pool, part): dict(zip(flat[::2], flat[1::2], strict=True))
                for part, (_, flat) in found.items()
                if flat
            }
