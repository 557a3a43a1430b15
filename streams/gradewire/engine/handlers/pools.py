"""Handlers for the events that concern a whole pool."""

from msgspec import structs

from gradewire.engine.config import fold_config, standing_pool_events
from gradewire.engine.context import Context
from gradewire.engine.handlers.base import InstructionChange
from gradewire.engine.hiding import stays_hidden
from gradewire.engine.jobs.deletion import start_deletion
from gradewire.engine.state import keys
from gradewire.engine.state.schema import Deletion, InputPlace
from gradewire.events.models import DeleteEvent, PoolEvent, ResendEvent, SeasonEvent, TickEvent
from gradewire.events.parse import Record


def configure(context: Context, change: InstructionChange[PoolEvent]) -> None:
    pool = context.pool
    pool.config.events = sorted({*pool.config.events, change.arrival})
    config = fold_config(pool.kind, standing_pool_events(pool).values())
    config = structs.replace(config, events=pool.config.events)
    config.hidden |= stays_hidden(pool.config.hidden, "hidden", change.new)
    config.hide_provisional |= stays_hidden(pool.config.hide_provisional, "hide_provisional", change.new)
    if (since := pool.rulebook.differs_from(config.rulebook())) is None:
        if config.inactive_days != pool.config.inactive_days:
            context.scans.start("show", change.cause)
        pool.configure(config)
    else:
        context.running.forget()
        context.scans.change_rules(config, since, change.cause)


def start_season(context: Context, change: InstructionChange[SeasonEvent]) -> None:
    meta = context.pool.meta
    for event, stands in change.undone_and_done():
        key, seasons = keys.of_change(event.at, change.arrival), set(meta.seasons)
        meta.seasons = sorted(seasons | {key} if stands else seasons - {key})
        following = [later for later in meta.seasons if later > key]
        for changed in key, *following[:1]:  # The next final table is of those who have played since.
            context.scans.start("season", change.cause, changed)


def tick(context: Context, change: InstructionChange[TickEvent]) -> None:
    """Do nothing. A tick only moves the pool's date, and `handle` does that for every event with a date."""


def resend(context: Context, change: InstructionChange[ResendEvent]) -> None:
    if change.new is None:
        return
    for player in dict.fromkeys(change.new.players):
        context.updates.repeat(context.pool.players.find_or_add(player), change.cause, with_tombstones=True)
    if change.new.rate_again:
        context.scans.rate_again(context.pool.first_open_key(), change.cause)


def delete(context: Context, event: DeleteEvent, record: Record) -> None:
    context.pool.meta.last_deletion = InputPlace(record.offset, record.sent)
    start_deletion(context, Deletion(event.id, record.sender))
