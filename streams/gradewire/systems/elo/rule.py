"""Elo, after every game or match: change = K × (score − expected), each player with their own K."""

from collections.abc import Sequence
from math import inf
from typing import Annotated, Any, NamedTuple

from msgspec import structs
from pydantic import Field

from gradewire import limits
from gradewire.events.fields import Figure
from gradewire.rules import Forecast, Game, Match, MatchSystem, Packed, Reading, Start, SystemSettings
from gradewire.systems.carrying import BY_NAME, carried
from gradewire.systems.curves import CURVES
from gradewire.systems.decay import CarriedDecay, DecayingSystem
from gradewire.systems.elo.display import EloDisplay
from gradewire.systems.elo.field import actual_scores, expected_scores
from gradewire.systems.elo.settings import EloSettings, KBand
from gradewire.systems.elo.tuning import EloTuning
from gradewire.systems.fields import Fraction, HalfPoints, TotalAdvantage, Weight
from gradewire.systems.margins import counted_score
from gradewire.systems.matches import by_side, forecast_rivals, pair_score, weights_in
from gradewire.systems.rounding import bounded, half_up, to_precision


class MatchScore(NamedTuple):
    """How a player's side did in a match. Like a `Packed` class, it is stored by position."""

    score: Fraction  # The mean against the other sides.
    place: Annotated[int, Field(ge=1, le=limits.SIDES)]
    sides: Annotated[int, Field(ge=2, le=limits.SIDES)]
    side_grade: Figure


class EloEntry(Packed, frozen=True):
    """One player's side of a result. There are many of these, so whole numbers are stored as ints."""

    grade: Figure
    opponent: Figure  # In a match, the mean of the other sides.
    expected: Fraction
    k: Annotated[int | float, Field(gt=0, le=10_000)]
    half_points: HalfPoints  # In a match, the score against the side that the forecast is about.
    # The forecast's gap. Only one of a game's two entries has it.
    gap: Annotated[int, Field(ge=-(2**31), le=2**31)] | None = None
    established: bool = False
    advantage: TotalAdvantage = 0
    floored: bool = False
    counted: Fraction | MatchScore | None = None  # The score that counted, after a margin or in a match.
    weight: Weight | None = None
    decays_on: int | None = None


_NO_FORECAST: tuple[int, int | None, bool] = (0, None, False)
"""An entry's `half_points`, `gap` and `established`."""


class EloState(Packed, frozen=True):
    grade: float
    played: int
    peak: float
    last: EloEntry | None = None
    decays_on: int | None = None


class _EloExport(SystemSettings):
    peak: Figure | None = None
    last: Annotated[EloEntry, BY_NAME] | None = None
    decay: CarriedDecay | None = None


