"""Applies and undoes a regrade as ordinary events: one set grade for each player.

The events' ids all start with the regrade's name.
"""

import re
from secrets import token_hex
from typing import Any

from gradewire.analysis.errors import AnalysisError
from gradewire.analysis.health.regrade import Regrade
from gradewire.events.models import PlayerEvent
from gradewire.events.times import format_time
from gradewire.queries.view import PoolView

_ID = re.compile(r"(regrade-[0-9a-f]{8})-\d+")


def new_name() -> str:
    """Return a random name. A void cancels an id for good, so applying a regrade again needs new ids."""
    return f"regrade-{token_hex(4)}"


def set_grades(pool: str, name: str, regrade: Regrade) -> list[dict[str, Any]]:
    shared = {"type": "player", "pool": pool, "effective_at": format_time(regrade.until)}
    return [
        shared | {"id": f"{name}-{number}", "player": change.player, "grade": change.new}
        for number, change in enumerate(regrade.changes, 1)
    ]


def voids(view: PoolView, name: str) -> list[dict[str, Any]]:
    """Return the voids that undo whichever of a regrade's events are still in force."""
    standing: dict[str, list[str]] = {}
    for event in view.instructions():
        if isinstance(event, PlayerEvent) and (found := _ID.fullmatch(event.id or "")):
            standing.setdefault(found[1], []).append(found[0])
    if name not in standing:
        others = f"those that stand are {', '.join(standing)}" if standing else "none stands"
        raise AnalysisError(f"pool {view.name} has no regrade {name!r:.60} to undo: {others}")
    return [
        {"type": "void", "pool": view.name, "id": id_, "reason": "regrade undone"} for id_ in standing[name]
    ]
