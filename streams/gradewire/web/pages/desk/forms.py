"""Pages that need a sign-in, and the forms that they post."""

import hmac
from collections.abc import Callable
from typing import Annotated

from anyio import to_thread
from fastapi import Depends
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from gradewire.web.pages.request import PageRequest, Visit

FORM_BYTES = 200_000
_IDS = ("id", "player", "into")
_FORM_FIELDS = 1_200  # A token may name a thousand pools.


def _signed_in(visit: Visit) -> PageRequest:
    visit.require_sign_in()
    return visit


SignedIn = Annotated[PageRequest, Depends(_signed_in)]


async def read_form(visit: PageRequest, most_bytes: int = FORM_BYTES) -> FormData:
    """A form that came from these pages. Its size is checked before any of it is read."""
    if _is_cross_site(visit.request):
        raise HTTPException(403, "this form was sent from another site")
    length = visit.request.headers.get("content-length", "")
    if not length.isdecimal() or "transfer-encoding" in visit.request.headers:
        raise HTTPException(411, "a form must say how long it is")
    if int(length) > most_bytes:
        raise HTTPException(413, "the form is too large. Split a large file into smaller ones")
    return await visit.request.form(max_files=1, max_fields=_FORM_FIELDS, max_part_size=most_bytes)


async def read_signed_form(visit: PageRequest, most_bytes: int = FORM_BYTES) -> FormData:
    """Like `read_form`, and also checks that the form's CSRF token belongs to this sign-in."""
    form = await read_form(visit, most_bytes)
    given = text_of(form, "key").encode(errors="replace")
    if not visit.form_key or not hmac.compare_digest(given, visit.form_key.encode()):
        await form.close()
        raise HTTPException(403, "this form is from an earlier sign-in, so nothing was sent. Open it again")
    return form


async def in_a_thread(visit: PageRequest, work: Callable[[], Response]) -> Response:
    """Run the preview or sending of a change in a thread, as it may take seconds."""
    return await to_thread.run_sync(work, limiter=visit.context.uploading, abandon_on_cancel=True)


def text_of(form: FormData, field: str) -> str:
    value = form.get(field)
    return value.strip() if isinstance(value, str) else ""


def filled_fields(form: FormData, leave_out: tuple[str, ...] = ()) -> dict[str, str]:
    """The text of each field that is not blank, apart from the form's key. An id may start with a space."""
    texts = {name: value for name, value in form.items() if isinstance(value, str) and value.strip()}
    return {
        name: text if name in _IDS else text.strip()
        for name, text in texts.items()
        if name not in ("key", *leave_out)
    }


def _is_cross_site(request: Request) -> bool:
    """Browsers send Sec-Fetch-Site over HTTPS. Over plain HTTP they send only Origin."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
