"""Reads players' timelines. No other query knows how a timeline's rows are keyed or paged."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from msgspec import structs

from gradewire.engine.participants import participants_of
from gradewire.engine.rating import with_starting_states
from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead, Standing
from gradewire.engine.state.timeline_pages import PAGE, head_page_index, page_numbers
from gradewire.engine.state.timelines import CountedRow
from gradewire.events.results import Result
from gradewire.systems.loop import entries_for

_PAGES_SEARCHED = 64


class TimelineRow(NamedTuple):
    """A row that counts, and the subject's states on either side of it."""

    number: int  # Its place in the timeline, from 1.
    at: int
    arrival: int | None  # Its event's arrival number. None for the close of a period.
    before: Any
    after: Any


def latest_rows(
    pool_state: PoolState, head: AnyHead, limit: int | None = None, before: int | None = None, after: int = 0
) -> list[TimelineRow]:
    """Newest first. Only rows whose numbers lie between `after` and `before`."""
    first = max(head.sealed_rows, after)
    end = head.count if before is None else min(head.count, before - 1)
    limit = head.count if limit is None else limit
    steps: list[CountedRow] = []
    while end > first and len(steps) < limit:
        start = max(first, end - max(limit - len(steps), PAGE))
        steps += reversed(list(pool_state.timelines.counted_rows(head, start, end)))
        end = start
    return [_row(step) for step in steps[:limit]]


def latest_result(pool_state: PoolState, head: AnyHead, until: int | None = None) -> CountedRow | None:
    """The row of a subject's latest rated result, or the latest before a time. A sealed row is not found.

    The search goes back a page at a time, and normally ends in the page that the head holds.
    """
    end = head.count if until is None else rows_before(pool_state, head, until)
    for _ in range(_PAGES_SEARCHED):
        if end <= head.sealed_rows:
            break
        start = max(head.sealed_rows, head_page_index(head) if end > head_page_index(head) else end - PAGE)
        rows = [row for row in pool_state.timelines.counted_rows(head, start, end) if keys.is_result(row.key)]
        if rows:
            return rows[-1]
        end = start
    return None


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
    """The arrival numbers of the results that count for both subjects, newest first."""
    mine, theirs = (
        {key for key, entry in pool_state.timelines.rows(head) if entry is not None} for head in (one, other)
    )
    return [keys.unpack(key)[1] or 0 for key in sorted(mine & theirs, reverse=True) if keys.is_result(key)]


def rows_before(pool_state: PoolState, head: AnyHead, time: int) -> int:
    """How many of a subject's rows are dated before a time. Sealed rows always count."""
    return pool_state.timelines.place(head, keys.first_at(time)).index


def standing_before(pool_state: PoolState, head: AnyHead, time: int) -> Standing | None:
    """The grade after the last row that counts before a time, as of that row, if there is such a row."""
    place = pool_state.timelines.place(head, keys.first_at(time))
    if place.state is None or place.at is None or place.at >= time:  # The rows before `time` may be sealed.
        return None
    return structs.replace(
        pool_state.standing(str(head.subject), place.state, place.at, place.at), at=place.at
    )


def standings_at(pool_state: PoolState, heads: Sequence[AnyHead], time: int) -> list[Standing | None]:
    """Each subject's grade over the results played before a time. None where the subject had no grade."""
    cut = keys.before_results_at(time)
    pool_state.timelines.fetch((head, cut) for head in heads)
    standings = []
    for head in heads:
        place = pool_state.timelines.place(head, cut)
        state = pool_state.graded_state(head, place.state, time)
        standings.append(pool_state.standing(str(head.subject), state, place.at, time) if state else None)
    return standings


def fetch_newest_pages(pool_state: PoolState, head: AnyHead, rows: int) -> None:
    """Read about this many of a subject's latest rows in one round trip."""
    slots = range(len(page_numbers(head)))[-(rows // PAGE) :]
    pool_state.timelines.pages.fetch((head, slot) for slot in slots)


class SharedRows(NamedTuple):
    numbers: dict[int, int]
    """Each shared result's arrival number, by its row's number in the first timeline. Newest first."""
    next: int | None
    """The `before` with which to go on, if the search stopped at its limit."""


def shared_rows(
    pool_state: PoolState, own: AnyHead, other: AnyHead, after: int, before: int, most_rows: int
) -> SharedRows:
    """The results that count in two timelines, among the first one's rows between two numbers.

    The search goes back from `before`, and reads at most `most_rows` rows of each timeline.
    """
    first = max(own.sealed_rows, after)
    reached = max(first, before - 1 - most_rows)
    mine = dict(_counted_keys(pool_state, own, reached, before - 1))
    theirs: set[bytes] = set()
    if mine:
        start, last = (pool_state.timelines.place(other, key) for key in (min(mine), max(mine)))
        end = last.index + last.has_row
        theirs = {key for key, _ in _counted_keys(pool_state, other, max(start.index, end - most_rows), end)}
        if end - start.index > most_rows:  # The other timeline is the denser, and so sets the limit.
            oldest = min(theirs, default=max(mine))
            reached = min(index for key, index in mine.items() if key >= oldest)
    shared = sorted(filter(keys.is_result, mine.keys() & theirs), reverse=True)
    numbers = {mine[key] + 1: keys.unpack(key)[1] or 0 for key in shared}
    return SharedRows(numbers, reached + 1 if reached > first else None)


def rows_numbered(pool_state: PoolState, head: AnyHead, numbers: Iterable[int]) -> list[TimelineRow]:
    counted_rows = pool_state.timelines.counted_rows
    return [_row(step) for number in numbers for step in counted_rows(head, number - 1, number)]


def _counted_keys(pool_state: PoolState, head: AnyHead, start: int, end: int) -> Iterator[tuple[bytes, int]]:
    """The key and index of each row that counts, from the index `start` up to `end`."""
    if start >= end:
        return
    pages = pool_state.timelines.pages
    first = pages.get(head, pages.slot_of_index(head, start))
    rows = enumerate(pool_state.timelines.rows(head, first.keys[: keys.SIZE] or keys.BEGINNING), first.index)
    for index, (key, entry) in islice(rows, start - first.index, end - first.index):
        if entry is not None:
            yield key, index


def last_arrival(head: AnyHead) -> int | None:
    """The arrival number of the event behind a subject's last row. None for the close of a period."""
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
    # Nearly every result counts for its first player, which saves reading a large field's other timelines.
    for some in heads[:1], heads:
        pool_state.timelines.fetch((head, key) for head in some)
        places = [pool_state.timelines.place(head, key) for head in some]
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
