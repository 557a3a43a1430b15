"""Typing a result in, and correcting one by hand. Both pages are made for a phone."""

import json
import secrets
from collections.abc import Callable
from hashlib import blake2b
from typing import NamedTuple

from fastapi import APIRouter
from starlette.responses import RedirectResponse, Response

from gradewire.changes.base import BaseChange, ChangeError
from gradewire.changes.results import (
    AlreadyUploadedError,
    CorrectResult,
    OutdatedError,
    RecordResult,
    standing_result,
)
from gradewire.events.made_ids import TYPED_PREFIX
from gradewire.events.results import Result, to_event
from gradewire.queries.descriptions import name_and_id
from gradewire.queries.errors import NotFound
from gradewire.queries.pool import VisiblePool
from gradewire.queries.view import PoolView
from gradewire.web.pages.desk.fields import Given
from gradewire.web.pages.desk.forms import SignedIn, filled_fields, in_a_thread, read_signed_form
from gradewire.web.pages.desk.picker import Question, identify
from gradewire.web.pages.desk.result_form import (
    MOST_ROWS,
    Event,
    Layout,
    as_event,
    fields_for,
    layout_of,
    layouts_for,
    typed_result,
)
from gradewire.web.pages.people import people
from gradewire.web.pages.request import PageRequest, Values
from gradewire.web.pages.results import latest
from gradewire.web.pages.templating import pool_url, url

_MORE_ROWS = 4
_LATEST_RESULTS = 8
_KEPT_FOR_THE_NEXT = ("date", "event", "boards", "scoring")

router = APIRouter()


class _Form(NamedTuple):
    """The form as it was sent, or as it is first shown."""

    layout: Layout
    given: Given
    stored: Event | None
    """The result that is being corrected."""


_OpenForm = Callable[[PoolView], _Form]


@router.get("/pools/{name}/add")
def add_form(visit: SignedIn, name: str, recorded: str | None = None, again: bool = False) -> Response:
    """`recorded` is the id of the result before, whose changes are shown above the form."""
    query = visit.request.query_params
    given = {field: query[field] for field in ("type", *_KEPT_FOR_THE_NEXT) if query.get(field)}
    return _page(visit, name, lambda view: _new_result(view, given), recorded=recorded, again=again)


@router.post("/pools/{name}/add")
async def add(visit: SignedIn, name: str) -> Response:
    given = filled_fields(await read_signed_form(visit))

    def record(result: Result) -> str:
        event = as_event(result, name)
        event["id"] = id_ = _id_for(event, given)
        ((stored, _),) = visit.context.queries.read(name, visit.rights, lambda pool: pool.view.lookup([id_]))
        if stored is None and not _send(
            visit, name, RecordResult(event=event, is_another="another" in given)
        ):
            return url("/sent", pool=name)
        kept = {field: given.get(field) for field in ("type", *_KEPT_FOR_THE_NEXT)}
        return pool_url(name, "add", recorded=id_, again=stored and "true", **kept)

    return await in_a_thread(
        visit, lambda: _submit(visit, name, lambda view: _new_result(view, given), record)
    )


@router.get("/pools/{name}/correct")
def correction_form(visit: SignedIn, name: str, id: str) -> Response:
    return _page(visit, name, lambda view: _correction(view, id, None))


@router.post("/pools/{name}/correct")
async def correct(visit: SignedIn, name: str, id: str) -> Response:
    given = filled_fields(await read_signed_form(visit))

    def replace(result: Result) -> str:
        shown = given.get("revision", "")
        event = to_event(result, name) | {
            "revision": int(shown) if shown.isdecimal() and len(shown) < 20 else -1
        }
        if not _send(visit, name, CorrectResult(event=event)):
            return url("/sent", pool=name)
        return pool_url(name, "result", id=id, saved="true")

    return await in_a_thread(
        visit, lambda: _submit(visit, name, lambda view: _correction(view, id, given), replace)
    )


def _new_result(view: PoolView, given: Given) -> _Form:
    """The form's own random key tells a retry, which repeats the key, from a rematch on a new form."""
    layouts = layouts_for(view)
    name = given["type"] if given.get("type") in layouts else next(iter(layouts))
    return _Form(
        _with_rows(layouts[name], given), {"form": secrets.token_hex(8), **given, "type": name}, None
    )


