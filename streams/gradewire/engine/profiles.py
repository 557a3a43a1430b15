"""What `player`, `exclude` and `merge` events say about who a player is."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import structs

from gradewire.engine.state import keys
from gradewire.engine.state.instructions import to_instruction, without_name
from gradewire.engine.state.players import Players
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead, Profile
from gradewire.events.models import ExcludeEvent, Instruction, PlayerEvent
from gradewire.events.times import EARLIEST
from gradewire.systems.base import Start

_OF_A_GRADE = ("grade", "played", "peak", "deviation", "volatility", "state")


def set_grade_of(event: PlayerEvent) -> Start:
    return Start(**{name: getattr(event, name) for name in _OF_A_GRADE})


def set_grade_keys(pool_state: PoolState, heads: Iterable[AnyHead]) -> list[bytes]:
    arrivals = [arrival for head in heads if head.profile for arrival in head.profile.notes]
    pool_state.journal.fetch(arrivals)
    times = {arrival: pool_state.journal.note(arrival).at for arrival in arrivals}
    return [keys.of_set_grade(at, arrival) for arrival, at in times.items() if at is not None]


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
        start |= {name: named[name] for name in _OF_A_GRADE if name in named}
    return structs.replace(profile, start=structs.replace(profile.start, **start), **details)


def fold_profile(pool_state: PoolState, arrivals: list[int]) -> Profile:
    """A profile from its events. A dropped name is cut from the events before the drop."""
    pool_state.journal.fetch(arrivals)
    profile = Profile(notes=arrivals)
    named_before = 0
    for index, arrival in enumerate(arrivals):
        note = pool_state.journal.note(arrival)
        if not note.voided:
            event = to_instruction(note)
            profile = with_event(profile, event)
            named_before = index if drops_name(event) else named_before
    for arrival in arrivals[:named_before]:
        note = pool_state.journal.note(arrival)
        if (nameless := without_name(note)) is not note:
            pool_state.journal.replace(arrival, nameless)
    return profile


def drops_name(event: Instruction) -> bool:
    return isinstance(event, PlayerEvent) and "name" in event.model_fields_set and event.name is None


def family(roster: Players, head: AnyHead) -> list[AnyHead]:
    """A head, and all that are merged into it at any remove."""
    found = [head]
    for member in found:
        found.extend(map(roster.head, member.merged))
    return found


def line_of(roster: Players, player: str) -> Iterator[str]:
    """A player's id, the one that it is merged into, and so on."""
    at: str | None = player
    while at is not None:
        yield at
        head = roster.find(at)
        at = head.into if head else None


def update_bar(roster: Players, player: str) -> None:
    """An exclusion of any of a person's ids covers them all."""
    root = roster.change(roster.root(player).subject)
    dates = (member.profile.excluded_since for member in family(roster, root) if member.profile)
    root.barred_since = min((date for date in dates if date is not None), default=None)
