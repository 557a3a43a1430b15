"""From a subject's session values to their grade: weights, shrinkage and fading."""

from bisect import bisect_right
from calendar import isleap
from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from gradewire.events.times import DAY, to_datetime, to_micros
from gradewire.systems.ngs.settings import NgsSettings
from gradewire.systems.rounding import to_precision

SessionValue = tuple[int | None, float, int]
"""A session's day since 1970, its value and its boards. A starting grade has no day until a session."""

SessionValues = tuple[SessionValue, ...]
"""Oldest first."""

PLACES = 11  # Drops float noise, so that a grade set to 51 is 51 and falls in the right band.

_boards_of = itemgetter(2)


class WindowGrade(NamedTuple):
    grade: float
    raw: float
    boards: int  # In the window.


class BoardWindow:
    def __init__(self, settings: NgsSettings) -> None:
        self._start = float(settings.start)
        self._size = settings.window
        self._shrinkage = settings.shrinkage
        self._fill = settings.fill
        self._precision = settings.precision
        self._fade_years = settings.fade_years

    def weight(self, boards: int) -> int:
        """A board with k later boards weighs max(0, window − k). This is the sum for the newest boards."""
        counted = min(boards, self._size)
        return counted * (2 * self._size - counted + 1) // 2

    def grade_at(self, sessions: SessionValues, at: int) -> WindowGrade:
        (sums,) = deque(self._sums(sessions[self._count_faded(sessions, at) :]), maxlen=1)
        return self._grade_from(*sums)

    def _sums(self, sessions: SessionValues) -> Iterator[tuple[float, int]]:
        """The weighted total and the boards of no session, the newest, the newest two, and so on."""
        total, later, size = 0.0, 0, self._size
        yield total, later
        for _, value, boards in reversed(sessions):
            if later + boards <= size:  # As below, and several times quicker.
                total += value * (boards * (2 * (size - later) - boards + 1) // 2)
            else:
                total += value * (self.weight(later + boards) - self.weight(later))
            later += boards
            yield total, later

    def _grade_from(self, total: float, boards: int) -> WindowGrade:
        if not boards:
            return WindowGrade(self._start, self._start, 0)
        boards = min(boards, self._size)
        raw = total / self.weight(boards)
        grade = round(self._start + (raw - self._start) * self.kept(boards), PLACES)
        return WindowGrade(to_precision(grade, self._precision), raw, boards)

    def kept(self, boards: int) -> float:
        """The share of the raw grade's distance from the start that a grade keeps."""
        used = self.weight(boards) / self.weight(self._size) if self._fill else 1
        return used * boards / (boards + self._shrinkage)

    def extended(self, sessions: SessionValues, day: int, value: float, boards: int) -> SessionValues:
        """With one more session, and without those that it leaves no weight."""
        if sessions:
            newest, old_value, old_boards = sessions[-1]
            if newest is None:
                sessions = ((day, old_value, old_boards),)
            else:
                day = max(day, newest)  # A state that moved in may be ahead of its new pool.
        first, total = 0, boards + sum(map(_boards_of, sessions))
        while first < len(sessions) and total - sessions[first][2] >= self._size:
            total -= sessions[first][2]
            first += 1
        return (*sessions[first:], (day, value, boards))

    def one_session(self, grade: float, boards: int, day: int | None) -> SessionValues:
        """The old session that gives a grade. It needs a board to have any weight."""
        boards = min(max(boards, 1), self._size)
        return ((day, self._start + (grade - self._start) / self.kept(boards), boards),)

    def shifted(self, sessions: SessionValues, by: float, at: int) -> SessionValues:
        """With every value moved so that the grade moves by `by`. The move fades as the sessions do."""
        boards = self.grade_at(sessions, at).boards
        if not boards:
            return self.one_session(self._start + by, 0, at // DAY)
        shift = by / self.kept(boards)
        return tuple((day, value + shift, played) for day, value, played in sessions)

    def newest_giving(self, sessions: SessionValues, grade: float) -> SessionValues | None:
        """As many of the newest sessions as give this grade, if any do. The others had faded."""
        grades = [self._grade_from(*sums).grade for sums in self._sums(sessions)]
        counts = [count for count, found in enumerate(grades) if abs(found - grade) < 1e-9]
        return sessions[len(sessions) - counts[-1] :] if counts else None

    def fading_dates(self, sessions: SessionValues, at: int) -> tuple[int | None, int | None]:
        """When a session last dropped out, if none was played since, and when the next one will."""
        faded = self._count_faded(sessions, at)
        last = self._fades_at(sessions[faded - 1]) if faded else None
        if last is not None and last <= (sessions[-1][0] or 0) * DAY:
            last = None
        return last, self._fades_at(sessions[faded]) if faded < len(sessions) else None

    def _count_faded(self, sessions: Sequence[SessionValue], at: int) -> int:
        first = self._fades_at(sessions[0]) if sessions else None
        if first is None or first > at:
            return 0
        return bisect_right(sessions, at, key=lambda session: self._fades_at(session) or 0)

    def _fades_at(self, session: SessionValue) -> int | None:
        day = session[0]
        return None if day is None or self._fade_years is None else _day_after(day, self._fade_years)


@lru_cache(maxsize=4096)
def _day_after(day: int, years: int) -> int:
    """The midnight from which a day is more than so many years ago."""
    date = to_datetime(day * DAY)
    if (date.month, date.day) == (2, 29) and not isleap(date.year + years):
        date = date.replace(day=28)
    return to_micros(date.replace(year=date.year + years)) + DAY
