"""A shadow is a hidden pool that rates another pool's results under different rules."""

from collections.abc import Mapping
from typing import Any

# A shadow has its own settings, lists and lifetime, and nobody reads its grades from the topics.
_NOT_COPIED = ("pool", "publish", "withdraw", "resend", "delete")

LINK_PREFIX = "shadowed-by-"


def marker(pool: str, shadow: str) -> dict[str, Any]:
    """Return a shadow's first event. Its id names the original pool, and makes it safe to repeat."""
    return {"type": "pool", "pool": shadow, "id": f"shadow-of-{pool}", "hidden": True}


def link(pool: str, shadow: str) -> dict[str, Any]:
    """Return an event that changes no setting, and whose id lets an erasure find the pool's shadow."""
    return {"type": "pool", "pool": pool, "id": f"{LINK_PREFIX}{shadow}"}


def for_shadow(event: Mapping[str, Any], shadow: str) -> dict[str, Any] | None:
    """Return a copy of the event for the shadow, or None if events of its type are not copied."""
    return None if event["type"] in _NOT_COPIED else {**event, "pool": shadow}
