"""Applies each type of event to a pool, and undoes it when it is revised or voided.

A result on time is rated here and now. Everything else only marks what must be rated again.
"""

from msgspec import structs

from gradewire.engine.closes import closed_end_after
from gradewire.engine.config import fold_config, standing_pool_events
from gradewire.engine.corrections import Corrections
from gradewire.engine.dates import PoolDate
from gradewire.engine.participants import Participants, participants_of
from gradewire.engine.profiles import drops_name, fold_profile, set_grade_keys, update_exclusion, with_event
from gradewire.engine.rating import NOT_THE_RULES_FAULT, rate_result
from gradewire.engine.running import RunningSessions
from gradewire.engine.scans import Scans
from gradewire.engine.state import keys
from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.journal import date_of
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead, EventRef, Profile, StoredEvent, StoredInstruction
from gradewire.engine.state.search import search_entries
from gradewire.engine.state.worklist import WHOLE_TRAIL, Worklist
from gradewire.engine.updates import Updates
from gradewire.events.models import (
    AdjustEvent,
    ExcludeEvent,
    Instruction,
    MergeEvent,
    PlayerEvent,
    PoolEvent,
    PublishEvent,
    ResendEvent,
    SeasonEvent,
)
from gradewire.events.results import Result
from gradewire.events.times import EARLIEST


