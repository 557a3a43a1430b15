"""`gradewire.rate`: the service's engine over events in memory."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from gradewire.engine.kinds import kind_of
from gradewire.engine.sandbox import Sandbox
from gradewire.events.fields import Kind
from gradewire.events.outputs import Grade
from gradewire.events.parse import Record, check
from gradewire.queries.view import PoolView

DEFAULT_POOL = "default"


def rate(events: Iterable[Mapping[str, Any] | BaseModel]) -> list[Grade]:
    """Rate the events, and return every player's current grade, highest first.

    An event is a dict, or a pydantic model with the same fields. An event with no `pool` goes to the pool
    "default". Raises ValueError for the first event that the service would reject, and gives that event's
    index.
    """
    if isinstance(events, Mapping | BaseModel | str):
        raise TypeError("give a list of events")
    now = time.time_ns() // 1_000
    records = [_checked(event, place, now) for place, event in enumerate(events)]
    kinds: dict[str, Kind | None] = {}
    for record in records:
        kinds[record.pool] = kinds.get(record.pool) or kind_of(record.item)
    sandbox = Sandbox()
    for pool, kind in kinds.items():
        sandbox.open_pool(pool, kind or "games")
    if refused := sandbox.load(records, last=True).refused:
        raise ValueError("event {}: {}".format(*min(refused)))
    grades = []
    for view in filter(None, (PoolView.open(sandbox.source, pool) for pool in kinds)):
        if view.status.set_aside:
            raise ValueError(f"pool {view.name}: {view.status.set_aside}")
        grades += [grade for player in view.players() if (grade := player.current)]
    return sorted(grades, key=lambda grade: (-grade.grade, grade.pool, grade.player))


def _checked(event: object, place: int, now: int) -> Record:
    if isinstance(event, BaseModel):
        event = event.model_dump(exclude_unset=True) | event.model_dump(include={"type"})
    if not isinstance(event, Mapping):
        raise TypeError(f"event {place} must be a dict or a model, not {type(event).__name__}")
    return check({"pool": DEFAULT_POOL, **event}, "sessions" if "pairs" in event else "games", now, place)
