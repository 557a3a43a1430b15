"""Duplicate bridge grades: a weighted mean of session values over a player's latest boards."""

from collections.abc import Sequence
from math import ceil
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from msgspec import structs
from pydantic import Field, model_validator

from gradewire.events.fields import Time
from gradewire.events.times import DAY, format_date
from gradewire.rules import (
    Forecast,
    Packed,
    Reading,
    Session,
    SessionSystem,
    Start,
    Subject,
    SystemSettings,
    Tuning,
)
from gradewire.systems.carrying import BY_NAME, carried
from gradewire.systems.fields import Weight
from gradewire.systems.ngs.display import NgsDisplay, NgsEbuDisplay, PerformanceGradeDisplay
from gradewire.systems.ngs.session import (
    Boards,
    NgsEntry,
    SessionGrader,
    Value,
    par,
    partnership,
    why_not_graded,
)
from gradewire.systems.ngs.settings import (
    MOST_WINDOW_BOARDS,
    NgsEbuSettings,
    NgsSettings,
    PerformanceGradeSettings,
)
from gradewire.systems.ngs.tuning import NgsEbuTuning, NgsTuning, PerformanceGradeTuning
from gradewire.systems.ngs.window import (
    LEAST_WEIGHT,
    PLACES,
    BoardWindow,
    SessionValue,
    SessionValues,
    WindowGrade,
)
from gradewire.systems.rounding import bounded, to_precision

BANDS = (
    *("Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine", "Ten", "Jack", "Queen", "King"),
    *("Ace of Clubs", "Ace of Diamonds", "Ace of Hearts", "Ace of Spades"),
)


class NgsState(Packed, frozen=True, omit_defaults=True):
    played: int
    sessions: SessionValues
    last: NgsEntry | None = None


class _ExportedSession(NamedTuple):
    at: Time | None
    value: Value
    boards: Boards
    weight: Annotated[Weight, Field(ge=LEAST_WEIGHT)] = 1


class _NgsExport(SystemSettings):
    sessions: Annotated[tuple[_ExportedSession, ...], Field(max_length=MOST_WINDOW_BOARDS)] = ()
    last: Annotated[NgsEntry, BY_NAME] | None = None

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        dates = [at for at, *_ in self.sessions if at is not None]
        if len(self.sessions) > 1 and (len(dates) < len(self.sessions) or dates != sorted(dates)):
            raise ValueError("sessions must be [date, value, boards], oldest first")
        return self


