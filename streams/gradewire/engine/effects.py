"""What it takes for an event to stand, or to stand no longer."""

from typing import TypeGuard

from msgspec import structs

from gradewire.engine import keys
from gradewire.engine.checks import standing_pool_events
from gradewire.engine.grading import Grading
from gradewire.engine.journal import date_of
from gradewire.engine.notes import to_instruction
from gradewire.engine.profiles import drops_name, fold_profile, set_grade_keys, update_bar, with_event
from gradewire.engine.rulebook import fold_config
from gradewire.engine.search import search_entries
from gradewire.engine.stored import AnyHead, Cause, Note, Profile, Slot
from gradewire.events.models import (
    ExcludeEvent,
    Instruction,
    MergeEvent,
    PlayerEvent,
    PoolEvent,
    PublishEvent,
    ResendEvent,
)
from gradewire.events.results import Result, Session
from gradewire.events.times import EARLIEST


class Effects:
    def __init__(self, grading: Grading) -> None:
        self._grading = grading
        self._books = grading.books
        self._rerate = grading.rerate

    def replace(self, arrival: int, old: Slot | None, new: Slot | None, cause: Cause) -> None:
        """The event standing at an arrival number has changed from `old` to `new`, as the journal shows."""
        if not isinstance(old, Note) and not isinstance(new, Note):
            self._replace_result(arrival, old, new, cause)
        else:
            was, now = (to_instruction(note) if isinstance(note, Note) else None for note in (old, new))
            self._replace_instruction(arrival, was, now, cause)
        if old is not None and (gone := date_of(old)) is not None and gone == self._books.meta.date:
            self._grading.move_date(self._books.journal.latest(), cause)
        if new is not None and (date := date_of(new)) is not None:
            self._grading.reach(date, cause)

    def _replace_result(self, arrival: int, old: Result | None, new: Result | None, cause: Cause) -> None:
        if _is_running(old):
            self._grading.set_running(arrival, old, False, cause)
        elif old is not None:
            self._rerate.unseat(old, keys.of_result(old, arrival), cause)
        if _is_running(new):
            self._grading.set_running(arrival, new, True, cause)
        elif new is not None:
            self._grading.rate(new, arrival, cause, revised=old is not None and not _is_running(old))

    def _replace_instruction(
        self, arrival: int, old: Instruction | None, new: Instruction | None, cause: Cause
    ) -> None:
        event = new or old
        if isinstance(event, PoolEvent):
            self._configure(arrival, cause)
        elif isinstance(event, MergeEvent):
            for merge, stands in (old, False), (new, True):
                if isinstance(merge, MergeEvent):
                    self._merge(merge, stands, cause)
        elif isinstance(event, PlayerEvent | ExcludeEvent):
            if isinstance(old, PlayerEvent | ExcludeEvent) and old.player != event.player:
                self._describe(old.player, arrival, old, None, cause)
                old = None
            self._describe(event.player, arrival, old, new, cause)
        elif isinstance(new, PublishEvent):
            self._grading.publish(new.until, cause)
        elif isinstance(new, ResendEvent):
            self._grading.resend(new.players, cause)

    def _configure(self, arrival: int, cause: Cause) -> None:
        books = self._books
        books.config.notes = sorted({*books.config.notes, arrival})
        config = fold_config(books.kind, standing_pool_events(books).values())
        self._grading.configure(structs.replace(config, notes=books.config.notes), cause)

    def _merge(self, event: MergeEvent, stands: bool, cause: Cause) -> None:
        roster = self._books.roster
        for player in event.player, event.into:
            self._unseat_from(roster.root(player), EARLIEST, cause)
        head, target = roster.change(event.player), roster.change(event.into)
        others = tuple(player for player in target.merged if player != event.player)
        head.into, target.merged = (event.into, (*others, event.player)) if stands else (None, others)
        for player in event.player, event.into:
            update_bar(roster, player)
        for key in set_grade_keys(self._books, [head]):
            self._rerate.add(key, cause)
        self._rerate.mark(head, keys.BEGINNING, cause)
        self._grading.carry_in(head, cause)
        self._grading.reseat_running(cause)

    def _describe(
        self, player: str, arrival: int, old: Instruction | None, new: Instruction | None, cause: Cause
    ) -> None:
        """Fold a player's profile again, and act on what has changed in it."""
        head = self._books.roster.change(player)
        was = head.profile or Profile()
        if new is not None and (not was.notes or arrival > was.notes[-1]) and not drops_name(new):
            now = structs.replace(with_event(was, new), notes=[*was.notes, arrival])
        else:
            # A voided event stays listed, so that a name in it can still be dropped.
            revised_away = new is None and _player_of(self._books.journal.note(arrival)) != player
            notes = set(was.notes) - {arrival} if revised_away else {*was.notes, arrival}
            now = fold_profile(self._books, sorted(notes))
        excluding = was.excluded_since != now.excluded_since
        if excluding:
            since = min(date for date in (was.excluded_since, now.excluded_since) if date is not None)
            self._unseat_from(self._books.roster.root(player), since, cause)
        self._set_profile(head, was, now, cause)
        if excluding:
            update_bar(self._books.roster, player)
            self._grading.reseat_running(cause)
        if isinstance(old, PlayerEvent) and old.effective_at is not None:
            self._rerate.mark(head, keys.of_set_grade(old.effective_at, arrival), cause)
        if isinstance(new, PlayerEvent) and new.effective_at is not None:
            self._rerate.add(keys.of_set_grade(new.effective_at, arrival), cause)

    def _set_profile(self, head: AnyHead, was: Profile, now: Profile, cause: Cause) -> None:
        books, announcer = self._books, self._grading.announcer
        if was.private != now.private:
            announcer.rank(head, ranked=False)
        head.profile = now
        if was.private != now.private:
            announcer.rank(head)
        if was.name != now.name:
            before, after = (search_entries(str(head.subject), profile.name) for profile in (was, now))
            books.rows.changes.boards["names"] |= dict.fromkeys(before - after) | dict.fromkeys(after, 0.0)
        if (was.start, was.scale) != (now.start, now.scale):
            self._grading.carry_in(head, cause)
            if head.count:
                self._rerate.mark(head, keys.BEGINNING, cause)
            else:
                self._grading.touch(head.subject, cause)

    def _unseat_from(self, root: AnyHead, since: int, cause: Cause) -> None:
        """Mark everyone in a player's results from a time on, as they are seated now."""
        books = self._books
        books.meta.has_identities = True
        self._grading.reseat_running(cause)
        places = {key: keys.unpack(key)[1] for key, _ in books.timelines.rows(root, keys.first_at(since))}
        arrivals = {key: arrival for key, arrival in places.items() if arrival is not None}
        books.journal.fetch(arrivals.values())
        slots = {key: books.journal[arrival] for key, arrival in arrivals.items()}
        results = {key: slot for key, slot in slots.items() if not isinstance(slot, Note)}
        books.roster.fetch(
            {one for result in results.values() for one in books.rulebook.base.subjects(result)}
        )
        for key, result in results.items():
            self._rerate.unseat(result, key, cause)


def _is_running(result: Result | None) -> TypeGuard[Session]:
    return isinstance(result, Session) and not result.final


def _player_of(note: Note) -> str | None:
    event = to_instruction(note)
    return event.player if isinstance(event, PlayerEvent | ExcludeEvent) else None
