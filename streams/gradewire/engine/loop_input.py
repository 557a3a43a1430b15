"""Reads a pool's standing events in the form that the fast loop, `systems.loop`, takes."""

from collections.abc import Iterator
from math import inf

from gradewire.engine.participants import participants_of, rating_given_for
from gradewire.engine.profiles import dated_change
from gradewire.engine.state import journal
from gradewire.engine.state.journal import is_standing_result
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import StoredInstruction
from gradewire.events.results import Result
from gradewire.events.times import EARLIEST, LATEST
from gradewire.systems.base import Subject
from gradewire.systems.loop import GivenGrades

_PAGES_A_ROUND = 1024
_MOST_RESULTS_HELD = 200_000

Placed = tuple[int, int, int, Result]
"""A result's time, sequence and arrival number, and then the result. These tuples sort in rating order."""


def given_grades(pool: PoolState) -> GivenGrades:
    """Return the pool's starting grades and dated changes of grade. Sealed changes are left out."""
    since = EARLIEST if pool.meta.sealed_until is None else pool.meta.sealed_until
    starts = {
        head.subject: (head.profile.start, head.profile.scale)
        for head in pool.players.everyone()
        if head.profile and head.into is None
    }
    stored = (event for _, event in pool.journal.events() if type(event) is StoredInstruction)
    changes = (dated_change(pool, event) for event in stored if not event.voided)
    in_order = sorted((one for one in changes if one and one.at >= since), key=lambda one: one.at)
    return GivenGrades(starts, in_order, _first_ratings(pool) if pool.meta.has_identities else {})


def counted_results(pool: PoolState, in_memory: bool = False) -> Iterator[Result]:
    """Iterate over the results that count, in rating order, with merges and exclusions applied."""
    results = results_in_order(pool, inf if in_memory else _MOST_RESULTS_HELD)
    if not pool.meta.has_identities:
        return (placed[3] for placed in results)
    participants = (participants_of(pool, placed[3]) for placed in results)
    return (one.result for one in participants if not one.uncounted)


def results_in_order(pool: PoolState, most_held: float = _MOST_RESULTS_HELD) -> Iterator[Placed]:
    """Yield the standing, final results that are not sealed, in rating order.

    Pages are read in order of their earliest dates, and a result is held until no unread page can precede it.
    If more than `most_held` results are held, the latest are dropped and read again in another round.
    """
    start: tuple[int, ...] = (EARLIEST if pool.meta.sealed_until is None else pool.meta.sealed_until,)
    while start[0] < LATEST:
        pages = sorted((first, number) for number, first in pool.journal.pages_between(start[0], LATEST))
        end: tuple[int, ...] = (LATEST,)
        held: list[Placed] = []
        for at in range(0, len(pages), _PAGES_A_ROUND):
            events = pool.journal.events_in(number for _, number in pages[at : at + _PAGES_A_ROUND])
            placed = [
                (one.at, one.sequence, arrival, one) for arrival, one in events if is_standing_result(one)
            ]
            held += [one for one in placed if start <= one[:3] < end]
            held.sort()
            safe_until = pages[at + _PAGES_A_ROUND][0] if at + _PAGES_A_ROUND < len(pages) else LATEST
            count = next((index for index, one in enumerate(held) if one[0] >= safe_until), len(held))
            yield from held[:count]
            del held[:count]
            if len(held) > most_held + journal.PAGE:
                end = held[int(most_held)][:3]
                del held[int(most_held) :]
        start = end


def _first_ratings(pool: PoolState) -> dict[Subject, float | None]:
    ratings: dict[Subject, float | None] = {}
    for *_, result in results_in_order(pool):
        for player in map(pool.players.survivor, result.players):
            if player not in ratings:
                ratings[player] = rating_given_for(pool, player, result)
    return ratings
