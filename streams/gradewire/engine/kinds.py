"""Which kind of pool an event is for."""

from gradewire.events.fields import Kind
from gradewire.events.models import PoolEvent
from gradewire.events.parse import Item
from gradewire.events.results import Result
from gradewire.systems import SYSTEMS, system_type


def kind_of(item: Item) -> Kind | None:
    """Return the kind of pool that an item needs, or None if either kind will do."""
    if isinstance(item, Result):
        return item.kind
    if isinstance(item, PoolEvent) and item.system and item.system in SYSTEMS:
        return system_type(item.system).kind
    return None
