"""What the packages above `queries` may know about a pool's counters, dates and unfinished work."""

from typing import Protocol

from gradewire.engine.state.schema import Unfinished


class PoolStatus(Protocol):
    """The public part of the engine's `Meta` row, where each field is explained."""

    exists: bool
    arrivals: int
    subjects: int
    date: int | None
    earliest: int | None
    running: list[int]
    seasons: list[bytes]
    listed_until: int | None
    sealed_until: int | None
    deleted_at: int
    unfinished: Unfinished | None
    corrected_rows: int
    set_aside: str | None
    awaits_rule: bool
    has_private_players: bool
    has_restored_events: bool
