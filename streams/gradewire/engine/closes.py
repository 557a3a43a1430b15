"""The ends of periods, in a system that closes them for everyone at once."""

from gradewire.engine.participants import seat
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead
from gradewire.events.times import EARLIEST
from gradewire.systems.calendar import Calendar


def closing_calendar(pool_state: PoolState) -> Calendar | None:
    rule = pool_state.rulebook.base
    return rule.calendar if rule.closes_together else None


def carried_end(pool_state: PoolState, head: AnyHead) -> int | None:
    """The end of the period that a player was part-way through when they moved in from another pool."""
    if head.profile is None or not head.profile.start.state or head.into or not closing_calendar(pool_state):
        return None
    rule = pool_state.rulebook.base
    return rule.due(pool_state.start_of(head, rule), EARLIEST)


def ends_between(pool_state: PoolState, was: int, now: int) -> list[int]:
    """The periods to close as the horizon moves on. No result is later than it, so most are empty."""
    calendar = closing_calendar(pool_state)
    ends = [calendar.end_after(was), *pool_state.meta.carried_ends] if calendar else []
    return [end for end in ends if was < end <= now]


def closers(pool_state: PoolState, end: int) -> dict[str, AnyHead]:
    """Everyone who played in the period that ends at a time, in order of id. Nobody while it is open."""
    calendar = closing_calendar(pool_state)
    if calendar is None or end != calendar.end_after(end - 1) or end > pool_state.horizon():
        return {}
    results = pool_state.journal.results_between(calendar.start(calendar.period(end - 1)), end).values()
    heads = {str(head.subject): head for result in results for head in seat(pool_state, result).heads}
    if end in pool_state.meta.carried_ends:
        heads |= {
            str(head.subject): head
            for head in pool_state.players.everyone()
            if carried_end(pool_state, head) == end
        }
    return {player: heads[player] for player in sorted(heads)}
