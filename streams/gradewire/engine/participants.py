"""Finds whom a result counts for, once merges and exclusions are applied."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead, StoredInstruction
from gradewire.events.reasons import SENT_AS_UNRATED
from gradewire.events.results import Result
from gradewire.systems.base import Subject


class Participants(Struct, gc=False):
    result: Any  # As the rule sees it.
    subjects: Sequence[Subject]  # Those whom the rule rates.
    # Players who are left out of the rating. Each gets an empty row, by which an undo finds the result.
    left_out: Sequence[str] = ()
    uncounted: str | None = None  # Why a merge or an exclusion has left nothing to rate.

    @property
    def unrated(self) -> str | None:
        """Why the result counts for nobody, as far as that is known without asking the rule."""
        return self.uncounted or (None if self.result.rated else self.result.reason or SENT_AS_UNRATED)


def participants_of(pool: PoolState, result: Result) -> Participants:
    rule = pool.rulebook.base
    if not pool.meta.has_identities:
        return Participants(result, rule.subjects(result))
    survivors = {player: pool.players.survivor(player) for player in result.players}
    people = list(dict.fromkeys(survivors.values()))
    excluded = {person for person in people if _is_excluded(pool.players.find(person), result.at)}
    if not excluded and people == list(survivors):
        return Participants(result, rule.subjects(result))
    counted = result.counted_as(survivors, excluded)
    if isinstance(counted, str):
        return Participants(result, (), people, counted)
    rated = set(counted.players)
    return Participants(counted, rule.subjects(counted), [person for person in people if person not in rated])


def first_rating(pool: PoolState, head: AnyHead, result: Result | None, key: bytes) -> float | None:
    """Return the rating given in a player's earliest standing result, whether or not that result counted.

    `result` is the result at `key`, as the rule sees it. It is used if the player has no earlier result.
    """
    if (sealed := pool.sealed_history(head)).has_result:
        return sealed.first_rating
    for earlier, _ in pool.timelines.rows(head) if head.count else ():
        if earlier >= key:
            break
        if keys.is_result(earlier):
            return rating_given_for(pool, head.subject, pool.journal[keys.unpack(earlier)[1] or 0])
    return result.rating_of(head.subject) if result else None


def rating_given_for(pool: PoolState, subject: Subject, result: Result | StoredInstruction) -> float | None:
    """Return the rating that a result gives for a player, under any of the player's ids."""
    if isinstance(result, StoredInstruction):
        return None
    ids = (player for player in result.players if pool.players.survivor(player) == subject)
    return next(map(result.rating_of, ids), None)


def _is_excluded(head: AnyHead | None, at: int) -> bool:
    return head is not None and head.excluded_since is not None and at >= head.excluded_since
