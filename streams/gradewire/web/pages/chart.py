"""The geometry of a grade's chart, in percentages of the plot, so that it fits any screen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from gradewire.web.pages import wording

_MOST_LEVELS = 5
_MOST_DATES = 5
_MOST_SPOTS = 120
_MONTH_STEPS = (1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 2400, 6000)


class Point(NamedTuple):
    x: float
    y: float
    at: datetime
    grade: float


class AxisLabel(NamedTuple):
    place: float
    label: str


class Spot(NamedTuple):
    """A strip of the plot, and the point that it shows under the pointer."""

    left: float
    width: float
    point: Point


@dataclass(frozen=True)
class Chart:
    points: list[Point]
    levels: list[AxisLabel]
    dates: list[AxisLabel]

    @property
    def line(self) -> str:
        return " ".join(f"{point.x:g},{point.y:g}" for point in self.points)

    @property
    def spots(self) -> list[Spot]:
        last_in_strip = {round(point.x * _MOST_SPOTS / 100): point for point in self.points}
        points = list(last_in_strip.values())
        edges = [0, *((one.x + other.x) / 2 for one, other in pairwise(points)), 100]
        return [
            Spot(round(left, 2), round(right - left, 2), point)
            for left, right, point in zip(edges, edges[1:], points, strict=False)
        ]


def chart(grades: Sequence[tuple[datetime, float]], least_range: float) -> Chart | None:
    """Takes grades oldest first. Within one day, where times say little, they are spaced evenly."""
    if len(grades) < 2:
        return None
    low, high, levels = _levels([grade for _, grade in grades], least_range)
    first, last = grades[0][0], grades[-1][0]
    if last - first < timedelta(days=1):
        places = [100 * index / (len(grades) - 1) for index in range(len(grades))]
        dates = [AxisLabel(50, wording.day(last))]
    else:
        places = [100 * ((at - first) / (last - first)) for at, _ in grades]
        dates = [
            AxisLabel(round(100 * ((at - first) / (last - first)), 2), label)
            for at, label in _dates(first, last)
        ]
    points = [
        Point(round(x, 2), round(100 * (high - grade) / (high - low), 2), at, grade)
        for x, (at, grade) in zip(places, grades, strict=True)
    ]
    return Chart(points, levels, dates)


def _levels(grades: list[float], least_range: float) -> tuple[float, float, list[AxisLabel]]:
    """Round figures that enclose the grades."""
    margin = max(0, least_range - (max(grades) - min(grades))) / 2
    low, high = min(grades) - margin, max(grades) + margin
    rough = (high - low) / _MOST_LEVELS
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * times for times in (1, 2, 5, 10) if power * times >= rough)
    bottom, top = math.floor(low / step), math.ceil(high / step)
    ticks = [
        AxisLabel(round(100 * (top - level) / (top - bottom), 2), wording.figure(level * step))
        for level in range(bottom, top + 1)
    ]
    return bottom * step, top * step, ticks


def _dates(first: datetime, last: datetime) -> list[tuple[datetime, str]]:
    start, end = first.year * 12 + first.month, last.year * 12 + last.month - 1
    if end - start < 1:
        midnight = first.replace(hour=0, minute=0, second=0, microsecond=0)
        days = (last - midnight).days
        moments = (midnight + timedelta(days=n) for n in range(1, days + 1, math.ceil(days / _MOST_DATES)))
        return [(at, f"{at.day} {at:%b}") for at in moments]
    step = next(step for step in _MONTH_STEPS if (end - start) // step < _MOST_DATES)
    months = (month for month in range(start, end + 1) if month % step == 0)
    moments = (datetime(month // 12, month % 12 + 1, 1, tzinfo=UTC) for month in months)
    return [(at, str(at.year) if at.month == 1 else f"{at:%b}") for at in moments]
