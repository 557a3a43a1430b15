"""A pool's health, as JSON gives it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Verdict = Literal["healthy", "stretched", "compressed", "drifting", "unknown"]


class _HealthModel(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, use_attribute_docstrings=True)


class Stretch(_HealthModel):
    """How many times too wide the gaps between grades are, with a 95% interval. Null if nothing shows it."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    results: int = 0

    def __str__(self) -> str:
        return "unknown" if self.value is None else f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


class Scores(_HealthModel):
    """How far the predictions were from the results. Lower is better."""

    results: int
    """The number of games, or of bridge pairs' results."""
    brier_score: float | None = None
    log_loss: float | None = None
    par_error: float | None = None
    """The root mean square error of par."""
    baseline: float | None = None
    """The Brier score or the par error of predicting an even score every time."""


class GapBand(_HealthModel):
    """The scores of players with a similar lead: fractions for games, and percentages for bridge pairs."""

    low: float
    high: float
    results: int
    expected: float
    actual: float


class Year(_HealthModel):
    year: int
    scores: Scores
    stretch: Stretch
    mean_grade: float | None
    """The mean grade of the year's players, with each counted once for each result."""


class Figures(_HealthModel):
    """What a pool's counters show. The recent years are the last four that have results."""

    since: int | None
    """The first of the recent years."""
    recent: Scores
    all_time: Scores
    stretch: Stretch
    """The stretch over the recent years."""
    established: bool
    """True if there were enough results to leave provisional players out of the stretch and calibration."""
    drift: float | None
    """How far the mean grade of those who play has moved in a year, over the recent years."""
    drift_margin: float | None
    """Two standard errors of the drift."""


class Bar(_HealthModel):
    low: float
    high: float
    players: int


class Deciles(_HealthModel):
    adults_only: bool
    categories: str
    """ECF categories taken together, such as "ABC", or else "official" or "all"."""
    players: int
    grades: list[float]
    """The grade that 10%, 20% and so on to 90% of these players reach."""


class Group(_HealthModel):
    players: int
    names: list[str]
    """The names of a few of the group's players. Private players are left out."""


class Report(Figures):
    """One pool's health."""

    pool: str
    system: str
    verdict: Verdict
    findings: list[str]
    """The verdict in plain words, and then anything else worth knowing."""
    players: int
    """The number of players in the histogram and the distribution."""
    players_sampled: bool
    """True if the pool is large, and those players are an even sample of it."""
    calibration: list[GapBand]
    years: list[Year]
    histogram: list[Bar]
    distribution: list[Deciles]
    groups_apart: int | None
    """How many groups have no chain of results to the largest. Null if the pool is too large to check."""
    groups: list[Group]
    """The 20 largest of those groups."""
