"""A pool's results, one game or session, and the wall."""

from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from gradewire.queries.answers import ResultSummary
from gradewire.queries.pool import VisiblePool
from gradewire.web.pages.moves import board_values, by_play
from gradewire.web.pages.request import ROWS, Before, Values, Visit
from gradewire.web.pages.sheets import columns, sheets

_WALL_LEADERS = 14
_WALL_RESULTS = 8

router = APIRouter()


@router.get("/pools/{name}/results")
def results(visit: Visit, name: str, before: Before = None) -> Response:
    return visit.page("results", before=before, **visit.read(name, lambda pool: latest(pool, ROWS, before)))


@router.get("/pools/{name}/result")
def result(visit: Visit, name: str, id: str) -> Response:
    values = visit.read(name, lambda pool: _result(pool, id))
    event = values["fate"].result
    return visit.page(event["type"] if event else "result", **values)


@router.get("/pools/{name}/wall")
def wall(visit: Visit, name: str, id: str | None = None) -> Response:
    def look(pool: VisiblePool) -> Values:
        if pool.view.kind == "sessions" and (shown := id or _tonight(pool)):
            values = _result(pool, shown)
            return values | {"columns": columns(values["sheets"])}
        return board_values(pool, pool.ranking.page("all", _WALL_LEADERS)) | latest(pool, _WALL_RESULTS)

    visit.for_the_public()
    return visit.page("wall", **visit.read(name, look))


def latest(pool: VisiblePool, limit: int, before: int | None = None) -> Values:
    page = pool.results.page(limit, before)
    ids = (player for fate in page.items for player in _players_in(fate.result))
    return {"results": page, "names": pool.names(ids)}


def _result(pool: VisiblePool, id_: str) -> Values:
    fate = pool.results.detail(id_)
    names = pool.names(player for event in [fate.result, *fate.earlier] for player in _players_in(event))
    grades = by_play(pool, fate.changes) if fate.status == "running" else fate.changes
    given = {grade.player: grade for grade in grades}
    changes = {player: given[own] for player in names if (own := pool.view.identity(player)) in given}
    is_session = fate.result and fate.result["type"] == "session"
    return {
        "fate": fate,
        "names": names,
        "changes": changes,
        "sheets": sheets(fate.result, changes) if fate.result and is_session else [],
        "earlier_sheets": [sheets(event, {}) for event in fate.earlier if is_session],
    }


def _tonight(pool: VisiblePool) -> str | None:
    """The latest day's session. A running one comes first, unless it was left open on an earlier day."""
    fates: list[ResultSummary] = [*pool.results.page(_WALL_RESULTS).items]
    fates += map(pool.results.detail, pool.summary().running[-_WALL_RESULTS:])
    sessions = [
        (fate.result["played_at"][:10], fate.status == "running", fate.result["played_at"], -index, fate.id)
        for index, fate in enumerate(fates)
        if fate.result and fate.status != "voided"
    ]
    return max(sessions)[-1] if sessions else None


def _players_in(event: dict[str, Any] | None) -> Iterator[str | None]:
    if event and event["type"] == "game":
        yield from (event.get("player_a"), event.get("player_b"))
    elif event:
        yield from (player for pair in event["pairs"] for player in pair["players"])
