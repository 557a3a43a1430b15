"""A pool's whole health report."""

from collections.abc import Mapping

from gradewire.engine.view import PoolView
from gradewire.health.figures import Counters
from gradewire.health.history import rated_results
from gradewire.health.models import Group, Report
from gradewire.health.population import distribution, groups_apart, histogram, members_of
from gradewire.health.verdict import judge

_GROUPS_SHOWN = 20


def health_report(view: PoolView, tally: Mapping[str, int]) -> Report:
    """Reads every player and every result of the pool."""
    rule, members = view.rule, members_of(view)
    counters = Counters(rule, tally)
    figures = counters.figures()
    verdict, findings = judge(rule, counters, figures, members)
    groups = groups_apart(rated_results(view), members)
    return Report(
        **dict(figures),
        pool=view.name,
        system=rule.name,
        verdict=verdict,
        findings=findings + _about_groups(groups),
        players=len(members),
        calibration=counters.calibration(),
        years=counters.years(),
        histogram=histogram(members, counters.class_gap),
        distribution=distribution(members, rule.settings),
        groups_apart=len(groups),
        groups=groups[:_GROUPS_SHOWN],
    )


def _about_groups(groups: list[Group]) -> list[str]:
    if not groups:
        return []
    where = "one group" if len(groups) == 1 else f"{len(groups):,} groups"
    players = sum(group.players for group in groups)
    return [f"Players who never meet the rest: {players:,}, in {where}. Their grades do not compare."]
