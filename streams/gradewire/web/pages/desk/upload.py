"""Uploading a results file: choose it, see what it will do, and confirm.

The preview hands the file back inside its form, so that any API process can take the confirmation.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import partial
from typing import Any

from anyio import to_thread
from fastapi import APIRouter
from itsdangerous import BadData
from pydantic import ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.responses import Response

from gradewire.events.parse import explain_problem
from gradewire.ingest.delivery.pools import UnsuitableSystemError
from gradewire.ingest.delivery.report import DeliveryReport
from gradewire.ingest.delivery.upload import Upload, deliver_upload
from gradewire.ingest.delivery.upload_preview import UploadPreview, preview_upload
from gradewire.queries.errors import NotFound
from gradewire.web.pages.desk.confirmations import Rehearsal, confirm_once, issue_confirmation
from gradewire.web.pages.desk.fields import Given
from gradewire.web.pages.desk.forms import SignedIn, filled_fields, read_signed_form, text_of
from gradewire.web.pages.desk.mapping_form import MappingForm, posted_mapping
from gradewire.web.pages.desk.pool_form import system_choices
from gradewire.web.pages.request import PageRequest
from gradewire.web.pages.templating import url

FILE_BYTES = 10_000_000

_FORM_BYTES = FILE_BYTES * 3 // 2
_POOLS_OFFERED = 100
_POOLS_LINKED = 10
_LABELS = {
    "pool": "Pool",
    "system": "System",
    "id": "File id",
    "day_first": "Order of dates",
    "date": "Date",
    "as_of": "Grades hold from",
    "encoding": "Encoding",
}
"""The form's fields, by their names in an `Upload`."""
_ANSWERS = ("mapping", "add", "replaces", "typed")
"""The fields that only a question's buttons and the table of columns fill in."""

router = APIRouter()


class _Unusable(ValueError):
    """The form cannot be used as it is."""


@router.get("/upload")
def choose_file(visit: SignedIn, pool: str = "") -> Response:
    return _form_page(visit, {"pool": pool})


@router.post("/upload")
async def preview(visit: SignedIn) -> Response:
    return await _with_file(visit, partial(_show, visit))


@router.post("/upload/confirm")
async def confirm(visit: SignedIn) -> Response:
    def rehearse(given: Given, data: bytes) -> Rehearsal:
        visit.context.writer.catch_up(
            pool for pool in given.get("pools", "").split() if visit.rights.sees(pool)
        )
        file = visit.context.writer.checked_file(visit.rights, _upload(given), data)
        rehearsed = preview_upload(file, visit.context.queries.reader)

        def deliver(key: str) -> str:
            report = deliver_upload(file, visit.context.writer.live(visit.rights))
            if pool := file.options.pool:
                visit.context.writer.list_refused_rows(pool, report.files[0])
            return url("/upload/sent", report=_signed_summary(visit, report))

        return Rehearsal(
            rehearsed.fingerprint, deliver, partial(_preview_page, visit, given, data, rehearsed)
        )

    def send(given: Given, data: bytes) -> Response:
        return confirm_once(visit, given.get("confirmation", ""), partial(rehearse, given, data))

    return await _with_file(visit, send)


@router.get("/upload/sent")
def sent(visit: SignedIn, report: str) -> Response:
    try:
        return visit.page("desk/upload_sent", **visit.context.gate.signer("upload").loads(report))
    except BadData:
        raise NotFound("no upload has this address") from None


def _show(visit: PageRequest, given: Given, data: bytes, mistake: str | None = None) -> Response:
    file = visit.context.writer.checked_file(visit.rights, _upload(given), data)
    return _preview_page(
        visit, given, data, preview_upload(file, visit.context.queries.reader), mistake=mistake
    )


