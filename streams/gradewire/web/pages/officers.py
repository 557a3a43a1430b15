"""Signing in and out, and the rejected records."""

import time
from typing import Annotated

from fastapi import APIRouter, Depends
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from gradewire.kafka.rejected import newest_rejections
from gradewire.web.pages import signing
from gradewire.web.pages.request import PageRequest, Visit
from gradewire.web.pages.templating import url

_SMALL_FORM_BYTES = 16_000
_REJECTIONS = 100
_OFFICERS_PAGES = ("/upload", "/rejected")

router = APIRouter()


def _signed_in(visit: Visit) -> PageRequest:
    if not visit.trusted:
        then = "/rejected" if visit.request.scope["path"] == "/rejected" else "/upload"
        raise HTTPException(303, "sign in first", {"Location": url("/sign-in", then=then)})
    return visit


Officer = Annotated[PageRequest, Depends(_signed_in)]


async def posted(visit: PageRequest, most_bytes: int) -> FormData:
    """A form that came from these pages. Its size is checked before any of it is read."""
    if signing.is_cross_site(visit.request):
        raise HTTPException(403, "this form was sent from another site")
    length = visit.request.headers.get("content-length", "")
    if not length.isdecimal() or "transfer-encoding" in visit.request.headers:
        raise HTTPException(411, "a form must say how long it is")
    if int(length) > most_bytes:
        raise HTTPException(413, "the form is too large. For a large file, use gradewire send")
    return await visit.request.form(max_files=1, max_fields=20, max_part_size=most_bytes)


async def posted_by_officer(visit: PageRequest, most_bytes: int) -> FormData:
    form = await posted(visit, most_bytes)
    if not visit.form_key or not signing.same(str(form.get("key")), visit.form_key):
        raise HTTPException(403, "this form is out of date: open its page again")
    return form


@router.get("/sign-in")
def sign_in_form(visit: Visit, then: str = "/") -> Response:
    return visit.page("sign_in", then=then, wrong=False)


@router.post("/sign-in")
async def sign_in(visit: Visit) -> Response:
    form = await posted(visit, _SMALL_FORM_BYTES)
    then = str(form.get("then"))
    if visit.signer is None or not visit.context.is_token(str(form.get("token", "")).strip()):
        return visit.page("sign_in", 403, then=then, wrong=True)
    response = RedirectResponse(then if then in _OFFICERS_PAGES else "/", 303)
    response.set_cookie(
        signing.COOKIE,
        visit.signer.issue(time.time()),
        max_age=signing.PASS_SECONDS,
        secure=signing.is_https(visit.request),
        httponly=True,
    )
    return response


@router.post("/sign-out")
async def sign_out(visit: Visit) -> Response:
    response = RedirectResponse("/", 303)
    if visit.trusted:
        await posted_by_officer(visit, _SMALL_FORM_BYTES)
        response.delete_cookie(signing.COOKIE)
    return response


@router.get("/rejected")
async def rejected(visit: Officer, pool: str = "") -> Response:
    rejections = await newest_rejections(visit.context.settings, _REJECTIONS, pool.strip() or None)
    return visit.page("rejected", rejections=rejections, most=_REJECTIONS, only=pool.strip())
