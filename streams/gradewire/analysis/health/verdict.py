"""Whether a pool is healthy, in plain words."""

from collections.abc import Sequence
from statistics import fmean, median, pvariance

from gradewire.analysis.health.curve import class_width
from gradewire.analysis.health.figures import ENOUGH_RESULTS, Counters
from gradewire.analysis.health.models import Figures, Verdict
from gradewire.analysis.health.population import GradedPlayer
from gradewire.systems.base import AnySystem, GameSystem
from gradewire.systems.phrases import number

TOLERANCE = 1.1
"""A stretch within this factor of a healthy pool's expected stretch counts as healthy."""

_WIDEST_TELLING_INTERVAL = 1.35
_MOST_FROM_NOISE = 1.5
_SETTLED_AFTER = {"games": 300, "sessions": 2000}
_DRIFT_IN_CLASSES_A_YEAR = 0.05
_DRIFT_MONTHS = 24


def judge(
    rule: AnySystem, counters: Counters, figures: Figures, members: Sequence[GradedPlayer]
) -> tuple[Verdict, list[str]]:
    active = [member for member in members if (member.last_year or 0) >= (figures.since or 0)]
    verdict, findings = _judge_stretch(rule, counters, figures, [m for m in active if m.official] or active)
    drift = counters.drift()
    limit = class_width(rule) * _DRIFT_IN_CLASSES_A_YEAR
    if drift and drift.months >= _DRIFT_MONTHS and abs(drift.a_year) - 2 * drift.error > limit:
        moving = (
            f"The mean grade of those who play is {'rising' if drift.a_year > 0 else 'falling'} by "
            f"{abs(drift.a_year):.1f} points a year. Unless their strength is too, grades from different "
            "years do not compare."
        )
        if verdict == "healthy":
            return "drifting", [f"The pool is drifting. {moving}", "Its gaps predict results as they should."]
        findings.append(moving)
    return verdict, findings


def _judge_stretch(
    rule: AnySystem, counters: Counters, figures: Figures, active: Sequence[GradedPlayer]
) -> tuple[Verdict, list[str]]:
    value, low, high = figures.stretch.value, figures.stretch.low, figures.stretch.high
    too_little = "There is too little data to tell whether the pool is healthy"
    if not figures.established or not active:
        return "unknown", [f"{too_little}: that takes {ENOUGH_RESULTS} results between official grades."]
    if value is None or low is None or high is None:
        return "unknown", [f"{too_little}: nearly all its results are between equal grades."]
    from_noise = _stretch_from_noise(rule, active)
    example = _example(rule, counters.class_gap, value)
    if low > from_noise * TOLERANCE:
        has_regrade = rule.kind == "games" and not rule.tuning.why_no_regrade
        cure = "A regrade can mend it" if has_regrade else "A backtest may find better settings"
        return "stretched", [f"The pool is stretched: its gaps are too wide. {example} {cure}."]
    if high < 1 / TOLERANCE:
        if median(member.played for member in active) < _SETTLED_AFTER[rule.kind]:
            return "unknown", [f"It is too early to tell: the grades are still spreading out. {example}"]
        cure = "A backtest may find settings that keep up."
        return "compressed", [f"The pool is compressed: its gaps are too narrow. {example} {cure}"]
    if high / low > _WIDEST_TELLING_INTERVAL or not 1 / TOLERANCE <= value <= from_noise * TOLERANCE:
        return "unknown", [f"{too_little}: its stretch could be anything from {low:.2f} to {high:.2f}."]
    findings = [f"The pool is healthy: no more stretch shows than its system allows for. {example}"]
    if low > TOLERANCE:
        findings.append(
            f"The luck in each grade would alone give a stretch of about {from_noise:.2f}. A regrade would "
            "not last, but a backtest may find steadier settings."
        )
    return "healthy", findings


def _stretch_from_noise(rule: AnySystem, active: Sequence[GradedPlayer]) -> float:
    """Return the stretch that luck alone would cause, since the luck in a gap predicts nothing."""
    spread = pvariance([member.grade for member in active])
    noise = fmean(rule.tuning.luck_variance(member.details) for member in active)
    return 1 / max(1 - noise / spread, 1 / _MOST_FROM_NOISE) if spread else 1


def _example(rule: AnySystem, class_gap: float, stretch: float) -> str:
    if not isinstance(rule, GameSystem):
        return f"Pairs with a par of 55 score about {50 + 5 / stretch:.1f}%."
    lead = 100 if class_gap > 100 else 10
    expected, actual = rule.expect(lead), rule.expect(lead / stretch)
    points = number(lead * rule.tuning.grade_per_gap, 1)
    return f"Players {points} points ahead should score {expected:.0%}, and score about {actual:.0%}."
