"""A pool's desk, its log of changes, and its likely duplicates."""

from fastapi import APIRouter
from starlette.responses import Response

from gradewire.changes.duplicates import likely_duplicates
from gradewire.changes.undo import log_for
from gradewire.queries.pool import VisiblePool
from gradewire.web.pages.desk.forms import SignedIn
from gradewire.web.pages.request import ROWS, Before, Values

_LATEST_ENTRIES = 5

router = APIRouter()


@router.get("/pools/{name}/desk")
def desk(visit: SignedIn, name: str) -> Response:
    visit.rights.require("reader", name, "open the desk")

    def look(pool: VisiblePool) -> Values:
        return {
            "log": log_for(pool.view, visit.rights, _LATEST_ENTRIES),
            "has_lists": bool(pool.view.editions()),
        }

    return visit.page("desk/desk", **visit.read(name, look))


@router.get("/pools/{name}/log")
def log(visit: SignedIn, name: str, before: Before = None, done: bool = False) -> Response:
    visit.rights.require("reader", name, "see the log")
    values = visit.read(name, lambda pool: {"log": log_for(pool.view, visit.rights, ROWS, before)})
    return visit.page("desk/log", before=before, done=done, **values)


@router.get("/pools/{name}/duplicates")
def duplicates(visit: SignedIn, name: str) -> Response:
    visit.rights.require("reader", name, "look for duplicates")
    return visit.page(
        "desk/duplicates", **visit.read(name, lambda pool: {"pairs": likely_duplicates(pool.view)})
    )
