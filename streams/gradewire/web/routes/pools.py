"""Pools, and their results, lists, predictions and health."""

from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Path, Query, Response
from pydantic import Field

from gradewire.analysis.health.models import Report
from gradewire.events.outputs import Difference
from gradewire.events.times import parse_time
from gradewire.limits import ADVANTAGE
from gradewire.queries.answers import (
    ListEdition,
    Paged,
    Par,
    PoolSummary,
    Prediction,
    Ranked,
    ResultDetail,
    ResultSummary,
    WithdrawnList,
)
from gradewire.queries.seasons import FinalGrade, Season, seasons_of
from gradewire.web import limits
from gradewire.web.problems import Invalid
from gradewire.web.routes.common import Before, Call, CountedPage, ItemPage, Limit, Offset, Segment

router = APIRouter(prefix="/v1/pools")

Until = Annotated[str, Path(description='A list\'s date, or "latest".', examples=["latest", "2026-02-01"])]
EditionNumber = Annotated[int | None, Query(ge=1, description="The latest by default.")]


class PoolPage(ItemPage[PoolSummary]):
    replaying: bool = Field(description="True while pools may be missing, as Redis is filled from Kafka.")


@router.get("")
def pools(call: Call, limit: Limit = 50, after: str = "") -> PoolPage:
    """In order of name."""
    queries = call.context.queries
    page = call.page(queries.pools(call.rights, limit, after), "after")
    return PoolPage(items=page.items, next=page.next, replaying=queries.is_restoring())


@router.get("/{pool}")
def pool(call: Call, pool: Segment) -> PoolSummary:
    """A pool's system, settings and size."""
    return call.read(pool, lambda it: it.summary())


@router.get("/{pool}/results")
def results(call: Call, pool: Segment, limit: Limit = 50, before: Before = None) -> ItemPage[ResultSummary]:
    """The results that the pool has accepted, the latest to arrive first."""
    return call.page(call.read(pool, lambda it: it.results.page(limit, before)), "before")


@router.get("/{pool}/results/{id}")
def result(call: Call, pool: Segment, id: Segment) -> ResultDetail:
    """What became of a result, also of one that was refused."""
    return call.read(pool, lambda it: it.results.detail(id), unmade=True)


@router.get("/{pool}/lists")
def lists(call: Call, pool: Segment, limit: Limit = 50, offset: Offset = 0) -> CountedPage[ListEdition]:
    """Every edition of every published list, newest first."""
    return call.counted(Paged.of(call.read(pool, lambda it: it.lists.editions()), limit, offset))


@router.get("/{pool}/withdrawn-lists")
def withdrawn_lists(
    call: Call, pool: Segment, limit: Limit = 50, offset: Offset = 0
) -> CountedPage[WithdrawnList]:
    """The record of the editions that were withdrawn, the latest first."""
    return call.counted(Paged.of(call.read(pool, lambda it: it.lists.withdrawn()), limit, offset))


@router.get("/{pool}/seasons")
def seasons(call: Call, pool: Segment, limit: Limit = 50, offset: Offset = 0) -> CountedPage[Season]:
    """Newest first."""
    return call.counted(Paged.of(call.read(pool, lambda it: seasons_of(it.view)), limit, offset))


@router.get("/{pool}/seasons/{season}")
def final_table(
    call: Call, pool: Segment, season: int, player: str | None = None, limit: Limit = 50, offset: Offset = 0
) -> CountedPage[FinalGrade]:
    """The grades at a season's end of those who played in it, highest first; or one player's row."""
    if player is not None:
        return call.counted(call.read(pool, lambda it: it.final_table(season).row_of(player)))
    return call.counted(call.read(pool, lambda it: it.final_table(season).page(limit, offset)))


@router.get("/{pool}/lists/{until}", response_model=CountedPage[Ranked])
def list_rows(
    call: Call,
    pool: Segment,
    until: Until,
    edition: EditionNumber = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Response:
    """A published list, highest first."""
    return call.counted_json(call.read(pool, lambda it: it.lists.rows(_date(until), edition, limit, offset)))


@router.get("/{pool}/lists/{until}/differences")
def list_differences(
    call: Call,
    pool: Segment,
    until: Until,
    edition: EditionNumber = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> CountedPage[Difference]:
    """How an edition differs from the one before it."""
    changes = call.read(pool, lambda it: it.lists.differences(_date(until), edition))
    return call.counted(Paged.of(changes, limit, offset))


@router.get("/{pool}/predict")
def predict(
    call: Call,
    pool: Segment,
    player_a: str,
    player_b: str,
    neutral: bool = False,
    advantage: Annotated[
        float,
        Query(ge=-ADVANTAGE, le=ADVANTAGE, description="Points for player A, on top of the pool's own."),
    ] = 0,
) -> Prediction:
    """The expected score of a game played now."""
    return call.read(pool, lambda it: it.predict(player_a, player_b, neutral, advantage))


@router.get("/{pool}/par")
def par(
    call: Call,
    pool: Segment,
    player: Annotated[
        list[str],
        Query(max_length=2 * limits.PAIRS_A_CALL, description="Two for each pair. An empty one is a guest."),
    ],
) -> list[Par]:
    """Each pair's par against the others, or that of one pair against an average field."""
    if len(player) % 2:
        raise Invalid("give player twice for each pair; an empty one is a guest")
    pairs = [(one or None, other or None) for one, other in zip(player[::2], player[1::2], strict=True)]
    return call.read(pool, lambda it: it.pars(pairs))


@router.get("/{pool}/health")
def health(call: Call, pool: Segment) -> Report:
    """How well the pool's grades predict its results. A busy pool's report may be 30 seconds old."""
    return call.read(pool, call.context.health_reports.of)


def _date(until: str) -> int | None:
    try:
        return None if until == "latest" else parse_time(unquote(until))
    except ValueError as error:
        raise Invalid(f'until: {error}, or "latest"') from None
