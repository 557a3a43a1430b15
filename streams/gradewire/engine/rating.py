"""Computes the timeline rows that an event gives its subjects, from their states before the event.

Results on time, corrections and running sessions are all rated here. Nothing here changes a timeline.
"""

from collections.abc import Sequence
from typing import Any

from gradewire.engine.participants import Participants, first_rating
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.rows import encode
from gradewire.engine.state.schema import AnyHead
from gradewire.errors import ServiceError
from gradewire.events.times import format_time
from gradewire.systems.base import AnySystem
from gradewire.systems.changes import GradeChange, apply_change
from gradewire.systems.loop import entries_for

NewRow = tuple[AnyHead, Any, Any, Any]
"""A subject, their state before the row, its entry, and their state after it.

A subject with no state yet has a starting state. A row that does not count has no entry and no state after.
"""

NOT_THE_RULES_FAULT = ServiceError, MemoryError


class RuleFailed(Exception):
    """A rule raised, or gave a grade that is not a number. Its pool is set aside, and the others go on."""

    def __init__(self, what: str, at: int, error: Exception) -> None:
        super().__init__(f"rating {what} at {format_time(at)} failed with {type(error).__name__}: {error}")


def rate_result(
    pool: PoolState,
    rule: AnySystem,
    participants: Participants,
    key: bytes,
    heads: Sequence[AnyHead],
    states: list[Any],
) -> list[NewRow]:
    """Return a new row for each of `participants.subjects`. `heads` and `states` are in the same order."""
    if not heads:
        return []
    if not all(states):
        states = with_starting_states(pool, rule, participants, key, heads, states)
    entries = entries_for(rule, participants.result, states)
    if type(entries) is str:
        return [(head, None, None, None) for head in heads]
    rows = []
    for index, entry in enumerate(entries):  # For two subjects this is twice as quick as `zip`.
        state = states[index]
        rows.append((heads[index], state, entry, None if entry is None else rule.add(state, entry)))
    return rows


def with_starting_states(
    pool: PoolState,
    rule: AnySystem,
    participants: Participants,
    key: bytes,
    heads: Sequence[AnyHead],
    states: Sequence[Any],
) -> list[Any]:
    return [
        state or pool.start_of(head, rule, first_rating(pool, head, participants.result, key))
        for head, state in zip(heads, states, strict=True)
    ]


def rate_change(rule: AnySystem, at: int, head: AnyHead, state: Any, change: GradeChange) -> NewRow:
    if not change.has_effect:
        return head, None, None, None
    return head, state, encode(change), apply_change(rule, state, change, at)
