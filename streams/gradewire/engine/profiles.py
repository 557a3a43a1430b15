"""What `player`, `exclude`, `adjust` and `season` events say about players."""

from typing import Any

from msgspec import structs

from gradewire.engine.state import keys
from gradewire.engine.state.instructions import to_instruction, without_name
from gradewire.engine.state.players import Players
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead, Profile, StoredInstruction
from gradewire.events.models import AdjustEvent, ExcludeEvent, Instruction, PlayerEvent, SeasonEvent
from gradewire.events.times import EARLIEST
from gradewire.systems.base import Start
from gradewire.systems.changes import GradeChange
from gradewire.systems.loop import DatedChange

GRADE_FIELDS = ("grade", "played", "peak", "deviation", "volatility", "state")


def given_grade(event: PlayerEvent) -> Start:
    return Start(**{name: getattr(event, name) for name in GRADE_FIELDS})


def dated_change(pool: PoolState, stored: StoredInstruction) -> DatedChange | None:
    """Return the change of grade that a standing event makes, or None if it makes none.

    A grade that is set for a merged id is ignored. An adjustment of a merged id goes to the surviving id.
    """
    if stored.at is None:
        return None
    event, named = to_instruction(stored), (stored.type, stored.id, stored.at)
    if isinstance(event, SeasonEvent):
        return DatedChange(*named, None, GradeChange(keep=event.keep))
    if isinstance(event, AdjustEvent):
        return DatedChange(*named, pool.players.survivor(event.player), GradeChange(by=event.by))
    if isinstance(event, PlayerEvent) and pool.players.survivor(event.player) == event.player:
        return DatedChange(*named, event.player, given_grade(event), event.scale)
    return None


def moves_in(pool: PoolState, head: AnyHead, arrival: int | None, is_first_row: bool) -> bool:
    """Whether a row imports a player's grade from elsewhere, so that the grade has no previous value here.

    A row does so if it sets the player's first grade, or if it also sets the player's count of games.
    """
    stored = None if arrival is None else pool.journal[arrival]
    if not isinstance(stored, StoredInstruction) or not isinstance(
        event := to_instruction(stored), PlayerEvent
    ):
        return False
    has_starting_grade = head.profile is not None and head.profile.start.grade is not None
    return event.played is not None or (is_first_row and not has_starting_grade)


def set_grade_keys(pool: PoolState, head: AnyHead) -> list[bytes]:
    arrivals = head.profile.events if head.profile else []
    pool.journal.fetch(arrivals)
    times = {arrival: pool.journal.instruction(arrival).at for arrival in arrivals}
    return [keys.of_change(at, arrival) for arrival, at in times.items() if at is not None]


def with_event(profile: Profile, event: Instruction) -> Profile:
    if isinstance(event, ExcludeEvent):
        since = EARLIEST if event.since is None else event.since
        earlier = since if profile.excluded_since is None else profile.excluded_since
        return structs.replace(profile, excluded_since=min(since, earlier))
    assert isinstance(event, PlayerEvent)
    named = {name: getattr(event, name) for name in event.model_fields_set}
    details: dict[str, Any] = {name: named[name] for name in ("name", "club") if name in named}
    if "private" in named:
        details["private"] = bool(event.private)
    start = {"born": event.born} if "born" in named else {}
    if event.effective_at is None:
        if "grade" in named:  # A scale and a state belong to the grade that they came with.
            details["scale"], start["state"] = event.scale, None
        start |= {name: named[name] for name in GRADE_FIELDS if name in named}
    return structs.replace(profile, start=structs.replace(profile.start, **start), **details)


def fold_profile(pool: PoolState, arrivals: list[int]) -> Profile:
    """Build a profile from its events.

    If an event drops the name, cut the name from the earlier events too.
    """
    pool.journal.fetch(arrivals)
    profile = Profile(events=arrivals)
    last_drop = 0
    for index, arrival in enumerate(arrivals):
        stored = pool.journal.instruction(arrival)
        if not stored.voided:
            event = to_instruction(stored)
            profile = with_event(profile, event)
            last_drop = index if drops_name(event) else last_drop
    for arrival in arrivals[:last_drop]:
        stored = pool.journal.instruction(arrival)
        if (nameless := without_name(stored)) is not stored:
            pool.journal.replace(arrival, nameless)
    return profile


def drops_name(event: Instruction) -> bool:
    return isinstance(event, PlayerEvent) and "name" in event.model_fields_set and event.name is None


def update_exclusion(players: Players, player: str) -> None:
    """Set the surviving id's `excluded_since` to the earliest exclusion among all of the person's ids."""
    survivor = players.for_update(players.survivor(player))
    dates = (member.profile.excluded_since for member in players.with_merged(survivor) if member.profile)
    survivor.excluded_since = min((date for date in dates if date is not None), default=None)