class Ngs(SessionSystem[NgsState, NgsEntry]):
    """Bridge grades from each pair's score against its par."""

    name = "ngs"
    title = "NGS"
    settings_type = NgsSettings
    state_type = NgsState
    entry_type = NgsEntry
    display_type = NgsDisplay
    tuning_type: ClassVar[type[Tuning]] = NgsTuning
    forecast_settings = ("average",)
    ages = takes_weight = True
    settings: NgsSettings

    def __init__(self, settings: NgsSettings) -> None:
        super().__init__(settings)
        self._window = BoardWindow(settings)
        self.average = float(settings.average)
        self.fewest_pairs = max(2, ceil(2 * settings.min_tables))

    def subjects(self, result: Session) -> list[Subject]:
        return [*result.players, *dict.fromkeys(filter(None, map(partnership, result.pairs)))]

    def rate(self, result: Session, before: Sequence[NgsState]) -> list[NgsEntry | None] | str:
        if reason := why_not_graded(result, self.settings):
            return reason
        grades = self._grades_before(result, before)
        entries = SessionGrader(result, grades, self.settings).entries()
        if not entries:
            return "nobody can be graded: each pair is alone in its field, exempt, or has a guest"
        return [entries.get(subject) for subject in grades]

    def predictions(self, result: Session, before: Sequence[NgsState]) -> list[tuple[float, float]]:
        """Return the par and the actual percentage of each pair that has others in its field."""
        return SessionGrader(result, self._grades_before(result, before), self.settings).pars()

    def _grades_before(self, result: Session, before: Sequence[NgsState]) -> dict[Subject, WindowGrade]:
        return {
            subject: self._window.grade_at(state.sessions, result.at)
            for subject, state in zip(self.subjects(result), before, strict=True)
        }

    def add(self, state: NgsState, entry: NgsEntry) -> NgsState:
        weight = 1 if entry.weight is None else entry.weight
        sessions = self._window.extended(state.sessions, entry.day, entry.value, entry.boards, weight)
        return NgsState(state.played + entry.boards, sessions, entry)

    def read(self, state: NgsState, at: int) -> Reading:
        settings = self.settings
        grade, raw, boards, weight = self._window.grade_at(state.sessions, at)
        details: dict[str, Any] = {"band": self.band(grade), "par": None, **_latest_session(state.last)}
        details |= {"raw": raw, "window_boards": boards, "handicap": round(settings.average - grade, PLACES)}
        if weight != self._window.weight(boards):
            details["window_weight"] = weight
        needed = min(settings.official_boards, settings.window)
        if boards < needed:
            faded = " are recent enough to count" if boards < state.played else ""
            details["provisional"] = f"{boards} of {needed} boards{faded}"
        elif settings.mature_boards is not None:
            mature = boards >= min(settings.mature_boards, settings.window)
            details["maturity"] = "Mature" if mature else "Evolving"
        since, _ = self._window.fading_dates(state.sessions, at)
        return Reading(grade, state.played, boards >= needed, details, since)

    def due(self, state: NgsState, at: int) -> int | None:
        return self._window.fading_dates(state.sessions, at)[1]

    def band(self, grade: float) -> str:
        """Return the name of a grade's band. A boundary belongs to the higher band."""
        steps = int((grade - self.settings.band_start) // self.settings.band_step) + 1
        return BANDS[max(0, min(steps, len(BANDS) - 1))]

    def par(self, grades: Sequence[float], field: float) -> float:
        return par(self.settings, grades, field)

    def forecast(self, entry: NgsEntry) -> Forecast | None:
        if entry.level is None:
            return None
        return Forecast(entry.par - self.settings.average, entry.score, entry.level, entry.established)

    def start(self, start: Start) -> NgsState:
        return self._set(start, start.played or 0, start.played or 0, None)

    def reset(self, state: NgsState, start: Start, at: int) -> NgsState:
        if start.played is not None:
            return self._set(start, start.played, start.played, at // DAY)
        return self._set(start, state.played, self._window.grade_at(state.sessions, at).boards, at // DAY)

    def _set(self, start: Start, played: int, boards: int, day: int | None) -> NgsState:
        """Return a state that has `start.grade`.

        Imported sessions are used if they give that grade. Otherwise they are replaced by one session that
        does.
        """
        if start.state:
            exported = carried(_NgsExport, start)
            brought = tuple(
                SessionValue(at if at is None else at // DAY, value, count, weight)
                for at, value, count, weight in exported.sessions
            )
            kept = brought if start.grade is None else self._window.newest_giving(brought, start.grade)
            if kept is not None:
                return NgsState(played, kept, exported.last)
        grade = self.settings.start if start.grade is None else start.grade
        if grade == self.settings.start and not boards:
            return NgsState(played, ())
        return NgsState(played, self._window.one_session(grade, boards, day))

    def adjust(self, state: NgsState, by: float, at: int) -> NgsState:
        grade = self._window.grade_at(state.sessions, at).grade
        by = bounded(grade + by) - grade
        return NgsState(state.played, self._window.shifted(state.sessions, by, at)) if by else state

    def rounded(self, grade: float) -> float:
        return to_precision(grade, self.settings.precision)

    def carry(self, state: NgsState) -> dict[str, Any]:
        return {
            "sessions": [
                [None if day is None else format_date(day * DAY), value, boards, *[weight] * (weight != 1)]
                for day, value, boards, weight in state.sessions
            ],
            "last": state.last and structs.asdict(state.last),
        }


class NgsEbu(Ngs):
    """What is known of the English Bridge Union's National Grading Scheme."""

    name = "ngs-ebu"
    settings_type = NgsEbuSettings
    title = "NGS, EBU style"
    display_type = NgsEbuDisplay
    tuning_type = NgsEbuTuning


class PerformanceGrade(Ngs):
    """The Performance Grade of bridgeranking.net, read literally."""

    name = "performance-grade"
    settings_type = PerformanceGradeSettings
    title = "Performance grade"
    display_type = PerformanceGradeDisplay
    tuning_type = PerformanceGradeTuning


def _latest_session(entry: NgsEntry | None) -> dict[str, Any]:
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
        **({} if entry.weight is None else {"weight": entry.weight}),
    }
