"""Duplicate bridge grades: a weighted mean of session values over a player's latest boards."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

from msgspec import structs
from pydantic import Field, model_validator

from gradewire.events.fields import Time
from gradewire.events.results import Session, players_of
from gradewire.events.times import DAY, format_date
from gradewire.systems.base import Forecast, Packed, Reading, Settings, Start, Subject, System
from gradewire.systems.carrying import BY_NAME, carried
from gradewire.systems.ngs_session import Boards, Entry, Grader, Value, par, partnership, unfit
from gradewire.systems.ngs_settings import (
    MOST_WINDOW_BOARDS,
    NgsEbuSettings,
    NgsSettings,
    PerformanceGradeSettings,
)
from gradewire.systems.ngs_window import PLACES, Sittings, Standing, Window

BANDS = (
    *("Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine", "Ten", "Jack", "Queen", "King"),
    *("Ace of Clubs", "Ace of Diamonds", "Ace of Hearts", "Ace of Spades"),
)


class State(Packed, frozen=True, omit_defaults=True):
    played: int
    sittings: Sittings
    last: Entry | None = None


class _Carried(Settings):
    sessions: Annotated[
        tuple[tuple[Time | None, Value, Boards], ...], Field(max_length=MOST_WINDOW_BOARDS)
    ] = ()
    last: Annotated[Entry, BY_NAME] | None = None

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        dates = [at for at, _, _ in self.sessions if at is not None]
        if len(self.sessions) > 1 and (len(dates) < len(self.sessions) or dates != sorted(dates)):
            raise ValueError("sessions must be [date, value, boards], oldest first")
        return self


class Ngs(System[Session, State, Entry]):
    """Bridge grades from each pair's score against its par."""

    name = "ngs"
    kind = "sessions"
    settings_type = NgsSettings
    state_type = State
    entry_type = Entry
    ages = True
    settings: NgsSettings

    def __init__(self, settings: NgsSettings) -> None:
        super().__init__(settings)
        self._window = Window(settings)

    def subjects(self, result: Session) -> list[Subject]:
        return [*players_of(result), *dict.fromkeys(filter(None, map(partnership, result.pairs)))]

    def rate(self, result: Session, before: Sequence[State]) -> list[Entry | None] | str:
        if reason := unfit(result, self.settings):
            return reason
        standings = self._standings(result, before)
        entries = Grader(result, standings, self.settings).entries()
        if not entries:
            return "nobody can be graded: each pair is alone in its field, exempt, or has a guest"
        return [entries.get(subject) for subject in standings]

    def pars(self, result: Session, before: Sequence[State]) -> list[tuple[float, float]]:
        """The par and the percentage of each pair that has a field."""
        return Grader(result, self._standings(result, before), self.settings).pars()

    def _standings(self, result: Session, before: Sequence[State]) -> dict[Subject, Standing]:
        return {
            subject: self._window.standing(state.sittings, result.at)
            for subject, state in zip(self.subjects(result), before, strict=True)
        }

    def add(self, state: State, entry: Entry) -> State:
        sittings = self._window.extended(state.sittings, entry.day, entry.value, entry.boards)
        return State(state.played + entry.boards, sittings, entry)

    def read(self, state: State, at: int) -> Reading:
        settings = self.settings
        grade, raw, boards = self._window.standing(state.sittings, at)
        details: dict[str, Any] = {"band": self.band(grade), "par": None, **_latest_session(state.last)}
        details |= {"raw": raw, "window_boards": boards, "handicap": round(settings.average - grade, PLACES)}
        needed = min(settings.official_boards, settings.window)
        if boards < needed:
            faded = " are recent enough to count" if boards < state.played else ""
            details["provisional"] = f"{boards} of {needed} boards{faded}"
        elif settings.mature_boards is not None:
            mature = boards >= min(settings.mature_boards, settings.window)
            details["maturity"] = "Mature" if mature else "Evolving"
        since, _ = self._window.fadings(state.sittings, at)
        return Reading(grade, state.played, boards >= needed, details, since)

    def due(self, state: State, at: int) -> int | None:
        return self._window.fadings(state.sittings, at)[1]

    def band(self, grade: float) -> str:
        """A boundary belongs to the higher band."""
        steps = int((grade - self.settings.band_start) // self.settings.band_step) + 1
        return BANDS[max(0, min(steps, len(BANDS) - 1))]

    def par_of(self, pair: Sequence[State | None], field: Sequence[Sequence[State | None]], at: int) -> float:
        """The par of a pair against other pairs, or with none against an average field. None is a guest."""
        strengths = [sum(self._grades(other, at)) / len(other) for other in field]
        strength = sum(strengths) / len(strengths) if strengths else self.settings.average
        return par(self.settings, self._grades(pair, at), strength)

    def _grades(self, pair: Sequence[State | None], at: int) -> list[float]:
        return [self._window.standing(state.sittings if state else (), at).grade for state in pair]

    def forecast(self, entry: Entry) -> Forecast | None:
        if entry.level is None:
            return None
        return Forecast(entry.par - self.settings.average, entry.score, entry.level, entry.established)

    def start(self, start: Start) -> State:
        return self._set(start, start.played or 0, start.played or 0, None)

    def reset(self, state: State, start: Start, at: int) -> State:
        if start.played is not None:
            return self._set(start, start.played, start.played, at // DAY)
        return self._set(start, state.played, self._window.standing(state.sittings, at).boards, at // DAY)

    def _set(self, start: Start, played: int, boards: int, day: int | None) -> State:
        """The grade always holds: carried sessions that do not give it yield to one that does."""
        if start.state:
            rest = carried(_Carried, start)
            brought = tuple((at if at is None else at // DAY, value, n) for at, value, n in rest.sessions)
            kept = brought if start.grade is None else self._window.giving(brought, start.grade)
            if kept is not None:
                return State(played, kept, rest.last)
        grade = self.settings.start if start.grade is None else start.grade
        if grade == self.settings.start and not boards:
            return State(played, ())
        return State(played, self._window.one_session(grade, boards, day))

    def carry(self, state: State) -> dict[str, Any]:
        return {
            "sessions": [
                [None if day is None else format_date(day * DAY), value, boards]
                for day, value, boards in state.sittings
            ],
            "last": state.last and structs.asdict(state.last),
        }


class NgsEbu(Ngs):
    """What is known of the English Bridge Union's National Grading Scheme."""

    name = "ngs-ebu"
    settings_type = NgsEbuSettings


class PerformanceGrade(Ngs):
    """The Performance Grade of bridgeranking.net, read literally."""

    name = "performance-grade"
    settings_type = PerformanceGradeSettings


def _latest_session(entry: Entry | None) -> dict[str, Any]:
    if entry is None:
        return {}
    partner = {} if entry.partner is None else {"partner_grade": entry.partner}
    return {
        "par": entry.par,
        "score": entry.score,
        "field_strength": entry.field,
        **partner,
        "value": entry.value,
        "boards": entry.boards,
    }
