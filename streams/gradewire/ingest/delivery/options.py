"""The options of a delivery that are not about reading its files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class SendOptions:
    system: str | None = None
    """--system: the rating system that the pools should have."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """--set: settings of that system."""
    running: bool = False
    """--running: the files' sessions are still being played."""
    pool: str | None = None
    """--pool: if it is given, the system and the settings may reach no other pool."""
