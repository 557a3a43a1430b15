"""What a sender asks of a pool, before it sends events and after."""

from collections.abc import Sequence

from gradewire.engine.profiles import drops_name
from gradewire.engine.state.instructions import to_instruction, to_stored
from gradewire.engine.state.pool import CONFIG, META, PoolState
from gradewire.engine.state.rows import Rows
from gradewire.engine.state.schema import Profile, StoredInstruction
from gradewire.engine.tables import Outcome, Source
from gradewire.events.models import Instruction
from gradewire.queries.view import PoolView


def open_for_ids(source: Source, pool: str, ids: Sequence[str]) -> PoolView | None:
    """A view in which these ids can be looked up, though a worker may be storing their events now."""
    rows = Rows(pool, source)
    rows.fetch("ids", map(str.encode, ids))  # First, so that the journal's length covers what they name.
    rows.fetch("pool", [META, CONFIG])
    return None if rows.get("pool", META) is None else PoolView(PoolState(rows, "games"))


def outcomes_of(view: PoolView, delivery: str, indexes: list[int]) -> dict[int, tuple[Outcome, str | None]]:
    """What the engine made of a delivery's events, with any reason. One that it has not met is left out."""
    return view.pool_state.outcomes.of(delivery, indexes)


def is_stored_as(stored: StoredInstruction, event: Instruction) -> bool:
    """Whether an event says the same as a stored one, whatever their ids and revisions."""
    return stored.digest == to_stored(event).digest


def name_was_dropped(view: PoolView, profile: Profile) -> bool:
    arrivals = [arrival for arrival in profile.events if arrival < view.meta.arrivals]
    events = view.events_at(arrivals if profile.name is None else [])
    standing = (event for event in events if isinstance(event, StoredInstruction) and not event.voided)
    return any(drops_name(to_instruction(event)) for event in standing)
