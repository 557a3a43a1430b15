"""The pools, a pool's leaderboard, and its health."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from gradewire.events.fields import PoolName
from gradewire.queries.clubs import clubs_of
from gradewire.queries.pool import VisiblePool
from gradewire.web.pages.boards import BoardChoice, EmbedChoice, board_values
from gradewire.web.pages.request import Values, Visit, pool_values
from gradewire.web.pages.results import latest
from gradewire.web.pages.settings import described_settings

_POOLS_A_PAGE = 24
_LEADERS = 5
_LATEST_RESULTS = 8

router = APIRouter()


@router.get("/")
def pools(visit: Visit, after: str = "", deleted: PoolName | None = None) -> Response:
    queries = visit.context.queries
    page = queries.read_each(visit.rights, _card, _POOLS_A_PAGE, after)
    return visit.page(
        "pools",
        cards=page.items,
        after=after,
        next=page.next,
        deleted=deleted,
        replaying=queries.is_restoring(),
    )


@router.get("/pools/{name}")
def leaderboard(visit: Visit, name: str, choice: Annotated[BoardChoice, Query()]) -> Response:
    def look(pool: VisiblePool) -> Values:
        clubs = clubs_of(pool)
        meant = choice.clubs_meant(clubs)
        chosen = choice.model_copy(update={"club": meant[0]}) if len(meant) == 1 else choice
        return {
            **board_values(pool, chosen.rows(pool)),
            **latest(pool, _LATEST_RESULTS),
            "choice": chosen,
            "clubs": clubs,
            "ranked_players": pool.active_ranking.size,
            "has_seasons": bool(pool.view.status.seasons),
            "clubs_meant": meant,
            "settings": described_settings(pool.view),
            "sees_provisional": pool.privacy.sees_provisional,
        }

    return visit.page("leaderboard", **visit.read(name, look))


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

    reports = visit.context.health_reports
    return visit.page("health", **visit.read(name, lambda pool: {"fragment": fragment(reports.of(pool))}))


@router.get("/static/health.css")
def health_style() -> Response:
    from gradewire.analysis.health.pages import STYLE

    return Response(STYLE, media_type="text/css")


def _card(pool: VisiblePool) -> Values:
    return pool_values(pool) | {"leaders": pool.active_ranking.page(_LEADERS).items}
