"""Glicko-2, one game at a time. A deviation grows with idle time, as on Lichess."""

from collections.abc import Sequence
from math import ceil, hypot
from typing import Annotated, Any

from msgspec import structs

from gradewire.events.fields import Figure, Time
from gradewire.events.times import DAY, LATEST, format_date, format_time, midnight
from gradewire.rules import Forecast, Game, Packed, Reading, Start, SystemSettings
from gradewire.systems.carrying import BY_NAME, carried
from gradewire.systems.curves import logistic
from gradewire.systems.decay import CarriedDecay, DecayingSystem
from gradewire.systems.fields import Fraction, HalfPoints, TotalAdvantage, Weight
from gradewire.systems.glicko2.display import Glicko2Display
from gradewire.systems.glicko2.glickman import SCALE, grown, rate_period, trust
from gradewire.systems.glicko2.settings import LEAST_VOLATILITY, Deviation, Glicko2Settings, Volatility
from gradewire.systems.glicko2.tuning import Glicko2Tuning
from gradewire.systems.margins import counted_score
from gradewire.systems.rounding import bounded, half_up, to_precision

_MORE_PLACES_FOR_VOLATILITY = 3  # A volatility is about a thousandth of a deviation.


class Glicko2Inputs(Packed, frozen=True, omit_defaults=True):
    """The figures that went into a game."""

    deviation: Deviation
    opponent: Figure
    opponent_deviation: Deviation
    expected: Fraction
    half_points: HalfPoints
    advantage: TotalAdvantage = 0
    counted: Fraction | None = None  # The score after allowing for the margin.
    weight: Weight | None = None
    floored: bool = False


class Glicko2Entry(Packed, frozen=True, omit_defaults=True):
    grade: float
    deviation: float
    volatility: float
    at: int
    game: Glicko2Inputs
    gap: int | None = None  # Only player A's entry has the forecast.
    level: int = 0
    established: bool = False
    decays_on: int | None = None


class Glicko2State(Packed, frozen=True, omit_defaults=True):
    grade: float
    deviation: float
    volatility: float
    played: int
    # When the deviation was last updated. If this is None, the deviation does not grow.
    at: int | None = None
    last: Glicko2Inputs | None = None
    decays_on: int | None = None


class _Glicko2Export(SystemSettings):
    deviation: Deviation | None = None
    volatility: Volatility | None = None
    at: Time | None = None
    last: Annotated[Glicko2Inputs, BY_NAME] | None = None
    decay: CarriedDecay | None = None


