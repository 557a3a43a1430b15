"""An officer's change in three steps: its form, a preview of who moves, and the confirmation."""

import json
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from typing import Any

from anyio import to_thread
from fastapi import APIRouter
from pydantic import TypeAdapter, ValidationError
from starlette.responses import RedirectResponse, Response

from gradewire.changes.base import BaseChange, ChangeError, ChangePlan
from gradewire.changes.deleting import DeleteChange
from gradewire.changes.setup import PoolChange
from gradewire.events.fields import PoolName
from gradewire.events.parse import explain
from gradewire.queries.errors import NotFound
from gradewire.queries.pool import VisiblePool
from gradewire.systems import display_of
from gradewire.web.pages.desk.change_forms import CHANGE_FORMS, ChangeForm, Given, system_choices
from gradewire.web.pages.desk.confirmations import issue_confirmation, why_unconfirmed
from gradewire.web.pages.desk.forms import SignedIn, filled_fields, read_signed_form
from gradewire.web.pages.request import PageRequest
from gradewire.web.pages.templating import pool_url, url

_PLAYERS_OFFERED = 2_000

_pool_name: TypeAdapter[str] = TypeAdapter(PoolName)

router = APIRouter()


@router.get("/pools/{name}/desk/{action}")
def change_form(visit: SignedIn, name: str, action: str) -> Response:
    """The query may fill fields in, as a link from a result or a player does."""
    given = {field: text for field, text in visit.request.query_params.items() if text}
    return _form_page(visit, name, _allowed_form(visit, name, action), given)


@router.post("/pools/{name}/desk/{action}")
async def preview_change(visit: SignedIn, name: str, action: str) -> Response:
    form, given = _allowed_form(visit, name, action), filled_fields(await read_signed_form(visit))

    def preview() -> Response:
        try:
            request = visit.context.queries.read(
                name, visit.rights, lambda it: form.to_request(it.view, given)
            )
            return _preview_page(visit, name, action, form.kind.model_validate(request))
        except (ChangeError, ValidationError) as error:
            return _form_page(visit, name, form, given, _problem_of(error))

    return await _in_a_thread(visit, preview)


@router.post("/pools/{name}/desk/{action}/confirm")
async def confirm_change(visit: SignedIn, name: str, action: str) -> Response:
    form, given = _allowed_form(visit, name, action), filled_fields(await read_signed_form(visit))

    def confirm() -> Response:
        change, desk = (
            form.kind.model_validate_json(given.get("change", "")),
            visit.context.writer.desk(visit.rights),
        )
        visit.context.writer.catch_up([name])
        plan = desk.plan(name, change)
        if why := why_unconfirmed(visit, given.get("confirmation", ""), _fingerprint(name, plan)):
            return _preview_page(visit, name, action, change, why)
        report = desk.send(name, plan, change.label)
        if any(event.status == "sent" for event in report.events):
            return RedirectResponse(url("/sent", pool=name), 303)
        if isinstance(change, DeleteChange):
            return RedirectResponse("/", 303)
        return RedirectResponse(pool_url(name, "log", done="true"), 303)

    try:
        return await _in_a_thread(visit, confirm)
    except (ChangeError, ValidationError) as error:
        return visit.page("desk/not_done", 409, problem=_problem_of(error), name=name)


@router.get("/sent")
def sent_but_unanswered(visit: SignedIn, pool: PoolName) -> Response:
    return visit.page("desk/not_done", problem=None, name=pool)


@router.get("/new-pool")
def new_pool_form(visit: SignedIn) -> Response:
    return _new_pool_page(visit, {})


@router.post("/new-pool")
async def preview_new_pool(visit: SignedIn) -> Response:
    given = filled_fields(await read_signed_form(visit))

    def preview() -> Response:
        try:
            name = _pool_name.validate_python(given.get("pool"))
        except ValidationError:
            return _new_pool_page(visit, given, "a pool's name is up to 64 small letters, digits and dashes")
        visit.rights.require("officer", name, "make the pool")
        try:
            if _system_of(visit, name):
                raise ChangeError(f"there is already a pool called {name}")
            fields = {field: given[field] for field in ("title", "system", "hidden") if field in given}
            return _preview_page(visit, name, "setup", PoolChange.model_validate(fields))
        except (ChangeError, ValidationError) as error:
            return _new_pool_page(visit, given, _problem_of(error))

    return await _in_a_thread(visit, preview)


