"""Handlers for the events that concern one player."""

from msgspec import structs

from gradewire.engine.context import Context
from gradewire.engine.handlers.base import InstructionChange
from gradewire.engine.hiding import follow_privacy, stays_hidden
from gradewire.engine.jobs.erasure import start_erasure
from gradewire.engine.profiles import drops_name, fold_profile, set_grade_keys, update_exclusion, with_event
from gradewire.engine.refunds import note_refund
from gradewire.engine.state import keys
from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.schema import AnyHead, EventRef, InputPlace, Profile, StoredInstruction
from gradewire.engine.state.search import search_entries
from gradewire.engine.state.worklist import WHOLE_TRAIL
from gradewire.events.models import AdjustEvent, EraseEvent, ExcludeEvent, MergeEvent, PlayerEvent
from gradewire.events.parse import Record
from gradewire.events.times import EARLIEST

ProfileChange = InstructionChange[PlayerEvent | ExcludeEvent]


def describe(context: Context, change: ProfileChange) -> None:
    """Handle a `player` or an `exclude` event. A revision may name another player than the first did."""
    if change.old and change.new and change.old.player != change.new.player:
        _refold_profile(context, InstructionChange(change.arrival, change.old, None, change.cause))
        change = InstructionChange(change.arrival, None, change.new, change.cause)
    _refold_profile(context, change)


def merge(context: Context, change: InstructionChange[MergeEvent]) -> None:
    pool, players, cause = context.pool, context.pool.players, change.cause
    for event, stands in change.undone_and_done():
        for player in event.player, event.into:
            _before_identity_changes(context, player, EARLIEST, cause)
        head, target = players.for_update(event.player), players.for_update(event.into)
        others = tuple(player for player in target.merged if player != event.player)
        head.into, target.merged = (event.into, (*others, event.player)) if stands else (None, others)
        for player in event.player, event.into:
            update_exclusion(players, player)
            follow_privacy(context, player)
        for key in set_grade_keys(pool, head):
            if key >= pool.first_open_key():
                context.worklist.add(key, cause)
        _restart(context, head, cause)
        _show_running_players(context, cause)


def adjust(context: Context, change: InstructionChange[AdjustEvent]) -> None:
    if change.new:
        note_refund(context.pool, change.new, change.arrival)
    for event, _ in change.undone_and_done():
        player = context.pool.players.survivor(event.player)
        context.worklist.add(keys.of_change(event.at, change.arrival), change.cause, player)


def erase(context: Context, event: EraseEvent, record: Record) -> None:
    context.pool.meta.last_erasure = InputPlace(record.offset, record.sent)
    start_erasure(context.pool, event)


def _refold_profile(context: Context, change: ProfileChange) -> None:
    """Fold a player's profile again, and act on what has changed in it."""
    pool, player, arrival, new, cause = (
        context.pool,
        change.event.player,
        change.arrival,
        change.new,
        change.cause,
    )
    head = pool.players.for_update(player)
    was = head.profile or Profile()
    if new is not None and (not was.events or arrival > was.events[-1]) and not drops_name(new):
        now = structs.replace(with_event(was, new), events=[*was.events, arrival])
    else:
        # A voided event stays listed, so that a name in it can still be dropped.
        is_now_anothers = new is None and _player_of(pool.journal.instruction(arrival)) != player
        events = set(was.events) - {arrival} if is_now_anothers else {*was.events, arrival}
        now = fold_profile(pool, sorted(events))
    now.private |= stays_hidden(was.private, "private", new)
    dates = [date for date in (was.excluded_since, now.excluded_since) if date is not None]
    if was.excluded_since != now.excluded_since:
        _before_identity_changes(context, player, min(dates), cause)
    _set_profile(context, head, was, now, cause)
    if was.excluded_since != now.excluded_since:
        update_exclusion(pool.players, player)
        _show_running_players(context, cause)
    for event, _ in change.undone_and_done():
        if isinstance(event, PlayerEvent) and event.effective_at is not None:
            context.worklist.add(keys.of_change(event.effective_at, arrival), cause, player)


def _set_profile(context: Context, head: AnyHead, was: Profile, now: Profile, cause: EventRef) -> None:
    if was.private != now.private:
        context.updates.rank(head, ranked=False)
    head.profile = now
    if was.private != now.private:
        context.updates.rank(head)
        follow_privacy(context, str(head.subject))
    if (was.name, was.club) != (now.name, now.club):
        before, after = (search_entries(str(head.subject), profile) for profile in (was, now))
        names = context.pool.rows.changes.boards["names"]
        names |= dict.fromkeys(before - after) | dict.fromkeys(after, 0.0)
    if (was.start, was.scale) != (now.start, now.scale):
        _restart(context, head, cause)


def _restart(context: Context, head: AnyHead, cause: EventRef) -> None:
    """Rate a player again from their first open row, because their starting state has changed."""
    key = context.pool.first_open_key()
    context.scans.close_carried_period(head, cause)
    context.corrections.mark_seasons(head.subject, key, cause)
    if head.count:
        context.worklist.add(key, cause, head.subject, WHOLE_TRAIL)
    else:
        context.updates.moved(head.subject, cause)


def _before_identity_changes(context: Context, player: str, since: int, cause: EventRef) -> None:
    """Mark a player's timelines, before a merge or an exclusion changes whom their results count for."""
    players = context.pool.players
    context.pool.meta.has_identities = True
    _show_running_players(context, cause)
    context.corrections.mark_timelines(players.find_or_add(players.survivor(player)), since, cause)


def _show_running_players(context: Context, cause: EventRef) -> None:
    """Queue the players of running sessions for publishing. Call it before and after identities change."""
    context.running.forget()
    for player in context.running.players():
        context.updates.corrected(player, cause)


def _player_of(stored: StoredInstruction) -> str | None:
    event = to_instruction(stored)
    return event.player if isinstance(event, PlayerEvent | ExcludeEvent) else None
