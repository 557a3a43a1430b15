"""What each id has been: the highest revision stands, unless a void covers it."""

from collections.abc import Iterable, Iterator
from typing import cast

from msgspec import structs

from gradewire import limits
from gradewire.engine.state.journal import Journal
from gradewire.engine.state.rows import Rows, decoder, encode
from gradewire.engine.state.schema import IdRecord, Meta, StoredEvent, StoredInstruction
from gradewire.engine.tables import Request
from gradewire.events.models import VoidEvent
from gradewire.events.parse import Record, clip
from gradewire.events.results import Game, same_content

FOR_GOOD = limits.REVISION + 1


class Refused(Exception):
    """The event cannot be used. It is raised before anything has changed, with the reason."""

    def __init__(self, reason: str, players: Iterable[str] = (), unquoted_reason: str | None = None) -> None:
        super().__init__(reason)
        self.reason = clip(reason)
        self.players = tuple(players)
        self.unquoted_reason = unquoted_reason


def type_of(slot: StoredEvent) -> str:
    return slot.type


def says_the_same(one: StoredEvent, other: StoredEvent) -> bool:
    if isinstance(one, StoredInstruction) or isinstance(other, StoredInstruction):
        return (
            isinstance(one, StoredInstruction)
            and isinstance(other, StoredInstruction)
            and one.digest == other.digest
        )
    return same_content(one, other)


class IdIndex:
    def __init__(self, rows: Rows, meta: Meta, journal: Journal) -> None:
        self._rows = rows
        self._meta = meta
        self._new_games: dict[str, int] = {}  # Their arrival numbers, until the end of the batch.
        self._journal = journal
        self._decode = decoder(int | IdRecord).decode

    def needs(self, ids: Iterable[str]) -> list[Request]:
        return self._rows.request("ids", map(str.encode, ids)) if self._meta.has_ids else []

    def fetch(self, ids: list[str]) -> None:
        """Read these ids, and the events that they name, in two goes."""
        self._rows.fetch("ids", map(str.encode, ids))
        dossiers = map(self.dossier, ids)
        self._journal.fetch(dossier.arrival for dossier in dossiers if dossier.arrival is not None)

    def dossier(self, id_: str) -> IdRecord:
        if id_ in self._new_games:
            return IdRecord(self._new_games[id_])
        value = self._rows.get("ids", id_.encode())
        found: int | IdRecord = IdRecord() if value is None else self._decode(value)
        return IdRecord(found) if isinstance(found, int) else found

    def current(self, dossier: IdRecord) -> StoredEvent | None:
        return None if dossier.arrival is None else self._journal[dossier.arrival]

    def enter_new_games(self, records: Iterator[Record]) -> tuple[list[Record], Record | None]:
        """Enter records for as long as they are games with new ids. Gives those, and the one after them.

        Their ids must have been read, as `needs` asks.
        """
        known, enter = self._rows.known("ids"), self._new_games.setdefault
        taken: list[Record] = []
        after = None
        for arrival, record in zip(range(self._meta.arrivals, limits.EVENTS), records, strict=False):
            game = record.item
            is_new = type(game) is Game and not (known and known.get(game.id.encode()))
            if not is_new or enter(game.id, arrival) != arrival:  # type: ignore[arg-type]
                after = record
                break
            taken.append(record)
        self._journal.extend(cast(list[Game], [record.item for record in taken]))
        return taken, after or next(records, None)

    def flush(self) -> None:
        rows = self._rows.changes.rows["ids"]
        rows.update(zip(map(str.encode, self._new_games), map(encode, self._new_games.values()), strict=True))
        self._new_games = {}
        self._meta.has_ids |= bool(rows)

    def supersedes(self, new: StoredEvent, old: StoredEvent) -> bool:
        """Whether an event is a higher revision of the one that holds its id."""
        if type_of(new) != type_of(old):
            raise Refused(f"id {new.id!r} already names a {type_of(old)} event in this pool: use another id")
        if new.revision == old.revision and not says_the_same(old, new):
            raise Refused(
                f"conflict: id {new.id!r} already has revision {old.revision} with other content; "
                f"to correct it, send it with revision {old.revision + 1}"
            )
        return new.revision > old.revision

    def enter(self, dossier: IdRecord, slot: StoredEvent) -> int:
        """Put an event in its id's place, or in a new one. Gives the arrival number."""
        old = self.current(dossier)
        if dossier.arrival is None:
            if self._meta.arrivals >= limits.EVENTS:
                raise Refused(f"the pool has {limits.EVENTS:,} events, the limit: start a new one")
            dossier.arrival = self._journal.extend([slot])
        else:
            self._journal.replace(dossier.arrival, slot)
        if old is not None and not isinstance(old, StoredInstruction):
            dossier.earlier = [*dossier.earlier, old][-limits.EARLIER_REVISIONS :]
        dossier.refusal = dossier.refusal_players = dossier.unquoted_refusal = None
        if slot.id is not None:
            self._save(slot.id, dossier)
        return dossier.arrival

    def void(self, event: VoidEvent, dossier: IdRecord) -> StoredEvent | None:
        """Record a void. Gives the event that it cancelled, if one stood."""
        dossier.voided_through = reach_of(event)
        dossier.void_reason = event.reason
        self._save(event.id, dossier)
        old = self.current(dossier)
        if old is None or dossier.arrival is None or old.voided or old.revision > dossier.voided_through:
            return None
        self._journal.replace(dossier.arrival, structs.replace(old, voided=True))
        return old

    def note_refusal(self, id_: str, refused: Refused) -> None:
        record = self.dossier(id_)
        record.refusal, record.refusal_players = refused.reason, refused.players
        record.unquoted_refusal = refused.unquoted_reason or refused.reason
        self._save(id_, record)

    def _save(self, id_: str, dossier: IdRecord) -> None:
        self._new_games.pop(id_, None)
        self._rows.save(
            "ids", id_.encode(), dossier.arrival if dossier == IdRecord(dossier.arrival) else dossier
        )


def reach_of(event: VoidEvent) -> int:
    return FOR_GOOD if event.revision is None else event.revision
