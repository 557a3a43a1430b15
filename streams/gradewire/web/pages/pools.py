"""The pools, a pool's leaderboard, and its health."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, FiniteFloat
from starlette.responses import Response

from gradewire.events.fields import Text, Time
from gradewire.queries.answers import Among, Paged
from gradewire.queries.limits import PAGE_ROWS
from gradewire.queries.pool import VisiblePool
from gradewire.queries.ranking import Filters, RankedJson, parse_rows
from gradewire.web import limits
from gradewire.web.pages.moves import board_values
from gradewire.web.pages.request import BLANK_IS_NONE, ROWS, Values, Visit
from gradewire.web.pages.results import latest

_POOLS_A_PAGE = 24
_LEADERS = 5
_LATEST_RESULTS = 8

router = APIRouter()


class BoardChoice(BaseModel):
    """The rows of a leaderboard that a reader asks for."""

    status: Among = "all"
    q: Text = ""
    min_grade: Annotated[FiniteFloat | None, BLANK_IS_NONE] = None
    max_grade: Annotated[FiniteFloat | None, BLANK_IS_NONE] = None
    club: Annotated[Text | None, BLANK_IS_NONE] = None
    played_since: Annotated[Time | None, BLANK_IS_NONE] = None
    around: Text = ""
    offset: int = Field(0, ge=0, le=limits.OFFSET)
    limit: int = Field(ROWS, ge=1, le=PAGE_ROWS)

    @property
    def filters(self) -> Filters:
        return Filters(self.min_grade, self.max_grade, self.club, self.played_since)

    @property
    def is_filtered(self) -> bool:
        return self.filters != Filters()

    def query(self, **changes: object) -> Values:
        """For a link to other rows of the same choice."""
        return self.model_dump(exclude_defaults=True, exclude={"around", "offset"}) | changes

    def rows(self, pool: VisiblePool) -> Paged[RankedJson]:
        if self.q.strip():
            return pool.ranking.search(self.q, self.status, self.limit, self.offset)
        if self.around:
            return pool.ranking.around(self.around, self.status, min(self.limit, 21))
        return pool.ranking.page(self.status, self.limit, self.offset, self.filters)


class EmbedChoice(BoardChoice):
    limit: int = Field(10, ge=1, le=PAGE_ROWS)
    theme: Literal["light", "dark", "auto"] = "light"


@router.get("/")
def pools(visit: Visit, after: str = "") -> Response:
    queries = visit.context.queries
    page = queries.pools(visit.rights, _POOLS_A_PAGE, after)
    cards = [visit.read(summary.pool, _leaders) for summary in page.items]
    return visit.page("pools", cards=cards, after=after, next=page.next)


@router.get("/pools/{name}")
def leaderboard(visit: Visit, name: str, choice: Annotated[BoardChoice, Query()]) -> Response:
    def look(pool: VisiblePool) -> Values:
        return {
            **board_values(pool, choice.rows(pool)),
            "sees_provisional": pool.privacy.sees_provisional,
            **latest(pool, _LATEST_RESULTS),
        }

    return visit.page("leaderboard", choice=choice, **visit.read(name, look))


@router.get("/pools/{name}/embed")
def embed(visit: Visit, name: str, choice: Annotated[EmbedChoice, Query()]) -> Response:
    visit.for_the_public()
    values = visit.read(name, lambda pool: board_values(pool, choice.rows(pool)))
    return visit.page("embed", choice=choice, **values)


@router.get("/pools/{name}/share")
def share(visit: Visit, name: str) -> Response:
    origin = str(visit.request.base_url).removesuffix("/")
    return visit.page("share", origin=origin, **visit.read(name, lambda _: {}))


@router.get("/pools/{name}/health")
def health(visit: Visit, name: str) -> Response:
    from gradewire.analysis.health.pages import fragment  # It loads numpy.

    report = visit.context.queries.read(name, visit.rights, visit.context.health_reports.of)
    return visit.page("health", fragment=fragment(report), **visit.read(name, lambda _: {}))


@router.get("/static/health.css")
def health_style() -> Response:
    from gradewire.analysis.health.pages import STYLE

    return Response(STYLE, media_type="text/css")


def _leaders(pool: VisiblePool) -> Values:
    return {"leaders": parse_rows(pool.ranking.page("all", _LEADERS).items)}
