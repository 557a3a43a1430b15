"""Weng-Lin: each player has an estimated skill, mu, and its uncertainty, sigma. A side is their sum."""

from collections.abc import Sequence
from math import exp, floor, log, log10, sqrt
from typing import Annotated, Any

from msgspec import structs
from pydantic import Field

from gradewire import limits
from gradewire.events.fields import Figure
from gradewire.rules import Forecast, Game, Match, MatchSystem, Packed, Reading, Start, SystemSettings
from gradewire.systems.carrying import BY_NAME, carried
from gradewire.systems.curves import logistic
from gradewire.systems.decay import CarriedDecay, DecayingSystem
from gradewire.systems.fields import TotalAdvantage, Weight
from gradewire.systems.matches import by_side, forecast_rivals, weights_in
from gradewire.systems.rounding import bounded, half_up, to_precision
from gradewire.systems.weng_lin.display import WengLinDisplay
from gradewire.systems.weng_lin.plackett_luce import surprises
from gradewire.systems.weng_lin.settings import WengLinSettings
from gradewire.systems.weng_lin.tuning import WengLinTuning

# Gaps are on Elo's scale, as the health report counts them in whole points.
_GAP_PER_LOG_ODDS = 400 / log(10)
# The lowest log-odds against the strongest side. Below it, the squared odds would underflow.
_LEAST_LOG_ODDS = -300.0
_LEAST_SIGMA = 1e-8
_MOST = float(limits.GRADE)  # The largest mu or sigma.
_GRADE_PLACES = 10  # Drops float noise, so that a grade set to 30 is 30.
_PLACES_IN_A_GAME = {1.0: (1, 2), 0.5: (1, 1), 0.0: (2, 1)}

_Sigma = Annotated[float, Field(ge=_LEAST_SIGMA, le=limits.GRADE)]
_Place = Annotated[int, Field(ge=1, le=limits.SIDES)]


class WengLinInputs(Packed, frozen=True):
    """The figures that went into a player's result."""

    mu: Figure
    sigma: _Sigma
    place: _Place
    sides: _Place
    c: Annotated[float, Field(gt=0)]
    surprise: float
    advantage: TotalAdvantage = 0
    weight: Weight | None = None
    floored: bool = False


class WengLinEntry(Packed, frozen=True, omit_defaults=True):
    mu: float
    sigma: float
    inputs: WengLinInputs
    # The forecast against one other side. Only a side's first player has it.
    gap: int | None = None
    half_points: int = 0
    level: float = 0.0
    established: bool = False
    decays_on: int | None = None


class WengLinState(Packed, frozen=True, omit_defaults=True):
    mu: float
    sigma: float
    played: int
    last: WengLinInputs | None = None
    decays_on: int | None = None


class _WengLinExport(SystemSettings):
    mu: Figure | None = None
    sigma: _Sigma | None = None
    last: Annotated[WengLinInputs, BY_NAME] | None = None
    decay: CarriedDecay | None = None


Sides = Sequence[Sequence[WengLinState]]

_EntryForecast = tuple[int | None, int, float, bool]
"""An entry's `gap`, `half_points`, `level` and `established`."""

_NO_FORECAST: _EntryForecast = (None, 0, 0.0, False)


