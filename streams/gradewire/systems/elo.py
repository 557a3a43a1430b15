"""Elo, game by game: change = K × (score − expected), each player with their own K."""

from collections.abc import Sequence
from math import inf
from typing import Annotated, Any

from msgspec import structs
from pydantic import Field, TypeAdapter, field_validator

from gradewire.events.fields import NUMBER, Figure, Played
from gradewire.events.results import Game
from gradewire.systems.base import Forecast, GameSystem, Packed, Reading, Settings, Start
from gradewire.systems.carrying import BY_NAME, carried
from gradewire.systems.curves import CURVES, Curve
from gradewire.systems.margins import MarginScale, counted_score
from gradewire.systems.rounding import half_up

K = Annotated[float, Field(gt=0, le=10_000), NUMBER]
Advantage = Annotated[float, Field(ge=-10_000, le=10_000), NUMBER]
Fraction = Annotated[float, Field(ge=0, le=1)]
HalfPoints = Annotated[int, Field(ge=0, le=2)]


class Band(Settings):
    k: K
    from_rating: Figure | None = None
    """The band is for players rated at least this before the game."""
    under_games: Played | None = None
    """The band is for players with fewer games than this before the game."""


Bands = Annotated[tuple[Band, ...], Field(min_length=1, max_length=20)]


class EloSettings(Settings):
    start: Figure = 1500
    """A newcomer's rating."""
    k: K | Bands = (Band(k=16, from_rating=2400), Band(k=32))
    """One K for everyone, or bands with k and from_rating or under_games. The first that fits counts."""
    curve: Curve = "logistic"
    """How a gap becomes an expected score: logistic, normal, fide-table or ratio."""
    advantage: Advantage = 0
    """Points added to player A inside the expectation, unless the game is neutral."""
    margin_scale: MarginScale | None = None
    """The winning margin that counts as a score of 0.75. Null ignores margins."""
    rounding: bool = False
    """Round each change to a whole number, halves up."""
    floor: Figure | None = None
    """The lowest rating that a game can leave."""
    official_games: Played = 20
    """A rating is official from this many games."""

    @field_validator("k", mode="before")
    @classmethod
    def _has_a_k_for_everyone(cls, k: object) -> object:
        """Checks one side of the union alone, so that a refusal names one fault."""
        if not isinstance(k, list | tuple):
            return _NUMBER.validate_python(k)
        bands = _BANDS.validate_python(k)
        if bands[-1].from_rating is not None or bands[-1].under_games is not None:
            raise ValueError('the last band is for everyone else: give it only k, as in {"k": 32}')
        return bands


_NUMBER: TypeAdapter[float] = TypeAdapter(K)
_BANDS: TypeAdapter[tuple[Band, ...]] = TypeAdapter(Bands)


class Entry(Packed, frozen=True):
    """One is stored for each player of each game, so whole numbers are kept as ints."""

    grade: Figure
    opponent: Figure
    expected: Fraction
    k: Annotated[int | float, Field(gt=0, le=10_000)]
    half_points: HalfPoints
    gap: Annotated[int, Field(ge=-(2**31), le=2**31)] | None = None  # Only player A's entry has the forecast.
    established: bool = False
    advantage: Annotated[int | float, Field(ge=-10_000, le=10_000)] = 0
    floored: bool = False
    counted: Fraction | None = None  # The score, as the margin made it count.


class State(Packed, frozen=True):
    grade: float
    played: int
    peak: float
    last: Entry | None = None


class _Carried(Settings):
    peak: Figure | None = None
    last: Annotated[Entry, BY_NAME] | None = None


class Elo(GameSystem[State, Entry]):
    """Elo, after every game."""

    name = "elo"
    settings_type = EloSettings
    state_type = State
    entry_type = Entry

    def __init__(self, settings: EloSettings) -> None:
        super().__init__(settings)
        bands = settings.k if isinstance(settings.k, tuple) else (Band(k=settings.k),)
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
        self._floor = -inf if settings.floor is None else settings.floor
        self._official_games = settings.official_games

    def expect(self, gap: float) -> float:
        return self._curve(gap)

    def gap(self, first: State, second: State, at: int, neutral: bool) -> float:
        return first.grade - second.grade + (0 if neutral else self._advantage)

    def rate(self, result: Game, before: Sequence[State]) -> tuple[Entry, Entry]:
        a, b = before
        advantage = 0 if result.neutral else self._advantage
        gap = a.grade - b.grade + advantage
        expected = self._curve(gap)
        score, counted_a, counted_b = result.score, None, None
        halves = int(score * 2)
        if self._margin_scale and result.margin is not None:
            score = counted_a = counted_score(score, result.margin, self._margin_scale)
            counted_b = 1 - score
        k_a, k_b = (self._k(a), self._k(b)) if self._bands else (self._usual_k, self._usual_k)
        change_a, change_b = k_a * (score - expected), k_b * (expected - score)
        if self._rounding:
            change_a, change_b = half_up(change_a), half_up(change_b)
        new_a, new_b = a.grade + change_a, b.grade + change_b
        if low_a := new_a < self._floor:
            new_a = self._floor
        if low_b := new_b < self._floor:
            new_b = self._floor
        known = a.played >= self._official_games <= b.played
        return (
            Entry(new_a, b.grade, expected, k_a, halves, round(gap), known, advantage, low_a, counted_a),
            Entry(new_b, a.grade, 1 - expected, k_b, 2 - halves, None, False, -advantage, low_b, counted_b),
        )

    def _k(self, player: State) -> int | float:
        for from_rating, under_games, k in self._bands:
            if player.grade >= from_rating and player.played < under_games:
                return k
        return self._usual_k

    def add(self, state: State, entry: Entry) -> State:
        grade, peak = entry.grade, state.peak
        return State(grade, state.played + 1, grade if grade > peak else peak, entry)

    def read(self, state: State, at: int) -> Reading:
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
                details["counted_as"] = last.counted
            if last.floored:
                details["floor"] = last.grade
        official = state.played >= self._official_games
        if not official:
            details["provisional"] = f"{state.played} of {self._official_games} games"
        return Reading(state.grade, state.played, official, details)

    def forecast(self, entry: Entry) -> Forecast | None:
        if entry.gap is None:
            return None
        level = entry.opponent + (entry.gap - entry.advantage) / 2
        return Forecast(entry.gap, entry.half_points / 2, level, entry.established)

    def start(self, start: Start) -> State:
        grade = self._start if start.grade is None else start.grade
        return self.reset(State(grade, 0, grade), start, 0)

    def reset(self, state: State, start: Start, at: int) -> State:
        grade = state.grade if start.grade is None else start.grade
        played = state.played if start.played is None else start.played
        peak, last = start.peak, None
        if start.state:
            rest = carried(_Carried, start)
            peak = rest.peak if peak is None else peak
            if rest.last and rest.last.grade == grade:
                last = rest.last
        return State(grade, played, max(grade, state.peak if peak is None else peak), last)

    def carry(self, state: State) -> dict[str, Any]:
        return {"peak": state.peak, "last": state.last and structs.asdict(state.last)}


def _compact(number: float) -> int | float:
    return int(number) if number == int(number) else number
