"""Errors, as pages."""

import re
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from gradewire.errors import ServiceError
from gradewire.events.fields import POOL_NAME
from gradewire.events.wording import in_plain_words
from gradewire.queries.errors import BadQuery, NotFound
from gradewire.rights import Forbidden
from gradewire.web.pages.request import PageRequest
from gradewire.web.pages.templating import pool_url
from gradewire.web.pages.wording import sentence
from gradewire.web.problems import in_public, status_of

_RETRY_SECONDS = 5
_POOL_PAGE = re.compile(f"/pools/({POOL_NAME})/.")
_HEADINGS = {
    403: "That is not allowed",
    404: "There is nothing here",
    413: "That is too large",
    422: "That cannot be used",
    429: "Too many wrong tokens",
    500: "Something went wrong",
    503: "Grades are out of reach for now",
}


def show_errors(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def _refused(request: Request, error: HTTPException) -> Response:
        no_route = error.detail == HTTPStatus.NOT_FOUND.phrase
        page = _page(request, error.status_code, "no page has this address" if no_route else error.detail)
        page.headers.update(error.headers or {})
        return page

    @app.exception_handler(NotFound)
    @app.exception_handler(BadQuery)
    @app.exception_handler(Forbidden)
    async def _unanswered(request: Request, error: NotFound | BadQuery | Forbidden) -> Response:
        return _page(request, status_of(error), str(error))

    @app.exception_handler(RequestValidationError)
    async def _invalid(request: Request, error: RequestValidationError) -> Response:
        first = in_plain_words(error.errors()[0])
        cause = first["msg"].removeprefix("Value error, ")
        return _page(request, 422, f"check “{first['loc'][:2][-1]}” in the address. {sentence(cause)}")

    @app.exception_handler(ServiceError)
    async def _away(request: Request, error: ServiceError) -> Response:
        if request.method != "POST":
            page = _page(request, 503, in_public(error))
        elif getattr(request.state, "may_have_sent", False):
            advice = "The change may have been sent. Go back and send the same form again: it will count once"
            page = _page(
                request, 503, f"{in_public(error)}. {advice}", "It is not known whether that was sent"
            )
        else:
            page = _page(
                request, 503, f"{in_public(error)}. Go back to the form to do so", "Nothing was sent"
            )
        page.headers["Retry-After"] = str(_RETRY_SECONDS)
        return page

    @app.exception_handler(Exception)
    async def _fault(request: Request, _: Exception) -> Response:
        return _page(request, 500, "Gradewire failed, and its log has the cause")


def _page(request: Request, status: int, detail: str, heading: str | None = None) -> Response:
    visit = PageRequest(request, getattr(request.state, "caller", None))
    if request.scope["path"].endswith(("/wall", "/embed")):
        visit.for_the_public()
    # Nobody is there to reload a wall, which may also be switched on before its pool has a result.
    retries = request.method == "GET" and (status == 503 or visit.may_be_framed)
    return visit.page(
        "error",
        status,
        status=status,
        heading=heading or _HEADINGS.get(status) or HTTPStatus(status).phrase,
        detail=sentence(detail),
        back=pool_url(pool[1]) if (pool := _POOL_PAGE.match(request.scope["path"])) else None,
        retry_seconds=_RETRY_SECONDS if retries else None,
    )