class WengLin(DecayingSystem[WengLinState, WengLinEntry], MatchSystem[WengLinState, WengLinEntry]):
    """Weng-Lin, after every game or match, for teams and free-for-all games."""

    name = "weng-lin"
    title = "Weng-Lin"
    settings_type = WengLinSettings
    state_type = WengLinState
    entry_type = WengLinEntry
    display_type = WengLinDisplay
    tuning_type = WengLinTuning
    settings: WengLinSettings

    def __init__(self, settings: WengLinSettings) -> None:
        super().__init__(settings)
        self._tau_squared, self._beta_squared = settings.tau**2, settings.beta**2
        self._kappa = settings.kappa
        self.mu_places, self.sigma_places = _places_kept(settings)
        self._sigmas, self._scale, self._offset = settings.sigmas, settings.scale, settings.offset
        self._official_games, self._floor = settings.official_games, settings.floor

    def expect(self, gap: float) -> float:
        return logistic(gap)

    def gap(self, first: WengLinState, second: WengLinState, at: int, neutral: bool) -> float:
        one, other = self.strengths([[first], [second]])
        return one - other

    def strengths(self, sides: Sides) -> list[float]:
        mus, _, c = self._totals(sides)
        return [mu / c * _GAP_PER_LOG_ODDS for mu in mus]

    def _totals(self, sides: Sides) -> tuple[list[float], list[float], float]:
        """Return each side's total mu, each side's total variance with tau² per player, and the match's c."""
        mus, variances, tau_squared = [], [], self._tau_squared
        for side in sides:
            mu = variance = 0.0
            for player in side:
                mu += player.mu
                variance += player.sigma * player.sigma + tau_squared
            mus.append(mu)
            variances.append(variance)
        return mus, variances, sqrt(sum(variances) + len(sides) * self._beta_squared)

    # Weng and Lin's algorithm 4, with gamma = √V / c.
    def rate(self, result: Game | Match, before: Sequence[WengLinState]) -> list[WengLinEntry]:
        sides: Sides
        places: Sequence[int]
        if self._decay:
            before = [self._decayed(player, result.at) for player in before]
        if isinstance(result, Game):
            sides, places, rivals = (before[:1], before[1:]), _PLACES_IN_A_GAME[result.score], {0: 1}
        else:
            sides, places = by_side(result, before), result.places
            rivals = forecast_rivals(result, places)
        mus, variances, c = self._totals(sides)
        advantages: list[float] = [0] * len(sides)
        if advantage := result.advantage:
            mus[0] += advantage / self._scale * len(sides[0])
            advantages = [advantage, *[-advantage / (len(sides) - 1)] * (len(sides) - 1)]
        best, count, tau_squared, kappa = max(mus), len(sides), self._tau_squared, self._kappa
        least = best + _LEAST_LOG_ODDS * c
        odds = [exp(((mu if mu > least else least) - best) / c) for mu in mus]
        forecasts = self._forecasts(sides, places, rivals, mus, c)
        entries, is_exact = [], self.mu_places is None
        weights, decays_on, lowest = iter(weights_in(result)), self._first_loss_after(result.at), self._floor
        for side, place, side_variance, advantage, forecast, (surprise, information) in zip(
            sides, places, variances, advantages, forecasts, surprises(odds, places), strict=True
        ):
            step, narrowing = surprise / c, sqrt(side_variance) * information / (c * c * c)
            for player in side:
                mu, sigma, weight = player.mu, player.sigma, next(weights)
                inputs = WengLinInputs(mu, sigma, place, count, c, surprise, advantage, weight)
                variance = sigma * sigma + tau_squared
                share_left = 1 - variance * narrowing
                mu += variance * step
                sigma = sqrt(variance * (share_left if share_left > kappa else kappa))
                if weight is not None:
                    mu = player.mu + weight * variance * step
                    sigma = max(player.sigma + weight * (sigma - player.sigma), player.sigma * sqrt(kappa))
                if not (is_exact and abs(mu) <= _MOST and _LEAST_SIGMA <= sigma <= _MOST):
                    mu, sigma = self._rounded_and_bounded(mu, sigma)
                if lowest is not None and self._grade(mu, sigma) < lowest:
                    mu, inputs = self._mu_giving(lowest, sigma), structs.replace(inputs, floored=True)
                gap, halves, level, established = forecast
                entries.append(WengLinEntry(mu, sigma, inputs, gap, halves, level, established, decays_on))
                forecast = _NO_FORECAST
        return entries

    def _forecasts(
        self, sides: Sides, places: Sequence[int], rivals: dict[int, int], mus: Sequence[float], c: float
    ) -> list[_EntryForecast]:
        """Return, for each side, the forecast to put in its first player's entry."""
        forecasts = [_NO_FORECAST] * len(sides)
        sigmas, official_games, gap_per_mu = self._sigmas, self._official_games, _GAP_PER_LOG_ODDS / c
        for one, other in rivals.items():
            players, total, established = (*sides[one], *sides[other]), 0.0, True
            for player in players:
                total += player.mu - sigmas * player.sigma
                if player.played < official_games:
                    established = False
            gap = round((mus[one] - mus[other]) * gap_per_mu)
            half_points = 1 + (places[one] < places[other]) - (places[one] > places[other])
            forecasts[one] = gap, half_points, total / len(players) * self._scale + self._offset, established
        return forecasts

    def _rounded_and_bounded(self, mu: float, sigma: float) -> tuple[float, float]:
        """Round mu and sigma to the precision, and clamp them to the limits. Sigma never rounds to 0."""
        if (places := self.sigma_places) is not None:
            mu, sigma = to_precision(mu, self.mu_places), max(half_up(sigma, places), 10.0**-places)
        return bounded(mu), max(bounded(sigma), _LEAST_SIGMA)

    def add(self, state: WengLinState, entry: WengLinEntry) -> WengLinState:
        return WengLinState(entry.mu, entry.sigma, state.played + 1, entry.inputs, entry.decays_on)

    def read(self, state: WengLinState, at: int) -> Reading:
        details: dict[str, Any] = {"mu": state.mu, "sigma": state.sigma}
        if last := state.last:
            details |= {
                "mu_before": last.mu,
                "sigma_before": last.sigma,
                "place": last.place,
                "sides": last.sides,
                "c": last.c,
                "surprise": last.surprise,
            }
            if last.advantage:
                details["advantage"] = last.advantage
            if last.weight is not None:
                details["weight"] = last.weight
            if last.floored:
                details["floor"] = self._stored_grade(state)
        official = state.played >= self._official_games
        if not official:
            details["provisional"] = f"{state.played} of {self._official_games} results"
        reading = Reading(self._grade(state.mu, state.sigma), state.played, official, details)
        return self._with_decay(reading, state, at) if self._decay else reading

    def _stored_grade(self, state: WengLinState) -> float:
        return self._grade(state.mu, state.sigma)

    def _with_grade(self, state: WengLinState, grade: float) -> WengLinState:
        return structs.replace(state, mu=self._mu_giving(grade, state.sigma))

    def _grade(self, mu: float, sigma: float) -> float:
        return bounded(round((mu - self._sigmas * sigma) * self._scale + self._offset, _GRADE_PLACES))

    def _mu_giving(self, grade: float, sigma: float) -> float:
        return bounded((grade - self._offset) / self._scale + self._sigmas * sigma)

    def forecast(self, entry: WengLinEntry) -> Forecast | None:
        if entry.gap is None:
            return None
        return Forecast(entry.gap, entry.half_points / 2, entry.level, entry.established)

    def start(self, start: Start) -> WengLinState:
        return self._set(WengLinState(float(self.settings.mu), float(self.settings.sigma), 0), start, None)

    def reset(self, state: WengLinState, start: Start, at: int) -> WengLinState:
        return self._set(self._decayed(state, at), start, at)

    def _set(self, state: WengLinState, start: Start, at: int | None) -> WengLinState:
        """Apply `start` to a state. `start.deviation` sets sigma, and `start.grade` then determines mu."""
        exported = carried(_WengLinExport, start) if start.state else _NO_EXPORT
        sigma = max(start.deviation or exported.sigma or state.sigma, _LEAST_SIGMA)
        mu, last = state.mu if exported.mu is None else exported.mu, exported.last
        if start.grade is not None and abs(self._grade(mu, sigma) - start.grade) > 1e-6:
            mu, last = self._mu_giving(start.grade, sigma), None
        decays_on = self._decays_on_once_set(state, at, self._grade(mu, sigma), exported.decay)
        return WengLinState(
            mu, sigma, state.played if start.played is None else start.played, last, decays_on
        )

    def adjust(self, state: WengLinState, by: float, at: int) -> WengLinState:
        state = self._decayed(state, at)
        mu = bounded(to_precision(state.mu + by / self._scale, self.mu_places))
        return WengLinState(mu, state.sigma, state.played, None, state.decays_on)

    def new_season(self, state: WengLinState, keep: float, at: int) -> WengLinState:
        """Also move sigma toward a newcomer's by the same share, unless it is already larger."""
        state, newcomers = self._decayed(state, at), self.settings.sigma
        widened = max(state.sigma, newcomers + keep * (state.sigma - newcomers))
        sigma = to_precision(widened, self.sigma_places)
        grade = self.season_grade(self._grade(state.mu, state.sigma), keep)
        return WengLinState(
            *self._rounded_and_bounded(self._mu_giving(grade, sigma), sigma),
            state.played,
            None,
            state.decays_on,
        )

    def carry(self, state: WengLinState) -> dict[str, Any]:
        last = state.last and structs.asdict(state.last)
        return {"mu": state.mu, "sigma": state.sigma, "last": last} | self._carry_decay(state)


def _places_kept(settings: WengLinSettings) -> tuple[int | None, int | None]:
    """The decimal places of mu and of sigma: `precision`, or more where the scale needs them.

    One result moves an established player's sigma by less than a thousandth of a newcomer's sigma, and
    their mu by a few hundredths of it. Coarser rounding would lose every such step.
    """
    if settings.precision is None:
        return None, None
    magnitude = floor(log10(settings.sigma))
    return max(settings.precision, 1 - magnitude), max(settings.precision, 3 - magnitude)


_NO_EXPORT = _WengLinExport.model_construct()
