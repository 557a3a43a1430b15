"""A pool's results, the page of one result, and the wall."""

from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from gradewire.events.outputs import Grade
from gradewire.queries.answers import Paged, ResultDetail
from gradewire.queries.moves import grade_before_running
from gradewire.queries.pool import VisiblePool
from gradewire.queries.workings import Workings
from gradewire.web.pages.boards import board_values
from gradewire.web.pages.people import people
from gradewire.web.pages.request import ROWS, Before, Values, Visit
from gradewire.web.pages.sheets import columns, has_begun, placed_sides, sheets

_WALL_LEADERS = 14
_WALL_RESULTS = 8
_WORKINGS = 24  # A larger match leaves each working to its player's page.

router = APIRouter()


@router.get("/pools/{name}/results")
def results(visit: Visit, name: str, before: Before = None) -> Response:
    return visit.page("results", before=before, **visit.read(name, lambda pool: latest(pool, ROWS, before)))


@router.get("/pools/{name}/result")
def result(visit: Visit, name: str, id: str, saved: bool = False) -> Response:
    """Each type of result has a template of its name."""
    values = visit.read(name, lambda pool: _result(pool, id))
    event = values["detail"].result
    return visit.page(event["type"] if event else "result", saved=saved, **values)


@router.get("/pools/{name}/wall")
def wall(visit: Visit, name: str, id: str | None = None) -> Response:
    def look(pool: VisiblePool) -> Values:
        if pool.view.kind == "sessions" and (shown := id or pool.results.of_the_latest_day()):
            values = _result(pool, shown)
            return values | {"columns": columns(values["sheets"])}
        values = latest(pool, ROWS)
        standing = [summary for summary in values["results"].items if summary.status != "voided"]
        values["results"] = Paged(standing[:_WALL_RESULTS])
        return board_values(pool, pool.active_ranking.page(_WALL_LEADERS)) | values

    visit.for_the_public()
    return visit.page("wall", **visit.read(name, look))


def latest(pool: VisiblePool, limit: int, before: int | None = None) -> Values:
    page = pool.results.page(limit, before)
    events = (summary.result for summary in page.items if summary.result)
    named = (player for event in events for player in _named_in_a_line(event))
    return {"results": page, **people(pool, named)}


def _result(pool: VisiblePool, id_: str) -> Values:
    detail = pool.results.detail(id_)
    event = detail.result or {}
    known = people(pool, (player for one in [event, *detail.earlier] for player in _players_in(one)))
    given = {grade.player: grade for grade in _changes(pool, detail)}
    changes = {
        one: given[survivor] for one in known["names"] if (survivor := pool.view.identity(one)) in given
    }
    workings = Workings(pool.view, pool.privacy)
    explained = changes if len(changes) <= _WORKINGS else {}
    return {
        "detail": detail,
        "changes": changes,
        "sides_left_out": pool.results.sides_left_out(detail.id) if detail.status == "rated" else 0,
        "workings": {player: workings.of_row(grade) for player, grade in explained.items()},
        "sheets": sheets(event, changes) if "pairs" in event else [],
        "earlier_sheets": [sheets(one, {}) for one in detail.earlier if "pairs" in one],
        **known,
    }


def _changes(pool: VisiblePool, detail: ResultDetail) -> list[Grade]:
    """A running session's changes are measured from its start, and not from its last revision."""
    if detail.status != "running" or detail.result is None:
        return detail.changes
    if not has_begun(detail.result):
        return []
    return [
        grade.model_copy(update={"previous": grade_before_running(pool.view, grade)})
        for grade in detail.changes
    ]


def _named_in_a_line(event: dict[str, Any]) -> Iterator[str | None]:
    """A list of results names a game's players, and those of a match's first two sides."""
    sides = [side for _, side in placed_sides(event)[:2]] if "sides" in event else []
    return _players_in(event | {"pairs": [], "sides": sides})


def _players_in(event: dict[str, Any]) -> Iterator[str | None]:
    yield from (event.get("player_a"), event.get("player_b"))
    for group in *event.get("pairs", ()), *event.get("sides", ()):
        yield from group["players"]
