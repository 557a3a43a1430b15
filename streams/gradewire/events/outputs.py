"""The grades and notices that Gradewire publishes."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Status = Literal["provisional", "official"]


class _Output(BaseModel):
    model_config = ConfigDict(defer_build=True, use_attribute_docstrings=True)


class Cause(_Output):
    type: str
    """An event's type, or "close" for the end of a period."""
    id: str | None


class Grade(_Output):
    """One player's grade in one pool."""

    pool: str
    player: str
    system: str
    status: Status
    grade: float
    previous: float | None
    played: int
    """All games or boards ever."""
    at: datetime | None
    """When the grade holds from. Null for a starting grade."""
    version: int
    """Rises with each update to a player, not always by one."""
    cause: Cause
    details: dict[str, Any]
    """The figures needed to check the change by hand. The key "provisional" says why it is provisional."""


class Difference(_Output):
    player: str
    before: float | None
    after: float | None


class ListNotice(_Output):
    """Announces one edition of a published list."""

    pool: str
    system: str
    until: datetime
    edition: int
    players: int
    changed: int
    """How many rows differ from the previous edition."""
    differences: list[Difference]
    """The first 250 rows that differ."""
    version: int
    cause: Cause
    withdrawn: bool = False
    """True if the edition has been withdrawn. This notice then replaces the one that announced it."""
