"""How far grades moved."""

from collections.abc import Iterable
from typing import NamedTuple


class Move(NamedTuple):
    player: str
    before: float | None
    after: float | None

    @property
    def size(self) -> float:
        return float("inf") if self.before is None or self.after is None else abs(self.after - self.before)


def largest_first(moves: Iterable[Move]) -> list[Move]:
    """Players who appear or disappear come first, since either may show a misspelled name."""
    return sorted(moves, key=lambda move: (-move.size, move.player))
