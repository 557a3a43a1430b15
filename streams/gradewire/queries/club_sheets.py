"""Sheets for a club's routine, for those who may see the whole pool."""

from typing import NamedTuple

from gradewire.queries.errors import BadQuery
from gradewire.queries.movers import Period, moves_in
from gradewire.queries.view import PoolView
from gradewire.systems.base import SessionSystem


class Improvement(NamedTuple):
    player: str
    name: str | None
    club: str | None
    before: float
    after: float
    change: float
    played: int
    """Games or boards in the period."""
    private: bool


class Handicap(NamedTuple):
    player: str
    name: str | None
    club: str | None
    grade: float
    handicap: float
    status: str
    private: bool


def most_improved(
    view: PoolView, start: int, end: int, least_played: int, newcomers: bool
) -> list[Improvement]:
    """Those who played enough from `start` until `end`, the largest rise first.

    With `newcomers`, a player who had no grade at the start is measured from before their first result.
    """
    players = {player.id: player for player in view.players()}
    moves = moves_in(view, list(players.values()), Period(start, end, least_played, newcomers))
    rows = [Improvement(**dict(move), private=players[move.player].is_private) for move in moves]
    return sorted(rows, key=lambda row: (-row.change, row.player))


def handicaps(view: PoolView) -> list[Handicap]:
    """Every graded player's handicap, by name. A pair's handicap is the mean of its two players'."""
    if not isinstance(view.rule, SessionSystem):
        raise BadQuery(f"pool {view.name} is rated by games, and only bridge grades give handicaps")
    rows = [
        Handicap(
            one.id,
            one.profile.name,
            one.profile.club,
            grade.grade,
            grade.details["handicap"],
            grade.status,
            one.is_private,
        )
        for one in view.players()
        if (grade := one.current)
    ]
    return sorted(rows, key=lambda row: ((row.name or row.player).casefold(), row.player))
