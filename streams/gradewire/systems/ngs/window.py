"""Works out a subject's grade from their session values, with weights, shrinkage and fading."""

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


class SessionValue(NamedTuple):
    """One session in the window. Like a `Packed` class, it is stored by position."""

    day: int | None  # Days since 1970. A starting grade has no day until a session follows it.
    value: float
    boards: int
    weight: int | float = 1  # The result's weight, which multiplies the weight of each board.


SessionValues = tuple[SessionValue, ...]
"""A subject's sessions, oldest first."""

PLACES = 11  # Drops float noise, so that a grade set to 51 is 51 and falls in the right band.

LEAST_WEIGHT = 1e-6  # A session that weighs less stays out of the window.

_boards_of = itemgetter(2)


class WindowGrade(NamedTuple):
    grade: float
    raw: float
    boards: int  # The boards in the window.
    weight: float = 0  # The total weight of those boards.


class BoardWindow:
    def __init__(self, settings: NgsSettings) -> None:
        self._start = float(settings.start)
        self._size = settings.window
        self._shrinkage = settings.shrinkage
        self._fill = settings.fill
        self._precision = settings.precision
        self._fade_years = settings.fade_years

    def weight(self, boards: int) -> int:
        """Return the total weight of the newest boards.

        A board with k later ones weighs max(0, window − k).
        """
        counted = min(boards, self._size)
        return counted * (2 * self._size - counted + 1) // 2

    def grade_at(self, sessions: SessionValues, at: int) -> WindowGrade:
        (sums,) = deque(self._sums(sessions[self._count_faded(sessions, at) :]), maxlen=1)
        return self._grade_from(*sums)

    def _sums(self, sessions: SessionValues) -> Iterator[tuple[float, int, float]]:
        """Yield the running weighted total, boards and weight, from no session back to the oldest."""
        total, later, all_weight, size = 0.0, 0, 0.0, self._size
        yield total, later, all_weight
        for _, value, boards, factor in reversed(sessions):
            if later + boards <= size:  # The same as the general case below, but several times faster.
                weight = factor * (boards * (2 * (size - later) - boards + 1) // 2)
            else:
                weight = factor * (self.weight(later + boards) - self.weight(later))
            total += value * weight
            later += boards
            all_weight += weight
            yield total, later, all_weight

    def _grade_from(self, total: float, boards: int, weight: float) -> WindowGrade:
        if not boards:
            return WindowGrade(self._start, self._start, 0)
        boards = min(boards, self._size)
        raw = total / weight
        grade = round(self._start + (raw - self._start) * self.kept(boards, weight), PLACES)
        return WindowGrade(to_precision(grade, self._precision), raw, boards, weight)

    def kept(self, boards: int, weight: float) -> float:
        """Return the share of the raw grade's distance from the starting grade that survives shrinkage."""
        used = weight / self.filled(boards, weight) if self._fill else 1
        return used * boards / (boards + self._shrinkage)

    def filled(self, boards: int, weight: float) -> float:
        """Return the boards' weight plus the weight of the window's empty places."""
        return weight + self.weight(self._size) - self.weight(boards)

    def extended(
        self, sessions: SessionValues, day: int, value: float, boards: int, weight: float
    ) -> SessionValues:
        """Return the sessions with one more, and without any that it pushes out of the window."""
        if weight < LEAST_WEIGHT:
            return sessions
        if sessions:
            if (newest := sessions[-1].day) is None:
                sessions = (sessions[-1]._replace(day=day),)
            else:
                day = max(day, newest)  # An imported state may have sessions that are later than this one.
        first, total = 0, boards + sum(map(_boards_of, sessions))
        while first < len(sessions) and total - sessions[first][2] >= self._size:
            total -= sessions[first][2]
            first += 1
        return (*sessions[first:], SessionValue(day, value, boards, weight))

    def one_session(self, grade: float, boards: int, day: int | None) -> SessionValues:
        """Return a single made-up session that gives this grade.

        It gets at least one board, to have weight.
        """
        boards = min(max(boards, 1), self._size)
        kept = self.kept(boards, self.weight(boards))
        return (SessionValue(day, self._start + (grade - self._start) / kept, boards),)

    def shifted(self, sessions: SessionValues, by: float, at: int) -> SessionValues:
        """Shift every session's value so that the grade moves by `by`. The shift fades as the sessions do."""
        _, _, boards, weight = self.grade_at(sessions, at)
        if not boards:
            return self.one_session(self._start + by, 0, at // DAY)
        shift = by / self.kept(boards, weight)
        return tuple(session._replace(value=session.value + shift) for session in sessions)

    def newest_giving(self, sessions: SessionValues, grade: float) -> SessionValues | None:
        """Return the longest run of newest sessions that gives this grade, or None. The rest had faded."""
        grades = [self._grade_from(*sums).grade for sums in self._sums(sessions)]
        counts = [count for count, found in enumerate(grades) if abs(found - grade) < 1e-9]
        return sessions[len(sessions) - counts[-1] :] if counts else None

    def fading_dates(self, sessions: SessionValues, at: int) -> tuple[int | None, int | None]:
        """Return when a session last faded, unless one has been played since, and when the next will fade."""
        faded = self._count_faded(sessions, at)
        last = self._fades_at(sessions[faded - 1]) if faded else None
        if last is not None and last <= (sessions[-1][0] or 0) * DAY:
            last = None
        return last, self._fades_at(sessions[faded]) if faded < len(sessions) else None

    def faded_between(self, sessions: SessionValues, since: int, until: int) -> SessionValues:
        return sessions[self._count_faded(sessions, since) : self._count_faded(sessions, until)]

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
    """Return the first midnight at which a day is more than `years` years ago."""
    date = to_datetime(day * DAY)
    if (date.month, date.day) == (2, 29) and not isleap(date.year + years):
        date = date.replace(day=28)
    return to_micros(date.replace(year=date.year + years)) + DAY