class Elo(DecayingSystem[EloState, EloEntry], MatchSystem[EloState, EloEntry]):
    """Elo, after every game or match."""

    name = "elo"
    title = "Elo"
    settings_type = EloSettings
    state_type = EloState
    entry_type = EloEntry
    display_type = EloDisplay
    tuning_type = EloTuning

    def __init__(self, settings: EloSettings) -> None:
        super().__init__(settings)
        bands = settings.k if isinstance(settings.k, tuple) else (KBand(k=settings.k),)
        self._bands = [
            (
                -inf if band.from_rating is None else band.from_rating,
                inf if band.under_games is None else band.under_games,
                _compact(band.k),
            )
            for band in bands[:-1]
        ]
        self._usual_k = _compact(bands[-1].k)
        self._start = float(settings.start)
        self._curve = CURVES[settings.curve]
        self._advantage = _compact(settings.advantage)
        self._margin_scale = settings.margin_scale
        self._rounding = settings.rounding
        self._precision = settings.precision
        self._floor = -inf if settings.floor is None else settings.floor
        self._keeps_any_rating = (
            not settings.rounding and settings.precision is None and settings.floor is None
        )
        self._official_games = settings.official_games

    def expect(self, gap: float) -> float:
        return self._curve(gap)

    def gap(self, first: EloState, second: EloState, at: int, neutral: bool) -> float:
        return first.grade - second.grade + (0 if neutral else self._advantage)

    def strengths(self, sides: Sequence[Sequence[EloState]]) -> list[float]:
        """A side's rating is the mean of its players'."""
        return [sum([player.grade for player in side]) / len(side) for side in sides]

    def rate(self, result: Game | Match, before: Sequence[EloState]) -> Sequence[EloEntry]:
        decays_on = None
        if self._decay:
            before = [self._decayed(player, result.at) for player in before]
            decays_on = self._first_loss_after(result.at)
        if isinstance(result, Match):
            return self._rate_match(result, before, decays_on)
        a, b = before
        advantage = 0 if result.neutral else self._advantage
        if result.advantage:
            advantage = _compact(advantage + result.advantage)
        gap = a.grade - b.grade + advantage
        expected = self._curve(gap)
        score, counted_a, counted_b = result.score, None, None
        halves = int(score * 2)
        if self._margin_scale and result.margin is not None:
            score = counted_a = counted_score(score, result.margin, self._margin_scale)
            counted_b = 1 - score
        k_a, k_b = (self._k(a), self._k(b)) if self._bands else (self._usual_k, self._usual_k)
        surprise, weight_a, weight_b = score - expected, None, None
        if result.weight is None and self._keeps_any_rating:  # The usual game, inlined for speed.
            new_a, new_b = a.grade + k_a * surprise, b.grade - k_b * surprise
            low_a = low_b = False
        else:
            if result.weight is not None:
                weight_a, weight_b = weights_in(result)
            new_a, low_a = self._moved(a.grade, k_a * surprise, weight_a)
            new_b, low_b = self._moved(b.grade, -k_b * surprise, weight_b)
        known = a.played >= self._official_games and b.played >= self._official_games
        # fmt: off
        return (
            EloEntry(
                new_a, b.grade, expected, k_a, halves, round(gap), known,
                advantage, low_a, counted_a, weight_a, decays_on,
            ),
            EloEntry(
                new_b, a.grade, 1 - expected, k_b, 2 - halves, None, False,
                -advantage, low_b, counted_b, weight_b, decays_on,
            ),
        )
        # fmt: on

    def _rate_match(
        self, match: Match, before: Sequence[EloState], decays_on: int | None
    ) -> Sequence[EloEntry]:
        """Each pair of sides is a game. A player moves by their own K × the mean of (score − expected)."""
        places = match.places
        if len(before) == 2:
            a, b = match.players
            game = Game(match.id, match.at, a, b, pair_score(*places), neutral=True)
            game.advantage, game.weight = match.advantage, match.weight
            return self.rate(game, before)
        sides, rivals = by_side(match, before), forecast_rivals(match, places)
        ratings = self.strengths(sides)
        advantage, total = _compact(match.advantage or 0), sum(ratings)
        strengths = [ratings[0] + advantage, *ratings[1:]]
        scores, expectations = actual_scores(places), expected_scores(strengths, self._curve)
        weights = iter(weights_in(match))
        official = [min([player.played for player in side]) >= self._official_games for side in sides]
        entries = []
        for number, side in enumerate(sides):
            rating, expected = ratings[number], expectations[number]
            counted = MatchScore(scores[number], places[number], len(sides), rating)
            opponents = (total - rating) / (len(sides) - 1)
            own_advantage = _compact(-advantage / (len(sides) - 1)) if number else advantage
            forecast = _NO_FORECAST
            if (rival := rivals.get(number)) is not None:
                halves = int(2 * pair_score(places[number], places[rival]))
                forecast = (
                    halves,
                    round(strengths[number] - strengths[rival]),
                    official[number] and official[rival],
                )
            for player in side:
                k, weight = self._k(player), next(weights)
                grade, floored = self._moved(player.grade, k * (counted.score - expected), weight)
                figures = grade, opponents, expected, k, *forecast, own_advantage, floored, counted
                entries.append(EloEntry(*figures, weight, decays_on))
                forecast = _NO_FORECAST
        return entries

    def _moved(self, grade: float, change: float, weight: float | None) -> tuple[float, bool]:
        """Return the new rating, and whether the floor stopped it."""
        if weight is not None:
            change *= weight
        grade += half_up(change) if self._rounding else change
        if self._precision is not None:
            grade = half_up(grade, self._precision)
        return (self._floor, True) if grade < self._floor else (grade, False)

    def _k(self, player: EloState) -> int | float:
        for from_rating, under_games, k in self._bands:
            if player.grade >= from_rating and player.played < under_games:
                return k
        return self._usual_k

    def add(self, state: EloState, entry: EloEntry) -> EloState:
        grade, peak = entry.grade, state.peak
        return EloState(grade, state.played + 1, grade if grade > peak else peak, entry, entry.decays_on)

    def read(self, state: EloState, at: int) -> Reading:
        last = state.last
        details: dict[str, Any]
        if last is None:
            details = {"peak": state.peak}
        else:
            details = {
                "expected": last.expected,
                "k": last.k,
                "score": last.half_points / 2,
                "opponent_grade": last.opponent,
                "peak": state.peak,
            }
            if last.advantage:
                details["advantage"] = last.advantage
            if last.counted is not None:
                counted = last.counted
                details |= counted._asdict() if isinstance(counted, MatchScore) else {"counted_as": counted}
            if last.floored:
                details["floor"] = last.grade
            if last.weight is not None:
                details["weight"] = last.weight
        official = state.played >= self._official_games
        if not official:
            details["provisional"] = f"{state.played} of {self._official_games} games"
        reading = Reading(state.grade, state.played, official, details)
        return self._with_decay(reading, state, at) if self._decay else reading

    def _stored_grade(self, state: EloState) -> float:
        return state.grade

    def _with_grade(self, state: EloState, grade: float) -> EloState:
        return structs.replace(state, grade=grade)

    def forecast(self, entry: EloEntry) -> Forecast | None:
        if entry.gap is None:
            return None
        if isinstance(entry.counted, MatchScore):
            level = entry.counted.side_grade - entry.gap / 2
        else:
            level = entry.opponent + (entry.gap - entry.advantage) / 2
        return Forecast(entry.gap, entry.half_points / 2, level, entry.established)

    def start(self, start: Start) -> EloState:
        grade = self._start if start.grade is None else start.grade
        return self._set(EloState(grade, 0, grade), start, None)

    def reset(self, state: EloState, start: Start, at: int) -> EloState:
        return self._set(self._decayed(state, at), start, at)

    def _set(self, state: EloState, start: Start, at: int | None) -> EloState:
        grade = state.grade if start.grade is None else start.grade
        played = state.played if start.played is None else start.played
        peak, last, decay = start.peak, None, None
        if start.state:
            rest = carried(_EloExport, start)
            peak, decay = rest.peak if peak is None else peak, rest.decay
            if rest.last and rest.last.grade == grade:
                last = rest.last
        peak = max(grade, state.peak if peak is None else peak)
        return EloState(grade, played, peak, last, self._decays_on_once_set(state, at, grade, decay))

    def adjust(self, state: EloState, by: float, at: int) -> EloState:
        state = self._decayed(state, at)
        grade = bounded(to_precision(state.grade + by, self._precision))
        return EloState(grade, state.played, max(grade, state.peak), None, state.decays_on)

    def rounded(self, grade: float) -> float:
        return to_precision(grade, 0 if self._rounding else self._precision)

    def carry(self, state: EloState) -> dict[str, Any]:
        return {"peak": state.peak, "last": state.last and structs.asdict(state.last)} | self._carry_decay(
            state
        )


def _compact(number: float) -> int | float:
    return int(number) if number == int(number) else number
