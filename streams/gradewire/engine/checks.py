"""Whether a pool, as it stands, can take an event. Nothing here changes anything."""

from gradewire import limits
from gradewire.engine.config import fold_config
from gradewire.engine.profiles import family, line_of, set_grade_of
from gradewire.engine.state.id_index import Refused
from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import StoredEvent, StoredInstruction
from gradewire.events.models import (
    ExcludeEvent,
    Instruction,
    MergeEvent,
    PlayerEvent,
    PoolEvent,
    PublishEvent,
    TickEvent,
)
from gradewire.events.parse import Record
from gradewire.events.results import Session
from gradewire.events.times import DAY, format_date
from gradewire.systems.changes import on_rule_scale


def standing_pool_events(pool_state: PoolState) -> dict[int, PoolEvent]:
    """By arrival number."""
    pool_state.journal.fetch(pool_state.config.notes)
    notes = {arrival: pool_state.journal.note(arrival) for arrival in pool_state.config.notes}
    events = {arrival: to_instruction(note) for arrival, note in notes.items() if not note.voided}
    return {arrival: event for arrival, event in events.items() if isinstance(event, PoolEvent)}


def repeats_the_last(pool_state: PoolState, event: Instruction, note: StoredInstruction) -> bool:
    """Whether an event with no id says what the last of its kind said."""
    if isinstance(event, MergeEvent):
        return [*line_of(pool_state.players, event.player)][1:2] == [event.into]
    if isinstance(event, PoolEvent):
        notes = pool_state.config.notes
    elif isinstance(event, PlayerEvent | ExcludeEvent):
        notes = _notes_on(pool_state, event.player)
    else:
        return False
    last = pool_state.journal.note(notes[-1]) if notes else None
    return last is not None and last.id is None and (last.type, last.digest) == (note.type, note.digest)


def check(pool_state: PoolState, slot: StoredEvent, arrival: int | None) -> None:
    """Raises `Refused`. `arrival` is the place of the event that this one revises."""
    if isinstance(slot, StoredInstruction):
        try:
            _check_instruction(pool_state, to_instruction(slot), arrival)
        except ValueError as error:
            raise Refused(str(error)) from None
    elif isinstance(slot, Session) and not slot.final:
        running = pool_state.meta.running
        if len(running) >= limits.RUNNING_SESSIONS and arrival not in running:
            raise Refused(f"the pool has {len(running):,} running sessions, the limit: finish or void some")


def check_not_far_ahead(pool_state: PoolState, record: Record) -> None:
    """A list never changes and ends every period before it, so a mistyped year could not be mended."""
    event, calendar = record.item, pool_state.rulebook.base.calendar
    if isinstance(event, PublishEvent):
        name, date = "until", event.until
    elif calendar and calendar.grace_days is not None and isinstance(event, TickEvent):
        name, date = "at", event.at
    else:
        return
    if date > record.sent + limits.YEARS_AHEAD * 366 * DAY:
        raise Refused(
            f"{name}: {format_date(date)} is over {limits.YEARS_AHEAD} years after the record was sent, "
            "and a list cannot be taken back"
        )


def _check_instruction(pool_state: PoolState, event: Instruction, arrival: int | None) -> None:
    if isinstance(event, PoolEvent):
        _check_room(pool_state.config.notes, arrival, limits.POOL_EVENTS, "pool")
        events = standing_pool_events(pool_state) | {
            pool_state.meta.arrivals if arrival is None else arrival: event
        }
        fold_config(pool_state.kind, (events[place] for place in sorted(events)), checking=event)
    elif isinstance(event, PlayerEvent | ExcludeEvent):
        if not (isinstance(event, PlayerEvent) and _only_hides(event)):
            _check_room(_notes_on(pool_state, event.player), arrival, limits.PLAYER_EVENTS, "player")
        if isinstance(event, PlayerEvent):
            on_rule_scale(set_grade_of(event), event.scale, pool_state.rulebook.at(event.effective_at))
    elif isinstance(event, MergeEvent):
        _check_merge(pool_state, event, arrival)
    elif isinstance(event, PublishEvent):
        calendar = pool_state.rulebook.base.calendar
        if calendar and (end := calendar.end_after(event.until - 1)) != event.until:
            start = calendar.start(calendar.period(event.until))
            raise ValueError(f"until must end a period, such as {format_date(start)} or {format_date(end)}")


def _only_hides(event: PlayerEvent) -> bool:
    """A player can always be hidden, or have their name dropped."""
    named = event.model_fields_set - {"type", "pool", "id", "revision", "player"}
    return named <= {"name", "private"} and event.name is None and event.private is not False


def _check_room(notes: list[int], arrival: int | None, limit: int, whose: str) -> None:
    if len(notes) >= limit and arrival not in notes:
        raise ValueError(f"this {whose} has {limit:,} events of their own, the limit: revise one instead")


def _notes_on(pool_state: PoolState, player: str) -> list[int]:
    head = pool_state.players.find(player)
    return head.profile.notes if head and head.profile else []


def _check_merge(pool_state: PoolState, event: MergeEvent, arrival: int | None) -> None:
    revised = None if arrival is None else pool_state.journal.note(arrival)
    undone = to_instruction(revised) if revised and not revised.voided else None
    freed = undone.player if isinstance(undone, MergeEvent) else None

    def line(player: str) -> list[str]:
        ids = list(line_of(pool_state.players, player))
        return ids[: ids.index(freed) + 1] if freed in ids else ids

    if event.player == event.into:
        raise ValueError(f"{event.player!r} cannot be merged into itself")
    if len(above := line(event.player)) > 1:
        raise ValueError(f"{event.player!r} is already merged into {above[1]!r}: void that merge first")
    if event.player in line(event.into):
        raise ValueError(f"{event.into!r} is already merged into {event.player!r}: void that merge first")
    heads = [pool_state.players.find(player) for player in (event.player, line(event.into)[-1])]
    if sum(len(family(pool_state.players, head)) for head in heads if head) > limits.MERGED_IDS:
        raise ValueError(f"one player can have at most {limits.MERGED_IDS:,} ids")
