"""Who is in a pool: how their grades are spread, and who never meets whom."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from gradewire.engine.view import PoolView
from gradewire.events.results import Result, players_of
from gradewire.events.times import month_of
from gradewire.health.figures import round_step
from gradewire.health.models import Bar, Deciles, Group
from gradewire.systems.ecf_cards import EcfSettings

JUNIOR_AGE = 18

_BARS = 24
_NAMES_A_GROUP = 5


class Member(NamedTuple):
    id: str
    name: str | None  # None for a private player.
    grade: float
    official: bool
    played: int
    last_year: int | None
    born: int | None
    junior: bool
    details: dict[str, Any]


def members_of(view: PoolView) -> list[Member]:
    """Everyone with a grade: their official one, if they have it."""
    year, found = month_of(view.books.horizon()) // 12, []
    for player in view.players():
        if grade := player.official or player.current:
            born = player.profile.start.born
            found.append(
                Member(
                    player.id,
                    None if player.profile.private else player.profile.name or player.id,
                    grade.grade,
                    grade.status == "official",
                    grade.played,
                    None if player.last_played is None else month_of(player.last_played) // 12,
                    born,
                    grade.details.get("junior", born is not None and year - born < JUNIOR_AGE),
                    grade.details,
                )
            )
    return found


def histogram(members: Sequence[Member], class_gap: float) -> list[Bar]:
    if not members:
        return []
    grades = np.array([member.grade for member in members])
    step = round_step(max(np.ptp(grades), class_gap) / _BARS)
    counts = Counter((grades // step).astype(int).tolist())
    return [
        Bar(low=round(bar * step, 6), high=round((bar + 1) * step, 6), players=counts[bar])
        for bar in range(min(counts), max(counts) + 1)
    ]


def distribution(members: Sequence[Member], settings: object) -> list[Deciles]:
    """The ECF's table. Adults have rows of their own if there are juniors."""
    if isinstance(settings, EcfSettings):
        names = "".join(category.name for category in settings.categories)
        sets = {
            names[:count]: [m for m in members if m.details.get("category") in tuple(names[:count])]
            for count in range(1, len(names) + 1)
        }
    else:
        sets = {"official": [member for member in members if member.official], "all": list(members)}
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


def groups_apart(results: Iterable[Result], members: Sequence[Member]) -> list[Group]:
    """Every group but the largest, by size. Two players are in one group if a chain of results joins them."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    number: defaultdict[str, int] = defaultdict(lambda: len(number))
    ones, others = [], []
    for players in map(players_of, results):
        for player in players:
            ones.append(number[players[0]])
            others.append(number[player])
    if not number:
        return []
    links = coo_array((np.ones(len(ones)), (ones, others)), shape=(len(number), len(number)))
    groups = defaultdict(list)
    for player, group in zip(number, connected_components(links, directed=False)[1].tolist(), strict=True):
        groups[group].append(player)
    names = {member.id: member.name for member in members}
    return [
        Group(players=len(group), names=sorted(filter(None, map(names.get, group)))[:_NAMES_A_GROUP])
        for group in sorted(groups.values(), key=len, reverse=True)[1:]
    ]
