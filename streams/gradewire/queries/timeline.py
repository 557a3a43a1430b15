"""Reads players' timelines. No other query knows how a timeline's rows are keyed or paged."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from gradewire.engine.participants import participants_of
from gradewire.engine.rating import with_starting_states
from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead
from gradewire.engine.state.timeline_pages import PAGE
from gradewire.engine.state.timelines import CountedRow
from gradewire.events.results import Result
from gradewire.systems.loop import entries_for


class TimelineRow(NamedTuple):
    """A row that counts, and the subject's states on either side of it."""

    number: int  # Its place in the timeline, from 1.
    at: int
    arrival: int | None  # Its event's place in the journal. None for the close of a period.
    before: Any
    after: Any


def latest_rows(
    pool_state: PoolState, head: AnyHead, limit: int | None = None, before: int | None = None
) -> list[TimelineRow]:
    """Newest first. With `before`, only rows with lower numbers."""
    end = head.count if before is None else min(head.count, before - 1)
    limit = head.count if limit is None else limit
    steps: list[CountedRow] = []
    while end > head.sealed_rows and len(steps) < limit:
        start = max(head.sealed_rows, end - max(limit - len(steps), PAGE))
        steps += reversed(list(pool_state.timelines.counted_rows(head, start, end)))
        end = start
    return [_row(step) for step in steps[:limit]]


def rows_of_result(
    pool_state: PoolState, heads: Sequence[AnyHead], result: Result, arrival: int
) -> list[tuple[AnyHead, TimelineRow]]:
    """The row that a result gave each of these subjects, where it counts for them."""
    key, timelines = keys.of_result(result, arrival), pool_state.timelines
    timelines.fetch((head, key) for head in heads)
    places = [(head, timelines.place(head, key)) for head in heads]
    return [
        (head, _row(step))
        for head, place in places
        if place.has_row
        for step in timelines.counted_rows(head, place.index, place.index + 1)
    ]


def shared_arrivals(pool_state: PoolState, one: AnyHead, other: AnyHead) -> list[int]:
    """The journal's places of the results that count for both subjects, newest first."""
    mine, theirs = (
        {key for key, entry in pool_state.timelines.rows(head) if entry is not None} for head in (one, other)
    )
    return [keys.unpack(key)[1] or 0 for key in sorted(mine & theirs, reverse=True) if keys.is_result(key)]


def last_arrival(head: AnyHead) -> int | None:
    """The journal's place of the event behind a subject's last row. None for the close of a period."""
    return keys.unpack(head.last)[1]


def uncounted_results(
    pool_state: PoolState, head: AnyHead, oldest: int | None, before: int | None, most: int
) -> list[Result]:
    """Voided and unrated results from the row numbered `oldest` up to the row numbered `before`.

    None stands for that end of the history. They come newest first.
    """
    start = max(head.sealed_rows, (oldest or 1) - 1)
    end = head.count if before is None else min(head.count, before - 1)
    pages, rows = pool_state.timelines.pages, list[tuple[bytes, Any]]()
    if start < head.count:
        first = pages.get(head, pages.slot_of_index(head, start))
        since = first.keys[: keys.SIZE] or keys.BEGINNING
        rows = list(
            islice(
                pool_state.timelines.rows(head, since), start - first.index, max(start, end) + 1 - first.index
            )
        )
    lowest = rows[0][0] if oldest and rows else keys.BEGINNING
    highest = rows.pop()[0] if end < head.count and rows else None
    unrated = [key for key, entry in rows if entry is None and keys.is_result(key)]
    voided = {key for one in pool_state.players.with_merged(head) for key in keys.split(one.voided)}
    voided = {key for key in voided if key >= lowest and (highest is None or key < highest)}
    arrivals = {key: keys.unpack(key)[1] or 0 for key in sorted({*unrated, *voided}, reverse=True)[:most]}
    pool_state.journal.fetch(arrivals.values())
    return [
        result
        for key, arrival in arrivals.items()
        if isinstance(result := pool_state.journal[arrival], Result)
        and keys.of_result(result, arrival) == key
        and (result.voided or key in unrated)
    ]


def why_unrated(pool_state: PoolState, result: Result, arrival: int) -> str | None:
    """Why a standing, final result moves nobody. None if it moves someone."""
    pool_state.players.fetch(pool_state.rulebook.base.subjects(result))
    participants = participants_of(pool_state, result)
    if participants.unrated:
        return participants.unrated
    key, rule = keys.of_result(result, arrival), pool_state.rulebook.at(result.at)
    heads = list(map(pool_state.players.find_or_blank, participants.subjects))
    pool_state.timelines.fetch((head, key) for head in heads)
    places = [pool_state.timelines.place(head, key) for head in heads]
    if any(place.has_row and place.entry is not None for place in places):
        return None
    before = with_starting_states(
        pool_state, rule, participants, key, heads, [place.state for place in places]
    )
    answer = entries_for(rule, participants.result, before)
    return answer if isinstance(answer, str) else "it counts for none of its players"


def _row(step: CountedRow) -> TimelineRow:
    at, arrival = keys.unpack(step.key)
    return TimelineRow(step.index + 1, at, arrival, step.before, step.after)
