"""What it takes for an event to stand, or to stand no longer."""

from typing import TypeGuard

from msgspec import structs

from gradewire.engine.checks import standing_pool_events
from gradewire.engine.config import fold_config
from gradewire.engine.grading import Grading
from gradewire.engine.profiles import drops_name, fold_profile, set_grade_keys, update_bar, with_event
from gradewire.engine.state import keys
from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.journal import date_of
from gradewire.engine.state.schema import AnyHead, Cause, Profile, StoredEvent, StoredInstruction
from gradewire.engine.state.search import search_entries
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
        self._pool_state = grading.pool_state
        self._rerate = grading.rerate

    def replace(self, arrival: int, old: StoredEvent | None, new: StoredEvent | None, cause: Cause) -> None:
        """The event standing at an arrival number has changed from `old` to `new`, as the journal shows."""
        if not isinstance(old, StoredInstruction) and not isinstance(new, StoredInstruction):
            self._replace_result(arrival, old, new, cause)
        else:
            was, now = (
                to_instruction(note) if isinstance(note, StoredInstruction) else None for note in (old, new)
            )
            self._replace_instruction(arrival, was, now, cause)
        if old is not None and (gone := date_of(old)) is not None and gone == self._pool_state.meta.date:
            self._grading.move_date(self._pool_state.journal.latest(), cause)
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
        pool_state = self._pool_state
        pool_state.config.notes = sorted({*pool_state.config.notes, arrival})
        config = fold_config(pool_state.kind, standing_pool_events(pool_state).values())
        self._grading.configure(structs.replace(config, notes=pool_state.config.notes), cause)

    def _merge(self, event: MergeEvent, stands: bool, cause: Cause) -> None:
        roster = self._pool_state.players
        for player in event.player, event.into:
            self._unseat_from(roster.root(player), EARLIEST, cause)
        head, target = roster.change(event.player), roster.change(event.into)
        others = tuple(player for player in target.merged if player != event.player)
        head.into, target.merged = (event.into, (*others, event.player)) if stands else (None, others)
        for player in event.player, event.into:
            update_bar(roster, player)
        for key in set_grade_keys(self._pool_state, [head]):
            self._rerate.add(key, cause)
        self._rerate.mark(head, keys.BEGINNING, cause)
        self._grading.carry_in(head, cause)
        self._grading.reseat_running(cause)

    def _describe(
        self, player: str, arrival: int, old: Instruction | None, new: Instruction | None, cause: Cause
    ) -> None:
        """Fold a player's profile again, and act on what has changed in it."""
        head = self._pool_state.players.change(player)
        was = head.profile or Profile()
        if new is not None and (not was.notes or arrival > was.notes[-1]) and not drops_name(new):
            now = structs.replace(with_event(was, new), notes=[*was.notes, arrival])
        else:
            # A voided event stays listed, so that a name in it can still be dropped.
            revised_away = new is None and _player_of(self._pool_state.journal.note(arrival)) != player
            notes = set(was.notes) - {arrival} if revised_away else {*was.notes, arrival}
            now = fold_profile(self._pool_state, sorted(notes))
        excluding = was.excluded_since != now.excluded_since
        if excluding:
            since = min(date for date in (was.excluded_since, now.excluded_since) if date is not None)
            self._unseat_from(self._pool_state.players.root(player), since, cause)
        self._set_profile(head, was, now, cause)
        if excluding:
            update_bar(self._pool_state.players, player)
            self._grading.reseat_running(cause)
        if isinstance(old, PlayerEvent) and old.effective_at is not None:
            self._rerate.mark(head, keys.of_set_grade(old.effective_at, arrival), cause)
        if isinstance(new, PlayerEvent) and new.effective_at is not None:
            self._rerate.add(keys.of_set_grade(new.effective_at, arrival), cause)

    def _set_profile(self, head: AnyHead, was: Profile, now: Profile, cause: Cause) -> None:
        pool_state, announcer = self._pool_state, self._grading.announcer
        if was.private != now.private:
            announcer.rank(head, ranked=False)
        head.profile = now
        if was.private != now.private:
            announcer.rank(head)
        if was.name != now.name:
            before, after = (search_entries(str(head.subject), profile.name) for profile in (was, now))
            pool_state.rows.changes.boards["names"] |= dict.fromkeys(before - after) | dict.fromkeys(
                after, 0.0
            )
        if (was.start, was.scale) != (now.start, now.scale):
            self._grading.carry_in(head, cause)
            if head.count:
                self._rerate.mark(head, keys.BEGINNING, cause)
            else:
                self._grading.touch(head.subject, cause)

    def _unseat_from(self, root: AnyHead, since: int, cause: Cause) -> None:
        """Mark everyone in a player's results from a time on, as they are seated now."""
        pool_state = self._pool_state
        pool_state.meta.has_identities = True
        self._grading.reseat_running(cause)
        places = {
            key: keys.unpack(key)[1] for key, _ in pool_state.timelines.rows(root, keys.first_at(since))
        }
        arrivals = {key: arrival for key, arrival in places.items() if arrival is not None}
        pool_state.journal.fetch(arrivals.values())
        slots = {key: pool_state.journal[arrival] for key, arrival in arrivals.items()}
        results = {key: slot for key, slot in slots.items() if not isinstance(slot, StoredInstruction)}
        pool_state.players.fetch(
            {one for result in results.values() for one in pool_state.rulebook.base.subjects(result)}
        )
        for key, result in results.items():
            self._rerate.unseat(result, key, cause)


def _is_running(result: Result | None) -> TypeGuard[Session]:
    return isinstance(result, Session) and not result.final


def _player_of(note: StoredInstruction) -> str | None:
    event = to_instruction(note)
    return event.player if isinstance(event, PlayerEvent | ExcludeEvent) else None
