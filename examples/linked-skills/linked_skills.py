"""Linked skills: a Kalman filter over a general skill, and an offset for each mode of play.

It is a simplified form of the filter in Ingram's "How to extend Elo" (JQAS, 2021). A result on clay moves
both the general skill and the offset for clay, so it also says something about the next match on grass.
Skills are in log odds, and their variances are taken to be independent.
"""

from collections.abc import Iterator, Sequence
from math import log, pi, sqrt, tanh
from typing import Annotated, Any

from msgspec import structs
from pydantic import Field

from gradewire import Grade
from gradewire.rules import (
    Display,
    Forecast,
    Game,
    GameSystem,
    Packed,
    Reading,
    Start,
    SystemSettings,
    Tuning,
)

DAY = 86_400_000_000  # Times are microseconds since 1970.
START = 1500
POINTS = 400 / log(10)  # For each unit of log odds, which puts grades on Elo's scale.
MOST_MODES = 16  # A player keeps the offsets of the modes that they played last.

Positive = Annotated[float, Field(ge=0.001, le=100)]
Growth = Annotated[float, Field(ge=0, le=1)]


class LinkedSettings(SystemSettings):
    mode: str = "surface"
    """The attribute that names a game's mode. A game without it uses the general skill alone."""
    general_variance: Positive = 0.195
    """The variance of a newcomer's general skill."""
    offset_variance: Positive = 0.18
    """The variance of an offset before the player's first game in its mode."""
    general_growth: Growth = 0.00042
    """What each idle day adds to the general skill's variance, up to a newcomer's."""
    offset_growth: Growth = 0.000036
    """What each idle day adds to an offset's variance, up to its starting value."""
    margin_factor: Annotated[float, Field(ge=0, le=100)] = 0.381
    """The lead in log odds that one unit of margin shows. With 0, only who won counts."""
    margin_noise: Positive = 3.69
    """The variance of that measure of the lead."""
    official_games: Annotated[int, Field(ge=0)] = 20
    """A rating is official from this many games."""


class Skill(Packed, frozen=True):
    mean: float
    variance: float


class Entry(Packed, frozen=True):
    """One player's side of a game, with the skills that it left."""

    day: int
    general: Skill
    mode: str | None
    offset: Skill
    expected: float
    score: float
    forecast: tuple[float, float, bool] | None  # Player A's has the gap, the level, and `established`.


class State(Packed, frozen=True):
    general: Skill
    offsets: dict[str, Skill]  # The mode that was played last comes last.
    played: int = 0
    last: Entry | None = None


class LinkedDisplay(Display):
    about = "A general skill, and an offset for each mode of play. The rating is the general skill."

    def working(self, row: Grade) -> Iterator[str]:
        details = row.details
        if "expected" in details:
            yield f"Scored {details['score']:g}, where {details['expected']:.4f} was expected."
            yield f"The general skill went from {row.previous:.2f} to {row.grade:.2f}."
            if mode := details["mode"]:
                yield f"The rating for {mode} is now {details['modes'][mode]:.2f}."


class LinkedTuning(Tuning):
    doubled = (
        *("general_variance", "offset_variance", "general_growth", "offset_growth"),
        *("margin_factor", "margin_noise"),
    )


