"""What a measure reports, and the table and plot made of those."""

import sys
from dataclasses import dataclass
from html import escape
from math import log10


@dataclass
class Figure:
    """The rounds of one measure. With `against` it is a ratio between the best rounds of two sides."""

    name: str
    unit: str
    rounds: list[float]
    against: list[float] | None = None
    at_least: float | None = None
    at_most: float | None = None

    def best(self, rounds):
        return max(rounds) if self.unit.endswith("/s") else min(rounds)

    @property
    def value(self):
        return self.best(self.rounds) / (self.best(self.against) if self.against else 1)

    @property
    def headroom(self):
        """Over 1 if the target is met."""
        if self.at_least:
            return self.value / self.at_least
        return self.at_most and self.at_most / self.value

    def spread(self, rounds):
        best, worst = self.best(rounds), min(rounds) + max(rounds) - self.best(rounds)
        return f"{_number(best)} {self.unit}" + (f" (worst {_number(worst)})" if len(rounds) > 1 else "")

    def row(self):
        times = "×" if self.against else f" {self.unit}"
        target = f"≥ {self.at_least:g}" if self.at_least else f"≤ {self.at_most:g}" if self.at_most else ""
        return [
            self.name,
            self.spread(self.rounds),
            self.spread(self.against) if self.against else "",
            f"{self.value:.2f}×" if self.against else "",
            target and f"{target}{times}, {'met' if self.headroom >= 1 else '**missed**'}",
        ]


def say(text):
    print(text, file=sys.stderr, flush=True)


def table(figures):
    rows = [["Measure", "Gradewire", "Against", "Ratio", "Target"], ["---"] * 5]
    return "\n".join(map(line, rows + [figure.row() for figure in figures]))


def line(cells):
    return f"| {' | '.join(cells)} |"


def plot(figures):
    """A bar for each target, on a log scale: to the right of the line it is met."""
    figures = [figure for figure in figures if figure.headroom]
    middle, height = 700, 26 * len(figures) + 44
    parts = [f'<rect width="900" height="{height}" fill="#fff"/>']
    for index, figure in enumerate(figures):
        y, width = 32 + 26 * index, round(max(-130, min(130, 190 * log10(figure.headroom))))
        colour, shown = "#1a7f64" if width >= 0 else "#c2410c", figure.row()[3] or figure.row()[1]
        parts += [
            f'<text x="10" y="{y + 13}">{escape(figure.name)}</text>',
            f'<rect x="{middle + min(width, 0)}" y="{y}" width="{abs(width)}" height="17" fill="{colour}"/>',
            f'<text x="{middle + max(width, 0) + 6:.0f}" y="{y + 13}">{escape(shown)}</text>',
        ]
    parts += [
        f'<path d="M{middle} 26V{height - 8}" stroke="#333"/>',
        f'<text x="{middle}" y="18" text-anchor="middle">worse ← target → better (log scale)</text>',
    ]
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 {height}" style="font:13px sans-serif">'
    return "\n".join([head, *parts, "</svg>\n"])


def _number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
