"""A pool's whole health report."""

from collections.abc import Mapping

from gradewire.analysis.health.curve import class_width
from gradewire.analysis.health.figures import Counters
from gradewire.analysis.health.history import rated_results
from gradewire.analysis.health.models import Report
from gradewire.analysis.health.population import described, distribution, groups_apart, histogram, members_of
from gradewire.analysis.health.verdict import judge
from gradewire.queries.view import PoolView

MOST_PLAYERS = 20_000
MOST_EVENTS = 100_000

_GROUPS_SHOWN = 20


def health_report(view: PoolView, tally: Mapping[str, int], whole: bool = False) -> Report:
    """Return a pool's health report.

    Unless `whole` is true, hidden grades are left out, a large pool's players are sampled, and a large pool's
    results are not read.
    """
    sampled = not whole and view.status.subjects > MOST_PLAYERS
    rule, members = view.rule, members_of(view, MOST_PLAYERS if sampled else None)
    counters = Counters(rule, tally)
    figures = counters.figures()
    verdict, findings = judge(rule, counters, figures, members)
    # In a small pool a decile is one player's exact grade.
    members = [member for member in members if whole or member.public]
    groups = groups_apart(rated_results(view)) if whole or view.status.arrivals <= MOST_EVENTS else None
    if groups:
        where = "one group" if len(groups) == 1 else f"{len(groups):,} groups"
        players = sum(map(len, groups))
        findings.append(
            f"Players who never meet the rest: {players:,}, in {where}. Their grades do not compare."
        )
    if sampled:
        findings.append(f"The spread of grades is that of a sample of {len(members):,} players.")
    if groups is None:
        findings.append("The pool is too large for a live search for groups that never meet the rest.")
    return Report(
        **dict(figures),
        pool=view.name,
        system=rule.name,
        verdict=verdict,
        findings=findings,
        players=len(members),
        players_sampled=sampled,
        calibration=counters.calibration(),
        years=counters.years(),
        histogram=histogram(members, class_width(rule)),
        distribution=distribution(members, rule.tuning.categories),
        groups_apart=None if groups is None else len(groups),
        groups=[described(view, group) for group in (groups or [])[:_GROUPS_SHOWN]],
    )
