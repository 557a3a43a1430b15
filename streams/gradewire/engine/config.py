"""Computes a pool's configuration from its `pool` events."""

from collections.abc import Iterable

from msgspec import structs

from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import Config
from gradewire.events.fields import Kind
from gradewire.events.models import PoolEvent
from gradewire.systems import DEFAULT_SYSTEM, system_type

# Each of these fields takes the latest value that an event gave.
_PLAIN_FIELDS = {
    "title",
    "hidden",
    "hide_provisional",
    "keep_days",
    "inactive_days",
    "monthly_lists",
    "day_first",
}


def standing_pool_events(pool: PoolState) -> dict[int, PoolEvent]:
    """Return the `pool` events that are not voided, by arrival number."""
    pool.journal.fetch(pool.config.events)
    stored = {arrival: pool.journal.instruction(arrival) for arrival in pool.config.events}
    events = {arrival: to_instruction(one) for arrival, one in stored.items() if not one.voided}
    return {arrival: event for arrival, event in events.items() if isinstance(event, PoolEvent)}


def fold_config(kind: Kind, events: Iterable[PoolEvent], checking: PoolEvent | None = None) -> Config:
    """Apply `pool` events in order, and return the configuration.

    An event that a void has made invalid is skipped. If `checking` is invalid, ValueError is raised.
    """
    config = Config(DEFAULT_SYSTEM[kind])
    for event in events:
        try:
            config = _configured(config, kind, event)
        except ValueError:
            if event is checking:
                raise
    return config


def _configured(config: Config, kind: Kind, event: PoolEvent) -> Config:
    config = structs.replace(config, **event.model_dump(include=_PLAIN_FIELDS, exclude_none=True))
    if event.system not in (None, config.system):
        assert event.system is not None
        if (needs := system_type(event.system).kind) != kind:
            raise ValueError(
                f"{event.system} rates {needs}, but this pool is rated by {kind}: use a new pool"
            )
        if event.effective_at is not None:
            raise ValueError(
                f"the system, now {config.system}, can change only for all time: leave out effective_at"
            )
        config = structs.replace(config, system=event.system, settings={}, changes=[])
    if event.settings is not None:
        if event.effective_at is None:
            config.settings = event.settings
        else:
            config.changes = [*config.changes, (event.effective_at, event.settings)]
    config.rulebook()
    return config
