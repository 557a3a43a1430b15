"""What a rating system is: settings and a rule, with no I/O, no clock and no memory of its own.

A subject is a player or a partnership. Its state is a fold of its own entries, one for each result:

    entries = rule.rate(result, [the state of each of rule.subjects(result)])
    state = rule.add(state, entry)

States and entries are immutable, and the engine stores both, so they are `Packed` classes.
Beside the rule, a system has a `Display`, which explains and shows it, and a `Tuning`, for the analysis.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any, ClassVar, Generic, Self, TypeVar

from msgspec import Struct
from pydantic import BaseModel, ConfigDict

from gradewire.events.fields import Kind
from gradewire.events.results import Game, Match, Result, Session
from gradewire.events.times import EARLIEST
from gradewire.systems.calendar import Calendar
from gradewire.systems.display import Display
from gradewire.systems.rounding import bounded
from gradewire.systems.tuning import Tuning

Subject = str | tuple[str, str]
"""A player's id, or a partnership's two ids in order."""

MATCH_SYSTEMS = ("elo", "weng-lin")
"""The systems that rate matches, by name, so that the others can name them without loading them."""

PERCENT_FOR_AN_IMP = 6.48
"""The matchpoint percentage that one IMP a board is worth."""

_ADVANTAGE_SYSTEMS = "elo, glicko2 and weng-lin"
_WEIGHT_SYSTEMS = "elo, glicko2, weng-lin, ngs, ngs-ebu and performance-grade"


class Packed(Struct, array_like=True, frozen=True, gc=False):
    """Stored by position: add fields at the end only, with defaults."""


class SystemSettings(BaseModel):
    """Every setting has a default, bounds that keep the rule finite, and a docstring."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True, use_attribute_docstrings=True
    )


class Start(Struct, frozen=True, omit_defaults=True, gc=False):
    """What is known of a subject before its results, or from the date of a set grade."""

    grade: float | None = None
    played: int | None = None
    born: int | None = None
    peak: float | None = None
    deviation: float | None = None
    volatility: float | None = None
    state: dict[str, Any] | None = (
        None  # As `System.carry` writes it, but from a user, so it must be checked.
    )


class Reading(Struct, gc=False):
    """The grade that a state gives on some day."""

    grade: float
    played: int
    official: bool  # In a list system: whether a list made on that day would hold it.
    details: dict[str, Any]  # JSON values. If not official, "provisional" says why.
    since: int | None = None  # When the passing of time last changed it.


class Forecast(Struct, gc=False):
    """What the grades before a result predicted, and what happened."""

    gap: float  # The first player's lead, with any advantage; for a pair, par less 50.
    score: float  # The first player's score; for a pair, its percentage.
    level: float  # The mean grade of those concerned.
    established: bool  # All of them had official grades.


R = TypeVar("R", bound=Result)
S = TypeVar("S", bound=Packed)
E = TypeVar("E", bound=Packed)


