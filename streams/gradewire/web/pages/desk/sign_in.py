"""Signing in and out."""

import re

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from gradewire.web.auth.gate import COOKIE, SIGN_IN_SECONDS
from gradewire.web.pages.desk.forms import read_form, read_signed_form, text_of
from gradewire.web.pages.request import Visit

_is_our_page = re.compile(r"/[a-z][!-~]{0,2000}").fullmatch  # And so no other site's address.

router = APIRouter()


@router.get("/sign-in")
def sign_in_form(visit: Visit, then: str = "/", unsent: bool = False) -> Response:
    return visit.page("desk/sign_in", then=then, wrong=False, unsent=unsent)


@router.post("/sign-in")
async def sign_in(visit: Visit) -> Response:
    form, gate = await read_form(visit), visit.context.gate
    then = text_of(form, "then")
    caller = await gate.check_token(visit.request, text_of(form, "token")) if gate.takes_writes else None
    if caller is None:
        return visit.page("desk/sign_in", 403, then=then, wrong=True, unsent=False)
    if visit.caller:
        await gate.sign_out(visit.caller)
    response = RedirectResponse(then if _is_our_page(then) else "/", 303)
    cookie = await gate.sign_in(caller)
    response.set_cookie(COOKIE, cookie, SIGN_IN_SECONDS, secure=_is_https(visit.request), httponly=True)
    return response


@router.post("/sign-out")
async def sign_out(visit: Visit) -> Response:
    if visit.sign_in_error:
        raise visit.sign_in_error
    response = RedirectResponse("/", 303)
    if visit.caller:
        await read_signed_form(visit)
        await visit.context.gate.sign_out(visit.caller)
        response.delete_cookie(COOKIE)
        response.headers["Clear-Site-Data"] = '"cache"'  # The forms that were kept for the Back button.
    return response


def _is_https(request: Request) -> bool:
    """Whether the browser uses HTTPS, directly or through a proxy that terminates TLS."""
    return request.url.scheme == "https" or request.headers.get("origin", "").startswith("https://")
