"""An officer's change in three steps: its form, a preview of who moves, and the confirmation."""

import json
from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from fastapi import APIRouter
from pydantic import TypeAdapter, ValidationError
from starlette.responses import Response

from gradewire.changes.base import BaseChange, ChangeError
from gradewire.changes.deleting import DeleteChange
from gradewire.changes.setup import PoolChange
from gradewire.events.fields import PoolName
from gradewire.queries.errors import NotFound
from gradewire.queries.pool import VisiblePool
from gradewire.systems import display_of
from gradewire.web.pages.desk.change_forms import CHANGE_FORMS, ChangeForm
from gradewire.web.pages.desk.confirmations import Rehearsal, confirm_once, issue_confirmation
from gradewire.web.pages.desk.fields import FormField, Given, problem_with
from gradewire.web.pages.desk.forms import SignedIn, filled_fields, in_a_thread, read_signed_form
from gradewire.web.pages.desk.pool_form import system_choices
from gradewire.web.pages.request import PageRequest, Values, Visit
from gradewire.web.pages.settings import described_settings
from gradewire.web.pages.templating import pool_url, url

_Fault = ChangeError | ValidationError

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
            change = visit.context.queries.read(
                name, visit.rights, lambda it: form.change(it.view, given).dated(it.view)
            )
            return _Preview(visit, name, action, change).page()
        except (ChangeError, ValidationError) as error:
            return _form_page(visit, name, form, given, error)

    return await in_a_thread(visit, preview)


@router.post("/pools/{name}/desk/{action}/confirm")
async def confirm_change(visit: SignedIn, name: str, action: str) -> Response:
    form, given = _allowed_form(visit, name, action), filled_fields(await read_signed_form(visit))

    def rehearse() -> Rehearsal:
        visit.context.writer.catch_up([name])
        preview = _Preview(visit, name, action, form.kind.model_validate_json(given.get("change", "")))
        return Rehearsal(preview.fingerprint, preview.send, preview.page)

    try:
        return await in_a_thread(visit, partial(confirm_once, visit, given.get("confirmation", ""), rehearse))
    except (ChangeError, ValidationError) as error:
        return visit.page("desk/not_done", 409, problem=_problem_of(error), name=name)


@router.get("/sent")
def sent_but_unanswered(visit: Visit, pool: PoolName | None = None, unfinished: bool = False) -> Response:
    """This page needs no sign-in, because a sign-in cannot be checked while Redis is away."""
    return visit.page("desk/sent", name=pool, unfinished=unfinished)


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
            if _existing_pool(visit, name):
                raise ChangeError(f"there is already a pool called {name}")
            fields = {field: given[field] for field in ("title", "system", "hidden") if field in given}
            return _Preview(visit, name, "setup", PoolChange.model_validate(fields)).page()
        except (ChangeError, ValidationError) as error:
            return _new_pool_page(visit, given, _problem_of(error))

    return await in_a_thread(visit, preview)


def _allowed_form(visit: PageRequest, pool: str, action: str) -> ChangeForm:
    if action not in CHANGE_FORMS:
        raise NotFound("no page has this address")
    form = CHANGE_FORMS[action]
    visit.rights.require("scorer" if form.kind.is_for_scorers else "officer", pool, form.title.lower())
    return form


def _form_page(
    visit: PageRequest, pool: str, form: ChangeForm, given: Given, fault: _Fault | None = None
) -> Response:
    try:
        values = visit.read(pool, partial(_form_values, form, given, fault))
    except ChangeError as error:
        return visit.page("desk/not_done", 422, problem=error.problem, name=pool)
    return visit.form_page("desk/change", 422 if fault else 200, form=form, **values)


def _form_values(form: ChangeForm, given: Given, fault: _Fault | None, pool: VisiblePool) -> Values:
    """After an error the form keeps what was typed, including fields that were left blank."""
    fields = [
        field
        if field.input == "fixed"
        else field._replace(value=given.get(field.name, "" if fault else field.value))
        for field in form.fields(pool.view, given)
    ]
    settings = described_settings(pool.view) if form.kind is PoolChange else []
    return {
        "fields": fields,
        "hidden": form.hidden_fields(pool.view, given),
        "problem": fault and _problem_of(fault, fields),
        "dated_settings": [setting for setting in settings if len(setting.values) > 1],
    }


def _new_pool_page(visit: PageRequest, given: Given, problem: str | None = None) -> Response:
    visit.rights.require("officer", None, "make a pool")
    systems = {"Games and matches": system_choices("games"), "Bridge sessions": system_choices("sessions")}
    return visit.form_page(
        "desk/new_pool", 422 if problem else 200, given=given, problem=problem, systems=systems
    )


class _Preview:
    """A change, planned and rehearsed on the pool as it now stands. Raises `ChangeError`."""

    def __init__(self, visit: PageRequest, pool: str, action: str, change: BaseChange) -> None:
        self._visit, self._pool, self._action, self._change = visit, pool, action, change
        self._desk = visit.context.writer.desk(visit.rights)
        self._existing = _existing_pool(visit, pool)
        self._plan = self._desk.plan(pool, change)
        self._report = self._desk.preview(pool, self._plan)

    @property
    def fingerprint(self) -> str:
        """A hash of what the preview promises. It omits the grades' moves, which new results can alter."""
        promises = self._report.model_dump(exclude={"moves"})
        return sha256(
            json.dumps([self._pool, self._existing, self._plan.events, promises]).encode()
        ).hexdigest()

    def page(self, unconfirmed: str | None = None) -> Response:
        return self._visit.form_page(
            "desk/change_preview",
            409 if unconfirmed else 200,
            name=self._pool,
            action=self._action,
            title=CHANGE_FORMS[self._action].title if self._existing else "Make a pool",
            report=self._report,
            scale=display_of(self._existing.system) if self._existing else None,
            change=self._change.model_dump_json(exclude_unset=True),
            confirmation=issue_confirmation(self._visit, self.fingerprint),
            unconfirmed=unconfirmed,
        )

    def send(self, key: str) -> str:
        """Returns the address of the page that says what happened."""
        report = self._desk.send(self._pool, self._plan.with_ids(key), self._change.label)
        if any(event.status == "sent" for event in report.events):
            return url("/sent", pool=self._pool)
        if isinstance(self._change, DeleteChange):
            return url("/", deleted=self._pool)
        return pool_url(self._pool, "log", done="true")


class _ExistingPool(NamedTuple):
    system: str
    last_deletion: int
    """Tells a pool from an earlier one of the same name."""


def _existing_pool(visit: PageRequest, pool: str) -> _ExistingPool | None:
    try:
        return visit.context.queries.read(
            pool, visit.rights, lambda it: _ExistingPool(it.view.config.system, it.view.status.deleted_at)
        )
    except NotFound:
        return None


def _problem_of(fault: _Fault, fields: Sequence[FormField] = ()) -> str:
    if isinstance(fault, ChangeError):
        return fault.problem
    return problem_with(fault, {field.name: field.label for field in fields})
