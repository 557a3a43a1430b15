"""Finds the results that could be both typed in by a scorer and sent in a file.

A typed result is often dated by the clock, and has no round, so only its players and its day can be compared.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from gradewire.events.made_ids import TYPED_PREFIX
from gradewire.events.results import Result, Session
from gradewire.events.times import DAY, midnight
from gradewire.ingest.delivery.links import outcome_key
from gradewire.queries.view import PoolView

_DAYS_APART = 1
"""A typed result may be dated the day after the play, or the day before it in another time zone."""
_DAYS_BEFORE_AN_UNDATED_FILE = 7


class Twin(NamedTuple):
    """A new result and an old result that may record the same play."""

    place: int
    """The new result's index in its file."""
    new: Result
    old: Result


def is_typed(result: Result) -> bool:
    """Whether a scorer typed the result in, and no file has replaced it since."""
    return result.id.startswith(TYPED_PREFIX) and result.source is None


def typed_near(view: PoolView, results: Sequence[Result]) -> list[Result]:
    """Return the typed results that still count and are dated near a file's results."""
    return [old for old in _around(view, results) if is_typed(old)]


def uploaded_twin(view: PoolView, typed: Result) -> Result | None:
    """Return a result from a file that could be the same as the result being typed in, if there is one."""
    twins = find_twins({0: typed}, [old for old in _around(view, [typed]) if old.source])
    return twins[0].old if twins else None


def find_twins(news: Mapping[int, Result], olds: Sequence[Result]) -> list[Twin]:
    """Pair new and old results one to one. The same outcome is the best evidence, then the nearer day."""
    by_player = defaultdict(list)
    for old in olds:
        for player in old.players:
            by_player[player, midnight(old.at)].append(old)
    candidates = []
    for place, new in news.items() if olds else ():
        keys = product(new.players, _days_around(new))
        sharing = {old.id: old for key in keys for old in by_player.get(key, ())}
        candidates += [Twin(place, new, old) for old in sharing.values() if _have_the_same_players(new, old)]
    candidates.sort(key=_distance)
    twins, paired_old = dict[int, Twin](), set[str]()
    for twin in candidates:
        if twin.place not in twins and twin.old.id not in paired_old:
            twins[twin.place] = twin
            paired_old.add(twin.old.id)
    return list(twins.values())


def _distance(twin: Twin) -> tuple[bool, int]:
    return outcome_key(twin.new) != outcome_key(twin.old), abs(twin.new.at - twin.old.at)


def _days_around(result: Result) -> range:
    """Return the midnight of each day on which the result's twin may be dated."""
    before = _DAYS_APART if result.dated else _DAYS_BEFORE_AN_UNDATED_FILE
    return range(midnight(result.at) - before * DAY, midnight(result.at) + (_DAYS_APART + 1) * DAY, DAY)


def _around(view: PoolView, results: Sequence[Result]) -> Iterator[Result]:
    periods = [_days_around(result) for result in results]
    start, end = min(days.start for days in periods), max(days.stop for days in periods)
    return view.pool_state.journal.results_between(start, end)


def _have_the_same_players(new: Result, old: Result) -> bool:
    """Whether two results have the same players.

    For sessions a majority is enough, because two records of a session may name different guests.
    """
    ours, theirs = set(new.players), set(old.players)
    return 2 * len(ours & theirs) > len(ours | theirs) if isinstance(new, Session) else ours == theirs
