"""Checked results, in the compact form that rules read and the journal stores.

Each type of result has methods that list its players, apply merges and exclusions, and convert it to an
event. Fields are stored by position: add new ones at the end only, with defaults.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Self

from msgspec import Struct, structs

from gradewire.events.fields import Kind
from gradewire.events.models import GameEvent, MatchEvent, ResultEvent, SessionEvent
from gradewire.events.terms import StoredAttributes, StoredWeight
from gradewire.events.times import format_time

_COMMON_FIELDS = ("id", "sequence", "source", "event", "revision", "rated", "reason", "weight")
_GAME_FIELDS = ("score", "margin", "neutral", "event_start", "rating_a", "rating_b")


class _Terms(Struct, array_like=True, gc=False):
    """Methods for `weight` and `attributes`, which every type of result stores as its last fields."""

    if TYPE_CHECKING:  # Inherited fields would be stored first, so each type declares its own.

        @property
        def weight(self) -> StoredWeight: ...
        @property
        def stored_attributes(self) -> StoredAttributes: ...

    @property
    def attributes(self) -> Mapping[str, Any]:
        """The result's `attributes`, which are empty if it was sent with none."""
        return MappingProxyType(self.stored_attributes or {})

    def weight_of(self, player: str | None) -> float:
        """How much the result counts for one of its players."""
        if isinstance(self.weight, dict):
            return self.weight.get(player or "", 1.0)
        return 1.0 if self.weight is None else self.weight

    def weight_with_ids(self, ids: Mapping[str, str]) -> StoredWeight:
        """Return `weight` with its players renamed by `ids`, as after a merge."""
        if isinstance(self.weight, dict):
            return {ids.get(player, player): weight for player, weight in self.weight.items()}
        return self.weight


class Game(_Terms, tag=0, tag_field="slot"):
    type: ClassVar[str] = "game"
    kind: ClassVar[Kind] = "games"
    final: ClassVar[bool] = True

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
    sent_by: str | None = None  # The name of the sender's token.
    advantage: float | None = None
    weight: StoredWeight = None
    stored_attributes: StoredAttributes = None

    @classmethod
    def from_event(cls, event: GameEvent, common: Mapping[str, Any]) -> Self:
        own = {name: getattr(event, name) for name in _GAME_FIELDS}
        return cls(a=event.player_a, b=event.player_b, **own, **common)

    def event_fields(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in _GAME_FIELDS}
        start = None if self.event_start is None else format_time(self.event_start)
        return {"player_a": self.a, "player_b": self.b} | own | {"event_start": start}

    @property
    def players(self) -> Sequence[str]:
        return self.a, self.b

    def rating_of(self, player: object) -> float | None:
        """Return the rating that the result gives for one of its players."""
        return self.rating_a if player == self.a else self.rating_b

    def counted_as(self, survivors: Mapping[str, str], excluded: Container[str]) -> Self | str:
        """Return the result with each id replaced by its survivor, or the reason that it cannot be rated.

        `survivors` maps each id to the id that it is merged into, and `excluded` holds surviving ids. A
        reason names no player, because its reader may not be allowed to see a private player.
        """
        a, b = survivors[self.a], survivors[self.b]
        if a == b:
            return "its two players are merged into one"
        if a in excluded or b in excluded:
            return "one of its players is excluded"
        return structs.replace(self, a=a, b=b, weight=self.weight_with_ids(survivors))


class MatchSide(Struct, array_like=True, frozen=True, gc=False, omit_defaults=True):
    players: tuple[str, ...]
    place: int | None = None
    points: float | None = None


class Match(_Terms, tag=3, tag_field="slot"):
    type: ClassVar[str] = "match"
    kind: ClassVar[Kind] = "games"
    final: ClassVar[bool] = True

    id: str
    at: int
    sides: tuple[MatchSide, ...]
    dated: bool = True
    sequence: int = 0
    source: str | None = None
    event: str | None = None
    revision: int = 0
    rated: bool = True
    reason: str | None = None
    voided: bool = False
    sent_by: str | None = None
    advantage: float | None = None
    weight: StoredWeight = None
    stored_attributes: StoredAttributes = None

    @classmethod
    def from_event(cls, event: MatchEvent, common: Mapping[str, Any]) -> Self:
        sides = tuple(MatchSide(tuple(side.players), side.place, side.points) for side in event.sides)
        return cls(sides=sides, **common)

    def event_fields(self) -> dict[str, Any]:
        sides = (structs.asdict(side) | {"players": list(side.players)} for side in self.sides)
        return {
            "sides": [{name: value for name, value in side.items() if value is not None} for side in sides]
        }

    @property
    def players(self) -> Sequence[str]:
        """The players of the first side, then those of the second side, and so on."""
        players: list[str] = []
        for side in self.sides:
            players += side.players
        return players

    @property
    def places(self) -> Sequence[int]:
        """Each side's place from 1, whether places or points were sent. After a tie for first comes third."""
        given = [-(side.points or 0) if side.place is None else side.place for side in self.sides]
        if len(given) == 2:
            return [1 + (given[0] > given[1]), 1 + (given[1] > given[0])]
        in_order = sorted(given)
        return [bisect_left(in_order, figure) + 1 for figure in given]

    def rating_of(self, player: object) -> float | None:
        return None

    def counted_as(self, survivors: Mapping[str, str], excluded: Container[str]) -> Self | str:
        """A side is left out if it has an excluded player, or one whom a merge has listed twice."""
        listings = Counter(survivors[player] for player in self.players)
        sides = []
        for side in self.sides:
            players = tuple(survivors[player] for player in side.players)
            if not any(player in excluded or listings[player] > 1 for player in players):
                sides.append(structs.replace(side, players=players))
        if len(sides) > 1:
            return structs.replace(self, sides=tuple(sides), weight=self.weight_with_ids(survivors))
        if any(player in excluded for player in listings):
            return "one of its players is excluded"
        return "two of its players are merged into one"


