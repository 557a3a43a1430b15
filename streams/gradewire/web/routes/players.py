"""Leaderboards and players.

The two busiest routes run on the event loop, and do without FastAPI's dependencies, which are slow.
"""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from gradewire.events.fields import Time
from gradewire.limits import TEXT_CHARS
from gradewire.queries.answers import Among, HistoryRow, Paged, Partnership, Ranked, UncountedResult
from gradewire.queries.limits import SCANNED_POOLS, SCANNED_ROWS
from gradewire.queries.pool import VisiblePool
from gradewire.queries.ranking import Filters, parse_rows
from gradewire.web.problems import Invalid
from gradewire.web.routes.common import (
    Before,
    Call,
    CountedPage,
    ItemPage,
    Limit,
    Offset,
    PlayerIds,
    Segment,
    api_request,
    json_response,
)

router = APIRouter(prefix="/v1")

Bound = Annotated[float | None, Query(allow_inf_nan=False)]
Words = Annotated[str | None, Query(max_length=TEXT_CHARS)]


class HistoryPage(ItemPage[HistoryRow]):
    uncounted: list[UncountedResult] = Field(description="The voided and unrated results among these rows.")


@router.get("/pools/{pool}/leaderboard", response_model=CountedPage[Ranked])
async def leaderboard(
    request: Request,
    pool: Segment,
    status: Among = "official",
    limit: Limit = 50,
    offset: Offset = 0,
    around: Words = None,
    min_grade: Bound = None,
    max_grade: Bound = None,
    club: Words = None,
    played_since: Time | None = None,
    this_season: bool = False,
) -> Response:
    """Official grades, or with status=all everyone's, highest first. Filters leave ranks as they are."""
    call = await api_request(request)
    filters = Filters(min_grade, max_grade, club, played_since, this_season)
    if around is None:
        rows = SCANNED_ROWS if filters.need_a_scan else limit
        return call.counted_json(
            await call.read_soon(pool, lambda it: it.ranking.page(status, limit, offset, filters), rows)
        )
    if offset or filters != Filters():
        raise Invalid("around chooses the rows itself: give it no offset and no filter")
    return call.counted_json(
        await call.read_soon(pool, lambda it: it.ranking.around(around, status, limit), limit)
    )


@router.get("/pools/{pool}/players", response_model=CountedPage[Ranked])
def players(
    call: Call,
    pool: Segment,
    player: PlayerIds,
    q: Words = None,
    status: Among | None = None,
    limit: Limit = 200,
    offset: Offset = 0,
) -> Response:
    """The players with these ids, in their order; or those that a search of ids and names finds."""
    if (q is None) == (not player):
        raise Invalid("give q to search, or player once for each player; /leaderboard lists everyone")
    if q is not None:
        return call.counted_json(call.read(pool, lambda it: it.ranking.search(q, status, limit, offset)))
    return call.counted_json(
        Paged.of(call.read(pool, lambda it: it.ranking.players(player, status)), limit, offset)
    )


@router.get("/pools/{pool}/players/{player}", response_model=Ranked)
async def player(request: Request, pool: Segment, player: Segment, status: Among | None = None) -> Response:
    """A player's current grade and rank, or with status those that they have on that leaderboard."""
    call = await api_request(request)
    return json_response(await call.read_soon(pool, lambda it: it.ranking.player(player, status)))


@router.get("/pools/{pool}/players/{player}/history")
def history(
    call: Call, pool: Segment, player: Segment, limit: Limit = 50, before: Before = None
) -> HistoryPage:
    """The grade after each change that stands, newest first."""

    def look(visible: VisiblePool) -> HistoryPage:
        rows = visible.histories.page(player, limit, before)
        uncounted = visible.histories.uncounted(player, rows, before)
        return HistoryPage(items=rows.items, next=call.page(rows, "before").next, uncounted=uncounted)

    return call.read(pool, look)


@router.get("/pools/{pool}/players/{player}/partnerships")
def partnerships(
    call: Call, pool: Segment, player: Segment, limit: Limit = 50, offset: Offset = 0
) -> CountedPage[Partnership]:
    """A bridge player's partnerships, highest first."""
    return call.counted(call.read(pool, lambda it: it.histories.partnerships(player, limit, offset)))


@router.get("/players/{player}")
def player_in_pools(
    call: Call,
    player: Segment,
    pool: Annotated[list[str], Query(default_factory=list, max_length=SCANNED_POOLS)],
    limit: Limit = 50,
    after: str = "",
) -> ItemPage[Ranked]:
    """A player's current grade and rank in every pool where they have one, or in the pools that are named."""
    rows = call.context.queries.player_in_pools(player, call.rights, set(pool), limit, after)
    return call.page(rows.with_items(parse_rows(rows.items)), "after")
