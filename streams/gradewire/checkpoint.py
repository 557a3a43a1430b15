"""A checkpoint is the record that ends each transaction in a changelog. Redis keeps a copy of the latest."""

from typing import NamedTuple

from msgspec import Struct

FORMAT = 3
"""The format of everything that this release stores, in Kafka, in Redis and in backups."""


class Fingerprint(NamedTuple):
    """Identifies an input record, to detect a recreated topic that has another record at its offset."""

    offset: int
    timestamp_ms: int
    checksum: int


class Checkpoint(Struct, frozen=True):
    cursor: int = 0
    """The offset of the first input record that the rows do not yet reflect."""
    last: Fingerprint | None = None
    """The input record before the cursor."""
    records: int = 0
    """How many records have ever been written to this changelog partition, counting this one."""
    removals: int = 0
    """How many erasures and deletions the partition has ever finished."""
    format: int = FORMAT
