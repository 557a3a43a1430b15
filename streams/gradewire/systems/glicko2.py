"""Glicko-2, one game at a time. A deviation grows with idle time, as on Lichess."""

from collections.abc import Sequence
from math import ceil, hypot
from typing import Annotated, Any, Self

from msgspec import structs
from pydantic import Field, model_validator

from gradewire.events.fields import NUMBER, Figure, Time
from gradewire.events.results import Game
from gradewire.events.times import DAY, LATEST, format_date, format_time, midnight
from gradewire.systems.base import Forecast, GameSystem, Packed, Reading, Settings, Start
from gradewire.systems.carrying import BY_NAME, carried
from gradewire.systems.curves import logistic
from gradewire.systems.elo import Advantage, Fraction, HalfPoints
from gradewire.systems.glickman import SCALE, grown, rate_period, trust
from gradewire.systems.margins import MarginScale, counted_score

_LEAST_VOLATILITY = 1e-6

_Deviation = Annotated[float, Field(ge=1, le=2000), NUMBER]
_Volatility = Annotated[float, Field(ge=_LEAST_VOLATILITY, le=1), NUMBER]
_Periods = Annotated[float, Field(ge=0, le=100), NUMBER]


class Glicko2Settings(Settings):
    start: Figure = 1500
    """A newcomer's rating."""
    deviation: _Deviation = 350
    """A newcomer's deviation."""
    volatility: _Volatility = 0.06
    """A newcomer's volatility."""
    tau: Annotated[float, Field(ge=0.01, le=2), NUMBER] = 0.5
    """How fast a volatility may change."""
    min_deviation: _Deviation = 45
    """The lowest deviation."""
    max_deviation: _Deviation = 350
    """The highest deviation."""
    max_volatility: _Volatility = 0.1
    """The highest volatility."""
    periods_per_day: _Periods = 0.21436
    """The rating periods by which a deviation grows in an idle day."""
    periods_per_game: _Periods = 0
    """The rating periods by which it grows in a game. With 1, each game is one of Glickman's periods."""
    official_deviation: _Deviation = 110
    """A rating is official while its deviation is under this."""
    advantage: Advantage = 0
    """Points added to player A inside the expectation, unless the game is neutral."""
    margin_scale: MarginScale | None = None
    """The winning margin that counts as a score of 0.75. Null ignores margins."""

    @model_validator(mode="after")
    def _starts_within_its_bounds(self) -> Self:
        if not self.min_deviation <= self.deviation <= self.max_deviation:
            raise ValueError("deviation must be from min_deviation to max_deviation")
        if self.volatility > self.max_volatility:
            raise ValueError("volatility must be at most max_volatility")
        return self


class Inputs(Packed, frozen=True, omit_defaults=True):
    """The figures that went into a game."""

    deviation: _Deviation
    opponent: Figure
    opponent_deviation: _Deviation
    expected: Fraction
    half_points: HalfPoints
    advantage: Advantage = 0
    counted: Fraction | None = None  # The score, as the margin made it count.


class Entry(Packed, frozen=True, omit_defaults=True):
    grade: float
    deviation: float
    volatility: float
    at: int
    game: Inputs
    gap: int | None = None  # Only player A's entry has the forecast.
    level: int = 0
    established: bool = False


class State(Packed, frozen=True, omit_defaults=True):
    grade: float
    deviation: float
    volatility: float
    played: int
    at: int | None = None  # When the deviation held. One with no date does not grow.
    last: Inputs | None = None


class _Carried(Settings):
    deviation: _Deviation | None = None
    volatility: _Volatility | None = None
    at: Time | None = None
    last: Annotated[Inputs, BY_NAME] | None = None


