"""Removes the rows behind a pool's seal. Each subject keeps the state after them, and points for a chart."""

from collections.abc import Iterable
from itertools import groupby

from gradewire.engine.activity import last_played
from gradewire.engine.context import Context
from gradewire.engine.participants import first_rating
from gradewire.engine.sealing import is_sealed
from gradewire.engine.state import journal, keys
from gradewire.engine.state.journal import SEALED
from gradewire.engine.state.pool import PoolState, affected_field, sealed_field
from gradewire.engine.state.schema import AnyHead, SealedHistory, SealProgress, StoredInstruction
from gradewire.engine.state.timelines import CountedRow
from gradewire.events.parse import Item
from gradewire.events.results import Result
from gradewire.events.times import DAY, EARLIEST, month_of

_WEEKLY_POINTS_FOR = 53 * 7 * DAY
_MONDAY_TO_THURSDAY = 3 * DAY  # 1970 began on a Thursday.
_SUBJECTS_A_STEP = 128


class SealingJob:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._pool = context.pool

    def has_work(self) -> bool:
        return self._pool.meta.sealed_until != self._pool.meta.removed_until

    def blocks(self, item: Item) -> bool:
        """Block instructions and voids until the states at the seal are final.

        They act only on the open rows, so they must not reach a correction that is still behind the seal.
        """
        return not (isinstance(item, Result) or self._pool.meta.set_aside or self._is_final_behind_seal())

    def step(self, budget: float) -> int:
        meta = self._pool.meta
        if meta.set_aside or meta.deletion or meta.erasure or not self._is_final_behind_seal():
            return 0
        return _remove_sealed_rows(self._pool, budget)

    def _is_final_behind_seal(self) -> bool:
        meta = self._pool.meta
        assert meta.sealed_until is not None
        has_older_list = any(due.until < meta.sealed_until for due in meta.due_lists)
        return not has_older_list and self._context.is_exact_before(self._pool.first_open_key())


def _remove_sealed_rows(pool: PoolState, budget: float) -> int:
    meta = pool.meta
    assert meta.sealed_until is not None
    progress = meta.sealing = meta.sealing or SealProgress(meta.sealed_until)
    rows, budget = 1, max(budget, 2)
    while rows < budget and progress.subjects < meta.subjects:
        heads = pool.players.listed(progress.subjects, int(min(budget - rows, _SUBJECTS_A_STEP)) or 1)
        key = keys.after_close_at(progress.until)
        pool.timelines.fetch((head, key) for head in heads)
        for head in heads:
            progress.subjects += 1
            rows += 1 + _seal_timeline(pool, head, key)
            if rows >= budget:
                return rows
    if progress.subjects < meta.subjects:
        return rows
    pages = [number for number, _ in pool.journal.pages_between(EARLIEST, progress.until)]
    pages = [number for number in pages if number >= progress.journal_page]
    some = pages[: max(1, int(min(budget - rows, len(pages) * journal.PAGE)) // journal.PAGE)]
    _seal_journal(pool, some, progress.until)
    if len(some) == len(pages):
        meta.removed_until, meta.sealing = progress.until, None
    else:
        progress.journal_page = some[-1] + 1
    return rows + len(some) * journal.PAGE


def _seal_timeline(pool: PoolState, head: AnyHead, key: bytes) -> int:
    place = pool.timelines.place(head, key)
    count = place.index - head.sealed_rows
    if not count:
        return 0
    kept = pool.sealed_history(head)
    if not kept.has_result:
        kept.first_rating = first_rating(pool, head, None, key)
        kept.has_result = any(keys.is_result(one) and one < key for one, _ in pool.timelines.rows(head))
    if isinstance(head.subject, str):
        rows = list(pool.timelines.counted_rows(head, head.sealed_rows, place.index))
        if results := [row for row in rows if keys.is_result(row.key)]:
            head.last_sealed_change = results[-1].change(pool.rulebook)
        _add_points(pool, kept, rows)
    pool.rows.save("pages", sealed_field(head), kept)
    head.last_sealed_result = last_played(pool, head, before=key)
    head.voided = b"".join(one for one in keys.split(head.voided) if one >= key)
    pool.timelines.drop_before(place)
    return count


def _add_points(pool: PoolState, kept: SealedHistory, rows: Iterable[CountedRow]) -> None:
    """Keep the last grade of each week for a year back from the newest point, and of each quarter before."""
    for _, alike in groupby(rows, lambda row: _week_of(keys.unpack(row.key)[0])):
        *_, last = alike
        at = keys.unpack(last.key)[0]
        reading = pool.rulebook.at(at).read(last.after, at)
        kept.points.append((at, float(reading.grade), reading.played))
        if not reading.official:
            kept.official_since = None
        elif kept.official_since is None:
            kept.official_since = at
    if kept.points:
        weekly_from = kept.points[-1][0] - _WEEKLY_POINTS_FOR
        last_in_period = {
            _week_of(point[0]) if point[0] >= weekly_from else _quarter_of(point[0]): point
            for point in kept.points
        }
        kept.points = list(last_in_period.values())


def _seal_journal(pool: PoolState, pages: list[int], until: int) -> None:
    meta = pool.meta
    sealed = {
        arrival: event
        for arrival, event in pool.journal.events_in(pages)
        if not isinstance(event, StoredInstruction) and is_sealed(event, until)
    }
    pool.rows.fetch("ids", (event.id.encode() for event in sealed.values()))
    for arrival, event in sealed.items():
        pool.journal.replace(arrival, SEALED)
        if event.voided or event.revision:
            pool.rows.put("pool", affected_field(arrival), None)
        if not event.dated:  # A repeat of an undated result would come with a new time, so its id must stay.
            pool.ids.forget_past(event.id, arrival)
        elif pool.ids.record(event.id).arrival == arrival:  # Otherwise a later result has taken the id.
            pool.ids.forget(event.id)
        if not event.voided:
            meta.latest_removed = (
                event.at if meta.latest_removed is None else max(event.at, meta.latest_removed)
            )


def _quarter_of(at: int) -> tuple[int, ...]:
    return (month_of(at) // 3,)


def _week_of(at: int) -> tuple[int, ...]:
    """Identify the week of a time.

    Weeks start on Monday. A week that spans two quarters counts as two, so that each quarter keeps its last
    point.
    """
    return *_quarter_of(at), (at + _MONDAY_TO_THURSDAY) // (7 * DAY)
