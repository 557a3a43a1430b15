"""Straight-line conversions between grading scales."""

from typing import NamedTuple

from gradewire import limits

ON_AVERAGE = "This formula holds on average only, and is not for grading one player."


class Conversion(NamedTuple):
    source: str
    target: str
    slope: float
    intercept: float
    caveat: str | None = None
    # True if the slope and intercept convert the target to the source, and must be inverted.
    backward: bool = False

    @property
    def name(self) -> str:
        return f"{self.source}-to-{self.target}"

    @property
    def formula(self) -> str:
        if self.backward:
            return f"(x - {self.intercept:g}) / {self.slope:g}"
        return f"{self.slope:g}x + {self.intercept:g}"

    def apply(self, grade: float) -> float:
        return (grade - self.intercept) / self.slope if self.backward else self.slope * grade + self.intercept


_BOTH_WAYS = (
    Conversion("bcf", "fide", 8, 600),
    Conversion("ecf-2009", "fide", 8, 650),
    Conversion("ecf-2009", "elo", 8, 600),
    Conversion("ecf-2020", "ecf-four-digit", 7.5, 700),
)
_OLD_TO_NEW = (
    Conversion("ecf-old-adult", "ecf-2009", 0.81, 43, ON_AVERAGE),
    Conversion("ecf-old-junior", "ecf-2009", 0.84, 45, ON_AVERAGE),
    Conversion("ecf-old-rapid-adult", "ecf-2009", 0.84, 44, ON_AVERAGE),
    Conversion("ecf-old-rapid-junior", "ecf-2009", 0.80, 56, ON_AVERAGE),
)
_BACKWARD = tuple(line._replace(source=line.target, target=line.source, backward=True) for line in _BOTH_WAYS)

CONVERSIONS = {line.name: line for line in (*_BOTH_WAYS, *_BACKWARD, *_OLD_TO_NEW)}

_NATIONAL = ("elo", "fide", "ecf-four-digit")
_SCALES = {
    "elo": _NATIONAL,
    "glicko2": _NATIONAL,
    "elo-season": _NATIONAL,
    "fide": ("fide",),
    "fide-2001": ("fide",),
    "ecf": ("ecf-2009", "ecf-2020"),
}
"""The scales that each system's grades may be on, the likeliest first."""


def conversion(scale: str, system: str | None = None) -> Conversion:
    """Find a conversion by its full name, or by its source scale if the system implies the target."""
    known = dict(CONVERSIONS)
    for target in _SCALES.get(system or "", ()):
        known |= {
            line.source: line
            for line in CONVERSIONS.values()
            if line.target == target and line.source not in known
        }
    if scale not in known:
        raise ValueError(f"there is no conversion {scale!r:.60}; the conversions are {', '.join(known)}")
    return known[scale]


def convert(scale: str, grade: float, system: str | None = None) -> float:
    converted = float(conversion(scale, system).apply(grade))
    if not abs(converted) <= limits.GRADE:
        raise ValueError(f"{grade:g} converts to {converted:g}, and a grade must be within ±{limits.GRADE:,}")
    return converted
