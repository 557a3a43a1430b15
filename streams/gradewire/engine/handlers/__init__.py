"""Applies each type of event to a pool, and undoes it when it is revised or voided.

A result that is on time is rated at once. Every other handler only marks what must be rated again.
To add a type of instruction, write its handler and add it to `INSTRUCTION_HANDLERS`.
"""

from collections.abc import Callable
from typing import Any

from gradewire.engine.admission import Admitted, Change
from gradewire.engine.affected import note_affected
from gradewire.engine.context import Context
from gradewire.engine.handlers import lists, players, pools, results
from gradewire.engine.handlers.base import Decision, InstructionChange
from gradewire.engine.refunds import void_refunds
from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.journal import date_of, is_standing_result
from gradewire.engine.state.schema import EventRef, StoredInstruction
from gradewire.events.parse import Record

__all__ = ["Decision", "handle"]

INSTRUCTION_HANDLERS: dict[str, Callable[[Context, InstructionChange[Any]], None]] = {
    "pool": pools.configure,
    "season": pools.start_season,
    "tick": pools.tick,
    "resend": pools.resend,
    "player": players.describe,
    "exclude": players.describe,
    "merge": players.merge,
    "adjust": players.adjust,
    "publish": lists.publish,
    "withdraw": lists.withdraw,
}

REMOVAL_HANDLERS: dict[str, Callable[[Context, Any, Record], None]] = {
    "erase": players.erase,
    "delete": pools.delete,
}
"""These events stay out of the journal, so they are never revised or voided."""


def handle(context: Context, record: Record, admitted: Admitted) -> Decision:
    if type(admitted) is not Change:
        if isinstance(admitted, str):
            return admitted, None
        assert not isinstance(admitted, Change)
        REMOVAL_HANDLERS[admitted.type](context, admitted, record)
        context.pool.meta.removed_at = record.offset
        return "applied", None
    pool, old, new = context.pool, admitted.old, admitted.new
    cause = EventRef("void", record.item.id) if new is None else EventRef(new.type, new.id)
    if new is not None and is_standing_result(new) and not (old and is_standing_result(old)):
        if old is not None:  # A running session has become final.
            _replace(context, Change(admitted.arrival, old, None), cause)
        decision = results.add(context, new, admitted.arrival, cause)
    else:
        decision = _correct(context, admitted, cause)
    if pool.rulebook.base.calendar or pool.config.monthly_lists:
        context.date.request_calendar_lists(cause)
    return decision


def _correct(context: Context, change: Change, cause: EventRef) -> Decision:
    """Handle anything but a new, final result."""
    pool, old, new = context.pool, change.old, change.new
    if pool.meta.set_aside:  # This event may remove the cause of the failure, so try again.
        pool.meta.set_aside = None
        context.scans.start("show", cause)
    note_affected(pool, change.arrival, old, new)
    if old is not None and is_standing_result(old):
        context.date.forget_first_result(old.at, cause)
    _replace(context, change, cause)
    for arrival, refund in void_refunds(pool, change.arrival, old, new).items():
        _replace(context, Change(arrival, refund, None), cause)
    if new is None or isinstance(new, StoredInstruction):
        return "applied", None
    return "replaced" if new.final else "running", None


def _replace(context: Context, change: Change, cause: EventRef) -> None:
    old, new = change.old, change.new
    if isinstance(old, StoredInstruction) or isinstance(new, StoredInstruction):
        was, now = (to_instruction(one) if isinstance(one, StoredInstruction) else None for one in (old, new))
        instruction = InstructionChange(change.arrival, was, now, cause)
        INSTRUCTION_HANDLERS[instruction.event.type](context, instruction)
    else:
        results.replace(context, change.arrival, old, new, cause)
    if old is not None and (gone := date_of(old)) is not None and gone == context.pool.meta.date:
        context.date.move_to(context.pool.journal.latest(), cause)
    if new is not None and (date := date_of(new)) is not None:
        context.date.reach(date, cause)
