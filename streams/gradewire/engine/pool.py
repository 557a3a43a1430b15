"""One pool's writer: decides what each record means, and answers with its outcome."""

from collections.abc import Iterator

from msgspec import structs

from gradewire.engine import checks
from gradewire.engine.books import Books
from gradewire.engine.effects import Effects
from gradewire.engine.grading import Grading, version_of
from gradewire.engine.notes import to_note
from gradewire.engine.register import Refused, reach_of, says_the_same, type_of
from gradewire.engine.stored import Cause, Dossier, Note, Slot
from gradewire.engine.table import Batch, Outcome, Request
from gradewire.events.models import ExcludeEvent, Instruction, PlayerEvent, PoolEvent, VoidEvent
from gradewire.events.parse import Item, Record, Refusal, clip
from gradewire.events.results import Game, Session
from gradewire.systems.base import Subject


class Pool:
    def __init__(self, books: Books) -> None:
        self.books = books
        self.grading = Grading(books)
        self.effects = Effects(self.grading)

    def needs(self, items: list[Item]) -> list[Request]:
        """What these items are sure to read, so that one round trip can serve many pools."""
        books = self.books
        games = [item for item in items if type(item) is Game]
        subjects: set[Subject] = set()
        if not books.roster.is_all_cached():
            subjects.update([game.a for game in games], [game.b for game in games])
        for item in items if len(games) < len(items) else ():
            if isinstance(item, Session) and books.kind == "sessions":
                subjects.update(books.rulebook.base.subjects(item))
            elif isinstance(item, PlayerEvent | ExcludeEvent):
                subjects.add(item.player)
        ids = (item.id for item in items if item.id is not None)
        return books.register.needs(ids) + books.roster.needs(subjects) + books.journal.needs()

    def take(self, records: Iterator[Record], declared_only: bool, batch: Batch) -> list[Outcome]:
        """Each record's outcome. What they need must have been read."""
        books, outcomes = self.books, list[Outcome]()
        while True:
            if books.meta.exists and books.kind == "games" and not books.rulebook.base.calendar:
                first = books.meta.arrivals
                games, record = books.register.enter_new_games(records)
                if games:
                    outcomes += self.grading.rate_games(games, first)
            else:
                record = next(records, None)
            if record is None:
                return outcomes
            self.grading.version = version_of(record.offset)
            try:
                checks.check_not_far_ahead(books, record)
                outcomes.append(self._take(record.item, declared_only))
            except Refused as refused:
                reason = clip(str(refused))
                if record.item.id is not None and not isinstance(record.item, VoidEvent):
                    books.register.note_refusal(record.item.id, reason)
                batch.refused.append((record.offset, reason))
                outcomes.append("refused")

    def _take(self, item: Item, declared_only: bool) -> Outcome:
        books = self.books
        if isinstance(item, Refusal):
            raise Refused(item.reason)
        if isinstance(item, VoidEvent):
            return self._void(item)
        if declared_only and not books.meta.exists and not isinstance(item, PoolEvent):
            raise Refused(f"there is no pool {books.name!r}, and results do not create it: send a pool event")
        if not isinstance(item, Game | Session):
            return self._instruct(item)
        if isinstance(item, Game) != (books.kind == "games"):
            raise Refused(f"pool {books.name!r} is rated by {books.kind}, and this is a {type_of(item)}")
        return self._admit(item)

    def _instruct(self, event: Instruction) -> Outcome:
        note = to_note(event)
        if event.id is None and checks.repeats_the_last(self.books, event, note):
            return "duplicate"
        return self._admit(note)

    def _admit(self, slot: Slot) -> Outcome:
        books, register = self.books, self.books.register
        dossier = Dossier() if slot.id is None else register.dossier(slot.id)
        old = register.current(dossier)
        if old is not None and not register.supersedes(slot, old):
            return "voided" if old.voided else "duplicate"
        stood = None if old is None or old.voided else old
        if slot.revision <= dossier.voided_through:
            register.enter(dossier, _cancelled(slot))
            return "voided"
        if stood is not None and says_the_same(stood, slot):
            register.enter(dossier, _renumbered(stood, slot))
            return "duplicate"
        checks.check(books, slot, dossier.arrival)
        arrival = register.enter(dossier, slot)
        books.meta.exists = True
        self._stand(arrival, stood, slot, Cause(type_of(slot), slot.id))
        if isinstance(slot, Note):
            return "applied"
        if isinstance(slot, Session) and not slot.final:
            return "running"
        return "replaced" if stood else "unrated" if self.grading.unrated else "rated"

    def _void(self, event: VoidEvent) -> Outcome:
        register = self.books.register
        dossier = register.dossier(event.id)
        if reach_of(event) <= dossier.voided_through:
            return "duplicate"
        target = register.current(dossier)
        if isinstance(target, Note) and target.type == "publish" and not target.voided:
            raise Refused("a published list never changes: correct its results, and publish its date again")
        if (cancelled := register.void(event, dossier)) and dossier.arrival is not None:
            self._stand(dossier.arrival, cancelled, None, Cause("void", event.id))
        return "applied"

    def _stand(self, arrival: int, old: Slot | None, new: Slot | None, cause: Cause) -> None:
        self.effects.replace(arrival, old, new, cause)
        self.grading.end_record(cause)


def _cancelled(slot: Slot) -> Slot:
    """An event that never stood is kept to tell its repeats by. A note's digest is enough for that."""
    return (
        structs.replace(slot, voided=True, body=b"{}")
        if isinstance(slot, Note)
        else structs.replace(slot, voided=True)
    )


def _renumbered(stood: Slot, again: Slot) -> Slot:
    if isinstance(stood, Note) or isinstance(again, Note):
        return structs.replace(stood, revision=again.revision)
    return structs.replace(stood, revision=again.revision, source=again.source)
