"""How far a pool's unfinished corrections have come."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict

from gradewire.engine.state import keys
from gradewire.engine.state.schema import Meta
from gradewire.events.times import EARLIEST, LATEST, to_datetime
from gradewire.queries.pool_status import PoolStatus

_COSTLY_ROWS = 1_000_000
_COSTLY_ROWS_AN_EVENT = 4


class Correcting(BaseModel):
    """While it lasts, some players have been corrected and others have not."""

    model_config = ConfigDict(defer_build=True, use_attribute_docstrings=True)

    since: datetime | None
    """When the oldest unfinished correction was sent."""
    reached: datetime | None
    """The results played up to this time have been rated again. Null before the first."""
    progress: float
    """From 0 to 1: how far that is on the way to the pool's date. A later correction can start it again."""
    waiting: int
    """How many events wait for it, behind a list or a change of system."""


def correcting(meta: Meta) -> Correcting | None:
    if meta.unfinished is None:
        return None
    position, reached, progress = meta.worklist, None, 0.0
    if position.reached and meta.date is not None and meta.earliest is not None:
        first, now = (max(keys.unpack(key)[0], meta.earliest) for key in (position.first, position.reached))
        reached = to_datetime(now)
        progress = min(1.0, (now - first) / (meta.date - first)) if meta.date > first else 0.0
    sent = meta.unfinished.sent
    return Correcting(
        since=to_datetime(sent) if EARLIEST <= sent < LATEST else None,
        reached=reached,
        progress=round(progress, 4),
        waiting=meta.waiting_until - meta.waiting_from,
    )


def has_finished(status: PoolStatus, offset: int) -> bool:
    """Whether the record at this offset, which the worker has read, has had its whole effect."""
    return status.unfinished is None or status.unfinished.offset > offset


def has_costly_corrections(status: PoolStatus) -> bool:
    """Whether corrections have taken much more work than the results themselves."""
    return status.corrected_rows > max(_COSTLY_ROWS, _COSTLY_ROWS_AN_EVENT * status.arrivals)