class Handlers:
    def __init__(
        self,
        pool: PoolState,
        worklist: Worklist,
        corrections: Corrections,
        scans: Scans,
        date: PoolDate,
        running: RunningSessions,
        updates: Updates,
    ) -> None:
        self._pool = pool
        self._worklist = worklist
        self._corrections = corrections
        self._scans = scans
        self._date = date
        self._running = running
        self._updates = updates

    def replace(
        self, arrival: int, old: StoredEvent | None, new: StoredEvent | None, cause: EventRef
    ) -> None:
        """The event standing at an arrival number has changed from `old` to `new`, as the journal shows."""
        if isinstance(old, StoredInstruction) or isinstance(new, StoredInstruction):
            was, now = (
                to_instruction(one) if isinstance(one, StoredInstruction) else None for one in (old, new)
            )
            self._replace_instruction(arrival, was, now, cause)
        else:
            self._replace_result(arrival, old, new, cause)
        if old is not None and (gone := date_of(old)) is not None and gone == self._pool.meta.date:
            self._date.move_to(self._pool.journal.latest(), cause)
        if new is not None and (date := date_of(new)) is not None:
            self._date.reach(date, cause)

    # Results

    def note_result_time(self, at: int, cause: EventRef) -> None:
        meta = self._pool.meta
        if meta.earliest is None or at < meta.earliest:
            meta.earliest = at
            if self._pool.config.inactive_days:  # Those who have never played count their days from it.
                self._scans.start("show", cause)
        self._date.reach(at, cause)

    def add_result(self, result: Result, arrival: int, cause: EventRef) -> bool:
        """Rate a new, final result if it is on time, and otherwise mark it.

        Gives False if it is known to count for nobody.
        """
        pool, at = self._pool, result.at
        self.note_result_time(at, cause)
        key, participants = keys.of_result(result, arrival), participants_of(pool, result)
        heads = list(map(pool.players.find_or_add, participants.subjects))
        left_out = list(map(pool.players.find_or_add, participants.left_out)) if participants.left_out else []
        rule = pool.rulebook.at(at)
        for head in heads + left_out:
            if head.last >= key:
                return self._mark_late(participants, key, cause)
        if pool.meta.set_aside or (rule.closes_together and closed_end_after(pool, at) is not None):
            return self._mark_late(participants, key, cause)
        try:
            rows = rate_result(pool, rule, participants, key, heads, [head.state for head in heads])
        except NOT_THE_RULES_FAULT:
            raise
        except Exception:  # The worklist meets the fault again, and sets the pool aside.
            return self._mark_late(participants, key, cause)
        has_moved = False
        for head, before, entry, after in rows:
            if entry is not None:
                has_moved = True
                self._updates.moved(head.subject, cause)
                if head.state is None:
                    self._corrections.mark_seasons(head.subject, key, cause)
            pool.timelines.append(head, key, at, rule, before, entry, after)
        for head in left_out:
            pool.timelines.append(head, key, at, rule, None, None, None)
        for head in heads + left_out if pool.config.inactive_days else ():  # An unrated result is play too.
            self._updates.moved(head.subject, cause)
        return has_moved

    def _mark_late(self, participants: Participants, key: bytes, cause: EventRef) -> bool:
        self._worklist.add(key, cause)
        return participants.unrated is None

    def _replace_result(self, arrival: int, old: Result | None, new: Result | None, cause: EventRef) -> None:
        if old is not None and old.final:
            self._corrections.mark_result(old, arrival, cause)
        elif old is not None:
            self._set_running(arrival, old, False, cause)
        if new is not None and not new.final:
            self._set_running(arrival, new, True, cause)
        elif new is not None and old is not None and old.final:
            self.note_result_time(new.at, cause)
            self._worklist.add(keys.of_result(new, arrival), cause)
        elif new is not None:
            self.add_result(new, arrival, cause)

    def _set_running(self, arrival: int, session: Result, is_running: bool, cause: EventRef) -> None:
        meta = self._pool.meta
        meta.running = [other for other in meta.running if other != arrival]
        if is_running:
            meta.running.append(arrival)
        self._running.forget()
        for subject in participants_of(self._pool, session).subjects:
            self._pool.players.find_or_add(subject)
            self._updates.moved(subject, cause)

    # The other events

    def _replace_instruction(
        self, arrival: int, old: Instruction | None, new: Instruction | None, cause: EventRef
    ) -> None:
        event = new or old
        if isinstance(event, PoolEvent):
            self._configure(arrival, cause)
        elif isinstance(event, PlayerEvent | ExcludeEvent):
            if isinstance(old, PlayerEvent | ExcludeEvent) and old.player != event.player:
                self._describe(old.player, arrival, old, None, cause)
                old = None
            self._describe(event.player, arrival, old, new, cause)
        elif isinstance(new, PublishEvent):
            self._date.request_list(new.until, cause)
        elif isinstance(new, ResendEvent):
            for player in new.players:
                self._pool.players.find_or_add(player)
            self._updates.resend(new.players, cause)
        for one, stands in (old, False), (new, True):
            if isinstance(one, MergeEvent):
                self._merge(one, stands, cause)
            elif isinstance(one, AdjustEvent):
                player = self._pool.players.survivor(one.player)
                self._worklist.add(keys.of_change(one.at, arrival), cause, player)
            elif isinstance(one, SeasonEvent):
                self._season(keys.of_change(one.at, arrival), stands, cause)

    def _configure(self, arrival: int, cause: EventRef) -> None:
        pool = self._pool
        pool.config.events = sorted({*pool.config.events, arrival})
        config = fold_config(pool.kind, standing_pool_events(pool).values())
        config = structs.replace(config, events=pool.config.events)
        if (since := pool.rulebook.differs_from(config.rulebook())) is None:
            if config.inactive_days != pool.config.inactive_days:
                self._scans.start("show", cause)
            pool.configure(config)
        else:
            self._running.forget()
            self._scans.change_rules(config, since, cause)

    def _season(self, key: bytes, stands: bool, cause: EventRef) -> None:
        seasons = set(self._pool.meta.seasons)
        self._pool.meta.seasons = sorted(seasons | {key} if stands else seasons - {key})
        following = [later for later in self._pool.meta.seasons if later > key]
        for changed in key, *following[:1]:  # The next one's final table is of those who have played since.
            self._scans.start("season", cause, changed)

    def _merge(self, event: MergeEvent, stands: bool, cause: EventRef) -> None:
        pool, players = self._pool, self._pool.players
        for player in event.player, event.into:
            self._change_identity(player, EARLIEST, cause)
        head, target = players.for_update(event.player), players.for_update(event.into)
        others = tuple(player for player in target.merged if player != event.player)
        head.into, target.merged = (event.into, (*others, event.player)) if stands else (None, others)
        for player in event.player, event.into:
            update_exclusion(players, player)
        for key in set_grade_keys(pool, head):
            if key >= pool.first_open_key():
                self._worklist.add(key, cause)
        self._restart(head, cause)
        self._show_running_players(cause)

    def _describe(
        self, player: str, arrival: int, old: Instruction | None, new: Instruction | None, cause: EventRef
    ) -> None:
        """Fold a player's profile again, and act on what has changed in it."""
        pool = self._pool
        head = pool.players.for_update(player)
        was = head.profile or Profile()
        if new is not None and (not was.events or arrival > was.events[-1]) and not drops_name(new):
            now = structs.replace(with_event(was, new), events=[*was.events, arrival])
        else:
            # A voided event stays listed, so that a name in it can still be dropped.
            is_now_anothers = new is None and _player_of(pool.journal.instruction(arrival)) != player
            events = set(was.events) - {arrival} if is_now_anothers else {*was.events, arrival}
            now = fold_profile(pool, sorted(events))
        dates = [date for date in (was.excluded_since, now.excluded_since) if date is not None]
        if was.excluded_since != now.excluded_since:
            self._change_identity(player, min(dates), cause)
        self._set_profile(head, was, now, cause)
        if was.excluded_since != now.excluded_since:
            update_exclusion(pool.players, player)
            self._show_running_players(cause)
        for one in old, new:
            if isinstance(one, PlayerEvent) and one.effective_at is not None:
                self._worklist.add(keys.of_change(one.effective_at, arrival), cause, player)

    def _set_profile(self, head: AnyHead, was: Profile, now: Profile, cause: EventRef) -> None:
        if was.private != now.private:
            self._updates.rank(head, ranked=False)
        head.profile = now
        if was.private != now.private:
            self._updates.rank(head)
        if was.name != now.name:
            before, after = (search_entries(str(head.subject), profile.name) for profile in (was, now))
            names = self._pool.rows.changes.boards["names"]
            names |= dict.fromkeys(before - after) | dict.fromkeys(after, 0.0)
        if (was.start, was.scale) != (now.start, now.scale):
            self._restart(head, cause)

    def _restart(self, head: AnyHead, cause: EventRef) -> None:
        """The state that a player starts from has changed."""
        key = self._pool.first_open_key()
        self._scans.close_carried_period(head, cause)
        self._corrections.mark_seasons(head.subject, key, cause)
        if head.count:
            self._worklist.add(key, cause, head.subject, WHOLE_TRAIL)
        else:
            self._updates.moved(head.subject, cause)

    def _change_identity(self, player: str, since: int, cause: EventRef) -> None:
        """A merge or an exclusion is about to change whom a player's results count for."""
        players = self._pool.players
        self._pool.meta.has_identities = True
        self._show_running_players(cause)
        self._corrections.mark_timelines(players.find_or_add(players.survivor(player)), since, cause)

    def _show_running_players(self, cause: EventRef) -> None:
        """Called before and after identities change, to publish both the old players and the new."""
        self._running.forget()
        for player in self._running.players():
            self._updates.corrected(player, cause)


def _player_of(stored: StoredInstruction) -> str | None:
    event = to_instruction(stored)
    return event.player if isinstance(event, PlayerEvent | ExcludeEvent) else None
