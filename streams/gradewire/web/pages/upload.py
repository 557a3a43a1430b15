"""Uploading a results file: choose it, see what it will do, confirm.

The preview hands the file back inside its form, so that any API process can take the confirmation.
"""

from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from anyio import to_thread
from fastapi import APIRouter
from pydantic import ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.responses import Response

from gradewire.events.parse import explain
from gradewire.ingest.delivery.deliver import deliver
from gradewire.ingest.delivery.destination import Destination
from gradewire.ingest.delivery.offline import OfflineService
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.delivery.pools import UnsuitableSystemError
from gradewire.ingest.delivery.report import DeliveryReport
from gradewire.ingest.delivery.upload import Upload
from gradewire.ingest.formats.items import ReadOptions
from gradewire.ingest.formats.reading import read_bytes
from gradewire.queries.view import PoolView
from gradewire.systems import SYSTEMS
from gradewire.web.pages.forms import SignedIn, read_signed_form
from gradewire.web.pages.moves import Move, largest_first
from gradewire.web.pages.request import PageRequest
from gradewire.web.problems import Invalid

FILE_BYTES = 10_000_000

_FORM_BYTES = FILE_BYTES * 3 // 2
_FIELDS = ("name", "pool", "system", "date", "day_first")
_POOLS_OFFERED = 100

router = APIRouter()


class Effect(NamedTuple):
    """What a file does to one pool."""

    pool: str
    system_before: str | None
    system: str
    moves: list[Move]


@router.get("/upload")
def choose(visit: SignedIn, pool: str = "") -> Response:
    return _form(visit, {"pool": pool})


@router.post("/upload")
async def preview(visit: SignedIn) -> Response:
    form = await read_signed_form(visit, _FORM_BYTES)
    try:
        file = form.get("file")
        if not isinstance(file, UploadFile) or not file.filename:
            raise Invalid("choose a file")
        return await _work(_preview, visit, _given(form) | {"name": file.filename}, await file.read())
    finally:
        await form.close()


@router.post("/upload/confirm")
async def confirm(visit: SignedIn) -> Response:
    form = await read_signed_form(visit, _FORM_BYTES)
    try:
        data = b64decode(str(form.get("content")), validate=True)
    except ValueError:
        raise Invalid("the file was damaged on its way: upload it again") from None
    finally:
        await form.close()
    return await _work(_send, visit, _given(form), data)


def _given(form: FormData) -> dict[str, str]:
    return {field: text for field in _FIELDS if (text := str(form.get(field, "")).strip())}


async def _work(
    step: Callable[[PageRequest, Upload, bytes], Response],
    visit: PageRequest,
    given: dict[str, str],
    data: bytes,
) -> Response:
    def attempt() -> Response:
        if len(data) > FILE_BYTES:
            return _form(visit, given, f"the limit here is {FILE_BYTES // 10**6} MB: use gradewire send")
        try:
            return step(visit, Upload.model_validate(given), data)
        except ValidationError as error:
            return _form(visit, given, explain(error))
        except UnsuitableSystemError as error:
            return _form(visit, given, str(error))

    return await to_thread.run_sync(attempt, limiter=visit.context.uploading, abandon_on_cancel=True)


def _form(visit: PageRequest, given: dict[str, str], problem: str | None = None) -> Response:
    return visit.page(
        "upload",
        422 if problem else 200,
        given=given,
        problem=problem,
        pools=visit.context.queries.pools(visit.rights, _POOLS_OFFERED).items,
        systems=SYSTEMS,
        most_bytes=FILE_BYTES,
    )


def _preview(visit: PageRequest, asked: Upload, data: bytes) -> Response:
    visit.context.writer.check_file(visit.rights, asked, data)
    rehearsal = visit.context.writer.live(visit.rights).rehearsal()
    report = _deliver(asked, data, rehearsal)
    return visit.page(
        "upload_preview",
        report=report,
        effects=list(_effects(visit, rehearsal, report.pools)),
        fields=asked.model_dump(include=set(_FIELDS), exclude_none=True),
        content=b64encode(data).decode(),
    )


def _send(visit: PageRequest, asked: Upload, data: bytes) -> Response:
    visit.context.writer.check_file(visit.rights, asked, data)
    return visit.page("upload_sent", report=_deliver(asked, data, visit.context.writer.live(visit.rights)))


def _deliver(asked: Upload, data: bytes, to: Destination) -> DeliveryReport:
    options = ReadOptions(pool=asked.pool, date=asked.date, day_first=asked.day_first)
    return deliver([read_bytes(asked.name, data, options)], to, SendOptions(asked.system))


def _effects(visit: PageRequest, rehearsal: OfflineService, pools: list[str]) -> Iterator[Effect]:
    touched = defaultdict(list)
    for key in rehearsal.touched:
        pool, _, player = key.decode().partition("/")
        touched[pool].append(player)
    for pool in pools:
        before, after = PoolView.open(visit.context.queries.reader, pool), rehearsal.view(pool)
        if after and after.meta.exists:
            system = before.config.system if before and before.meta.exists else None
            yield Effect(pool, system, after.config.system, _moves(before, after, touched[pool]))


def _moves(before: PoolView | None, after: PoolView, ids: list[str]) -> list[Move]:
    old, new = _grades(before, ids), _grades(after, ids)
    names = {player.id: player.profile.name for player in after.players(ids)}
    moves = (Move(names.get(id_) or id_, old.get(id_), new.get(id_)) for id_ in ids)
    return largest_first(move for move in moves if move.before != move.after)


def _grades(view: PoolView | None, ids: list[str]) -> dict[str, float]:
    return {one.id: grade.grade for one in (view.players(ids) if view else ()) if (grade := one.current)}
