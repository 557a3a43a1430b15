"""The short way through the engine, for a new result that is on time in a pool with nothing else going on.

Nearly every record of a games site is one. It skips the checks that cannot fail for it, rates it by the
general step, and publishes at once. Any other record is handed back, with nothing done.
"""

from collections.abc import Iterator

from gradewire import limits
from gradewire.engine.participants import participants_of
from gradewire.engine.rating import NOT_THE_RULES_FAULT, rate_result
from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import EventRef
from gradewire.engine.tables import Batch, Outcome
from gradewire.engine.updates import Updates, version_of
from gradewire.events.parse import Record
from gradewire.events.results import Result
from gradewire.events.times import DAY, midnight


def rate_live_results(
    pool: PoolState, updates: Updates, records: Iterator[Record], outcomes: list[Outcome], batch: Batch
) -> Record | None:
    """Take records for as long as the short way serves. Gives the first that it does not."""
    since, until = _uneventful_times(pool)
    meta, rule, kind = pool.meta, pool.rulebook.at(since), pool.kind
    head_of, ids, append = pool.players.find_or_add, pool.ids, pool.timelines.append
    for record in records:
        result = record.item
        if not (isinstance(result, Result) and since <= result.at < until and result.final):
            return record
        if result.revision or result.kind != kind or rule.why_refused(result) or ids.find(result.id):
            return record
        participants = participants_of(pool, result)
        at, key = result.at, keys.of_result(result, meta.arrivals)
        heads, states = list(map(head_of, participants.subjects)), []
        for head in heads:
            if head.last >= key:
                return record
            states.append(head.state)
        try:
            rows = rate_result(pool, rule, participants, key, heads, states)
        except NOT_THE_RULES_FAULT:
            raise
        except Exception:  # The long way meets the fault again, and sets the pool aside.
            return record
        if participants.left_out or not rows or rows[0][2] is None:
            return record

        arrival = ids.enter_new(result)
        for head, before, entry, after in rows:
            append(head, key, at, rule, before, entry, after)
        if meta.date is None or at > meta.date:
            meta.date = at
        outcomes.append("rated")
        if record.sender:
            result.sent_by = record.sender.token
            pool.outcomes.add(record.sender, "rated", None)
            pool.log.add(record, arrival, None)
        updates.publish_rated(
            rows, rule, at, version_of(record.offset), EventRef(result.type, result.id), batch
        )
    return None


def _uneventful_times(pool: PoolState) -> tuple[int, int]:
    """The times, if any, at which a result needs only rating: part of the day of the pool's date."""
    meta, rulebook = pool.meta, pool.rulebook
    is_busy = (
        meta.set_aside
        or meta.running
        or meta.due_lists
        or meta.next_config
        or meta.deletion
        or meta.erasure
        or meta.waiting_until > meta.waiting_from
    )
    if is_busy or meta.date is None or meta.earliest is None or rulebook.base.calendar:
        return 0, 0
    day = midnight(meta.date)
    if rulebook.at(day) is not rulebook.at(day + DAY - 1) or meta.arrivals > limits.EVENTS // 2:
        return 0, 0
    last_season = keys.unpack(meta.seasons[-1])[0] if meta.seasons else day
    sealed_until = day if meta.sealed_until is None else meta.sealed_until
    return max(day, meta.earliest, last_season, sealed_until), day + DAY
