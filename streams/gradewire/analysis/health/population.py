"""A pool's players: how their grades are distributed, and which groups never meet the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from gradewire.analysis.health.figures import round_step
from gradewire.analysis.health.models import Bar, Deciles, Group
from gradewire.events.results import Result
from gradewire.events.times import month_of, month_start
from gradewire.queries.view import PoolView
from gradewire.systems.base import AnySystem
from gradewire.systems.periods import age

_BARS = 24
_NAMES_A_GROUP = 5
_LOOKED_UP = 50


class GradedPlayer(NamedTuple):
    grade: float
    official: bool
    public: bool
    played: int
    last_year: int | None
    junior: bool
    details: dict[str, Any]


def is_junior(rule: AnySystem, born: int | None, at: int) -> bool:
    """Return whether a player is a junior, by the age that they reach in the year when the period ends."""
    years = age(born, rule.calendar.end_after(at) if rule.calendar else month_start(month_of(at) + 1))
    return years is not None and years < rule.tuning.junior_age


def members_of(view: PoolView, most: int | None) -> list[GradedPlayer]:
    """Return the players who have a grade, using the official grade where there is one."""
    rule, date, found = view.rule, view.date, []
    for player in view.players(most=most):
        if grade := player.official or player.current:
            born, official = player.profile.start.born, grade.status == "official"
            found.append(
                GradedPlayer(
                    grade.grade,
                    official,
                    not player.is_private and (official or not view.config.hide_provisional),
                    grade.played,
                    None if player.last_played is None else month_of(player.last_played) // 12,
                    grade.details.get("junior", is_junior(rule, born, date)),
                    grade.details,
                )
            )
    return found


def histogram(members: Sequence[GradedPlayer], class_width: float) -> list[Bar]:
    if not members:
        return []
    grades = np.array([member.grade for member in members])
    step = round_step(max(np.ptp(grades), class_width) / _BARS)
    counts = Counter((grades // step).astype(int).tolist())
    return [
        Bar(low=round(bar * step, 6), high=round((bar + 1) * step, 6), players=counts[bar])
        for bar in range(min(counts), max(counts) + 1)
    ]


def distribution(members: Sequence[GradedPlayer], names: Sequence[str]) -> list[Deciles]:
    """Return the deciles for each category in `names`, with extra rows for adults if there are juniors."""
    if names:
        sets = {
            "".join(names[:count]): [m for m in members if m.details.get("category") in names[:count]]
            for count in range(1, len(names) + 1)
        }
    else:
        sets = {"official": [member for member in members if member.official]}
    sets["all"] = list(members)
    rows = []
    for adults_only in (False, True) if any(member.junior for member in members) else (False,):
        for categories, chosen in sets.items():
            if grades := sorted((m.grade for m in chosen if not (adults_only and m.junior)), reverse=True):
                reached = [grades[ceil(tenths * len(grades) / 10) - 1] for tenths in range(1, 10)]
                rows.append(
                    Deciles(
                        adults_only=adults_only, categories=categories, players=len(grades), grades=reached
                    )
                )
    return rows


def groups_apart(results: Iterable[Result]) -> list[list[str]]:
    """Return every group but the largest, in falling order of size.

    Two players are in the same group if a chain of results joins them.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    number: defaultdict[str, int] = defaultdict(lambda: len(number))
    ones, others = [], []
    for result in results:
        players = result.players
        for player in players:
            ones.append(number[players[0]])
            others.append(number[player])
    if not number:
        return []
    links = coo_array((np.ones(len(ones)), (ones, others)), shape=(len(number), len(number)))
    groups = defaultdict(list)
    for player, group in zip(number, connected_components(links, directed=False)[1].tolist(), strict=True):
        groups[group].append(player)
    return sorted(groups.values(), key=len, reverse=True)[1:]


def described(view: PoolView, group: Sequence[str]) -> Group:
    players = view.players(group[:_LOOKED_UP])
    names = sorted(player.profile.name or player.id for player in players if not player.is_private)
    return Group(players=len(group), names=names[:_NAMES_A_GROUP])