async def _with_file(visit: PageRequest, step: Callable[[Given, bytes], Response]) -> Response:
    """Run a step on the form's file: a new one, or the one that a preview handed back."""
    _require_scorer(visit)
    form = await read_signed_form(visit, _FORM_BYTES)
    given = filled_fields(form, leave_out=("content",))
    try:
        given["name"], data = await _file_in(form)
        try:
            given, mistake = _with_answer(given), None
        except ValueError as error:
            mistake = str(error)
        if mistake:  # The file stays in the form, and nothing is confirmed.
            step = partial(_show, visit, mistake=mistake)
        return await to_thread.run_sync(
            step, given, data, limiter=visit.context.uploading, abandon_on_cancel=True
        )
    except (_Unusable, UnsuitableSystemError) as error:
        return await to_thread.run_sync(_form_page, visit, given, str(error))
    finally:
        await form.close()


def _with_answer(given: dict[str, str]) -> dict[str, str]:
    """Take in a button's FIELD=VALUE, or else the table of columns. Raises ValueError."""
    field, _, value = given.get("retry", "").partition("=")
    if field in ("add", "replaces"):  # A new or empty answer clears the earlier answers about results.
        given = {name: text for name, text in given.items() if name not in ("add", "replaces", "typed")}
    if field != "mapping" and (mapping := posted_mapping(given)):
        given = given | {"mapping": mapping}
    return given | {field: value} if value and field in (*_LABELS, *_ANSWERS) else given


async def _file_in(form: FormData) -> tuple[str, bytes]:
    file = form.get("file")
    if isinstance(file, UploadFile) and file.filename:
        name, data = file.filename, await file.read()
    elif "content" in form:
        try:
            name, data = text_of(form, "name") or "upload", b64decode(text_of(form, "content"), validate=True)
        except ValueError:
            raise _Unusable("the file was damaged on its way: choose it again") from None
    else:
        raise _Unusable("choose a file")
    if len(data) > FILE_BYTES:
        raise _Unusable(f"the limit here is {FILE_BYTES // 10**6} MB: split the file")
    return name, data


def _upload(given: Given) -> Upload:
    fields = {name: given[name] for name in ("name", *_LABELS, *_ANSWERS) if name in given}
    try:
        return Upload.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("pool",):
            raise _Unusable("a pool's name is up to 64 small letters, digits and dashes") from None
        raise _Unusable(
            explain_problem(_LABELS.get(str(next(iter(first["loc"]), "")), "The file"), first)
        ) from None


def _require_scorer(visit: PageRequest) -> None:
    visit.rights.require("scorer", None, "upload")


def _form_values(visit: PageRequest, given: Given) -> dict[str, Any]:
    rights = visit.rights
    pools = rights.pools or visit.context.queries.pool_names(rights, _POOLS_OFFERED)
    return {
        "given": given,
        "pools": pools,
        "systems": system_choices(),
        "labels": _LABELS,
    }


def _form_page(visit: PageRequest, given: Given, problem: str | None = None) -> Response:
    _require_scorer(visit)
    values = _form_values(visit, given)
    return visit.form_page(
        "desk/upload", 422 if problem else 200, problem=problem, most_bytes=FILE_BYTES, **values
    )


def _preview_page(
    visit: PageRequest,
    given: Given,
    data: bytes,
    rehearsed: UploadPreview,
    unconfirmed: str | None = None,
    mistake: str | None = None,
) -> Response:
    sheet = rehearsed.report.files[0].reading.sheet
    return visit.form_page(
        "desk/upload_preview",
        409 if unconfirmed else 200,
        preview=rehearsed,
        content=b64encode(data).decode(),
        confirmation=issue_confirmation(visit, rehearsed.fingerprint) if rehearsed.is_worth_sending else None,
        unconfirmed=unconfirmed,
        mistake=mistake,
        form=sheet and MappingForm(sheet),
        **_form_values(visit, given),
    )


def _signed_summary(visit: PageRequest, report: DeliveryReport) -> str:
    """What the page after the redirect shows. Reloading that page then sends nothing again."""
    summary = {
        "name": report.files[0].name[-200:],
        "counts": report.counts,
        "pools": report.pools[:_POOLS_LINKED],
        "caveats": [caveat[:300] for caveat in report.caveats],
    }
    return visit.context.gate.signer("upload").dumps(summary)