class Glicko2(DecayingSystem[Glicko2State, Glicko2Entry]):
    """Glicko-2, after every game, with a deviation that grows in idle time."""

    name = "glicko2"
    title = "Glicko-2"
    settings_type = Glicko2Settings
    state_type = Glicko2State
    entry_type = Glicko2Entry
    display_type = Glicko2Display
    tuning_type = Glicko2Tuning
    ages = True
    settings: Glicko2Settings

    # Late in a career, one game moves a deviation by tenths and a volatility by millionths. With fewer places
    # than these, every step would be rounded away and the figure would stop moving.
    least_deviation_places = 2
    least_volatility_places = 6

    def expect(self, gap: float) -> float:
        return logistic(gap)

    def gap(self, first: Glicko2State, second: Glicko2State, at: int, neutral: bool) -> float:
        """Return the first player's lead, scaled down by Glickman's g of the two deviations combined."""
        lead = first.grade - second.grade + (0 if neutral else self.settings.advantage)
        return lead * trust(hypot(self._deviation_at(first, at), self._deviation_at(second, at)))

    def _deviation_at(self, state: Glicko2State, at: int) -> float:
        if state.at is None or at <= state.at:
            return state.deviation
        periods = (at - state.at) / DAY * self.settings.periods_per_day
        return min(grown(state.deviation, state.volatility, periods), self.settings.max_deviation)

    def rate(self, result: Game, before: Sequence[Glicko2State]) -> tuple[Glicko2Entry, Glicko2Entry]:
        (a, b), at, score = before, result.at, result.score
        if self._decay:
            a, b = self._decayed(a, at), self._decayed(b, at)
        advantage = (0 if result.neutral else self.settings.advantage) + (result.advantage or 0)
        deviation_a, deviation_b = self._deviation_at(a, at), self._deviation_at(b, at)
        lead = a.grade - b.grade + advantage
        halves, counted_a, counted_b = int(score * 2), None, None
        if self.settings.margin_scale and result.margin is not None:
            counted_a = counted_score(score, result.margin, self.settings.margin_scale)
            counted_b = 1 - counted_a
        expected_a, expected_b = logistic(lead * trust(deviation_b)), logistic(-lead * trust(deviation_a))
        game_a = Glicko2Inputs(deviation_a, b.grade, deviation_b, expected_a, halves, advantage, counted_a)
        game_b = Glicko2Inputs(
            deviation_b, a.grade, deviation_a, expected_b, 2 - halves, -advantage, counted_b
        )
        if result.weight is not None:
            game_a = structs.replace(game_a, weight=result.weight_of(result.a))
            game_b = structs.replace(game_b, weight=result.weight_of(result.b))
        gap, level = round(lead * trust(hypot(deviation_a, deviation_b))), round((a.grade + b.grade) / 2)
        established = (
            max(deviation_a, deviation_b) < self.settings.official_deviation
            and min(a.played, b.played) >= self.settings.official_games
        )
        return self._entry(a, game_a, at, (gap, level, established)), self._entry(
            b, game_b, at, (None, 0, False)
        )

    def _entry(
        self, state: Glicko2State, game: Glicko2Inputs, at: int, forecast: tuple[int | None, int, bool]
    ) -> Glicko2Entry:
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
        if (weight := game.weight) is not None:
            change *= weight
            deviation = game.deviation + weight * (deviation - game.deviation)
            volatility = state.volatility + weight * (volatility - state.volatility)
        grade = state.grade + change
        if (places := settings.precision) is not None:
            grade, deviation = half_up(grade, places), self._rounded_deviation(deviation)
            volatility_places = max(places + _MORE_PLACES_FOR_VOLATILITY, self.least_volatility_places)
            volatility = half_up(volatility, volatility_places)
        if settings.floor is not None and grade < settings.floor:
            grade, game = float(settings.floor), structs.replace(game, floored=True)
        deviation, volatility = self._bounded(deviation, volatility)
        return Glicko2Entry(grade, deviation, volatility, at, game, *forecast, self._first_loss_after(at))

    def _rounded_deviation(self, deviation: float) -> float:
        places = self.settings.precision
        return deviation if places is None else half_up(deviation, max(places, self.least_deviation_places))

    def _bounded(self, deviation: float, volatility: float) -> tuple[float, float]:
        settings = self.settings
        return (
            float(max(settings.min_deviation, min(deviation, settings.max_deviation))),
            max(LEAST_VOLATILITY, min(volatility, settings.max_volatility)),
        )

    def add(self, state: Glicko2State, entry: Glicko2Entry) -> Glicko2State:
        return Glicko2State(
            entry.grade,
            entry.deviation,
            entry.volatility,
            state.played + 1,
            entry.at,
            entry.game,
            entry.decays_on,
        )

    def read(self, state: Glicko2State, at: int) -> Reading:
        reading = self._read_stored(state, at)
        return self._with_decay(reading, state, at) if self._decay else reading

    def _stored_grade(self, state: Glicko2State) -> float:
        return state.grade

    def _with_grade(self, state: Glicko2State, grade: float) -> Glicko2State:
        return structs.replace(state, grade=grade)

    def _read_stored(self, state: Glicko2State, at: int) -> Reading:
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
            if last.weight is not None:
                details["weight"] = last.weight
            if last.floored:
                details["floor"] = state.grade
        limit, lapses = self.settings.official_deviation, self._lapses(state)
        if state.deviation >= limit:
            details["provisional"] = f"deviation {int(state.deviation)} is not under {limit:g}"
        elif state.played < self.settings.official_games:
            details["provisional"] = f"{state.played} of {self.settings.official_games} games"
        elif lapses is not None and lapses <= at:
            details["provisional"] = f"idle time took the deviation to {limit:g} on {format_date(lapses)}"
            return Reading(state.grade, state.played, False, details, lapses)
        return Reading(state.grade, state.played, "provisional" not in details, details)

    def aged_details(self, state: Glicko2State, at: int) -> dict[str, Any]:
        """Return the deviation after the whole days that the player has been idle."""
        if state.at is None or at - state.at < DAY:
            return {}
        return {"deviation": self._rounded_deviation(self._deviation_at(state, at - (at - state.at) % DAY))}

    def due(self, state: Glicko2State, at: int) -> int | None:
        lapses, decays = self._lapses(state), super().due(state, at) if self._decay else None
        if lapses is None or lapses <= at:
            return decays
        return lapses if decays is None else min(lapses, decays)

    def _lapses(self, state: Glicko2State) -> int | None:
        """Return the first midnight when idle time makes an official rating provisional, or None."""
        settings, limit = self.settings, self.settings.official_deviation
        if state.at is None or not state.deviation < limit <= settings.max_deviation:
            return None
        room = (limit**2 - state.deviation**2) * DAY
        growth = settings.periods_per_day * (state.volatility * SCALE) ** 2
        if room >= growth * (LATEST - DAY - state.at):
            return None
        return midnight(state.at + ceil(room / growth) - 1) + DAY

    def forecast(self, entry: Glicko2Entry) -> Forecast | None:
        if entry.gap is None:
            return None
        return Forecast(entry.gap, entry.game.half_points / 2, entry.level, entry.established)

    def start(self, start: Start) -> Glicko2State:
        settings = self.settings
        return self._set(
            Glicko2State(float(settings.start), settings.deviation, settings.volatility, 0), start, None
        )

    def reset(self, state: Glicko2State, start: Start, at: int) -> Glicko2State:
        state = self._decayed(state, at)
        if start.deviation is not None:
            state = structs.replace(state, at=at)
        return self._set(state, start, at)

    def _set(self, state: Glicko2State, start: Start, at: int | None) -> Glicko2State:
        exported = carried(_Glicko2Export, start)
        grade = state.grade if start.grade is None else start.grade
        return Glicko2State(
            grade,
            *self._bounded(
                start.deviation or exported.deviation or state.deviation,
                start.volatility or exported.volatility or state.volatility,
            ),
            state.played if start.played is None else start.played,
            state.at if exported.at is None else exported.at,
            exported.last,
            self._decays_on_once_set(state, at, grade, exported.decay),
        )

    def adjust(self, state: Glicko2State, by: float, at: int) -> Glicko2State:
        state = self._decayed(state, at)
        return structs.replace(state, grade=bounded(self.rounded(state.grade + by)), last=None)

    def new_season(self, state: Glicko2State, keep: float, at: int) -> Glicko2State:
        """Also move the deviation toward a newcomer's by the same share, unless it is already larger."""
        state = self._decayed(state, at)
        now, newcomers = self._deviation_at(state, at), self.settings.deviation
        widened = self._rounded_deviation(max(now, newcomers + keep * (now - newcomers)))
        return Glicko2State(
            self.season_grade(state.grade, keep),
            *self._bounded(widened, state.volatility),
            state.played,
            None if state.at is None else at,
            decays_on=state.decays_on,
        )

    def rounded(self, grade: float) -> float:
        return to_precision(grade, self.settings.precision)

    def carry(self, state: Glicko2State) -> dict[str, Any]:
        return {
            "deviation": state.deviation,
            "volatility": state.volatility,
            "at": None if state.at is None else format_time(state.at),
            "last": state.last and structs.asdict(state.last),
        } | self._carry_decay(state)
