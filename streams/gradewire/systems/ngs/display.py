"""The working of a bridge grade, in words."""

from collections.abc import Iterator
from typing import Any

from gradewire.events.outputs import Grade
from gradewire.events.times import DAY
from gradewire.rules import Display
from gradewire.systems.display import Details, describe_weight
from gradewire.systems.ngs.settings import NgsSettings
from gradewire.systems.ngs.window import LEAST_WEIGHT, BoardWindow
from gradewire.systems.phrases import count, number, plus, rounding_to, with_sign


class NgsDisplay(Display):
    about = (
        "A pair that scores above its par rises. Par allows for the partner and the field, "
        "and the latest boards weigh most."
    )
    noun = "Grade"
    unit = "board"
    places = 2
    change_places = 2
    least_range = 2.0
    mark_heading = "Band"
    idle_cause = "the fading of old sessions"
    dormant_note = "has no boards recent enough to count"
    settings: NgsSettings

    def mark(self, details: Details) -> str:
        return str(details["band"])

    def is_dormant(self, details: Details) -> bool:
        return not details["window_boards"]

    def toward_official(self, grade: Grade) -> tuple[int, int]:
        return grade.details["window_boards"], min(self.settings.official_boards, self.settings.window)

    def faded_days(self, state: Any, since: int, until: int) -> list[int]:
        faded = BoardWindow(self.settings).faded_between(state.sessions, since, until)
        return [day * DAY for day, *_ in faded if day is not None]

    def working(self, row: Grade) -> Iterator[str]:
        details = row.details
        if "field_strength" not in details:
            return
        partner = (
            f"a partner of {number(details['partner_grade'])} and " if "partner_grade" in details else ""
        )
        field, par, score = details["field_strength"], details["par"], details["score"]
        yield f"With {partner}a field of {number(field)}, par was {number(par)}%."
        yield (
            f"Scored {number(score)}% ({with_sign(score - par)}) over {count(details['boards'], 'board')}, "
            f"for a session value of {self._session_value(details)}."
        )
        if (weight := details.get("weight", 1)) != 1:
            yield describe_weight(weight)
        if weight < LEAST_WEIGHT:
            yield f"The session does not count, so as before the grade is now {number(row.grade)}."
            return
        window = BoardWindow(self.settings)
        yield self._weighted_mean(details, window)
        yield from self._pull_to_the_start(row, window)

    def _session_value(self, details: Details) -> str:
        settings, score, par, field = (
            self.settings,
            details["score"],
            details["par"],
            details["field_strength"],
        )
        is_player = "partner_grade" in details
        if is_player and settings.value == "field":
            exact = score + field - settings.average
            terms = f"{number(score)} {plus(field)} {plus(-settings.average)}"
        else:
            pair_mean = par - settings.average + field
            own = 2 * pair_mean - details["partner_grade"] if is_player else pair_mean
            gain = settings.gain if is_player else settings.partnership_gain
            exact = own + gain * (score - par)
            terms = f"{number(own)} + {number(gain)} × ({number(score)} {plus(-par)})"
        return f"{terms} = {number(exact)}{rounding_to(exact, details['value'])}"

    def _weighted_mean(self, details: Details, window: BoardWindow) -> str:
        boards, value, mean = details["window_boards"], details["value"], details["raw"]
        subject = f"The weighted mean over {count(boards, 'board')} is now"
        if details["boards"] >= boards:
            return f"{subject} {number(mean)}."
        share = details.get("weight", 1) * window.weight(details["boards"]) / _window_weight(details, window)
        earlier = (mean - share * value) / (1 - share)
        terms = f"{number(share, 5)} × {number(value)} + {number(1 - share, 5)} × {number(earlier)}"
        return f"{subject} {terms} = {number(mean)}, of this session and the earlier ones."

    def _pull_to_the_start(self, row: Grade, window: BoardWindow) -> Iterator[str]:
        settings, boards, mean = self.settings, row.details["window_boards"], row.details["raw"]
        start, factors, weight = settings.start, "", _window_weight(row.details, window)
        if settings.shrinkage:
            factors += f" × {boards} / ({boards} + {settings.shrinkage})"
        if settings.fill and boards < settings.window:
            factors += f" × {number(weight)} / {number(window.filled(boards, weight))}"
        exact = start + (mean - start) * window.kept(boards, weight)
        if factors:
            distance = f"({number(mean)} {plus(-start)})"
            yield (
                f"The fewer the boards, the nearer a grade stays to {number(start)}: {number(start)} + "
                f"{distance}{factors} = {number(exact)}{rounding_to(exact, row.grade)}."
            )
        elif rounding := rounding_to(exact, row.grade):
            yield f"The grade is that mean{rounding}."


def _window_weight(details: Details, window: BoardWindow) -> float:
    return float(details.get("window_weight", window.weight(details["window_boards"])))


class NgsEbuDisplay(NgsDisplay):
    about = "A pair that scores above its par rises. Newcomers start low, and grades mature with play."


class PerformanceGradeDisplay(NgsDisplay):
    about = "A weighted mean of a player's scores, allowing for the field but not for the partner."
