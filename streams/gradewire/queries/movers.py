"""How far grades moved in a period, for the API's movers and the desk's sheet of the most improved."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from gradewire.events.times import DAY, EARLIEST
from gradewire.queries import limits, timeline
from gradewire.queries.answers import Answer
from gradewire.queries.pool import VisiblePool
from gradewire.queries.ranking import Filters
from gradewire.queries.view import Player, PoolView

Direction = Literal["up", "down"]

_USUAL_PERIOD = 30 * DAY


class Mover(Answer):
    player: str
    name: str | None
    club: str | None
    before: float
    after: float
    change: float
    played: int
    """Games or boards in the period."""


class Period(NamedTuple):
    """From `start` up to, but not including, `end`, and who is measured in it."""

    start: int
    end: int
    least_played: int
    newcomers: bool
    """Whether a player with no grade at the start is measured from just before their first result."""


def period_bounds(view: PoolView, since: int | None, until: int | None) -> tuple[int, int]:
    """By default a period ends after the pool's latest result, and starts 30 days earlier or at the seal."""
    end = max(since or EARLIEST, view.latest_time) + 1 if until is None else until
    return max(end - _USUAL_PERIOD, view.status.sealed_until or EARLIEST) if since is None else since, end


def biggest_movers(
    pool: VisiblePool, period: Period, direction: Direction, filters: Filters
) -> tuple[list[Mover], bool]:
    """The largest change first, and whether the scan reached the end of the leaderboard."""
    pool.view.require_unsealed(period.start)
    leaders = pool.ranking.leaders(limits.SCANNED_ROWS, filters)
    players = [
        player
        for player in leaders.items
        if filters.admit(pool.view, player)
        and player.last_moved is not None
        and player.last_moved >= period.start
    ]
    sign = 1 if direction == "up" else -1
    moved = moves_in(pool.view, players, period, official_only=not pool.privacy.sees_provisional)
    movers = sorted(
        (one for one in moved if sign * one.change > 0), key=lambda one: (-sign * one.change, one.player)
    )
    return movers, leaders.next is None


def moves_in(
    view: PoolView, players: Sequence[Player], period: Period, official_only: bool = False
) -> Iterator[Mover]:
    """The change of each player who played enough. With `official_only`, both grades must be official."""
    view.require_unsealed(min(period.start, period.end))
    for first in range(0, len(players), limits.PAGE_ROWS):
        some = players[first : first + limits.PAGE_ROWS]
        heads = [view.pool_state.players.find_or_blank(player.id) for player in some]
        earlier, later = (
            timeline.standings_at(view.pool_state, heads, at) for at in (period.start, period.end)
        )
        for player, was, now in zip(some, earlier, later, strict=True):
            if now is None or (played := now.played - (was.played if was else 0)) < period.least_played:
                continue
            if official_only and not (was and was.official and now.official and not view.rule.calendar):
                continue
            before = (
                was.grade if was else _grade_before_first_result(view, player) if period.newcomers else None
            )
            if before is not None:
                yield Mover(
                    player=player.id,
                    name=player.profile.name,
                    club=player.profile.club,
                    before=before,
                    after=now.grade,
                    change=now.grade - before,
                    played=played,
                )
        view.pool_state.forget_history()


def _grade_before_first_result(view: PoolView, player: Player) -> float | None:
    return next(
        (row.grade if row.previous is None else row.previous for row in view.history(player.id, 1, before=2)),
        None,
    )
