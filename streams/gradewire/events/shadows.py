"""A shadow pool has another pool's results and players under rules of its own, and is hidden."""

from collections.abc import Mapping
from typing import Any

# A shadow has its own settings, lists and lifetime, and nobody reads its grades from the topics.
_NOT_COPIED = ("pool", "publish", "withdraw", "resend", "delete")

LINK_PREFIX = "shadowed-by-"


def marker(pool: str, shadow: str) -> dict[str, Any]:
    """The shadow's first event. Its id records whose shadow this is, and lets any sender repeat it."""
    return {"type": "pool", "pool": shadow, "id": f"shadow-of-{pool}", "hidden": True}


def link(pool: str, shadow: str) -> dict[str, Any]:
    """An event that changes no setting of the pool. Its id lets an erasure find the shadow."""
    return {"type": "pool", "pool": pool, "id": f"{LINK_PREFIX}{shadow}"}


def for_shadow(event: Mapping[str, Any], shadow: str) -> dict[str, Any] | None:
    """The event as the shadow takes it, or None if the shadow does not follow it."""
    return None if event["type"] in _NOT_COPIED else {**event, "pool": shadow}
