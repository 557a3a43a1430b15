"""What queries give, and the API answers with."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from gradewire.events.fields import Kind
from gradewire.events.outputs import Cause, Grade
from gradewire.queries.progress import Correcting
from gradewire.queries.result_status import Status

T = TypeVar("T")
U = TypeVar("U")

Among = Literal["official", "all"]
"""Official grades, or everyone's current grade."""


@dataclass(frozen=True)
class Paged(Generic[T]):
    """One page of rows. `next` is the value of the paging argument that goes on from here."""

    items: list[T]
    next: int | str | None = None
    total: int | None = None
    offset: int = 0

    @staticmethod
    def of(rows: list[T], limit: int, offset: int) -> "Paged[T]":
        end = offset + limit
        return Paged(rows[offset:end], end if end < len(rows) else None, len(rows), offset)

    def with_items(self, items: list[U]) -> "Paged[U]":
        return Paged(items, self.next, self.total, self.offset)


class Answer(BaseModel):
    model_config = ConfigDict(defer_build=True, use_attribute_docstrings=True)


class PoolSummary(Answer):
    pool: str
    title: str | None
    kind: Kind
    system: str
    settings: dict[str, Any]
    """Those in force at the pool's date, with the defaults."""
    date: datetime | None
    """The latest among the standing results and ticks."""
    players: int
    official_players: int
    running: list[str]
    """The ids of sessions that are not final."""
    hidden: bool
    hide_provisional: bool
    replaying: bool
    """True while Redis is being filled again from Kafka. Grades are then those of an earlier time."""
    correcting: Correcting | None
    """Null unless a correction is unfinished."""
    set_aside: str | None
    """Why the pool is not being rated, if it is not. Only a token is told the cause."""
    sealed_until: datetime | None
    """With `keep_days`: nothing before this time can change, and its results are no longer listed."""


class Ranked(Grade):
    """A grade and its place. Equal grades share a rank."""

    rank: int | None
    """Null for a player whom `inactive_days` has taken off the leaderboards."""
    ranked_among: Among
    name: str | None
    club: str | None


class RankedPlayer(Ranked):
    """A grade, its place, and how it compares with the whole leaderboard."""

    percentile: float | None
    """The percentage of that leaderboard's players whose grade is lower. Null where `rank` is null."""


class LeaderboardRow(Ranked):
    club_rank: int | None = None
    """The player's place within the club, on a leaderboard that is filtered by `club`."""


class Participation(Answer):
    """One player's part in a result."""

    event: str | None
    score: float | None
    """Null in a match, and for a player with several scores in one session."""
    opponent: str | None = None
    partner: str | None = None
    """Null for a guest. Both are null for a private player."""

    @property
    def others(self) -> list[str]:
        """Everyone that it names."""
        return [id_ for id_ in (self.opponent, self.partner) if id_]


class MatchParticipation(Participation):
    """One player's part in a match. A private player is null."""

    place: int
    """The place of the player's side, from 1."""
    sides: int
    tied: bool = False
    """Whether another side has the same place."""
    teammates: list[str | None]
    opponents: list[str | None]
    """The first 20, by place."""

    @property
    def others(self) -> list[str]:
        return [id_ for id_ in (*self.teammates, *self.opponents) if id_]


class HistoryRow(Grade):
    """The grade after one change. Its version is its place in the player's history, from 1."""

    result: MatchParticipation | Participation | None


class ExplainedHistoryRow(HistoryRow):
    explanation: list[str] | None
    """With `explain`, the arithmetic of the change."""


class ChartPoint(Answer):
    at: datetime
    grade: float


class HeadToHead(Answer):
    """A player's score against one opponent. In a match, the better place wins."""

    wins: int
    draws: int
    losses: int
    complete: bool
    """False if the oldest meetings may be missing, because they are sealed or past the search's limit."""


class UncountedResult(Answer):
    """A result of a player's that moves their grade no longer, or never did."""

    id: str
    type: str
    at: datetime
    status: Literal["voided", "unrated"]
    reason: str | None
    result: MatchParticipation | Participation


class PlayerHistory(Answer):
    """Some rows of a player's history, newest first, with what a page needs beside them."""

    items: list[ExplainedHistoryRow]
    uncounted: list[UncountedResult]
    """The voided and unrated results among these rows."""
    names: dict[str, str]
    """The name, or else the id, of each other player in these rows."""
    head_to_head: HeadToHead | None
    """With `opponent`, the score over the whole period."""
    notes: list[str]
    """With `explain`, on the first page: what has moved the current grade, where the newest row did not."""


class Partnership(Grade):
    players: tuple[str, str]


class ResultSummary(Answer):
    """What became of a result."""

    id: str
    status: Status
    reason: str | None
    result: dict[str, Any] | None
    """The highest revision, as an event. A private player in it is null."""


class ResultDetail(ResultSummary):
    earlier: list[dict[str, Any]]
    """The revisions that it replaced, oldest first."""
    refusal: str | None
    """Why a later record with this id was refused."""
    changes: list[Grade]
    """The grade that it gave each of its players."""


class ResultChange(Answer):
    """What one result did to one player's grade."""

    player: str
    previous: float | None
    grade: float


class ListEdition(Answer):
    """One edition of a published list."""

    until: datetime
    edition: int
    system: str
    players: int
    changed: int
    """How many rows differ from the edition before."""
    cause: Cause


class WithdrawnList(ListEdition):
    withdrawal: str | None
    """The id of the event that withdrew it."""
    reason: str | None


class Prediction(Answer):
    player_a: str
    player_b: str
    expected: float
    """Player A's expected score, from 0 to 1."""
    gap: float
    """Player A's lead, with any advantage."""


class Par(Answer):
    players: list[str | None]
    par: float
    """The percentage that leaves the pair's grades as they are."""
