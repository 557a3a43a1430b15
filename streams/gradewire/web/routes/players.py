"""Leaderboards and players."""

from typing import Annotated

from fastapi import APIRouter, Query

from gradewire.events.fields import Time
from gradewire.limits import TEXT_CHARS
from gradewire.web.problems import Invalid
from gradewire.web.read.answers import Among, HistoryRow, Partnership, Ranked, Slice
from gradewire.web.read.ranking import Filters
from gradewire.web.routes.common import (
    Before,
    CountedPage,
    Limit,
    Offset,
    Page,
    PlayerIds,
    Segment,
    Visitor,
)

router = APIRouter(prefix="/v1/pools/{pool}")

Bound = Annotated[float | None, Query(allow_inf_nan=False)]
Words = Annotated[str | None, Query(max_length=TEXT_CHARS)]


@router.get("/leaderboard")
def leaderboard(
    visit: Visitor,
    pool: Segment,
    status: Among = "official",
    limit: Limit = 50,
    offset: Offset = 0,
    around: Words = None,
    min_grade: Bound = None,
    max_grade: Bound = None,
    club: Words = None,
    played_since: Time | None = None,
) -> CountedPage[Ranked]:
    """Official grades, or with status=all everyone's, highest first. Filters leave ranks as they are."""
    filters = Filters(min_grade, max_grade, club, played_since)
    if around is None:
        return visit.counted(visit.read(pool, lambda it: it.ranking.page(status, limit, offset, filters)))
    if offset or filters != Filters():
        raise Invalid("around chooses the rows itself: give it no offset and no filter")
    return visit.counted(visit.read(pool, lambda it: it.ranking.around(around, status, limit)))


@router.get("/players")
def players(
    visit: Visitor,
    pool: Segment,
    player: PlayerIds,
    q: Words = None,
    status: Among | None = None,
    limit: Limit = 200,
    offset: Offset = 0,
) -> CountedPage[Ranked]:
    """The players with these ids, in their order; or those that a search of ids and names finds."""
    if (q is None) == (not player):
        raise Invalid("give q to search, or player once for each player; /leaderboard lists everyone")
    if q is not None:
        return visit.counted(visit.read(pool, lambda it: it.ranking.search(q, status, limit, offset)))
    return visit.counted(
        Slice.of(visit.read(pool, lambda it: it.ranking.players(player, status)), limit, offset)
    )


@router.get("/players/{player}")
def player(visit: Visitor, pool: Segment, player: Segment, status: Among | None = None) -> Ranked:
    """A player's current grade and rank, or with status those that they have on that leaderboard."""
    return visit.read(pool, lambda it: it.ranking.player(player, status))


@router.get("/players/{player}/history")
def history(
    visit: Visitor, pool: Segment, player: Segment, limit: Limit = 50, before: Before = None
) -> Page[HistoryRow]:
    """The grade after each change that stands, newest first."""
    return visit.page(visit.read(pool, lambda it: it.results.history(player, limit, before)), "before")


@router.get("/players/{player}/partnerships")
def partnerships(
    visit: Visitor, pool: Segment, player: Segment, limit: Limit = 50, offset: Offset = 0
) -> CountedPage[Partnership]:
    """A bridge player's partnerships, highest first."""
    return visit.counted(visit.read(pool, lambda it: it.results.partnerships(player, limit, offset)))
