"""Withholds from the public each id that would confirm a guess at who a private or erased player is.

An id that Gradewire makes for a file's result is an unsalted hash of the date and the players' names. Stored
ids cannot change, so the public gets a stand-in, which names the event by its place in the journal.
"""

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.journal import SEALED
from gradewire.engine.state.schema import IdRecord, StoredEvent
from gradewire.events.made_ids import MADE_ID
from gradewire.events.outputs import Cause, Grade
from gradewire.events.results import Result
from gradewire.queries.snapshot import Snapshot

AnyGrade = TypeVar("AnyGrade", bound=Grade)

_STAND_IN = "withheld"
# A file's `player` events are hashed from a name. An exclusion with refunds is hashed from its results' ids.
_OF_MANY_PLAYERS = ("exclude-", "refund-")
_HASHED = rf"(?:{MADE_ID})(?:@[0-9a-f]{{6}})?|(?:details|start|exclude|refund)-[0-9a-f]{{16}}(?:-[0-9]+)?"

_looks_hashed = re.compile(_HASHED).fullmatch
_is_stand_in = re.compile(rf"{_STAND_IN}-([0-9]{{1,10}})").fullmatch
_IN_A_GRADE = re.compile(rf'("(?:id|running)":")({_HASHED})"'.encode())


class PublicIds:
    def __init__(self, snapshot: Snapshot, sees_all: bool) -> None:
        self._snapshot = snapshot
        self._sees_all = sees_all

    def shown(self, ids: Sequence[str]) -> list[str]:
        """The ids as the viewer may see them: each is the stored id, or a stand-in for it."""
        stand_ins = self._stand_ins(ids)
        return [stand_ins.get(id_, id_) for id_ in ids]

    def stored(self, shown: str) -> str | None:
        """The stored id behind an id that a viewer gave. None for a withheld id, so that it seems unknown."""
        view = self._snapshot.view
        if (stand_in := _is_stand_in(shown)) and int(stand_in[1]) < view.status.arrivals:
            (event,) = view.events_at([int(stand_in[1])])
            if isinstance(event, Result) and _looks_hashed(event.id):
                return event.id
        return None if self._stand_ins([shown]) else shown

    def in_grades(self, grades: Sequence[AnyGrade]) -> list[AnyGrade]:
        stand_ins = self._stand_ins(
            id_ for grade in grades for id_ in (grade.cause.id, grade.details.get("running")) if id_
        )
        return [_with_stand_ins(grade, stand_ins) if stand_ins else grade for grade in grades]

    def in_json(self, grades: list[bytes]) -> list[bytes]:
        """As `in_grades`, for grades that are sent on without being parsed."""
        found = [] if self._sees_all else _IN_A_GRADE.findall(b"".join(grades))
        stand_ins = self._stand_ins(id_.decode() for _, id_ in found)

        def replaced(match: re.Match[bytes]) -> bytes:
            id_ = match[2].decode()
            return b'%b%b"' % (match[1], stand_ins.get(id_, id_).encode())

        return [_IN_A_GRADE.sub(replaced, grade) for grade in grades] if stand_ins else grades

    def _stand_ins(self, ids: Iterable[str]) -> dict[str, str]:
        hashed = [] if self._sees_all else list(filter(_looks_hashed, set(ids)))
        view = self._snapshot.view
        if not (hashed and view.status.has_private_players):
            return {}
        found = dict(zip(hashed, view.lookup(hashed), strict=True))
        named = {id_: _players_hashed(event, record) for id_, (event, record) in found.items()}
        private = view.private(player for players in named.values() for player in players or ())
        return {
            id_: _STAND_IN if (arrival := found[id_][1].arrival) is None else f"{_STAND_IN}-{arrival}"
            for id_, players in named.items()
            if players is None or not private.isdisjoint(players)
        }


def _players_hashed(event: StoredEvent | None, record: IdRecord) -> list[str] | None:
    """The players whose names may have gone into an event's id. None if that cannot be known."""
    if event is None or event is SEALED:
        return None
    if not isinstance(event, Result):
        if str(event.id).startswith(_OF_MANY_PLAYERS):
            return None
        player = getattr(to_instruction(event), "player", None)
        return [player] if player else []
    revisions = [event, *record.earlier]
    if all(revision.source is None for revision in revisions):
        return []  # A site's own id, which only looks like one of ours.
    if not event.dated:
        return None  # Its id also covers the names in the first row of its file.
    return [player for revision in revisions for player in revision.players]


def _with_stand_ins(grade: AnyGrade, stand_ins: dict[str, str]) -> AnyGrade:
    cause = Cause(type=grade.cause.type, id=stand_ins.get(grade.cause.id or "", grade.cause.id))
    running = grade.details.get("running")
    details = grade.details | {"running": stand_ins[running]} if running in stand_ins else grade.details
    return grade.model_copy(update={"cause": cause, "details": details})
