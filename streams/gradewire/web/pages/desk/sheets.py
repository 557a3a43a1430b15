"""Sheets for a club's routine, to print or download: the most improved, handicaps and all grades."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from starlette.responses import Response

from gradewire.events.fields import Text, Time
from gradewire.events.times import DAY, EARLIEST, format_date, midnight
from gradewire.ingest.delivery.outgoing import now
from gradewire.ingest.export.grades import GradeChoice, SheetFormat, as_published_list, as_sheet, lines_of
from gradewire.ingest.export.sheets import as_csv
from gradewire.queries.club_sheets import Handicap, Improvement, handicaps, most_improved
from gradewire.queries.errors import BadQuery
from gradewire.queries.pool import VisiblePool
from gradewire.systems import display_of
from gradewire.web.pages import wording
from gradewire.web.pages.desk.forms import SignedIn
from gradewire.web.pages.request import BLANK_IS_NONE, Values

_ROWS_SHOWN = 2_000
_YEAR = 365 * DAY
_MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

router = APIRouter()


class SheetChoice(BaseModel):
    club: Text = ""
    private: bool = False
    """Whether private players are on it. A sheet is often pinned up."""
    csv: bool = False


class ImprovedChoice(SheetChoice):
    first: Annotated[Time | None, BLANK_IS_NONE] = None
    last: Annotated[Time | None, BLANK_IS_NONE] = None
    """The period's last day, which counts."""
    played: Annotated[Annotated[int, Field(ge=1, le=1_000_000)] | None, BLANK_IS_NONE] = None
    newcomers: bool = False


@router.get("/pools/{name}/improved")
def improved(visit: SignedIn, name: str, choice: Annotated[ImprovedChoice, Query()]) -> Response:
    visit.rights.require("reader", name, "see the most improved")

    def look(pool: VisiblePool) -> Values:
        last = (
            midnight(now() if pool.view.status.date is None else pool.view.date)
            if choice.last is None
            else choice.last
        )
        first = (
            max(last - _YEAR + DAY, pool.view.status.sealed_until or EARLIEST)
            if choice.first is None
            else choice.first
        )
        if first > last:
            raise BadQuery("the period ends before it starts")
        rows = most_improved(pool.view, first, last + DAY, choice.played or 1, choice.newcomers)
        return _chosen(rows, choice) | {"first": format_date(first), "last": format_date(last)}

    values = visit.read(name, look)
    if choice.csv:
        return _csv(f"{name}-most-improved", Improvement._fields, values["rows"])
    return visit.page("desk/improved", choice=choice, most=_ROWS_SHOWN, **values)


@router.get("/pools/{name}/handicaps")
def handicap_sheet(visit: SignedIn, name: str, choice: Annotated[SheetChoice, Query()]) -> Response:
    visit.rights.require("reader", name, "see the handicaps")
    values = visit.read(name, lambda pool: _chosen(handicaps(pool.view), choice))
    if choice.csv:
        return _csv(f"{name}-handicaps", Handicap._fields, values["rows"])
    return visit.page("desk/handicaps", choice=choice, most=_ROWS_SHOWN, **values)


@router.get("/pools/{name}/download")
def download(
    visit: SignedIn,
    name: str,
    format: SheetFormat = "xlsx",
    official: bool = False,
    until: Annotated[Time | None, Query()] = None,
    edition: int | None = None,
) -> Response:
    """The current grades, or an edition of a list. Private players are included."""
    visit.rights.require("reader", name, "download the grades")

    def current_grades(pool: VisiblePool) -> Response:
        return _attachment(f"{name}-grades.{format}", as_sheet(format, lines_of(pool.view, GradeChoice())))

    def published_list(pool: VisiblePool) -> Response:
        shown = pool.lists.edition(until, edition)
        lines = lines_of(pool.view, GradeChoice(list_=wording.iso(shown.until), edition=shown.edition))
        title = (
            f"{pool.view.config.title or name}: the list of {wording.day_and_time(shown.until)}, "
            f"edition {shown.edition}"
        )
        sheet = as_published_list(format, lines, title, display_of(shown.system).places)
        return _attachment(f"{name}-list-{shown.until.date()}-edition-{shown.edition}.{format}", sheet)

    is_a_list = official or until is not None or edition is not None
    return visit.context.queries.read(name, visit.rights, published_list if is_a_list else current_grades)


def _chosen(rows: Sequence[Improvement | Handicap], choice: SheetChoice) -> Values:
    allowed = [row for row in rows if choice.private or not row.private]
    return {
        "rows": [row for row in allowed if choice.club in ("", row.club)],
        "clubs": sorted({row.club for row in allowed if row.club}),
        "private_players": sum(row.private for row in rows),
    }


def _csv(name: str, columns: Sequence[str], rows: list[Any]) -> Response:
    return _attachment(f"{name}.csv", as_csv(columns, rows))


def _attachment(name: str, data: bytes) -> Response:
    """`name` must be safe in a header, as a pool's name is."""
    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(data, headers=headers, media_type=_MEDIA_TYPES[name.rpartition(".")[2]])
