"""What a backup and a restore need to know of a pool's rows. Only the pool's status row changes."""

from dataclasses import dataclass
from typing import Self, cast

from gradewire import limits
from gradewire.engine.state import keys
from gradewire.engine.state.pool import META
from gradewire.engine.state.rows import decoder, encode
from gradewire.engine.state.schema import EventRef, Meta, Scan, Unfinished
from gradewire.engine.tables import Part
from gradewire.events.fields import Kind

Row = tuple[bytes, bytes]


@dataclass
class StatusRow:
    meta: Meta

    @classmethod
    def new(cls, kind: Kind) -> Self:
        return cls(Meta(kind))

    @property
    def kind(self) -> Kind:
        return cast(Kind, self.meta.kind)


def count_events(pool: str, part: Part, rows: list[Row]) -> dict[str, int]:
    """Return {pool: its number of events} if the rows hold the status of a pool that exists, or {}."""
    status = take_status(part, list(rows))
    return {pool: status.meta.arrivals} if status and status.meta.exists else {}


def take_status(part: Part, rows: list[Row]) -> StatusRow | None:
    """Remove the pool's status row from `rows` and return it, or return None if it is not there."""
    for row in rows if part == "pool" else ():
        if row[0] == META:
            rows.remove(row)
            return StatusRow(decoder(Meta).decode(row[1]))
    return None


def status_row(status: StatusRow, now: int) -> Row:
    """Return the status row to restore under a new prefix, whose topics are empty and whose offsets restart.

    The backup may be old, so versions continue from the clock, which is above any version that the pool has
    published.
    """
    meta = status.meta
    meta.version, meta.has_restored_events = max(meta.version, now), bool(meta.arrivals)
    meta.last_erasure, meta.last_deletion, meta.forwarded = None, None, {}
    if meta.removed_at is not None:
        meta.removed_at = 0
    if meta.subjects and not meta.deletion:
        meta.scans = [Scan("repeat", keys.BEGINNING, EventRef("resend", None)), *meta.scans]
    if meta.listed_until is not None:
        meta.unannounced_editions = limits.EVENTS
    meta.unfinished = Unfinished(0, now) if meta.has_corrections() else None
    return META, encode(meta)


def new_pool_status(kind: Kind) -> Row:
    """Return an empty pool's status row. The pool then takes results even where they cannot create pools."""
    return META, encode(Meta(kind, exists=True))
