"""Leaderboards and players.

The two busiest routes run on the event loop, and do without FastAPI's dependencies, which are slow.
"""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from gradewire.events.fields import Time
from gradewire.limits import PLAYED, TEXT_CHARS
from gradewire.queries.answers import (
    Among,
    ChartPoint,
    LeaderboardRow,
    Paged,
    Partnership,
    PlayerHistory,
    RankedPlayer,
)
from gradewire.queries.chart import chart_points
from gradewire.queries.history import HistoryFilter
from gradewire.queries.limits import SCANNED_POOLS, SCANNED_ROWS
from gradewire.queries.movers import Direction, Mover, Period, biggest_movers, period_bounds
from gradewire.queries.player_history import player_history
from gradewire.queries.pool import VisiblePool
from gradewire.queries.ranking import Filters
from gradewire.web.problems import Invalid
from gradewire.web.routes.common import (
    Before,
    Call,
    CountedPage,
    ItemPage,
    Items,
    Limit,
    NextPage,
    Offset,
    PlayerIds,
    Segment,
    api_request,
    json_response,
)

router = APIRouter(prefix="/v1")

Bound = Annotated[float | None, Query(allow_inf_nan=False)]
Words = Annotated[str | None, Query(max_length=TEXT_CHARS)]
Until = Annotated[
    Time | None, Query(description="The period ends just before this time. A date means midnight.")
]


class HistoryPage(PlayerHistory):
    next: NextPage


class MoverPage(CountedPage[Mover]):
    complete: bool = Field(description="False if the leaderboard was too long to scan to its end.")


@router.get("/pools/{pool}/leaderboard", response_model=CountedPage[LeaderboardRow])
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
    rows = SCANNED_ROWS if filters.need_a_scan else limit
    if around is None:
        return call.counted_json(
            await call.read_soon(pool, lambda it: it.ranking.page(status, limit, offset, filters), rows)
        )
    if offset or filters != Filters(club=club):
        raise Invalid("around chooses the rows itself: give it no offset, and no filter but club")
    return call.counted_json(
        await call.read_soon(pool, lambda it: it.ranking.around(around, status, limit, club), rows)
    )


@router.get("/pools/{pool}/movers")
async def movers(
    call: Call,
    pool: Segment,
    since: Annotated[Time | None, Query(description="By default, 30 days before the end.")] = None,
    until: Until = None,
    direction: Direction = "up",
    min_played: Annotated[int, Query(ge=1, le=PLAYED)] = 1,
    newcomers: bool = False,
    limit: Limit = 50,
    offset: Offset = 0,
    min_grade: Bound = None,
    max_grade: Bound = None,
    club: Words = None,
) -> MoverPage:
    """The players whose grades rose, or fell, the most in a period. Filters go by their current details."""
    _require_a_period(since, until)

    def look(visible: VisiblePool) -> MoverPage:
        period = Period(*period_bounds(visible.view, since, until), min_played, newcomers)
        found, complete = biggest_movers(visible, period, direction, Filters(min_grade, max_grade, club))
        return MoverPage(**dict(call.counted(Paged.of(found, limit, offset))), complete=complete)

    return await to_thread.run_sync(call.read, pool, look, limiter=call.context.scanning)


@router.get("/pools/{pool}/players", response_model=CountedPage[RankedPlayer])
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


@router.get("/pools/{pool}/players/{player}", response_model=RankedPlayer)
async def player(request: Request, pool: Segment, player: Segment, status: Among | None = None) -> Response:
    """A player's current grade and rank, or with status those that they have on that leaderboard."""
    call = await api_request(request)
    return json_response(await call.read_soon(pool, lambda it: it.ranking.player(player, status)))


@router.get("/pools/{pool}/players/{player}/history")
def history(
    call: Call,
    pool: Segment,
    player: Segment,
    limit: Limit = 50,
    before: Before = None,
    since: Time | None = None,
    until: Until = None,
    opponent: Words = None,
    explain: bool = False,
) -> HistoryPage:
    """The grade after each change that stands, newest first."""
    _require_a_period(since, until)
    wanted = HistoryFilter(since, until, opponent)
    page, following = call.read(pool, lambda it: player_history(it, player, limit, before, wanted, explain))
    return HistoryPage(**dict(page), next=call.page(Paged(page.items, following), "before").next)


@router.get("/pools/{pool}/players/{player}/chart")
def chart(call: Call, pool: Segment, player: Segment) -> Items[ChartPoint]:
    """The grade at the end of each day of play, oldest first. It reaches back through sealed history."""
    return Items(items=call.read(pool, lambda it: chart_points(it.view, it.privacy, player)))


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
) -> ItemPage[RankedPlayer]:
    """A player's current grade and rank in every pool where they have one, or in the pools that are named."""
    rows = call.context.queries.player_in_pools(player, call.rights, set(pool), limit, after)
    return call.page(rows.with_items(list(map(RankedPlayer.model_validate_json, rows.items))), "after")


def _require_a_period(since: int | None, until: int | None) -> None:
    if since is not None and until is not None and until < since:
        raise Invalid("until must not be earlier than since")
