"""What a rating system is: settings and a rule, with no I/O, no clock and no memory of its own.

A subject is a player or a partnership. Its state is a fold of its own entries, one for each result:

    entries = rule.rate(result, [the state of each of rule.subjects(result)])
    state = rule.add(state, entry)

States and entries are immutable, and the engine stores both, so they are `Packed` classes.
Beside the rule, a system has a `Display`, which explains and shows it, and a `Tuning`, for the analysis.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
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
"""The names of the systems that rate matches, so that a message can list them without loading them."""

PERCENT_FOR_AN_IMP = 6.48
"""The matchpoint percentage that one IMP a board is worth."""

_ADVANTAGE_SYSTEMS = "elo, glicko2 and weng-lin"
_WEIGHT_SYSTEMS = "elo, glicko2, weng-lin, ngs, ngs-ebu and performance-grade"


class Packed(Struct, array_like=True, frozen=True, gc=False):
    """The base of states and entries. Fields are stored by position, so add new ones last, with defaults."""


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
    # In the form that `System.carry` returns. It comes from a user, so it must be checked.
    state: dict[str, Any] | None = None


class Reading(Struct, gc=False):
    """The grade that a state gives on some day."""

    grade: float
    played: int
    official: bool  # In a list system: whether a list made on that day would hold it.
    details: dict[str, Any]  # JSON values. If not official, "provisional" says why.
    since: int | None = None  # When the grade last changed through time alone, with no result.


class Forecast(Struct, gc=False):
    """What the grades before a result predicted, and what happened."""

    gap: float  # The first player's lead, with any advantage; for a pair, par less 50.
    score: float  # The first player's score; for a pair, its percentage.
    level: float  # The mean grade of the players.
    established: bool  # True if all the players had official grades.


R = TypeVar("R", bound=Result)
S = TypeVar("S", bound=Packed)
E = TypeVar("E", bound=Packed)


class Closing(Generic[S, E]):
    """The end of one period. Its work is in small calls, so that a large pool holds up no other."""

    def add(self, player: str, state: S) -> None:
        """Called first, for everyone who played in the period, in order of id."""

    def solve(self) -> Iterator[int]:
        """Work out what depends on everyone, in short steps. Each yields about how many games it covered."""
        return iter(())

    def entry(self, player: str, state: S) -> E | None:
        """Called last, with the state that `add` was given."""
        return None


class System(ABC, Generic[R, S, E]):
    name: ClassVar[str]
    title: ClassVar[str] = ""
    """The name that pages show. The default is `name`."""
    kind: ClassVar[Kind]
    settings_type: ClassVar[type[SystemSettings]]
    state_type: ClassVar[type[Packed]]
    entry_type: ClassVar[type[Packed]]
    display_type: ClassVar[type[Display]] = Display
    tuning_type: ClassVar[type[Tuning]] = Tuning
    takes_advantage: ClassVar[bool] = False
    """True if `rate` honours `result.advantage`. If false, a result with an advantage is refused."""
    takes_weight: ClassVar[bool] = False
    """True if `rate` honours `result.weight_of(player)`. If false, a result with a weight is refused."""
    ages: bool = False
    """True if grades can change with the date alone: see `due`."""
    closes_together: ClassVar[bool] = False
    """True if the end of a period needs everyone's state at once: see `closing`."""
    forecast_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that `forecast` reads. Changing one changes the forecasts of stored entries."""
    fingerprint: ClassVar[str | None] = None
    """A digest of a plug-in's code, which is set when the plug-in is loaded. A built-in system has none."""
    continues: ClassVar[tuple[str, ...]] = ()
    """The fingerprints of a plug-in's earlier versions whose stored states this version can use."""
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
        """The grade of a player who has no results and no given grade."""
        return self.read(self.start(Start()), EARLIEST).grade

    def following(self, earlier: Self, at: int) -> Self:
        """Return the rule to use when these settings replace those of `earlier` at time `at`.

        Rules are shared, so return a copy and change neither rule.
        """
        return self

    def why_refused(self, result: Result) -> str | None:
        """Return why a pool with this system and these settings must refuse a result, or None."""
        if result.advantage is not None and not self.takes_advantage:
            return f"{self.name} cannot count an advantage: the systems that can are {_ADVANTAGE_SYSTEMS}"
        if result.weight is not None and not self.takes_weight:
            return f"{self.name} cannot count a weight: the systems that can are {_WEIGHT_SYSTEMS}"
        return self.why_match_refused(result) if type(result) is Match else None

    def why_match_refused(self, match: Match) -> str | None:
        return f"{self.name} cannot rate a match: the systems that can are {' and '.join(MATCH_SYSTEMS)}"

    def subjects(self, result: R) -> Sequence[Subject]:
        """Return everyone in the result once, even if their grade will not move. It must not use settings."""
        return result.players

    @abstractmethod
    def start(self, start: Start) -> S:
        """Return the state before any result.

        Raises ValueError, with the cause, for a wrong `start.state`.
        """

    @abstractmethod
    def rate(self, result: R, before: Sequence[S]) -> Sequence[E | None] | str:
        """Return an entry for each subject, or a string that says why the result is not rated.

        An entry of None leaves that subject's state and history unchanged.
        """

    @abstractmethod
    def add(self, state: S, entry: E) -> S: ...

    @abstractmethod
    def read(self, state: S, at: int) -> Reading:
        """Return the grade at time `at`, which is never before the state's last entry.

        The reading may depend on the day of `at`, but not on the time of day.
        """

    @abstractmethod
    def reset(self, state: S, start: Start, at: int) -> S:
        """Return the state with its grade set to `start.grade`. Whatever `start` leaves out is kept."""

    def adjust(self, state: S, by: float, at: int) -> S:
        """Return the state with `by` added to its grade. Everything else is kept."""
        return self.reset(state, Start(bounded(self.read(state, at).grade + by)), at)

    def new_season(self, state: S, keep: float, at: int) -> S:
        """Return the state once its grade keeps the share `keep` of its distance from the start."""
        grade = self.read(state, at).grade
        return self.adjust(state, self.season_grade(grade, keep) - grade, at)

    def season_grade(self, grade: float, keep: float) -> float:
        """Return start + keep × (grade − start), rounded if the system rounds its grades."""
        return self.rounded(self.starting_grade + keep * (grade - self.starting_grade))

    def rounded(self, grade: float) -> float:
        """Round a grade to the precision that the system stores."""
        return grade

    def carry(self, state: S) -> dict[str, Any]:
        """Return what an export needs, beside the grade and `played`, to recreate this state.

        `start` gets it back as `Start.state`.
        """
        return {}

    def due(self, state: S, at: int) -> int | None:
        """Return the first midnight after `at` when the reading may change with no result, or None."""
        return None

    def aged_details(self, state: S, at: int) -> dict[str, Any]:
        """Return the details that change daily, as they are at `at`. They replace those from `read`.

        They are worked out for each request, because publishing every grade every day would flood the topics.
        """
        return {}

    def closing(self, end: int) -> Closing[S, E]:
        return Closing()

    def close(self, end: int, states: Mapping[str, S]) -> Mapping[str, E]:
        """Run a whole `closing` at once, given everyone who played in the period, in order of id."""
        closing = self.closing(end)
        for player, state in states.items():
            closing.add(player, state)
        for _ in closing.solve():
            pass
        entries = {player: closing.entry(player, state) for player, state in states.items()}
        return {player: entry for player, entry in entries.items() if entry is not None}

    def forecast(self, entry: E) -> Forecast | None:
        """Return the prediction behind an entry. Only one entry of each game or pair should return one."""
        return None

    @abstractmethod
    def predictions(self, result: R, before: Sequence[S]) -> Sequence[tuple[float, float]]:
        """Return the expected and the actual score for each prediction that a result tests."""


