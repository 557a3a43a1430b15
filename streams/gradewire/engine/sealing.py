"""With `keep_days`, old results are folded into their players' states, and leave the tables.

The seal moves first, as a function of the log alone, and from then on nothing behind it can change. The rows
behind it are removed afterwards, in slices.
"""

from itertools import groupby

from gradewire.engine.activity import last_played
from gradewire.engine.checks import SEND_AN_ADJUST, RefusedAsSealed
from gradewire.engine.closes import closing_calendar
from gradewire.engine.participants import first_rating
from gradewire.engine.profiles import GRADE_FIELDS
from gradewire.engine.state import journal, keys
from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.journal import SEALED
from gradewire.engine.state.pool import PoolState, affected_field, sealed_field
from gradewire.engine.state.schema import AnyHead, SealProgress, StoredEvent, StoredInstruction
from gradewire.events.models import PlayerEvent, PublishEvent
from gradewire.events.times import DAY, EARLIEST, LATEST, format_date, midnight, month_of

_MONTHS_A_POINT = 3
_SUBJECTS_A_STEP = 128
_ADJUST_UNLESS_A_REPEAT = f"a repeat is already counted; otherwise {SEND_AN_ADJUST}"


def advance_seal(pool: PoolState, sent: int) -> None:
    """After a record with this timestamp. No date in an event can move the seal past the timestamps."""
    meta, keep_days = pool.meta, pool.config.keep_days
    if not keep_days or meta.date is None or meta.earliest is None or sent >= LATEST:
        return
    until = midnight(min(meta.date, sent) - keep_days * DAY)
    if until <= (meta.earliest if meta.sealed_until is None else meta.sealed_until):
        return
    if calendar := closing_calendar(pool):  # A close needs all the results of its period.
        until = calendar.start(calendar.period(until))
    if until > (meta.earliest if meta.sealed_until is None else meta.sealed_until):
        meta.sealed_until = until


def check_not_sealed(pool: PoolState, old: StoredEvent | None, new: StoredEvent | None) -> None:
    """Raises unless `new` may take the place of `old` under an id. `new` is None for a void."""
    until = pool.meta.sealed_until
    assert until is not None
    if old is SEALED or (old is not None and _is_sealed(old, until)):
        advice = SEND_AN_ADJUST if new is None else _ADJUST_UNLESS_A_REPEAT
        raise RefusedAsSealed("this id's result is sealed", until, advice)
    if old is None and new is None:
        raise RefusedAsSealed("no open event has this id", until)
    if new is not None and not isinstance(new, StoredInstruction):
        if new.at < until:
            raise RefusedAsSealed(f"it was played on {format_date(new.at)}", until, _ADJUST_UNLESS_A_REPEAT)
        if old is None and new.revision and new.final:
            raise RefusedAsSealed("it revises no open result (a new one has revision 0)", until)
    is_repeat = isinstance(old, StoredInstruction) and getattr(new, "digest", None) == old.digest
    for event in old, new:
        if isinstance(event, StoredInstruction) and not event.voided and not (is_repeat and not old.voided):  # type: ignore[union-attr]
            _check_instruction(pool, event, until, is_new=event is new)


def _is_sealed(result: StoredEvent, until: int) -> bool:
    return not isinstance(result, StoredInstruction) and result.at < until and (result.final or result.voided)


def _check_instruction(pool: PoolState, stored: StoredInstruction, until: int, is_new: bool) -> None:
    event = to_instruction(stored)
    at = event.until if isinstance(event, PublishEvent) else None if stored.type == "tick" else stored.at
    if at is not None and at < until:
        if is_new:
            raise RefusedAsSealed(f"it is dated {format_date(at)}", until, "date it on that day or later")
        raise RefusedAsSealed(f"this id's event is dated {format_date(at)}", until)
    if isinstance(event, PlayerEvent) and at is None and event.model_fields_set & set(GRADE_FIELDS):
        head = pool.players.find(event.player)
        if head and pool.timelines.place(head, keys.after_close_at(until)).state is not None:
            raise RefusedAsSealed("it changes the starting grade of a player with sealed results", until)


def has_rows_to_remove(pool: PoolState) -> bool:
    return pool.meta.sealed_until != pool.meta.removed_until


def remove_sealed_rows(pool: PoolState, budget: float) -> int:
    """Gives the rows that it took. No correction may have anything left to do behind the seal."""
    meta = pool.meta
    assert meta.sealed_until is not None
    progress = meta.sealing = meta.sealing or SealProgress(meta.sealed_until)
    rows = 1
    while rows < budget and progress.subjects < meta.subjects:
        heads = pool.players.listed(progress.subjects, int(min(budget - rows, _SUBJECTS_A_STEP)))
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
        rows = pool.timelines.counted_rows(head, head.sealed_rows, place.index)
        for quarter, alike in groupby(rows, lambda row: _quarter_of(keys.unpack(row.key)[0])):
            *_, last = alike
            at = keys.unpack(last.key)[0]
            reading = pool.rulebook.at(at).read(last.after, at)
            kept.points = [point for point in kept.points if _quarter_of(point[0]) != quarter]
            kept.points.append((at, float(reading.grade), reading.played))
    pool.rows.save("pages", sealed_field(head), kept)
    head.last_sealed_result = last_played(pool, head, before=key)
    head.voided = b"".join(one for one in keys.split(head.voided) if one >= key)
    pool.timelines.drop_before(place)
    return count


def _seal_journal(pool: PoolState, pages: list[int], until: int) -> None:
    meta = pool.meta
    for arrival, event in pool.journal.events_in(pages):
        if not isinstance(event, StoredInstruction) and _is_sealed(event, until):
            pool.journal.replace(arrival, SEALED)
            if event.voided or event.revision:
                pool.rows.put("pool", affected_field(arrival), None)
            if event.dated:  # A repeat of an undated one would come with a new time, so its id must stay.
                pool.ids.forget(event.id)
            else:
                pool.ids.forget_past(event.id, arrival)
            if not event.voided:
                meta.latest_removed = (
                    event.at if meta.latest_removed is None else max(event.at, meta.latest_removed)
                )


def _quarter_of(at: int) -> int:
    return month_of(at) // _MONTHS_A_POINT
