"""What became of a result."""

from dataclasses import dataclass, field
from typing import Literal

from gradewire.engine import keys
from gradewire.engine.books import Books
from gradewire.engine.seating import seat, starting_states
from gradewire.engine.stored import Note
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


def fate_of(books: Books, id_: str) -> Fate | None:
    """None for an id that is unknown, or that names an event other than a result."""
    dossier = books.register.dossier(id_)
    result = books.register.current(dossier)
    if isinstance(result, Note):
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
        reason = _why_unrated(books, result, dossier.arrival)
        status = "unrated" if reason else "rated"
    return Fate(id_, status, reason, result, dossier.earlier, dossier.refusal)


def _why_unrated(books: Books, result: Result, arrival: int) -> str | None:
    books.roster.fetch(books.rulebook.base.subjects(result))
    seating = seat(books, result)
    if seating.unrated:
        return seating.unrated
    key, rule = keys.of_result(result, arrival), books.rulebook.at(result.at)
    books.timelines.fetch(seating.heads, key)
    places = [books.timelines.place(head, key) for head in seating.heads]
    if any(place.has_row and place.entry is not None for place in places):
        return None
    before = starting_states(books, seating, key, rule, [place.state for place in places])
    answer = rule.rate(seating.result, before)
    return answer if isinstance(answer, str) else "it counts for none of its players"
