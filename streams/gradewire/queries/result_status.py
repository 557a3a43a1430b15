"""What became of a result."""

from dataclasses import dataclass, field
from typing import Literal

from gradewire.engine.participants import seat, starting_states
from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import StoredInstruction
from gradewire.events.results import Result, Session

Status = Literal["rated", "unrated", "running", "voided", "refused"]


@dataclass(frozen=True)
class Fate:
    id: str
    status: Status
    reason: str | None = None
    result: Result | None = None  # The highest revision, if any was accepted.
    earlier: list[Result] = field(default_factory=list)  # The revisions that it replaced, oldest first.
    refusal: str | None = None  # Why a later record with this id was refused.


def fate_of(pool_state: PoolState, id_: str) -> Fate | None:
    """None for an id that is unknown, or that names an event other than a result."""
    dossier = pool_state.ids.dossier(id_)
    result = pool_state.ids.current(dossier)
    if isinstance(result, StoredInstruction):
        return None
    if result is None or dossier.arrival is None:
        if dossier.voided_through >= 0:
            return Fate(id_, "voided", dossier.void_reason, refusal=dossier.refusal)
        return Fate(id_, "refused", dossier.refusal) if dossier.refusal else None
    status: Status
    if result.voided:
        status, reason = "voided", dossier.void_reason
    elif isinstance(result, Session) and not result.final:
        status, reason = "running", None
    else:
        reason = _why_unrated(pool_state, result, dossier.arrival)
        status = "unrated" if reason else "rated"
    return Fate(id_, status, reason, result, dossier.earlier, dossier.refusal)


def _why_unrated(pool_state: PoolState, result: Result, arrival: int) -> str | None:
    pool_state.players.fetch(pool_state.rulebook.base.subjects(result))
    seating = seat(pool_state, result)
    if seating.unrated:
        return seating.unrated
    key, rule = keys.of_result(result, arrival), pool_state.rulebook.at(result.at)
    pool_state.timelines.fetch(seating.heads, key)
    places = [pool_state.timelines.place(head, key) for head in seating.heads]
    if any(place.has_row and place.entry is not None for place in places):
        return None
    before = starting_states(pool_state, seating, key, rule, [place.state for place in places])
    answer = rule.rate(seating.result, before)
    return answer if isinstance(answer, str) else "it counts for none of its players"
