"""Handlers for games, matches and sessions."""

from gradewire.engine.closes import closed_end_after
from gradewire.engine.context import Context
from gradewire.engine.handlers.base import Decision
from gradewire.engine.participants import Participants, participants_of
from gradewire.engine.rating import NOT_THE_RULES_FAULT, rate_result
from gradewire.engine.state import keys
from gradewire.engine.state.schema import EventRef
from gradewire.events.results import Result

_RATED: Decision = "rated", None


def add(context: Context, result: Result, arrival: int, cause: EventRef) -> Decision:
    """Rate a new, final result now if it is on time for all of its players. Otherwise mark it."""
    pool, at = context.pool, result.at
    note_time(context, at, cause)
    key, participants = keys.of_result(result, arrival), participants_of(pool, result)
    head_of, rule = pool.players.find_or_add, pool.rulebook.at(at)
    heads = list(map(head_of, participants.subjects))
    everyone = [*heads, *map(head_of, participants.left_out)] if participants.left_out else heads
    for head in everyone:
        if head.last >= key:
            return _mark(context, participants, key, cause)
    if pool.meta.set_aside or (rule.closes_together and closed_end_after(pool, at) is not None):
        return _mark(context, participants, key, cause)
    try:
        rows = rate_result(pool, rule, participants, key, heads, [head.state for head in heads])
    except NOT_THE_RULES_FAULT:
        raise
    except Exception:  # The corrections job meets the fault again, and sets the pool aside.
        return _mark(context, participants, key, cause)
    if participants.left_out:
        rows += [(head, None, None, None) for head in everyone[len(heads) :]]
    has_moved, append, moved = False, pool.timelines.append, context.updates.moved
    for head, before, entry, after in rows:
        if entry is not None:
            has_moved = True
            if head.state is None:
                context.corrections.mark_seasons(head.subject, key, cause)
        if entry is not None or pool.config.inactive_days:  # An unrated result still shows activity.
            moved(head.subject, cause)
        append(head, key, at, rule, before, entry, after)
    return _RATED if has_moved else ("unrated", participants.unrated)


def replace(context: Context, arrival: int, old: Result | None, new: Result | None, cause: EventRef) -> None:
    """Handle a revised or voided result, or a session that is still running."""
    if old is not None and old.final:
        context.corrections.mark_result(old, arrival, cause)
    elif old is not None:
        _set_running(context, arrival, old, False, cause)
    if new is not None and new.final:
        note_time(context, new.at, cause)
        context.worklist.add(keys.of_result(new, arrival), cause)
    elif new is not None:
        _set_running(context, arrival, new, True, cause)


def note_time(context: Context, at: int, cause: EventRef) -> None:
    """Extend the pool's earliest time and its date to include a result's time."""
    meta = context.pool.meta
    if meta.earliest is None or at < meta.earliest:
        meta.earliest = at
        if context.pool.config.inactive_days:  # Those who have never played count their days from it.
            context.scans.start("show", cause)
    context.date.reach(at, cause)


def _mark(context: Context, participants: Participants, key: bytes, cause: EventRef) -> Decision:
    context.worklist.add(key, cause)
    if reason := context.pool.meta.set_aside:
        return "waiting", f"the pool is set aside: {reason}"
    return _RATED if participants.unrated is None else ("unrated", participants.unrated)


def _set_running(context: Context, arrival: int, session: Result, is_running: bool, cause: EventRef) -> None:
    pool, meta = context.pool, context.pool.meta
    meta.running = [other for other in meta.running if other != arrival]
    if is_running:
        meta.running.append(arrival)
    context.running.forget()
    for subject in participants_of(pool, session).subjects:
        pool.players.find_or_add(subject)
        context.updates.moved(subject, cause)
