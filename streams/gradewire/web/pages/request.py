"""One request for a page: who asks, and the page that they get."""

import time
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from pydantic import BeforeValidator
from starlette.responses import HTMLResponse

from gradewire.queries.pool import VisiblePool
from gradewire.rights import Rights
from gradewire.web import limits
from gradewire.web.access import page_rights
from gradewire.web.context import Context
from gradewire.web.pages import signing, wording
from gradewire.web.pages.templating import templates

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
    def __init__(self, request: Request) -> None:
        self.request = request
        self.context: Context = request.app.state.context
        token, pass_ = self.context.settings.token, request.cookies.get(signing.COOKIE)
        self.signer = signing.Signer(token) if token else None
        self.form_key: str | None = None
        if self.signer and pass_ and self.signer.honours(pass_, time.time()):
            self.form_key = self.signer.form_key(pass_)
        self.may_be_framed = False

    @property
    def trusted(self) -> bool:
        return self.form_key is not None

    @property
    def rights(self) -> Rights:
        return page_rights(self.trusted)

    def for_the_public(self) -> None:
        """For a page that others will read, even in the browser of someone who has signed in."""
        self.form_key = None
        self.may_be_framed = True

    def page(self, template: str, status_code: int = 200, /, **values: Any) -> HTMLResponse:
        html = templates.get_template(f"{template}.html").render(
            here=self.request.scope["path"],
            form_key=self.form_key,
            takes_writes=self.signer is not None,
            **values,
        )
        headers = {
            "Content-Security-Policy": _POLICY + ("" if self.may_be_framed else "; frame-ancestors 'none'"),
            "Cache-Control": "no-store" if self.trusted else "no-cache",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }
        return HTMLResponse(html.encode(errors="replace"), status_code, headers)

    def read(self, name: str, work: Callable[[VisiblePool], Values]) -> Values:
        """What `work` finds in one look at a pool, and what every page of a pool needs."""

        def with_summary(pool: VisiblePool) -> Values:
            summary = pool.summary()
            return {"pool": summary, "scale": wording.scale_of(summary.system), **work(pool)}

        return self.context.queries.read(name, self.rights, with_summary)


Visit = Annotated[PageRequest, Depends()]
