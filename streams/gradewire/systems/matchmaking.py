"""Matches that have not been played: each side's chances, and the fairest way to pick two sides."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from gradewire.systems.matches import AnyMatchSystem

Players = Sequence[Any]
"""The states of some players."""


def chances(rule: AnyMatchSystem, sides: Sequence[Players]) -> list[float]:
    """Return each side's chance of finishing first. Raises ValueError for sides that the pool would refuse.

    With two sides it is the expected score, in which a draw counts as half.
    """
    if why := rule.why_sizes_refused([len(side) for side in sides]):
        raise ValueError(why)
    strengths = rule.strengths(sides)
    if len(sides) == 2:
        expected = rule.expect(strengths[0] - strengths[1])
        return [expected, 1 - expected]
    best = max(strengths)
    against_the_best = [rule.expect(strength - best) for strength in strengths]
    odds = [expected / (1 - expected) for expected in against_the_best]
    total = sum(odds)
    return [own / total for own in odds]


def fairest_split(rule: AnyMatchSystem, parties: Sequence[Players]) -> list[bool]:
    """Split parties into two sides, and return whether each party is on the first side.

    Parties stay whole. The sides are as equal as possible in size, and then in strength. Raises ValueError if
    the pool would refuse sides of those sizes.
    """
    players = [player for party in parties for player in party]
    alone = iter(rule.strengths([[player] for player in players]))
    # Each way to fill the first side, as its size, its players' total strength and one bit for each party.
    ways = [(0, 0.0, 0)]
    for number, party in enumerate(parties):
        strength = sum(next(alone) for _ in party)
        joined = [(size + len(party), total + strength, bits | 1 << number) for size, total, bits in ways]
        ways = ways + joined if number else joined
    size = min((way[0] for way in ways), key=lambda size: abs(2 * size - len(players)))
    if rule.why_sizes_refused([size, len(players) - size]):
        raise ValueError(
            f"with the parties whole, the nearest sides are {size} against {len(players) - size}: "
            "change the players, or set the pool's unequal_sides"
        )

    def gap(bits: int) -> float:
        sides: tuple[list[Any], list[Any]] = [], []
        for number, party in enumerate(parties):
            sides[not bits >> number & 1].extend(party)
        first, second = rule.strengths(sides)
        return first - second

    # For a given size the gap rises with the total, so bisect for where the gap crosses 0.
    nearest = []
    for wanted in {size, len(players) - size}:
        in_order = [bits for _, _, bits in sorted(way for way in ways if way[0] == wanted)]
        level = bisect_left(in_order, 0.0, key=gap)
        nearest += in_order[max(level - 1, 0) : level + 1]
    fairest = min(nearest, key=lambda bits: (abs(gap(bits)), bits))
    return [bool(fairest >> number & 1) for number in range(len(parties))]
