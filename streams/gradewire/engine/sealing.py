"""With `keep_days`, a pool has a seal: a time before which nothing can change.

Where the seal stands depends on the records alone. A background job removes the rows behind it later, and no
verdict depends on how far that job has come.
"""

from gradewire.engine.checks import SEND_AN_ADJUST, RefusedAsSealed
from gradewire.engine.closes import closing_calendar
from gradewire.engine.profiles import GRADE_FIELDS
from gradewire.engine.state import keys
from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.journal import SEALED
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import StoredEvent, StoredInstruction
from gradewire.events.models import PlayerEvent, PublishEvent
from gradewire.events.results import Result
from gradewire.events.times import DAY, LATEST, format_date, midnight

_ADJUST_UNLESS_A_REPEAT = f"a repeat is already counted; otherwise {SEND_AN_ADJUST}"


def advance_seal(pool: PoolState, sent: int) -> None:
    """Advance the seal after a record whose timestamp is `sent`.

    The seal stays `keep_days` behind the timestamp as well as the pool's date, so a mistyped date cannot seal
    recent results.
    """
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


def free_sealed_id(pool: PoolState, id_: str) -> None:
    """Forget the id of a sealed result now, as the background job would have if it had come this far."""
    assert pool.meta.sealed_until is not None
    old = pool.ids.current(pool.ids.record(id_))
    if isinstance(old, Result) and old.dated and is_sealed(old, pool.meta.sealed_until):
        pool.ids.forget(id_)


def check_not_sealed(pool: PoolState, old: StoredEvent | None, new: StoredEvent | None) -> None:
    """Raise `RefusedAsSealed` unless `new` may replace `old` under an id. `new` is None for a void."""
    until = pool.meta.sealed_until
    assert until is not None
    if old is SEALED or (old is not None and is_sealed(old, until)):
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


def is_sealed(result: StoredEvent, until: int) -> bool:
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
