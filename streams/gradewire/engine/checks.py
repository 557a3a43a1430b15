"""Checks whether a pool can accept an event. The checks change nothing."""

from collections.abc import Iterable

from gradewire import limits
from gradewire.engine import lists
from gradewire.engine.config import fold_config, standing_pool_events
from gradewire.engine.list_calendar import list_calendar
from gradewire.engine.profiles import given_grade
from gradewire.engine.refunds import exclusion_refunded_by
from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import Config, StoredEvent, StoredInstruction
from gradewire.events.models import (
    AdjustEvent,
    EraseEvent,
    ExcludeEvent,
    Instruction,
    MergeEvent,
    PlayerEvent,
    PoolEvent,
    PublishEvent,
    SeasonEvent,
    TickEvent,
    WithdrawEvent,
)
from gradewire.events.parse import Record, Refusal, clip
from gradewire.events.times import DAY, format_date
from gradewire.systems.changes import on_rule_scale

SEND_AN_ADJUST = "send an adjust event to move a grade now"


class Refused(Exception):
    """The event cannot be used. It is raised before anything has changed."""

    def __init__(self, reason: str, players: Iterable[str] = ()) -> None:
        super().__init__(reason)
        self.refusal = Refusal(clip(reason), None, tuple(players))


class RefusedAsSealed(Refused):
    """The event would change sealed history.

    The refusal is not stored under the event's id, so that repeats of sealed results take no room.
    """

    def __init__(self, what: str, sealed_until: int, advice: str = SEND_AN_ADJUST) -> None:
        super().__init__(
            f"{what}, and what came before {format_date(sealed_until)} is sealed by keep_days: {advice}"
        )


def repeats_the_last(pool: PoolState, event: Instruction, stored: StoredInstruction) -> bool:
    """Whether an event with no id repeats the latest such event for the same player or pool."""
    if isinstance(event, MergeEvent):
        return pool.players.find_or_blank(event.player).into == event.into
    if isinstance(event, PoolEvent):
        arrivals = pool.config.events
    elif isinstance(event, PlayerEvent | ExcludeEvent):
        arrivals = _events_on(pool, event.player)
    else:
        return False
    last = pool.journal.instruction(arrivals[-1]) if arrivals else None
    is_unnamed = last is not None and last.id is None and not last.voided
    return last is not None and is_unnamed and (last.type, last.digest) == (stored.type, stored.digest)


def check(pool: PoolState, event: StoredEvent, arrival: int | None) -> None:
    """Raise `Refused` if the pool cannot accept the event. `arrival` is given if the event is a revision."""
    if isinstance(event, StoredInstruction):
        try:
            _check_instruction(pool, to_instruction(event), arrival)
        except ValueError as error:
            raise Refused(str(error), _player_in(event)) from None
    elif reason := pool.rulebook.at(event.at).why_refused(event):
        raise Refused(reason, event.players)
    elif not event.final:
        running = pool.meta.running
        if len(running) >= limits.RUNNING_SESSIONS and arrival not in running:
            raise Refused(f"the pool has {len(running):,} running sessions, the limit: finish or void some")


def check_void(pool: PoolState, cancelled: StoredEvent, arrival: int) -> None:
    if cancelled.type == "pool" and pool.meta.sealed_until is not None:
        others = (event for place, event in standing_pool_events(pool).items() if place != arrival)
        _check_rules_keep_seal(pool, fold_config(pool.kind, others))


def check_erasure(pool: PoolState, event: EraseEvent) -> None:
    """Raise `Refused` if the player cannot be erased. A reason is stored, so it must not name the player."""
    if pool.players.find(event.player) is None:
        raise Refused("the pool has no player with this id: they may have been erased already")
    if pool.meta.set_aside:
        raise Refused("the pool is set aside, and nobody can be erased until it is rated again")


def check_not_far_ahead(pool: PoolState, record: Record) -> None:
    """Refuse a list, or a tick that would cause lists, that is dated far in the future.

    A list never changes and ends every period before it, so a mistyped year is costly to mend.
    """
    event = record.item
    if isinstance(event, PublishEvent):
        name, date = "until", event.until
    elif isinstance(event, TickEvent) and list_calendar(pool):
        name, date = "at", event.at
    else:
        return
    if date > record.sent + limits.YEARS_AHEAD * 366 * DAY:
        raise Refused(
            f"{name}: {format_date(date)} is over {limits.YEARS_AHEAD} years after the record was sent, "
            "and a list cannot be taken back"
        )