class Pair(Struct, array_like=True, frozen=True, gc=False):
    players: tuple[str | None, ...]
    score: float
    boards: int  # 0 for a pair that has not played.
    field: str | None = None
    round: int | None = None


class Session(_Terms, tag=1, tag_field="slot"):
    type: ClassVar[str] = "session"
    kind: ClassVar[Kind] = "sessions"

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
    sent_by: str | None = None
    advantage: float | None = None
    weight: StoredWeight = None
    stored_attributes: StoredAttributes = None

    @classmethod
    def from_event(cls, event: SessionEvent, common: Mapping[str, Any]) -> Self:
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
        return cls(pairs=pairs, scoring=event.scoring, exempt=exempt, final=event.final, **common)

    def event_fields(self) -> dict[str, Any]:
        pairs = [structs.asdict(pair) | {"players": list(pair.players)} for pair in self.pairs]
        return {"scoring": self.scoring, "final": self.final, "exempt": list(self.exempt), "pairs": pairs}

    @property
    def players(self) -> Sequence[str]:
        """The session's players, each listed once. Guests are left out."""
        return list(dict.fromkeys(player for pair in self.pairs for player in pair.players if player))

    @property
    def fields(self) -> list[list[Pair]]:
        """Each group of two or more pairs who have played, and whose scores are compared."""
        groups: dict[tuple[str | None, int | None], list[Pair]] = {}
        for pair in self.pairs:
            if pair.boards:
                groups.setdefault((pair.field, pair.round), []).append(pair)
        return [pairs for pairs in groups.values() if len(pairs) > 1]

    def rating_of(self, player: object) -> float | None:
        return None

    def counted_as(self, survivors: Mapping[str, str], excluded: Container[str]) -> Self | str:
        """A pair plays as two guests if it has an excluded player, or one whom a merge has seated twice."""
        seats = Counter(
            (survivors[player], pair.round) for pair in self.pairs for player in pair.players if player
        )
        pairs = []
        for pair in self.pairs:
            players = [survivors[player] if player else None for player in pair.players]
            if any(player and (player in excluded or seats[player, pair.round] > 1) for player in players):
                players = [None] * len(players)
            pairs.append(structs.replace(pair, players=tuple(players)))
        exempt = tuple(survivors[player] for player in self.exempt)
        return structs.replace(
            self, pairs=tuple(pairs), exempt=exempt, weight=self.weight_with_ids(survivors)
        )


Result = Game | Match | Session

_RESULT_TYPES: dict[str, Any] = {"game": Game, "match": Match, "session": Session}


def from_event(event: ResultEvent, timestamp: int) -> Result:
    common = {name: getattr(event, name) for name in _COMMON_FIELDS}
    common["dated"] = event.played_at is not None
    common["at"] = timestamp if event.played_at is None else event.played_at
    common |= {"advantage": event.advantage or None, "stored_attributes": event.attributes}
    result: Result = _RESULT_TYPES[event.type].from_event(event, common)
    check_weighted_players(result)
    return result


def check_weighted_players(result: Result) -> None:
    """Raise ValueError if `weight` names a player who is not in the result.

    Otherwise a mistyped id would leave the intended player with the full weight.
    """
    if isinstance(result.weight, dict) and not result.weight.keys() <= set(result.players):
        raise ValueError(f"weight: it names an id that is not one of the {result.type}'s players")


def to_event(result: Result, pool: str) -> dict[str, Any]:
    """Return the result as a JSON event, with its time filled in."""
    event: dict[str, Any] = {"type": result.type, "pool": pool}
    event |= {name: getattr(result, name) for name in _COMMON_FIELDS}
    event |= {"played_at": format_time(result.at)} | result.event_fields()
    event |= {"advantage": result.advantage, "attributes": result.stored_attributes}
    return {name: value for name, value in event.items() if value is not None}


def same_content(one: Result, other: Result) -> bool:
    """Whether two results say the same, whatever their revisions, sources, senders and record timestamps."""
    delivery = {name: getattr(one, name) for name in ("revision", "source", "voided", "sent_by")}
    if other.dated and other.at == one.at:  # An export spells out the time that a record's timestamp gave.
        delivery["dated"] = one.dated
    return one == structs.replace(other, at=other.at if other.dated else one.at, **delivery)
