"""Which pools are shadows of which. A pool and its shadow each hold an event that names the other."""

from gradewire.events.shadows import LINK_PREFIX, marker
from gradewire.queries.view import PoolView


def linked_shadows(view: PoolView) -> list[str]:
    """Every shadow that was made of this pool. Some may have been deleted since."""
    ids = (event.id or "" for event in view.events_at(view.config.events))
    return [id_.removeprefix(LINK_PREFIX) for id_ in ids if id_.startswith(LINK_PREFIX)]


def is_shadow_of(view: PoolView, pool: str) -> bool:
    return view.lookup([marker(pool, view.name)["id"]])[0][0] is not None