class GameSystem(System[Game, S, E]):
    kind = "games"

    @abstractmethod
    def expect(self, gap: float) -> float:
        """Return the expected score of a player who leads by `gap`."""

    @abstractmethod
    def gap(self, first: S, second: S, at: int, neutral: bool) -> float:
        """Return the first player's lead in a game at time `at`, on the scale of `expect` and `Forecast`."""

    def entering(self, state: S, at: int, advantage: float | None = None) -> S:
        """Return a player's state as a prediction at time `at` should see it, with any advantage added."""
        return self.adjust(state, advantage, at) if advantage else state

    def gap_in(self, game: Game, before: Sequence[S]) -> float:
        """Return player A's lead in this game. Override it if the expected score uses `game.attributes`."""
        first, second = self.entering(before[0], game.at, game.advantage), self.entering(before[1], game.at)
        return self.gap(first, second, game.at, game.neutral)

    def predictions(self, result: Game, before: Sequence[S]) -> Sequence[tuple[float, float]]:
        return [(self.expect(self.gap_in(result, before)), result.score)]


class SessionSystem(System[Session, S, E]):
    kind = "sessions"
    average: float = 50.0
    """The par of a pair that is as strong as its field."""
    fewest_pairs: int = 2
    """A session with fewer pairs is not graded."""

    def par(self, grades: Sequence[float], field: float) -> float:
        """Return the percentage expected of a pair with these grades, in a field of this strength."""
        return self.average + sum(grades) / len(grades) - field

    def predictions(self, result: Session, before: Sequence[S]) -> Sequence[tuple[float, float]]:
        """Return the par and the actual percentage of each pair that has others in its field."""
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
        """Return a pair's par against the pairs in `field`, or against an average field if that is empty.

        A state of None is a guest.
        """

        def grades(states: Sequence[S | None]) -> list[float]:
            return [self.read(state, at).grade if state else self.starting_grade for state in states]

        strengths = [sum(grades(other)) / len(other) for other in field]
        return self.par(grades(pair), sum(strengths) / len(strengths) if strengths else self.average)


AnySystem = System[Any, Any, Any]