def _check_instruction(pool: PoolState, event: Instruction, arrival: int | None) -> None:
    if isinstance(event, PoolEvent):
        _check_room(pool.config.events, arrival, limits.POOL_EVENTS, "pool")
        events = standing_pool_events(pool) | {pool.meta.arrivals if arrival is None else arrival: event}
        config = fold_config(pool.kind, (events[place] for place in sorted(events)), checking=event)
        _check_rules_keep_seal(pool, config)
    elif isinstance(event, PlayerEvent | ExcludeEvent):
        if not (isinstance(event, PlayerEvent) and _only_hides(event)):
            _check_room(_events_on(pool, event.player), arrival, limits.PLAYER_EVENTS, "player")
        if isinstance(event, PlayerEvent):
            on_rule_scale(given_grade(event), event.scale, pool.rulebook.at(event.effective_at))
    elif isinstance(event, MergeEvent):
        _check_merge(pool, event, arrival)
    elif isinstance(event, AdjustEvent):
        if event.refund_of and exclusion_refunded_by(pool, event) is None:
            raise ValueError(f"refund_of: no exclusion with the id {event.refund_of!r} stands")
    elif isinstance(event, SeasonEvent):
        if arrival is None and len(pool.meta.seasons) >= limits.SEASONS:
            raise ValueError(f"the pool has {limits.SEASONS:,} seasons, the limit: start a new pool")
    elif isinstance(event, WithdrawEvent):
        if not any(map(event.covers, lists.list_dates(pool))):
            since = "of" if event.since is None else f"from {format_date(event.since)} to"
            raise ValueError(f"the pool has no list {since} {format_date(event.until)}")
    elif isinstance(event, PublishEvent):
        calendar = pool.rulebook.base.calendar
        if calendar and (end := calendar.end_after(event.until - 1)) != event.until:
            start = calendar.start(calendar.period(event.until))
            raise ValueError(f"until must end a period, such as {format_date(start)} or {format_date(end)}")


def _check_rules_keep_seal(pool: PoolState, config: Config) -> None:
    sealed_until, since = pool.meta.sealed_until, pool.rulebook.differs_from(config.rulebook())
    if sealed_until is not None and since is not None and since < sealed_until:
        advice = (
            "give the new values from that day or later, with effective_at"
            if config.system == pool.config.system
            else "for another system, send the pool's events to a new pool"
        )
        raise RefusedAsSealed("it would rate sealed results again", sealed_until, advice)


def _only_hides(event: PlayerEvent) -> bool:
    """Whether the event only hides a player or drops their name.

    Such an event is allowed beyond the limit.
    """
    named = event.model_fields_set - {"type", "pool", "id", "revision", "player"}
    return named <= {"name", "private"} and event.name is None and event.private is not False


def _check_room(arrivals: list[int], arrival: int | None, limit: int, whose: str) -> None:
    if len(arrivals) >= limit and arrival not in arrivals:
        raise ValueError(f"this {whose} has {limit:,} events of their own, the limit: revise one instead")


def _events_on(pool: PoolState, player: str) -> list[int]:
    head = pool.players.find(player)
    return head.profile.events if head and head.profile else []


def _player_in(stored: StoredInstruction) -> list[str]:
    player = getattr(to_instruction(stored), "player", None)
    return [player] if player else []


def _check_merge(pool: PoolState, event: MergeEvent, arrival: int | None) -> None:
    players = pool.players
    revised = None if arrival is None else pool.journal.instruction(arrival)
    undone = to_instruction(revised) if revised and not revised.voided else None
    freed = undone.player if isinstance(undone, MergeEvent) else None

    def chain(player: str) -> list[str]:
        """Return the player's merge chain as it would be without the merge that this event revises."""
        ids = list(players.merge_chain(player))
        return ids[: ids.index(freed) + 1] if freed in ids else ids

    own, targets = chain(event.player), chain(event.into)
    if event.player == event.into:
        raise Refused(f"{event.player!r} cannot be merged into itself", own)
    if len(own) > 1:
        raise Refused(f"{event.player!r} is already merged into {own[1]!r}: void that merge first", own)
    if event.player in targets:
        raise Refused(
            f"{event.into!r} is already merged into {event.player!r}: void that merge first", targets
        )
    heads = filter(None, map(players.find, (event.player, targets[-1])))
    if sum(len(players.with_merged(head)) for head in heads) > limits.MERGED_IDS:
        raise Refused(f"one player can have at most {limits.MERGED_IDS:,} ids")
