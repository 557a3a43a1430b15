"""Finds an earlier file that matches a new file row by row, although the two share no result."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from gradewire.events.results import Result, Session
from gradewire.ingest.delivery.earlier_files import EarlierFile
from gradewire.ingest.delivery.links import NewFile, outcome_key, side_places


class Lookalike(NamedTuple):
    earlier: EarlierFile
    doubt: str  # How the files are alike, as a sentence for the sender.


def find_lookalike(file: NewFile, near: list[EarlierFile]) -> Lookalike | None:
    if file.identifies(file.results[0]) or isinstance(file.results[0], Session):
        return None
    same_name = [earlier for earlier in near if earlier.name == file.name]
    paired_alike = [earlier for earlier in same_name if _pairings(earlier.results) == _pairings(file.results)]
    # If two earlier files have these pairings, the club plays to a fixed schedule, and this is a new night.
    if len(paired_alike) == 1 and (earlier := paired_alike[0]).is_latest_of_name:
        same = sum(map(_have_the_same_outcome, earlier.results, file.results))
        if same > 1 and 2 * same >= len(file.results):
            return Lookalike(earlier, f"This file has the pairings of {earlier.title}, with another date")
    for earlier in near if len(file.days) > 1 else same_name:
        if _differ_only_in_names(earlier.results, file.results[: len(earlier.results)]):
            return Lookalike(
                earlier, f"This file has the dates and scores of {earlier.title}, with other names"
            )
    return None


def _pairings(results: Sequence[Result]) -> list[frozenset[str]]:
    return [frozenset(result.players) for result in results]


def _have_the_same_outcome(old: Result, new: Result) -> bool:
    return outcome_key(old) == outcome_key(new)


def _differ_only_in_names(olds: Sequence[Result], news: Sequence[Result]) -> bool:
    """Whether the results are the same apart from the players' names.

    A few games could match by chance, so there must be at least four, with two for each player on average.
    """
    players = [player for old in olds for player in old.players]
    return len(olds) > 3 and len(players) >= 2 * len(set(players)) and _nameless(olds) == _nameless(news)


def _nameless(results: Sequence[Result]) -> list[Hashable]:
    """Return each result's time, places and players, with the players numbered by first appearance."""
    numbers: dict[str, int] = {}
    return [
        (one.at, *side_places(one), *(numbers.setdefault(player, len(numbers)) for player in one.players))
        for one in results
        if not isinstance(one, Session)
    ]
