"""Finds players who are probably one person under two ids."""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import combinations, islice
from typing import NamedTuple

from gradewire.ingest.formats.players import could_be_one_person, loose_name
from gradewire.queries.view import Player, PoolView

MOST_PAIRS = 200

_MOST_COMPARISONS = 300_000
_MOST_CANDIDATES = 2_000
_LARGEST_GROUP = 300  # A word that is in more names than this is too common to be evidence.
_SPELT_ALIKE = 0.88
_REASONS = ("the same name", "the same number", "one name is short for the other", "nearly the same spelling")


class LikelyDuplicate(NamedTuple):
    duplicate: Player
    keep: Player
    """Whichever of the two has played more."""
    reason: str


def likely_duplicates(view: PoolView) -> list[LikelyDuplicate]:
    """Return the likely duplicates, likeliest first. Two players who share a result are never listed."""
    players = {one.id: one for one in view.players() if not one.merged_into}
    names = {id_: loose_name(one.profile.name or id_) for id_, one in players.items()}
    reasons = {
        pair: reason
        for pair in islice(_comparable(names), _MOST_COMPARISONS)
        if (reason := _why_alike(*pair, names))
    }
    candidates = sorted(reasons, key=lambda pair: (_REASONS.index(reasons[pair]), names[pair[0]], pair))
    strangers = (pair for pair in candidates[:_MOST_CANDIDATES] if not view.meetings(*pair))
    found = []
    for pair in islice(strangers, MOST_PAIRS):
        duplicate, keep = sorted((players[id_] for id_ in pair), key=_played)
        found.append(LikelyDuplicate(duplicate, keep, reasons[pair]))
    return found


def _comparable(names: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the pairs of ids worth comparing.

    A pair shares a name, a number or a word. One-word names may share their first or last three letters
    instead.
    """
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for id_, name in sorted(names.items()):
        words = [word for word in name.split() if len(word) > 1 and not word.isdigit()]
        parts = [f"{name[:3]}-", f"-{name[-3:]}"] if words == [name] else words
        for key in {f"={name}", f"#{id_.lstrip('0')}", *parts} - {"="}:
            groups[key].append(id_)
    for group in sorted(groups.values(), key=len):
        if len(group) <= _LARGEST_GROUP:
            yield from combinations(group, 2)


def _why_alike(one: str, other: str, names: dict[str, str]) -> str | None:
    first, second = names[one], names[other]
    if first and first == second:
        return _REASONS[0]
    if one.isdigit() and one.lstrip("0") == other.lstrip("0"):
        return _REASONS[1]
    if re.findall(r"\d+", first) != re.findall(r"\d+", second):  # As with player17 and player18.
        return None
    if " " in first and " " in second and _shortens(first, second):
        return _REASONS[2]
    matcher = SequenceMatcher(None, first, second)
    return _REASONS[3] if matcher.quick_ratio() >= _SPELT_ALIKE and matcher.ratio() >= _SPELT_ALIKE else None


def _shortens(first: str, second: str) -> bool:
    """Whether, apart from the words that they share, each word of one name begins a word of the other."""
    only_first, only_second = (set(a.split()) - set(b.split()) for a, b in ((first, second), (second, first)))
    return could_be_one_person(" ".join(only_first), " ".join(only_second))


def _played(player: Player) -> int:
    return current.played if (current := player.current) else 0