async def _in_a_thread(visit: PageRequest, work: Callable[[], Response]) -> Response:
    return await to_thread.run_sync(work, limiter=visit.context.uploading, abandon_on_cancel=True)


def _allowed_form(visit: PageRequest, pool: str, action: str) -> ChangeForm:
    if action not in CHANGE_FORMS:
        raise NotFound("no page has this address")
    form = CHANGE_FORMS[action]
    visit.rights.require("scorer" if form.kind.is_for_scorers else "officer", pool, form.title.lower())
    return form


def _form_page(
    visit: PageRequest, pool: str, form: ChangeForm, given: Given, problem: str | None = None
) -> Response:
    """After a problem it keeps what was typed, blanks too."""
    try:
        values = visit.read(pool, partial(_form_values, form, given, keeps_blanks=problem is not None))
    except ChangeError as error:
        return visit.page("desk/not_done", 422, problem=error.problem, name=pool)
    return visit.page("desk/change", 422 if problem else 200, form=form, problem=problem, **values)


def _form_values(form: ChangeForm, given: Given, pool: VisiblePool, keeps_blanks: bool) -> dict[str, Any]:
    fields = [
        field
        if field.input == "fixed"
        else field._replace(value=given.get(field.name, "" if keeps_blanks else field.value))
        for field in form.fields(pool.view, given)
    ]
    asks_for_a_player = any(field.input == "player" for field in fields)
    return {"fields": fields, "players": offered_players(pool) if asks_for_a_player else []}


def offered_players(pool: VisiblePool) -> list[tuple[str, str]]:
    """Each id and name, for a field to suggest from. A large pool suggests none."""
    if pool.view.meta.subjects > _PLAYERS_OFFERED * 5:  # Partnerships count among the subjects.
        return []
    players = [(one.id, one.profile.name or "") for one in pool.view.players() if not one.merged_into]
    return (
        sorted(players, key=lambda one: (one[1] or one[0]).casefold())
        if len(players) <= _PLAYERS_OFFERED
        else []
    )


def _new_pool_page(visit: PageRequest, given: Given, problem: str | None = None) -> Response:
    visit.rights.require("officer", None, "make a pool")
    systems = {"Games and matches": system_choices("games"), "Bridge sessions": system_choices("sessions")}
    return visit.page("desk/new_pool", 422 if problem else 200, given=given, problem=problem, systems=systems)


def _preview_page(
    visit: PageRequest, pool: str, action: str, change: BaseChange, unconfirmed: str | None = None
) -> Response:
    desk = visit.context.writer.desk(visit.rights)
    plan = desk.plan(pool, change)
    system = _system_of(visit, pool)
    return visit.page(
        "desk/change_preview",
        409 if unconfirmed else 200,
        name=pool,
        action=action,
        title=CHANGE_FORMS[action].title if system else "Make a pool",
        report=desk.preview(pool, plan),
        scale=display_of(system) if system else None,
        change=change.model_dump_json(exclude_unset=True),
        confirmation=issue_confirmation(visit, _fingerprint(pool, plan)),
        unconfirmed=unconfirmed,
    )


def _system_of(visit: PageRequest, pool: str) -> str | None:
    """None for a pool that is not there."""
    try:
        return visit.context.queries.read(pool, visit.rights, lambda it: it.view.config.system)
    except NotFound:
        return None


def _fingerprint(pool: str, plan: ChangePlan) -> str:
    return sha256(json.dumps([pool, plan.events, plan.summary, list(plan.notes)]).encode()).hexdigest()


def _problem_of(error: ChangeError | ValidationError) -> str:
    return error.problem if isinstance(error, ChangeError) else explain(error)
