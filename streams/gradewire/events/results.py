"""Checked results in the compact form that rules read and the journal stores.

Fields are stored by position: add new ones at the end only, with defaults.
"""

from typing import Any

from msgspec import Struct, structs

from gradewire.events.models import GameEvent, SessionEvent
from gradewire.events.times import format_time


class Game(Struct, array_like=True, gc=False, tag=0, tag_field="slot"):
    id: str
    at: int
    a: str
    b: str
    score: float
    dated: bool = True  # False if `at` is the record's timestamp.
    sequence: int = 0
    source: str | None = None
    neutral: bool = False
    event: str | None = None
    event_start: int | None = None
    rating_a: float | None = None
    rating_b: float | None = None
    revision: int = 0
    rated: bool = True
    reason: str | None = None
    voided: bool = False
    margin: float | None = None


class Pair(Struct, array_like=True, frozen=True, gc=False):
    players: tuple[str | None, ...]
    score: float
    boards: int  # 0 for a pair that has not played.
    field: str | None = None
    round: int | None = None


class Session(Struct, array_like=True, gc=False, tag=1, tag_field="slot"):
    id: str
    at: int
    pairs: tuple[Pair, ...]
    scoring: str = "matchpoints"
    dated: bool = True
    sequence: int = 0
    source: str | None = None
    event: str | None = None
    exempt: tuple[str, ...] = ()
    final: bool = True
    revision: int = 0
    rated: bool = True
    reason: str | None = None
    voided: bool = False


Result = Game | Session

_SHARED = ("id", "sequence", "source", "event", "revision", "rated", "reason")
_GAME_ONLY = ("score", "margin", "neutral", "event_start", "rating_a", "rating_b")


def from_event(event: GameEvent | SessionEvent, timestamp: int) -> Result:
    fields = {name: getattr(event, name) for name in _SHARED}
    fields["dated"] = event.played_at is not None
    fields["at"] = timestamp if event.played_at is None else event.played_at
    if isinstance(event, GameEvent):
        fields.update({name: getattr(event, name) for name in _GAME_ONLY})
        return Game(a=event.player_a, b=event.player_b, **fields)
    pairs = tuple(
        Pair(
            tuple(pair.players),
            pair.score or 0.0,
            0 if pair.score is None else event.boards_of(pair),
            pair.field,
            pair.round,
        )
        for pair in event.pairs
    )
    exempt = tuple(sorted(set(event.exempt)))
    return Session(pairs=pairs, scoring=event.scoring, exempt=exempt, final=event.final, **fields)


def to_event(result: Result, pool: str) -> dict[str, Any]:
    """The result as a JSON event, with its time filled in."""
    event: dict[str, Any] = {"type": "game" if isinstance(result, Game) else "session", "pool": pool}
    event |= {name: getattr(result, name) for name in _SHARED}
    event["played_at"] = format_time(result.at)
    if isinstance(result, Game):
        event |= {"player_a": result.a, "player_b": result.b}
        event |= {name: getattr(result, name) for name in _GAME_ONLY}
        event["event_start"] = None if result.event_start is None else format_time(result.event_start)
    else:
        event |= {"scoring": result.scoring, "final": result.final, "exempt": list(result.exempt)}
        event["pairs"] = [structs.asdict(pair) | {"players": list(pair.players)} for pair in result.pairs]
    return {name: value for name, value in event.items() if value is not None}


def same_content(one: Result, other: Result) -> bool:
    """Whether two results say the same, whatever their revisions, sources and record timestamps."""
    at = other.at if other.dated else one.at
    return one == structs.replace(other, at=at, revision=one.revision, source=one.source, voided=one.voided)


def players_of(result: Result) -> list[str]:
    if isinstance(result, Game):
        return [result.a, result.b]
    return list(dict.fromkeys(player for pair in result.pairs for player in pair.players if player))