class Glicko2(GameSystem[State, Entry]):
    """Glicko-2, after every game, with a deviation that grows in idle time."""

    name = "glicko2"
    settings_type = Glicko2Settings
    state_type = State
    entry_type = Entry
    ages = True
    settings: Glicko2Settings

    def expect(self, gap: float) -> float:
        return logistic(gap)

    def gap(self, first: State, second: State, at: int, neutral: bool) -> float:
        """The lead, less the share that the two deviations leave in doubt."""
        lead = first.grade - second.grade + (0 if neutral else self.settings.advantage)
        return lead * trust(hypot(self._deviation(first, at), self._deviation(second, at)))

    def _deviation(self, state: State, at: int) -> float:
        if state.at is None or at <= state.at:
            return state.deviation
        periods = (at - state.at) / DAY * self.settings.periods_per_day
        return min(grown(state.deviation, state.volatility, periods), self.settings.max_deviation)

    def rate(self, result: Game, before: Sequence[State]) -> tuple[Entry, Entry]:
        (a, b), at, score = before, result.at, result.score
        advantage = 0 if result.neutral else self.settings.advantage
        doubt_a, doubt_b = self._deviation(a, at), self._deviation(b, at)
        lead = a.grade - b.grade + advantage
        halves, counted_a, counted_b = int(score * 2), None, None
        if self.settings.margin_scale and result.margin is not None:
            counted_a = counted_score(score, result.margin, self.settings.margin_scale)
            counted_b = 1 - counted_a
        expected_a, expected_b = logistic(lead * trust(doubt_b)), logistic(-lead * trust(doubt_a))
        game_a = Inputs(doubt_a, b.grade, doubt_b, expected_a, halves, advantage, counted_a)
        game_b = Inputs(doubt_b, a.grade, doubt_a, expected_b, 2 - halves, -advantage, counted_b)
        gap, level = round(lead * trust(hypot(doubt_a, doubt_b))), round((a.grade + b.grade) / 2)
        established = max(doubt_a, doubt_b) < self.settings.official_deviation
        return (
            Entry(*self._after(a, game_a), at, game_a, gap, level, established),
            Entry(*self._after(b, game_b), at, game_b),
        )

    def _after(self, state: State, game: Inputs) -> tuple[float, float, float]:
        settings = self.settings
        score = game.half_points / 2 if game.counted is None else game.counted
        games = ((state.grade - game.opponent + game.advantage, game.opponent_deviation, score),)
        change, deviation, volatility = rate_period(
            game.deviation,
            state.volatility,
            games,
            settings.tau,
            settings.periods_per_game,
            settings.max_volatility,
        )
        return state.grade + change, *self._bounded(deviation, volatility)

    def _bounded(self, deviation: float, volatility: float) -> tuple[float, float]:
        settings = self.settings
        return (
            float(max(settings.min_deviation, min(deviation, settings.max_deviation))),
            max(_LEAST_VOLATILITY, min(volatility, settings.max_volatility)),
        )

    def add(self, state: State, entry: Entry) -> State:
        return State(entry.grade, entry.deviation, entry.volatility, state.played + 1, entry.at, entry.game)

    def read(self, state: State, at: int) -> Reading:
        details: dict[str, Any] = {"deviation": state.deviation, "volatility": state.volatility}
        if last := state.last:
            details |= {
                "expected": last.expected,
                "score": last.half_points / 2,
                "deviation_before": last.deviation,
                "opponent_grade": last.opponent,
                "opponent_deviation": last.opponent_deviation,
            }
            if last.advantage:
                details["advantage"] = last.advantage
            if last.counted is not None:
                details["counted_as"] = last.counted
        limit, lapses = self.settings.official_deviation, self._lapses(state)
        if state.deviation >= limit:
            details["provisional"] = f"deviation {int(state.deviation)} is not under {limit:g}"
        elif lapses is not None and lapses <= at:
            details["provisional"] = f"idle time took the deviation to {limit:g} on {format_date(lapses)}"
            return Reading(state.grade, state.played, False, details, lapses)
        return Reading(state.grade, state.played, state.deviation < limit, details)

    def due(self, state: State, at: int) -> int | None:
        lapses = self._lapses(state)
        return lapses if lapses is not None and lapses > at else None

    def _lapses(self, state: State) -> int | None:
        """The first midnight when an official rating's deviation has grown too large."""
        settings, limit = self.settings, self.settings.official_deviation
        if state.at is None or not state.deviation < limit <= settings.max_deviation:
            return None
        room = (limit**2 - state.deviation**2) * DAY
        growth = settings.periods_per_day * (state.volatility * SCALE) ** 2
        if room >= growth * (LATEST - DAY - state.at):
            return None
        return midnight(state.at + ceil(room / growth) - 1) + DAY

    def forecast(self, entry: Entry) -> Forecast | None:
        if entry.gap is None:
            return None
        return Forecast(entry.gap, entry.game.half_points / 2, entry.level, entry.established)

    def start(self, start: Start) -> State:
        settings = self.settings
        return self._set(State(float(settings.start), settings.deviation, settings.volatility, 0), start)

    def reset(self, state: State, start: Start, at: int) -> State:
        if start.deviation is not None:
            state = structs.replace(state, at=at)
        return self._set(state, start)

    def _set(self, state: State, start: Start) -> State:
        rest = carried(_Carried, start)
        return State(
            state.grade if start.grade is None else start.grade,
            *self._bounded(
                start.deviation or rest.deviation or state.deviation,
                start.volatility or rest.volatility or state.volatility,
            ),
            state.played if start.played is None else start.played,
            state.at if rest.at is None else rest.at,
            rest.last,
        )

    def carry(self, state: State) -> dict[str, Any]:
        return {
            "deviation": state.deviation,
            "volatility": state.volatility,
            "at": None if state.at is None else format_time(state.at),
            "last": state.last and structs.asdict(state.last),
        }