class System(ABC, Generic[R, S, E]):
    name: ClassVar[str]
    title: ClassVar[str] = ""
    """As pages name it, if not by `name`."""
    kind: ClassVar[Kind]
    settings_type: ClassVar[type[SystemSettings]]
    state_type: ClassVar[type[Packed]]
    entry_type: ClassVar[type[Packed]]
    display_type: ClassVar[type[Display]] = Display
    tuning_type: ClassVar[type[Tuning]] = Tuning
    takes_advantage: ClassVar[bool] = False
    """`rate` honours `result.advantage`. Otherwise a result that has one is refused."""
    takes_weight: ClassVar[bool] = False
    """`rate` honours `result.weight_of(player)`. Otherwise a result that has a weight is refused."""
    ages: bool = False
    """Grades can change with the date alone: see `due`."""
    closes_together: ClassVar[bool] = False
    """The end of a period needs everyone's state at once: see `close`."""
    forecast_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that `forecast` reads, so that a change of them changes the forecast of a stored entry."""
    fingerprint: ClassVar[str | None] = None
    """A digest of a plug-in's code, which is set when the plug-in is loaded. A built-in system has none."""
    continues: ClassVar[tuple[str, ...]] = ()
    """The fingerprints of a plug-in's earlier versions whose states this version carries on from."""
    calendar: Calendar | None = None
    """Set by a list system, whose official grades are those of its published lists."""

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    @cached_property
    def display(self) -> Display:
        return self.display_type(self.title or self.name, self.settings, self.starting_grade)

    @cached_property
    def tuning(self) -> Tuning:
        return self.tuning_type(self.settings)

    @cached_property
    def starting_grade(self) -> float:
        """What a newcomer counts as."""
        return self.read(self.start(Start()), EARLIEST).grade

    def following(self, earlier: Self, at: int) -> Self:
        """This rule, where its settings replace another rule's from a time. Neither may be changed."""
        return self

    def why_refused(self, result: Result) -> str | None:
        """Why a pool with this system and these settings cannot take a result at all."""
        if result.advantage is not None and not self.takes_advantage:
            return f"{self.name} cannot count an advantage: the systems that can are {_ADVANTAGE_SYSTEMS}"
        if result.weight is not None and not self.takes_weight:
            return f"{self.name} cannot count a weight: the systems that can are {_WEIGHT_SYSTEMS}"
        return self.why_match_refused(result) if type(result) is Match else None

    def why_match_refused(self, match: Match) -> str | None:
        return f"{self.name} cannot rate a match: the systems that can are {' and '.join(MATCH_SYSTEMS)}"

    def subjects(self, result: R) -> Sequence[Subject]:
        """Everyone in the result, once each, whether or not they move. Settings play no part in it."""
        return result.players

    @abstractmethod
    def start(self, start: Start) -> S:
        """The state before any result. Raises ValueError, with the cause, for a wrong `start.state`."""

    @abstractmethod
    def rate(self, result: R, before: Sequence[S]) -> Sequence[E | None] | str:
        """An entry for each subject, or None to leave no trace on one; or why the result is not rated."""

    @abstractmethod
    def add(self, state: S, entry: E) -> S: ...

    @abstractmethod
    def read(self, state: S, at: int) -> Reading:
        """The grade at a time not before the state's last entry. Only the day of `at` may matter."""

    @abstractmethod
    def reset(self, state: S, start: Start, at: int) -> S:
        """The state once `start.grade` is set at a time. What `start` leaves out carries on."""

    def adjust(self, state: S, by: float, at: int) -> S:
        """The state once `by` is added to its grade at a time. All else carries on."""
        return self.reset(state, Start(bounded(self.read(state, at).grade + by)), at)

    def new_season(self, state: S, keep: float, at: int) -> S:
        """The state once its grade keeps only a share of its distance from the starting grade."""
        grade = self.read(state, at).grade
        return self.adjust(state, self.season_grade(grade, keep) - grade, at)

    def season_grade(self, grade: float, keep: float) -> float:
        """Start + keep × (grade − start), rounded if the system rounds its grades."""
        return self.rounded(self.starting_grade + keep * (grade - self.starting_grade))

    def rounded(self, grade: float) -> float:
        """A grade as the system keeps it."""
        return grade

    def carry(self, state: S) -> dict[str, Any]:
        """What `start` needs as `Start.state`, beside the grade and the count, to give this state again."""
        return {}

    def due(self, state: S, at: int) -> int | None:
        """The first midnight after `at` when `read` may give something else."""
        return None

    def aged_details(self, state: S, at: int) -> dict[str, Any]:
        """Details that change every day, as they stand at a time. They replace those that `read` gave.

        They are worked out for each reader, as publishing every grade every day would drown the topics.
        """
        return {}

    def close(self, end: int, states: Mapping[str, S]) -> Mapping[str, E]:
        """Entries for the end of a period, given everyone who played in it, in order of id."""
        return {}

    def forecast(self, entry: E) -> Forecast | None:
        """The prediction behind an entry. Only one entry of a game, or of a pair, gives it."""
        return None

    @abstractmethod
    def predictions(self, result: R, before: Sequence[S]) -> Sequence[tuple[float, float]]:
        """Each score that the states before a result expected of it, with the score that was made."""


class GameSystem(System[Game, S, E]):
    kind = "games"

    @abstractmethod
    def expect(self, gap: float) -> float:
        """The score expected of a player who leads by `gap`."""

    @abstractmethod
    def gap(self, first: S, second: S, at: int, neutral: bool) -> float:
        """The first player's lead in a game at that time, as `expect` and `Forecast` take it."""

    def entering(self, state: S, at: int, advantage: float | None = None) -> S:
        """A player's state as it counts in a prediction for that time, with the advantage of a result."""
        return self.adjust(state, advantage, at) if advantage else state

    def gap_in(self, game: Game, before: Sequence[S]) -> float:
        """Player A's lead in this game. A rule whose expectation reads `game.attributes` overrides it."""
        first, second = self.entering(before[0], game.at, game.advantage), self.entering(before[1], game.at)
        return self.gap(first, second, game.at, game.neutral)

    def predictions(self, result: Game, before: Sequence[S]) -> Sequence[tuple[float, float]]:
        return [(self.expect(self.gap_in(result, before)), result.score)]


class SessionSystem(System[Session, S, E]):
    kind = "sessions"
    average: float = 50.0
    """The par of a pair that is as strong as its field."""
    fewest_pairs: int = 2
    """A session with fewer is not graded."""

    def par(self, grades: Sequence[float], field: float) -> float:
        """The percentage expected of a pair with these grades, in a field of this strength."""
        return self.average + sum(grades) / len(grades) - field

    def predictions(self, result: Session, before: Sequence[S]) -> Sequence[tuple[float, float]]:
        """The par and the percentage of each pair that has a field."""
        grades = {
            subject: self.read(state, result.at).grade
            for subject, state in zip(self.subjects(result), before, strict=True)
        }
        predictions = []
        for pairs in result.fields:
            seats = [[grades[one] if one else self.starting_grade for one in pair.players] for pair in pairs]
            total = sum(map(fmean, seats))
            for pair, own in zip(pairs, seats, strict=True):
                by_imps = self.average + PERCENT_FOR_AN_IMP * pair.score / pair.boards
                par = self.par(own, (total - fmean(own)) / (len(pairs) - 1))
                predictions.append((par, pair.score if result.scoring == "matchpoints" else by_imps))
        return predictions

    def par_of(self, pair: Sequence[S | None], field: Sequence[Sequence[S | None]], at: int) -> float:
        """The par of a pair against other pairs, or with none against an average field. None is a guest."""

        def grades(states: Sequence[S | None]) -> list[float]:
            return [self.read(state, at).grade if state else self.starting_grade for state in states]

        strengths = [sum(grades(other)) / len(other) for other in field]
        return self.par(grades(pair), sum(strengths) / len(strengths) if strengths else self.average)


AnySystem = System[Any, Any, Any]
