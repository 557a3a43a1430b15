"""Every event that Gradewire accepts. The JSON Schema in schemas/ is generated from these."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from gradewire import limits
from gradewire.events.fields import (
    NUMBER,
    Advantage,
    Boards,
    Figure,
    Id,
    Played,
    PoolName,
    Reason,
    Revision,
    Score,
    Sequence,
    Text,
    Time,
    Year,
)
from gradewire.events.terms import Attributes, Weight

MOST_IMPS_A_BOARD = 24


class _Model(BaseModel):
    model_config = ConfigDict(extra="ignore", frozen=True, defer_build=True, use_attribute_docstrings=True)


class _Result(_Model):
    id: Id
    pool: PoolName
    revision: Revision = 0
    """If several events have the same id, the one with the highest revision counts."""
    played_at: Time | None = None
    """Defaults to the record's timestamp."""
    sequence: Sequence = 0
    """Orders results with the same time, such as the rounds of one day."""
    rated: bool = True
    reason: Reason | None = None
    """Why the result is not rated, such as a forfeit."""
    event: Text | None = None
    """The name of the tournament or session."""
    source: Id | None = None
    """The file that the result came from. It is not part of the result's content."""
    advantage: Advantage | None = None
    """Points added to player A, or to a match's first side, when working out the expected score."""
    weight: Weight = None
    """How much the result counts: one number, or a map from player to number. Anyone not named has 1."""
    attributes: Attributes = None
    """Text, numbers and booleans that are stored with the result, for a site's own rule to read."""


class GameEvent(_Result):
    """One game between two players."""

    type: Literal["game"] = "game"
    player_a: Id
    player_b: Id
    score: Score
    """Player A's score."""
    margin: Annotated[Figure, Field(ge=0)] | None = None
    """The winning margin, in goals or points, for a system that is set to use it."""
    neutral: bool = False
    """Player A has no advantage in this game."""
    event_start: Time | None = None
    rating_a: Figure | None = None
    """Player A's starting grade, used if they have none and this is their earliest result."""
    rating_b: Figure | None = None

    @model_validator(mode="after")
    def _has_two_players(self) -> Self:
        if self.player_a == self.player_b:
            raise ValueError(f"{self.player_a!r} is both player_a and player_b")
        return self


class SideResult(_Model):
    """How one side of a match finished: give `place` or `points`."""

    players: Annotated[list[Id], Field(min_length=1, max_length=limits.SIDE_PLAYERS)]
    place: Sequence | None = None
    """Lower is better, and equal places tie."""
    points: Figure | None = None
    """More is better. Points decide the order only if no side has a place."""


class MatchEvent(_Result):
    """A result among two or more sides, each of one player or a team."""

    type: Literal["match"] = "match"
    sides: Annotated[list[SideResult], Field(min_length=2, max_length=limits.SIDES)]

    @model_validator(mode="after")
    def _has_a_finishing_order(self) -> Self:
        field = "points" if all(side.place is None for side in self.sides) else "place"
        for index, side in enumerate(self.sides):
            if getattr(side, field) is None:
                raise ValueError(
                    f"sides.{index} has no {field}: give every side a place, or every side points"
                )
        return self

    @model_validator(mode="after")
    def _lists_each_player_once(self) -> Self:
        players = [player for side in self.sides for player in side.players]
        if len(players) > limits.MATCH_PLAYERS:
            raise ValueError(
                f"the match has {len(players):,} players, and the limit is {limits.MATCH_PLAYERS:,}"
            )
        if len(set(players)) < len(players):
            raise ValueError(f"player {Counter(players).most_common(1)[0][0]!r} is listed twice in the match")
        return self


class PairScore(_Model):
    """One pair's result in a session, or in one round of a Swiss event."""

    players: Annotated[list[Id | None], Field(min_length=1, max_length=2)]
    """A null is a guest. An individual has one entry."""
    score: Figure | None = None
    """A percentage, or a total of IMPs. It may be left out while the pair has no boards."""
    field: Text | None = None
    """A pair is compared with the pairs in the same field. Pairs with no field form one field."""
    boards: Boards | None = None
    """The boards that the pair played. Defaults to the session's boards."""
    round: Sequence | None = None


