"""Published lists and their editions, and the final tables of seasons."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from gradewire.events.fields import Text, Time
from gradewire.queries.answers import Paged
from gradewire.queries.pool import VisiblePool
from gradewire.queries.ranking import parse_rows
from gradewire.queries.seasons import seasons_of
from gradewire.systems import display_of
from gradewire.systems.rounding import is_visible
from gradewire.web.pages.moves import Move, largest_first
from gradewire.web.pages.people import people
from gradewire.web.pages.request import ROWS, Offset, Values, Visit

_LIST_ROWS = 200
_DIFFERENCES = 1_000

router = APIRouter()


@router.get("/pools/{name}/lists")
def lists(visit: Visit, name: str, offset: Offset = 0) -> Response:
    def look(pool: VisiblePool) -> Values:
        return {
            "editions": Paged.of(pool.lists.editions(), ROWS, offset),
            "limit": ROWS,
            "withdrawn": pool.lists.withdrawn()[:ROWS],
        }

    return visit.page("lists", **visit.read(name, look))


@router.get("/pools/{name}/list")
def one_list(
    visit: Visit,
    name: str,
    until: Annotated[Time | None, Query()] = None,
    edition: int | None = None,
    offset: Offset = 0,
    q: Annotated[Text, Query()] = "",
) -> Response:
    def look(pool: VisiblePool) -> Values:
        shown = pool.lists.edition(until, edition)
        shows_differences = shown.edition > 1 and not offset and not q.strip()
        differences = pool.lists.differences(until, edition) if shows_differences else []
        moves = largest_first(Move(one.player, one.before, one.after) for one in differences)
        places = display_of(shown.system).change_places
        visible = [move for move in moves if is_visible(move.size, places)]
        if q.strip():
            rows = Paged(pool.lists.search(q, until, edition, _LIST_ROWS))
        else:
            rows = pool.lists.rows(until, edition, _LIST_ROWS, offset)
        return {
            "shown": shown,
            "editions": [one for one in reversed(pool.lists.editions()) if one.until == shown.until],
            "board": rows.with_items(parse_rows(rows.items)),
            "limit": _LIST_ROWS,
            "differences": visible[:_DIFFERENCES] if shows_differences else None,
            "changed": sum(move.size > 0 for move in moves),
            **people(pool, (move.player for move in visible[:_DIFFERENCES])),
        }

    return visit.page("list", q=q.strip(), **visit.read(name, look))


@router.get("/pools/{name}/season")
def final_table(
    visit: Visit, name: str, season: int | None = None, offset: Offset = 0, q: Annotated[Text, Query()] = ""
) -> Response:
    def look(pool: VisiblePool) -> Values:
        ended = seasons_of(pool.view)[1:]
        number = max(len(ended), 1) if season is None else season
        table = pool.final_table(number)
        board = Paged(table.search(q, ROWS)) if q.strip() else table.page(_LIST_ROWS, offset)
        return {"seasons": ended, "shown": ended[-number], "board": board, "limit": _LIST_ROWS}

    return visit.page("season", q=q.strip(), **visit.read(name, look))
