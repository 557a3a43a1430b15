"""How far grades moved."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from gradewire.events.outputs import Grade
from gradewire.events.times import to_datetime, to_micros
from gradewire.queries.answers import Paged
from gradewire.queries.pool import VisiblePool
from gradewire.queries.ranking import RankedJson, parse_rows

G = TypeVar("G", bound=Grade)


class Move(NamedTuple):
    player: str
    before: float | None
    after: float | None

    @property
    def size(self) -> float:
        return float("inf") if self.before is None or self.after is None else abs(self.after - self.before)


def largest_first(moves: Iterable[Move]) -> list[Move]:
    """Arrivals and departures lead, since one may be a misspelling."""
    return sorted(moves, key=lambda move: (-move.size, move.player))


def by_play(pool: VisiblePool, grades: Sequence[G]) -> list[G]:
    """Sets `previous` to show what play did. As published, it is whatever grade came before.

    So a running session is measured from its start, and a grade that only faded has no change.
    """
    played = last_played(pool, grades)

    def previous(grade: Grade) -> float | None:
        if grade.at and "running" in grade.details:
            return pool.view.rule.read(pool.view.state(grade.player), to_micros(grade.at)).grade
        faded = pool.view.kind == "sessions" and grade.at != played.get(grade.player)
        return None if faded else grade.previous

    return [grade.model_copy(update={"previous": previous(grade)}) for grade in grades]


def board_values(pool: VisiblePool, board: Paged[RankedJson]) -> dict[str, Any]:
    rows = by_play(pool, parse_rows(board.items))
    return {"board": board.with_items(rows), "played": last_played(pool, rows)}


def last_played(pool: VisiblePool, grades: Sequence[Grade]) -> dict[str, datetime]:
    players = pool.privacy.players([grade.player for grade in grades])
    final = {one.id: to_datetime(one.last_played) for one in players if one.last_played is not None}
    return final | {grade.player: grade.at for grade in grades if grade.at and "running" in grade.details}
