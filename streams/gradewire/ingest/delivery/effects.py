"""Describes the effect of a dry run on a pool: whose grades changed, and which lists were published."""

from math import inf

from pydantic import BaseModel

from gradewire.engine.state.schema import Edition
from gradewire.events.times import format_date
from gradewire.ingest.delivery.offline import OfflineService
from gradewire.queries.view import PoolView
from gradewire.systems.phrases import count


class PlayerMove(BaseModel):
    """A player's grade before and after a change. A null grade means that the player is new, or is gone."""

    player: str
    name: str | None
    before: float | None
    after: float | None
    change: float | None
    played_before: int | None
    played_after: int | None


def player_moves(before: PoolView | None, after: PoolView, rehearsal: OfflineService) -> list[PlayerMove]:
    """Return the players whose grade or count of results the dry run changed.

    New and removed players come first, since one may be a misspelled name. The largest changes come next.
    """
    start = f"{after.name}/".encode()
    ids = sorted(key.removeprefix(start).decode() for key in rehearsal.touched if key.startswith(start))
    earlier = {player.id: player for player in before.players(ids)} if before else {}
    later = {player.id: player for player in after.players(ids)}
    moves = []
    for id_ in ids:
        players = earlier.get(id_), later.get(id_)
        old, new = (player.current if player else None for player in players)
        move = PlayerMove(
            player=id_,
            name=next((one.profile.name for one in reversed(players) if one and one.profile.name), None),
            before=old.grade if old else None,
            after=new.grade if new else None,
            change=new.grade - old.grade if old and new else None,
            played_before=old.played if old else None,
            played_after=new.played if new else None,
        )
        if (move.before, move.played_before) != (move.after, move.played_after):
            moves.append(move)
    return sorted(moves, key=lambda move: -inf if move.change is None else -abs(move.change))


def new_lists(before: PoolView | None, after: PoolView) -> list[str]:
    """Return a sentence for each list edition that the dry run published."""
    known = before.editions() if before else []
    return [
        f"The list of {format_date(one.until)} would have {one.players:,} players in edition {one.edition}"
        + (f", with {count(_changed_grades(after, one), 'grade')} changed." if one.edition > 1 else ".")
        for one in after.editions()
        if one not in known
    ]


def _changed_grades(view: PoolView, edition: Edition) -> int:
    """Count the grades that an edition changed.

    `Edition.changed` also counts rows in which only the working differs.
    """
    return sum(one.before != one.after for one in view.notice(edition).differences)
