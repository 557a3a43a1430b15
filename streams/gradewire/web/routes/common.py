"""The parameters and answers that routes share."""

from collections.abc import Callable
from typing import Annotated, Generic, TypeVar
from urllib.parse import unquote

from fastapi import Depends, Path, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import AfterValidator, BaseModel, Field
from starlette.exceptions import HTTPException

from gradewire.web import limits
from gradewire.web.context import Context
from gradewire.web.read.answers import Slice
from gradewire.web.read.pool import Pool

T = TypeVar("T")

Segment = Annotated[str, Path(description="Any text, percent-encoded."), AfterValidator(unquote)]
Limit = Annotated[int, Query(ge=1, le=limits.PAGE_ROWS)]
Offset = Annotated[int, Query(ge=0, le=limits.OFFSET)]
Before = Annotated[int | None, Query(ge=0, le=limits.OFFSET, description="As `next` gives it.")]
PlayerIds = Annotated[list[str], Query(default_factory=list, max_length=limits.PLAYERS_A_CALL)]

_bearer = HTTPBearer(auto_error=False, scheme_name="token", description="GRADEWIRE_TOKEN")


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The next page's URL. A short page is not the end: a null is.")


class CountedPage(Page[T], Generic[T]):
    total: int | None = Field(description="The rows on all pages. Null where counting would take a scan.")


class Visit:
    """One request, and who made it."""

    def __init__(self, request: Request, trusted: bool) -> None:
        self.request = request
        self.trusted = trusted
        self.context: Context = request.app.state.context

    def read(self, pool: str, work: Callable[[Pool], T], unmade: bool = False) -> T:
        return self.context.library.read(pool, self.trusted, work, unmade)

    def page(self, rows: Slice[T], key: str) -> Page[T]:
        return Page(items=rows.items, next=self._next(rows, key))

    def counted(self, rows: Slice[T]) -> CountedPage[T]:
        return CountedPage(items=rows.items, next=self._next(rows, "offset"), total=rows.total)

    def _next(self, rows: Slice[T], key: str) -> str | None:
        if rows.next is None:
            return None
        return str(self.request.url.remove_query_params("around").include_query_params(**{key: rows.next}))


async def _visit(
    request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Visit:
    visit = Visit(request, trusted=given is not None)
    if request.method == "POST" and not visit.context.settings.token:
        raise HTTPException(403, "writes are off: start the API with GRADEWIRE_TOKEN")
    if given is None and request.method == "POST":
        raise _unauthorized("writing needs the token: send the header Authorization: Bearer TOKEN")
    if given and not visit.context.is_token(_as_sent(given.credentials)):
        raise _unauthorized("the token is wrong")
    return visit


def _as_sent(header: str) -> str:
    return header.encode("latin-1").decode(errors="replace")


def _unauthorized(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


Visitor = Annotated[Visit, Depends(_visit)]
