"""Pools, and their results, lists, predictions and health."""

from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Path, Query

from gradewire.analysis.health.models import Report
from gradewire.events.outputs import Difference
from gradewire.events.times import parse_time
from gradewire.web import limits
from gradewire.web.problems import Invalid
from gradewire.web.read.answers import (
    Fate,
    FullFate,
    ListEdition,
    Par,
    PoolSummary,
    Prediction,
    Ranked,
    Slice,
)
from gradewire.web.routes.common import Before, CountedPage, Limit, Offset, Page, Segment, Visitor

router = APIRouter(prefix="/v1/pools")

Until = Annotated[str, Path(description='A list\'s date, or "latest".', examples=["latest", "2026-02-01"])]
EditionNumber = Annotated[int | None, Query(ge=1, description="The latest by default.")]


@router.get("")
def pools(visit: Visitor, limit: Limit = 50, after: str = "") -> Page[PoolSummary]:
    """In order of name."""
    return visit.page(visit.context.library.pools(visit.trusted, limit, after), "after")


@router.get("/{pool}")
def pool(visit: Visitor, pool: Segment) -> PoolSummary:
    """A pool's system, settings and size."""
    return visit.read(pool, lambda it: it.summary())


@router.get("/{pool}/results")
def results(visit: Visitor, pool: Segment, limit: Limit = 50, before: Before = None) -> Page[Fate]:
    """The results that the pool has accepted, the latest to arrive first."""
    return visit.page(visit.read(pool, lambda it: it.results.page(limit, before)), "before")


@router.get("/{pool}/results/{id}")
def result(visit: Visitor, pool: Segment, id: Segment) -> FullFate:
    """What became of a result, also of one that was refused."""
    return visit.read(pool, lambda it: it.results.fate(id), unmade=True)


@router.get("/{pool}/lists")
def lists(visit: Visitor, pool: Segment, limit: Limit = 50, offset: Offset = 0) -> CountedPage[ListEdition]:
    """Every edition of every published list, newest first."""
    return visit.counted(Slice.of(visit.read(pool, lambda it: it.lists.editions()), limit, offset))


@router.get("/{pool}/lists/{until}")
def list_rows(
    visit: Visitor,
    pool: Segment,
    until: Until,
    edition: EditionNumber = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> CountedPage[Ranked]:
    """A published list, highest first."""
    return visit.counted(visit.read(pool, lambda it: it.lists.rows(_date(until), edition, limit, offset)))


@router.get("/{pool}/lists/{until}/differences")
def list_differences(
    visit: Visitor,
    pool: Segment,
    until: Until,
    edition: EditionNumber = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> CountedPage[Difference]:
    """How an edition differs from the one before it."""
    changes = visit.read(pool, lambda it: it.lists.differences(_date(until), edition))
    return visit.counted(Slice.of(changes, limit, offset))


@router.get("/{pool}/predict")
def predict(visit: Visitor, pool: Segment, player_a: str, player_b: str, neutral: bool = False) -> Prediction:
    """The expected score of a game played now."""
    return visit.read(pool, lambda it: it.predict(player_a, player_b, neutral))


@router.get("/{pool}/par")
def par(
    visit: Visitor,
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
    return visit.read(pool, lambda it: it.pars(pairs))


@router.get("/{pool}/health")
def health(visit: Visitor, pool: Segment) -> Report:
    """How well the pool's grades predict its results. A busy pool's report may be 30 seconds old."""
    return visit.context.library.health(pool, visit.trusted)


def _date(until: str) -> int | None:
    try:
        return None if until == "latest" else parse_time(unquote(until))
    except ValueError as error:
        raise Invalid(f'until: {error}, or "latest"') from None
