"""One pool's writer: decides what each record means, and answers with its outcome."""

from collections.abc import Iterator

from msgspec import structs

from gradewire.engine import checks
from gradewire.engine.grading import Grading, version_of
from gradewire.engine.handlers import Effects
from gradewire.engine.state.id_index import Refused, reach_of, says_the_same, type_of
from gradewire.engine.state.instructions import to_note
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import Cause, IdRecord, StoredEvent, StoredInstruction
from gradewire.engine.tables import Batch, Outcome, Request
from gradewire.events.models import ExcludeEvent, Instruction, PlayerEvent, PoolEvent, VoidEvent
from gradewire.events.parse import Item, Record, Refusal
from gradewire.events.results import Game, Session
from gradewire.systems.base import Subject


class Pool:
    def __init__(self, pool_state: PoolState) -> None:
        self.pool_state = pool_state
        self.grading = Grading(pool_state)
        self.effects = Effects(self.grading)

    def needs(self, items: list[Item]) -> list[Request]:
        """What these items are sure to read, so that one round trip can serve many pools."""
        pool_state = self.pool_state
        games = [item for item in items if type(item) is Game]
        subjects: set[Subject] = set()
        if not pool_state.players.is_all_cached():
            subjects.update([game.a for game in games], [game.b for game in games])
        for item in items if len(games) < len(items) else ():
            if isinstance(item, Session) and pool_state.kind == "sessions":
                subjects.update(pool_state.rulebook.base.subjects(item))
            elif isinstance(item, PlayerEvent | ExcludeEvent):
                subjects.add(item.player)
        ids = (item.id for item in items if item.id is not None)
        return pool_state.ids.needs(ids) + pool_state.players.needs(subjects) + pool_state.journal.needs()

    def take(self, records: Iterator[Record], declared_only: bool, batch: Batch) -> list[Outcome]:
        """Each record's outcome. What they need must have been read."""
        pool_state, outcomes = self.pool_state, list[Outcome]()
        while True:
            if (
                pool_state.meta.exists
                and pool_state.kind == "games"
                and not pool_state.rulebook.base.calendar
            ):
                first = pool_state.meta.arrivals
                games, record = pool_state.ids.enter_new_games(records)
                if games:
                    rated = self.grading.rate_games(games, first)
                    outcomes += rated
                    for game, outcome in zip(games, rated, strict=True):
                        if game.sender:
                            pool_state.outcomes.add(game.sender, outcome, None)
            else:
                record = next(records, None)
            if record is None:
                return outcomes
            self.grading.version = version_of(record.offset)
            try:
                checks.check_not_far_ahead(pool_state, record)
                outcomes.append(self._take(record.item, declared_only))
                reason = None
            except Refused as refused:
                reason = refused.reason
                if record.item.id is not None and not isinstance(record.item, VoidEvent):
                    pool_state.ids.note_refusal(record.item.id, refused)
                batch.refused.append((record.offset, reason))
                outcomes.append("refused")
            if record.sender:
                pool_state.outcomes.add(record.sender, outcomes[-1], reason)

    def _take(self, item: Item, declared_only: bool) -> Outcome:
        pool_state = self.pool_state
        if isinstance(item, Refusal):
            raise Refused(item.reason, item.players, item.unquoted_reason)
        if isinstance(item, VoidEvent):
            return self._void(item)
        if declared_only and not pool_state.meta.exists and not isinstance(item, PoolEvent):
            raise Refused(
                f"there is no pool {pool_state.name!r}, and results do not create it: send a pool event"
            )
        if not isinstance(item, Game | Session):
            return self._instruct(item)
        if isinstance(item, Game) != (pool_state.kind == "games"):
            raise Refused(
                f"pool {pool_state.name!r} is rated by {pool_state.kind}, and this is a {type_of(item)}"
            )
        return self._admit(item)

    def _instruct(self, event: Instruction) -> Outcome:
        note = to_note(event)
        if event.id is None and checks.repeats_the_last(self.pool_state, event, note):
            return "duplicate"
        return self._admit(note)

    def _admit(self, slot: StoredEvent) -> Outcome:
        pool_state, register = self.pool_state, self.pool_state.ids
        dossier = IdRecord() if slot.id is None else register.dossier(slot.id)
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
        checks.check(pool_state, slot, dossier.arrival)
        arrival = register.enter(dossier, slot)
        pool_state.meta.exists = True
        self._stand(arrival, stood, slot, Cause(type_of(slot), slot.id))
        if isinstance(slot, StoredInstruction):
            return "applied"
        if isinstance(slot, Session) and not slot.final:
            return "running"
        return (
            "replaced"
            if stood and getattr(stood, "final", True)
            else "unrated"
            if self.grading.unrated
            else "rated"
        )

    def _void(self, event: VoidEvent) -> Outcome:
        register = self.pool_state.ids
        dossier = register.dossier(event.id)
        if reach_of(event) <= dossier.voided_through:
            return "duplicate"
        target = register.current(dossier)
        if isinstance(target, StoredInstruction) and target.type == "publish" and not target.voided:
            raise Refused("a published list never changes: correct its results, and publish its date again")
        if (cancelled := register.void(event, dossier)) and dossier.arrival is not None:
            self._stand(dossier.arrival, cancelled, None, Cause("void", event.id))
        return "applied"

    def _stand(self, arrival: int, old: StoredEvent | None, new: StoredEvent | None, cause: Cause) -> None:
        self.effects.replace(arrival, old, new, cause)
        self.grading.end_record(cause)


def _cancelled(slot: StoredEvent) -> StoredEvent:
    """An event that never stood is kept to tell its repeats by. A note's digest is enough for that."""
    return (
        structs.replace(slot, voided=True, body=b"{}")
        if isinstance(slot, StoredInstruction)
        else structs.replace(slot, voided=True)
    )


def _renumbered(stood: StoredEvent, again: StoredEvent) -> StoredEvent:
    if isinstance(stood, StoredInstruction) or isinstance(again, StoredInstruction):
        return structs.replace(stood, revision=again.revision)
    return structs.replace(stood, revision=again.revision, source=again.source)
