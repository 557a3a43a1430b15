"""What became of a result."""

from dataclasses import dataclass, field
from typing import Literal

from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import IdRecord, StoredInstruction
from gradewire.events.results import Result
from gradewire.queries.timeline import why_unrated

Status = Literal["rated", "unrated", "running", "voided", "refused"]


@dataclass(frozen=True)
class ResultStatus:
    id: str
    status: Status
    reason: str | None = None
    result: Result | None = None  # The highest revision, if any was accepted.
    earlier: list[Result] = field(default_factory=list)  # The revisions that it replaced, oldest first.
    refusal: str | None = None  # Why a later record with this id was refused.
    record: IdRecord = field(default_factory=IdRecord)


def status_of(pool_state: PoolState, id_: str) -> ResultStatus | None:
    """None for an id that is unknown, or that names an event other than a result."""
    record = pool_state.ids.record(id_)
    result = pool_state.ids.current(record)
    if isinstance(result, StoredInstruction):
        return None
    if result is None or record.arrival is None:
        if record.voided_through >= 0:
            return ResultStatus(id_, "voided", record.void_reason, refusal=record.refusal, record=record)
        return ResultStatus(id_, "refused", record.refusal, record=record) if record.refusal else None
    status, reason = _status_and_reason(pool_state, result, record.arrival)
    return ResultStatus(id_, status, reason, result, record.earlier, record.refusal, record)


def brief_status_of(pool_state: PoolState, result: Result, arrival: int) -> ResultStatus:
    """For a list of results. It avoids reading the id's record, which holds the earlier revisions."""
    return ResultStatus(result.id, *_status_and_reason(pool_state, result, arrival), result)


def _status_and_reason(pool_state: PoolState, result: Result, arrival: int) -> tuple[Status, str | None]:
    if result.voided:
        return "voided", pool_state.ids.record(result.id).void_reason
    if not result.final:
        return "running", None
    reason = why_unrated(pool_state, result, arrival)
    return "unrated" if reason else "rated", reason
