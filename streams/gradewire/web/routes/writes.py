"""The routes that write. They check the token before they read the body."""

import asyncio
from contextlib import nullcontext
from typing import Annotated, Any

import msgspec
from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from gradewire.ingest.delivery.pools import UnsuitableSystemError
from gradewire.ingest.delivery.report import DeliveryReport
from gradewire.ingest.delivery.upload import UPLOAD_BYTES, Upload, deliver_upload
from gradewire.web import limits
from gradewire.web.openapi import EVENTS_BODY, FILE_BODY, FILE_REPORT
from gradewire.web.problems import Invalid
from gradewire.web.routes.common import Call
from gradewire.web.writing import Accepted

router = APIRouter(prefix="/v1")

_WAITED: dict[int | str, dict[str, Any]] = {200: {"model": Accepted, "description": "They have been rated."}}


@router.post(
    "/events",
    status_code=202,
    response_description="Kafka has the events.",
    responses=_WAITED,
    openapi_extra=EVENTS_BODY,
)
async def events(call: Call, response: Response, wait: bool = False) -> Accepted:
    """Send one event or an array. If any is invalid, none is sent. With wait, learn what became of each."""
    body, context = await read_body(call.request, limits.BODY_BYTES), call.context
    threads = context.waiting if wait else context.sending
    with context.waiting_place(len(body)) if wait else nullcontext():
        answer = await to_thread.run_sync(
            context.writer.post, call.rights, body, wait, limiter=threads, abandon_on_cancel=True
        )
    response.status_code = 202 if answer.results is None else 200
    return answer


@router.post("/files", openapi_extra=FILE_BODY, responses={200: FILE_REPORT})
async def files(call: Call, asked: Annotated[Upload, Query()]) -> Response:
    """Send a results file, as `gradewire send --url` does. A corrected file replaces the one before."""
    body, context = await read_body(call.request, UPLOAD_BYTES), call.context

    def send() -> DeliveryReport:
        file = context.writer.checked_file(call.rights, asked, body)
        live = context.writer.live(call.rights)
        return deliver_upload(file, live.rehearsal() if asked.dry_run else live)

    try:
        report = await to_thread.run_sync(send, limiter=context.uploading, abandon_on_cancel=True)
    except UnsuitableSystemError as error:
        raise Invalid(str(error)) from None
    return Response(msgspec.json.encode(report), media_type="application/json")


async def read_body(request: Request, most_bytes: int) -> bytes:
    too_large = HTTPException(413, f"the body is over the limit of {most_bytes:,} bytes: send it in parts")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    body, chunks = bytearray(), request.stream()
    try:
        while chunk := await asyncio.wait_for(anext(chunks), limits.STALLED_SECONDS):
            body += chunk
            if len(body) > most_bytes:
                raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the rest of the body did not come") from None
    return bytes(body)
