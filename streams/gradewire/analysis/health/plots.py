"""A report's plots as inline SVG, drawn in the page's own text colour."""

from collections.abc import Iterable, Sequence
from html import escape
from math import ceil, floor, sqrt

from gradewire.analysis.health.figures import round_step
from gradewire.analysis.health.models import Report
from gradewire.analysis.health.sections import is_bridge

_WIDTH, _HEIGHT = 440, 250
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 420, 12, 208
_ACCENT = 'class="health-mark"'

Point = tuple[float, float]


class _Axis:
    def __init__(self, values: Iterable[float], start: int, end: int, least_step: float) -> None:
        values = list(values)
        step = round_step(max((max(values) - min(values)) / 5, least_step))
        first = floor(min(values) / step)
        self.ticks = [tick * step for tick in range(first, max(ceil(max(values) / step), first + 1) + 1)]
        self._start, self._scale = start, (end - start) / (self.ticks[-1] - self.ticks[0])

    def __call__(self, value: float) -> float:
        return round(self._start + (value - self.ticks[0]) * self._scale, 1)


class _Plot:
    def __init__(self, points: Sequence[Point], least_y_step: float) -> None:
        """Choose axes that cover the points."""
        self.x = _Axis((x for x, _ in points), _LEFT, _RIGHT, 1)
        self.y = _Axis((y for _, y in points), _BOTTOM, _TOP, least_y_step)
        self._marks: list[str] = []

    def _path(self, points: Iterable[Point]) -> str:
        return " ".join(f"{self.x(x)},{self.y(y)}" for x, y in points)

    def guide(self, *points: Point) -> None:
        self._marks.append(
            f'<polyline points="{self._path(points)}" fill="none" stroke="currentColor" '
            'stroke-dasharray="4"/>'
        )

    def line(self, points: Sequence[Point], opacity: float = 1) -> None:
        self._marks.append(
            f'<polyline {_ACCENT} points="{self._path(points)}" fill="none" stroke="currentColor" '
            f'stroke-width="2" opacity="{opacity}"/>'
        )

    def dot(self, x: float, y: float, tip: str, radius: float = 3) -> None:
        self._marks.append(
            f'<circle {_ACCENT} cx="{self.x(x)}" cy="{self.y(y)}" r="{radius:.1f}">'
            f"<title>{tip}</title></circle>"
        )

    def bar(self, low: float, high: float, height: float, tip: str) -> None:
        left, top = self.x(low), self.y(height)
        self._marks.append(
            f'<rect {_ACCENT} x="{left}" y="{top}" width="{max(self.x(high) - left - 1, 1):.1f}" '
            f'height="{_BOTTOM - top:.1f}"><title>{tip}</title></rect>'
        )

    def figure(self, caption: str, x_label: str) -> str:
        grid = [
            f'<path d="M{_LEFT} {self.y(tick)}H{_RIGHT}" stroke="currentColor" opacity="0.15"/>'
            f'<text x="{_LEFT - 8}" y="{self.y(tick) + 4}" text-anchor="end">{tick:g}</text>'
            for tick in self.y.ticks
        ]
        labels = [(self.x(tick), _BOTTOM + 18, f"{tick:g}") for tick in self.x.ticks]
        labels.append(((_LEFT + _RIGHT) / 2, _HEIGHT - 4, x_label))
        grid += [f'<text x="{x}" y="{y}" text-anchor="middle">{text}</text>' for x, y, text in labels]
        return (
            f"<figure><figcaption>{escape(caption)}</figcaption>"
            f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{escape(caption)}" '
            f'fill="currentColor" font-size="12">{"".join(grid + self._marks)}</svg></figure>'
        )


def calibration(report: Report) -> str:
    if not report.calibration:
        return ""
    scale = 1 if is_bridge(report) else 100
    points = [(band.expected * scale, band.actual * scale) for band in report.calibration]
    ends = [(end(x for x, _ in points),) * 2 for end in (min, max)]
    plot = _Plot([*points, *ends], 1)
    plot.guide(*ends)
    most = max(band.results for band in report.calibration)
    for (x, y), band in zip(points, report.calibration, strict=True):
        tip = f"Expected {x:.1f}%, scored {y:.1f}% in {band.results:,} results"
        plot.dot(x, y, tip, 2 + 4 * sqrt(band.results / most))
    return plot.figure("Percentage scored. A sound pool is on the dashed line.", "Percentage expected")


def stretch(report: Report) -> str:
    """Plot each year's stretch, clamped from 0.5 to 2 so that a year with few results cannot dominate."""
    years = [
        (year, [min(max(figure, 0.5), 2) for figure in (found.value, found.low, found.high)])
        for year in report.years[-30:]
        if (found := year.stretch).value and found.low and found.high
    ]
    if not years:
        return ""
    ends = [(years[0][0].year - 1, 1.0), (years[-1][0].year + 1, 1.0)]
    plot = _Plot([*ends, *((year.year, y) for year, figures in years for y in figures)], 0.05)
    plot.guide(*ends)
    for year, (value, low, high) in years:
        plot.line([(year.year, low), (year.year, high)], opacity=0.4)
        plot.dot(year.year, value, f"{year.year}: {year.stretch}")
    return plot.figure("Stretch, with its 95% interval. Above 1, gaps are too wide.", "Year")


def drift(report: Report) -> str:
    points = [(year.year, year.mean_grade) for year in report.years if year.mean_grade is not None]
    if len(points) < 2:
        return ""
    plot = _Plot(points, 1)
    plot.line(points)
    for year, grade in points:
        plot.dot(year, grade, f"{year}: {grade:.1f}", 3 if len(points) < 40 else 1)
    return plot.figure("The mean grade of those who played.", "Year")


def histogram(report: Report) -> str:
    bars = report.histogram
    if not bars:
        return ""
    plot = _Plot([(bars[0].low, 0), (bars[-1].high, max(bar.players for bar in bars))], 1)
    for bar in bars:
        plot.bar(bar.low, bar.high, bar.players, f"{bar.low:g} to {bar.high:g}: {bar.players:,}")
    return plot.figure("Players at each grade.", "Grade")