def _correction(view: PoolView, id_: str, given: Given | None) -> _Form:
    stored = to_event(standing_result(view, id_), view.name)
    layout = layout_of(stored)
    if given is None:
        view.fetch_players(standing_result(view, id_).players)
        given = fields_for(stored, layout, lambda id_: name_and_id(one) if (one := view.player(id_)) else id_)
        given["revision"] = str(stored["revision"])
    return _Form(_with_rows(layout, given), given, stored)


def _with_rows(layout: Layout, given: Given) -> Layout:
    rows = given.get("rows", "")
    if not (layout.columns and rows.isdecimal() and len(rows) < 4):
        return layout
    return layout._replace(rows=min(int(rows) + _MORE_ROWS * ("more" in given), MOST_ROWS))


def _id_for(event: Event, given: Given) -> str:
    """The id covers the content, so a form that the Back button restored can send a different result."""
    said = [given.get("form") or secrets.token_hex(8), event | {"played_at": given.get("date")}]
    return f"{TYPED_PREFIX}{blake2b(json.dumps(said).encode(), digest_size=8).hexdigest()}"


def _submit(visit: PageRequest, name: str, open_form: _OpenForm, send: Callable[[Result], str]) -> Response:
    """Send the form's result, or show the form again with its questions or its fault."""
    visit.rights.require("scorer", name, "record results")

    def read(pool: VisiblePool) -> Result | None:
        form = open_form(pool.view)
        ids, questions = _players_of(pool, form)
        if "more" in form.given or any(question.answer is None for question in questions):
            return None
        return typed_result(form.given, form.layout, ids, form.stored or {"id": "new", "pool": name})

    try:
        visit.context.writer.catch_up([name])
        if result := visit.context.queries.read(name, visit.rights, read):
            return RedirectResponse(send(result), 303)
    except ChangeError as error:
        return _page(visit, name, open_form, error)
    return _page(visit, name, open_form)


def _players_of(pool: VisiblePool, form: _Form) -> tuple[dict[str, str], list[Question]]:
    rows = range(1, form.layout.rows + 1)
    texts = [form.given[field] for row in rows for field in form.layout.players(row) if field in form.given]
    known = standing_result(pool.view, form.stored["id"]).players if form.stored else ()
    return identify(pool, texts, form.given, known)


def _send(visit: PageRequest, name: str, change: BaseChange) -> bool:
    """Preview the change, so that a refusal leaves no trace, and send it. True if a worker answered."""
    desk = visit.context.writer.desk(visit.rights)
    plan = desk.plan(name, change)
    if not plan.events:
        return True
    desk.preview(name, plan)
    visit.start_sending()
    return all(event.status != "sent" for event in desk.send(name, plan, change.label).events)


def _page(
    visit: PageRequest,
    name: str,
    open_form: _OpenForm,
    fault: ChangeError | None = None,
    recorded: str | None = None,
    again: bool = False,
) -> Response:
    visit.rights.require("scorer", name, "record results")

    def look(pool: VisiblePool) -> Values:
        form = open_form(pool.view)
        values = latest(pool, _LATEST_RESULTS)
        try:
            detail = pool.results.detail(recorded) if recorded else None
        except NotFound:
            detail = None
        named = [*values["names"], *(grade.player for grade in (detail.changes if detail else ()))]
        return values | {
            **form._asdict(),
            **people(pool, named),
            "layouts": layouts_for(pool.view),
            "questions": _players_of(pool, form)[1],
            "recorded": detail,
            "uses_margins": bool(getattr(pool.view.rule.settings, "margin_scale", None)),
        }

    try:
        values = visit.read(name, look)
    except ChangeError as error:
        return visit.page("desk/not_done", 409, problem=error.problem, name=name)
    values |= {
        "problem": fault and fault.problem,
        "outdated": isinstance(fault, OutdatedError),
        "already_uploaded": isinstance(fault, AlreadyUploadedError),
        "again": again,
    }
    return visit.form_page("desk/result_entry", 422 if fault else 200, most_rows=MOST_ROWS, **values)