class LinkedSkills(GameSystem[State, Entry]):
    """A general skill, and an offset for each surface, speed or other mode of play."""

    name, title = "linked-skills", "Linked skills"
    settings_type, state_type, entry_type = LinkedSettings, State, Entry
    display_type, tuning_type = LinkedDisplay, LinkedTuning
    settings: LinkedSettings

    def expect(self, gap: float) -> float:
        return (1 + tanh(gap / POINTS / 2)) / 2  # The logistic curve, in a form that cannot overflow.

    def gap(self, first: State, second: State, at: int, neutral: bool) -> float:
        return _gap(*self._lead([first, second], None, at))

    def gap_in(self, game: Game, before: Sequence[State]) -> float:
        return _gap(*self._lead(before, self._mode_of(game), game.at))

    def rate(self, result: Game, before: Sequence[State]) -> list[Entry]:
        settings, mode, score = self.settings, self._mode_of(result), result.score
        lead, variance = self._lead(before, mode, result.at)
        gap = _gap(lead, variance)
        expected = self.expect(gap)
        # Each mean moves by its variance × step, and each variance loses its square × narrowing.
        if result.margin is not None and settings.margin_factor:
            shown_lead = settings.margin_factor * result.margin * (2 * score - 1)
            narrowing = 1 / (variance + settings.margin_noise)
            step = (shown_lead - lead) * narrowing
        else:
            information = expected * (1 - expected)
            narrowing = information / (1 + variance * information)
            step = (score - expected) / (1 + variance * information)

        def entry(state: State, sign: int, *outcome: Any) -> Entry:
            general, offset = (
                Skill(one.mean + sign * one.variance * step, one.variance - one.variance**2 * narrowing)
                for one in self._skills(state, mode, result.at)
            )
            return Entry(result.at // DAY, general, mode, offset, *outcome)

        a, b = before
        level = START + POINTS * (a.general.mean + b.general.mean) / 2
        forecast = gap, level, min(a.played, b.played) >= settings.official_games
        return [entry(a, 1, expected, score, forecast), entry(b, -1, 1 - expected, 1 - score, None)]

    def _mode_of(self, game: Game) -> str | None:
        mode = game.attributes.get(self.settings.mode)
        return None if mode is None else str(mode)

    def _lead(self, players: Sequence[State], mode: str | None, at: int) -> tuple[float, float]:
        """The first player's lead in log odds, and its variance."""
        first, second = (self._skills(player, mode, at) for player in players)
        lead = sum(skill.mean for skill in first) - sum(skill.mean for skill in second)
        return lead, sum(skill.variance for skill in (*first, *second))

    def _skills(self, state: State, mode: str | None, at: int) -> tuple[Skill, Skill]:
        """A player's general skill and their offset for a mode, as their idle days have left them."""
        settings, days = self.settings, _idle_days(state, at // DAY)
        general = _grown(state.general, days * settings.general_growth, settings.general_variance)
        if mode is None:
            return general, Skill(0.0, 0.0)
        offset = state.offsets.get(mode, Skill(0.0, settings.offset_variance))
        return general, _grown(offset, days * settings.offset_growth, settings.offset_variance)

    def add(self, state: State, entry: Entry) -> State:
        growth = _idle_days(state, entry.day) * self.settings.offset_growth
        offsets = [
            (mode, _grown(offset, growth, self.settings.offset_variance))
            for mode, offset in state.offsets.items()
            if mode != entry.mode
        ]
        if entry.mode is not None:
            offsets.append((entry.mode, entry.offset))
        return State(entry.general, dict(offsets[-MOST_MODES:]), state.played + 1, entry)

    def read(self, state: State, at: int) -> Reading:
        grade, needed = START + POINTS * state.general.mean, self.settings.official_games
        details: dict[str, Any] = {
            "deviation": POINTS * sqrt(state.general.variance),
            "modes": {mode: grade + POINTS * offset.mean for mode, offset in state.offsets.items()},
        }
        if last := state.last:
            details |= {"mode": last.mode, "expected": last.expected, "score": last.score}
        if state.played < needed:
            details["provisional"] = f"{state.played} of {needed} games"
        return Reading(grade, state.played, state.played >= needed, details)

    def start(self, start: Start) -> State:
        return self.reset(State(Skill(0.0, self.settings.general_variance), {}), start, 0)

    def reset(self, state: State, start: Start, at: int) -> State:
        mean = state.general.mean if start.grade is None else (start.grade - START) / POINTS
        played = state.played if start.played is None else start.played
        return structs.replace(state, general=Skill(mean, state.general.variance), played=played)

    def forecast(self, entry: Entry) -> Forecast | None:
        if entry.forecast is None:
            return None
        gap, level, established = entry.forecast
        return Forecast(round(gap), entry.score, level, established)


def _gap(lead: float, variance: float) -> float:
    """A lead in points, less the share that its variance leaves in doubt."""
    return POINTS * lead / sqrt(1 + pi * variance / 8)


def _idle_days(state: State, day: int) -> int:
    return 0 if state.last is None else max(0, day - state.last.day)


def _grown(skill: Skill, growth: float, most: float) -> Skill:
    return Skill(skill.mean, min(skill.variance + growth, most))
