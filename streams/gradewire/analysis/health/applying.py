"""A regrade as ordinary events: one set grade for each player, under ids that share the regrade's name."""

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
    """A void cancels an id for good, so the same regrade needs new ids to be applied again."""
    return f"regrade-{token_hex(4)}"


def set_grades(pool: str, name: str, regrade: Regrade) -> list[dict[str, Any]]:
    shared = {"type": "player", "pool": pool, "effective_at": format_time(regrade.until)}
    return [
        shared | {"id": f"{name}-{number}", "player": change.player, "grade": change.new}
        for number, change in enumerate(regrade.changes, 1)
    ]


def voids(view: PoolView, name: str) -> list[dict[str, Any]]:
    """The events that undo a regrade, or as much of it as still stands."""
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
