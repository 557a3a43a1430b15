"""One request for a page: who is asking, and how their page is rendered."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from pydantic import BeforeValidator
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse

from gradewire.errors import ServiceError
from gradewire.queries.pool import VisiblePool
from gradewire.rights import PUBLIC, Rights
from gradewire.web import limits
from gradewire.web.auth.gate import Caller
from gradewire.web.context import Context
from gradewire.web.pages.templating import templates, url

ROWS = 50

Values = dict[str, Any]
Offset = Annotated[int, Query(ge=0, le=limits.OFFSET)]
Before = Annotated[int | None, Query(ge=0, le=limits.OFFSET)]
BLANK_IS_NONE = BeforeValidator(lambda text: text or None)

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'"
)


class PageRequest:
    def __init__(self, request: Request, caller: Caller | None, sign_in_error: ServiceError | None = None):
        self.request = request
        self.context: Context = request.app.state.context
        self.caller = caller
        """None unless the visitor has signed in."""
        self.sign_in_error = sign_in_error
        """Why the sign-in could not be checked. The visitor then sees the public pages."""
        self.may_be_framed = False

    @property
    def rights(self) -> Rights:
        return self.caller.rights if self.caller else PUBLIC

    @property
    def form_key(self) -> str | None:
        """The CSRF token that goes in each form. Another site can neither read it nor derive it."""
        return self.context.gate.signer("form").dumps(self.caller.ticket) if self.caller else None

    def require_sign_in(self) -> None:
        """Redirect a visitor who has not signed in to the sign-in page, which then returns here."""
        if self.sign_in_error:
            raise self.sign_in_error
        if self.caller is None:
            request, path = self.request, self.request.url.path
            if request.method == "POST":
                form_page = path.removesuffix("/confirm").removesuffix("/revoke")
                address = url("/sign-in", then=form_page, unsent="true")
            else:
                address = url("/sign-in", then=f"{path}?{request.url.query}".removesuffix("?"))
            raise HTTPException(303, "sign in first", {"Location": address})

    def for_the_public(self) -> None:
        """Render as the public sees it, even when signed in. It is for walls and embedded pages."""
        self.caller = None
        self.may_be_framed = True

    def start_sending(self) -> None:
        """Note that sending has begun, so that an error page does not claim that nothing was sent."""
        self.request.state.may_have_sent = True

    def form_page(self, template: str, status_code: int = 200, /, **values: Any) -> HTMLResponse:
        """A page that the browser's Back button may show again from its cache, with what was typed."""
        page = self.page(template, status_code, **values)
        page.headers["Cache-Control"] = "private, no-cache"
        return page

    def page(self, template: str, status_code: int = 200, /, **values: Any) -> HTMLResponse:
        html = templates.get_template(f"{template}.html").render(
            here=self.request.scope["path"],
            form_key=self.form_key,
            rights=self.rights,
            takes_writes=self.context.gate.takes_writes,
            **values,
        )
        headers = {
            "Content-Security-Policy": _POLICY + ("" if self.may_be_framed else "; frame-ancestors 'none'"),
            "Cache-Control": "no-store" if self.caller else "no-cache",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }
        return HTMLResponse(html.encode(errors="replace"), status_code, headers)

    def read(self, name: str, work: Callable[[VisiblePool], Values]) -> Values:
        """The values from `work`, and those that every pool's page needs, from one snapshot of the pool."""
        return self.context.queries.read(name, self.rights, lambda pool: pool_values(pool) | work(pool))


def pool_values(pool: VisiblePool) -> Values:
    return {"pool": pool.summary(), "scale": pool.view.rule.display}


async def _page_request(request: Request) -> PageRequest:
    try:
        caller = await request.app.state.context.gate.check_cookie(request)
    except ServiceError as error:
        return PageRequest(request, None, error)
    request.state.caller = caller  # For an error's page.
    return PageRequest(request, caller)


Visit = Annotated[PageRequest, Depends(_page_request)]


async def require_reading_allowed(visit: Visit) -> None:
    """Guards every page but those for signing in and out."""
    if not visit.context.gate.allows_public_reads:
        visit.require_sign_in()