class SessionEvent(_Result):
    """One session of duplicate bridge."""

    type: Literal["session"] = "session"
    pairs: Annotated[list[PairScore], Field(min_length=2, max_length=limits.PAIRS)]
    boards: Boards | None = None
    scoring: Literal["matchpoints", "cross-imps", "butler"] = "matchpoints"
    final: bool = True
    """While false, the session moves provisional grades only."""
    exempt: Annotated[list[Id], Field(max_length=2)] = []
    """One player, such as a host, or one pair, whose grades the session does not change."""

    def boards_of(self, pair: PairScore) -> int:
        return (self.boards or 0) if pair.boards is None else pair.boards

    @model_validator(mode="after")
    def _has_possible_scores(self) -> Self:
        for index, pair in enumerate(self.pairs):
            if problem := self._problem_with(pair):
                names = " and ".join(player or "a guest" for player in pair.players)
                raise ValueError(f"pairs.{index} ({names}) {problem}")
        return self

    def _problem_with(self, pair: PairScore) -> str | None:
        boards = self.boards_of(pair)
        if pair.boards is None and self.boards is None:
            return "has no boards: give boards for the session or for each pair"
        if pair.score is None:
            return (
                "has no score: give one, or boards 0 if it has not played" if boards and self.final else None
            )
        if self.scoring == "matchpoints" and not 0 <= pair.score <= 100:
            return f"scored {pair.score:g}: matchpoints are a percentage, from 0 to 100"
        if self.scoring != "matchpoints" and abs(pair.score) > MOST_IMPS_A_BOARD * boards:
            return f"scored {pair.score:g} IMPs, which is more than {boards} boards can give"
        return None

    @model_validator(mode="after")
    def _lists_each_player_once(self) -> Self:
        seats = Counter((player, pair.round) for pair in self.pairs for player in pair.players if player)
        for (player, round_), count in seats.items():
            if count > 1:
                where = "the session" if round_ is None else f"round {round_}"
                raise ValueError(f"player {player!r} is listed twice in {where}")
        return self

    @model_validator(mode="after")
    def _exempts_one_pair_at_most(self) -> Self:
        if self.exempt and not any(set(self.exempt) <= set(pair.players) for pair in self.pairs):
            raise ValueError(f"exempt must name one player or one pair of the session, not {self.exempt}")
        return self


class VoidEvent(_Model):
    """Cancels the event with this id, even one that has not arrived yet."""

    type: Literal["void"] = "void"
    id: Id
    pool: PoolName
    revision: Revision | None = None
    """Cancel only the revisions up to and including this one. By default, every revision is cancelled."""
    reason: Reason | None = None


class _Instruction(_Model):
    pool: PoolName
    id: Id | None = None
    """With an id the event can be revised and voided."""
    revision: Revision = 0


class PoolEvent(_Instruction):
    """Sets a pool's system, settings and visibility. A field that is left out keeps its value."""

    type: Literal["pool"] = "pool"
    system: Id | None = None
    settings: dict[str, JsonValue] | None = None
    """Replaces all the settings. With effective_at, only the named settings change."""
    effective_at: Time | None = None
    title: Text | None = None
    hidden: bool | None = None
    """Show the pool over HTTP only to the holder of the token."""
    hide_provisional: bool | None = None
    keep_days: Annotated[int, Field(ge=0, le=limits.KEEP_DAYS), NUMBER] | None = None
    """Seal the results that are more than this many days before the pool's date. 0 turns it off."""
    monthly_lists: bool | None = None
    """Publish a list automatically a week after each month ends, or each period if the system has them."""
    day_first: bool | None = None
    """Whether the day comes first in a date such as 03/04/2026, if a sheet's dates are ambiguous."""
    mappings: (
        Annotated[
            dict[Id, Annotated[str, Field(max_length=limits.MAPPING_CHARS)]],
            Field(max_length=limits.MAPPINGS),
        ]
        | None
    ) = None
    """Saved column mappings, keyed by a sheet's headings. Sending a sheet with a mapping saves it here."""
    inactive_days: Annotated[int, Field(ge=0, le=limits.KEEP_DAYS), NUMBER] | None = None
    """Take a player off the leaderboards after this many days with no result. 0 turns it off."""


