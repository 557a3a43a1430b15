"""When periods close and who takes part, in a system such as `ecf` that closes them for everyone at once."""

from gradewire.engine import steps
from gradewire.engine.participants import participants_of
from gradewire.engine.state.journal import is_standing_result
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead
from gradewire.engine.steps import Steps
from gradewire.events.times import EARLIEST
from gradewire.systems.calendar import Calendar

_JOURNAL_PAGES_A_STEP = 16
_RESULTS_A_ROW = 4
_SUBJECTS_A_STEP = 128


def closing_calendar(pool: PoolState) -> Calendar | None:
    rule = pool.rulebook.base
    return rule.calendar if rule.closes_together else None


def closed_end_after(pool: PoolState, at: int) -> int | None:
    """Return the end of the period that contains a time, or None if that period has not closed."""
    calendar = closing_calendar(pool)
    return end if calendar and (end := calendar.end_after(at)) <= pool.horizon() else None


def carried_end(pool: PoolState, head: AnyHead) -> int | None:
    """Return the end of the period that a player was part-way through when moving in from another pool."""
    if head.profile is None or not head.profile.start.state or head.into or not closing_calendar(pool):
        return None
    rule = pool.rulebook.base
    return rule.due(pool.start_of(head, rule), EARLIEST)


def ends_between(pool: PoolState, was: int, now: int) -> list[int]:
    """Return the ends of the periods that close when the horizon moves from `was` to `now`.

    No result is later than the horizon, so the periods after the one that holds `was` need no close.
    """
    calendar = closing_calendar(pool)
    ends = [calendar.end_after(was), *pool.meta.carried_ends] if calendar else []
    return [end for end in ends if was < end <= now]


def players_closing_at(pool: PoolState, end: int) -> Steps[list[str]]:
    """Return the sorted ids of the players of the period that ends at `end`, or [] if it is still open."""
    calendar = closing_calendar(pool)
    if calendar is None or end != closed_end_after(pool, end - 1):
        return []
    start, players = calendar.start(calendar.period(end - 1)), set[str]()
    for pages in steps.chunks(pool.journal.pages_between(start, end), _JOURNAL_PAGES_A_STEP):
        events = [event for _, event in pool.journal.events_in(number for number, _ in pages)]
        for event in events:
            if is_standing_result(event) and start <= event.at < end:
                players.update(map(str, participants_of(pool, event).subjects))
        yield len(events) // _RESULTS_A_ROW
    for first in range(0, pool.meta.subjects, _SUBJECTS_A_STEP) if end in pool.meta.carried_ends else ():
        heads = pool.players.listed(first, _SUBJECTS_A_STEP)
        players.update(str(head.subject) for head in heads if carried_end(pool, head) == end)
        yield len(heads)
    return (yield from steps.sort(players))