class PlayerEvent(_Instruction):
    """Changes a player's details. Only the given fields change, and a null clears a field."""

    type: Literal["player"] = "player"
    player: Id
    name: Text | None = None
    club: Text | None = None
    born: Year | None = None
    private: bool | None = None
    grade: Figure | None = None
    """The starting grade, or with effective_at the grade from then on."""
    effective_at: Time | None = None
    scale: Id | None = None
    """A conversion to apply to the grade."""
    played: Played | None = None
    peak: Figure | None = None
    deviation: Annotated[Figure, Field(gt=0)] | None = None
    volatility: Annotated[Figure, Field(gt=0)] | None = None
    state: dict[str, JsonValue] | None = None
    """The rest of the system's state, as `gradewire export` writes it."""

    @model_validator(mode="after")
    def _has_a_grade_to_qualify(self) -> Self:
        for field in ("effective_at", "scale"):
            if self.grade is None and getattr(self, field) is not None:
                raise ValueError(f"{field} applies to a grade: give grade too")
        return self


class MergeEvent(_Instruction):
    """Counts the results of `player` as those of `into`, for a person who has two ids."""

    type: Literal["merge"] = "merge"
    player: Id
    into: Id


class ExcludeEvent(_Instruction):
    """Stops a player's results from being rated: those since a date, or all of them."""

    type: Literal["exclude"] = "exclude"
    player: Id
    since: Time | None = None
    reason: Reason | None = None


class AdjustEvent(_Instruction):
    """Adds points to a player's grade at a time. Correcting an earlier result still moves the grade."""

    type: Literal["adjust"] = "adjust"
    player: Id
    by: Figure
    at: Time
    reason: Reason | None = None
    refund_of: Id | None = None
    """The id of an exclusion that is in force. Voiding that exclusion voids this adjustment too."""


class SeasonEvent(_Instruction):
    """Starts a season: at that time every grade becomes start + keep × (grade − start)."""

    type: Literal["season"] = "season"
    at: Time
    keep: Annotated[Figure, Field(ge=0, le=1)]


class PublishEvent(_Instruction):
    """Freezes the official list over the results played before a date."""

    type: Literal["publish"] = "publish"
    until: Time


class WithdrawEvent(_Instruction):
    """Withdraws every edition of a list that was published by mistake. The withdrawal is recorded."""

    type: Literal["withdraw"] = "withdraw"
    until: Time
    """The list's date."""
    since: Time | None = None
    """Also withdraw every list from this date up to `until`."""
    reason: Reason | None = None

    def covers(self, date: int) -> bool:
        return (self.until if self.since is None else self.since) <= date <= self.until


class TickEvent(_Instruction):
    """Advances a pool's date without a result, so that grades age and lists fall due."""

    type: Literal["tick"] = "tick"
    at: Time


class ResendEvent(_Instruction):
    """Publishes these players' current grades again, with a tombstone for each grade that they lack."""

    type: Literal["resend"] = "resend"
    players: Annotated[list[Id], Field(max_length=limits.RESEND_PLAYERS)]
    rate_again: bool = False
    """Also rate all of the pool's open results again, and publish each grade that comes out differently."""


class EraseEvent(_Instruction):
    """Replaces a player's id by an anonymous one, and removes their details. It cannot be undone."""

    type: Literal["erase"] = "erase"
    player: Id


class DeleteEvent(_Instruction):
    """Removes the pool with all of its grades, and frees its name. It cannot be undone."""

    type: Literal["delete"] = "delete"


Instruction = (
    PoolEvent
    | PlayerEvent
    | MergeEvent
    | ExcludeEvent
    | PublishEvent
    | TickEvent
    | ResendEvent
    | AdjustEvent
    | SeasonEvent
    | WithdrawEvent
    | EraseEvent
    | DeleteEvent
)
ResultEvent = GameEvent | MatchEvent | SessionEvent
Event = ResultEvent | VoidEvent | Instruction

MODELS: dict[str, type[Event]] = {
    "game": GameEvent,
    "match": MatchEvent,
    "session": SessionEvent,
    "void": VoidEvent,
    "pool": PoolEvent,
    "player": PlayerEvent,
    "merge": MergeEvent,
    "exclude": ExcludeEvent,
    "publish": PublishEvent,
    "tick": TickEvent,
    "resend": ResendEvent,
    "adjust": AdjustEvent,
    "season": SeasonEvent,
    "withdraw": WithdrawEvent,
    "erase": EraseEvent,
    "delete": DeleteEvent,
}
