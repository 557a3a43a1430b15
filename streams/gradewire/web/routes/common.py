"""The parameters and answers that routes share."""

from collections.abc import Callable
from typing import Annotated, Generic, TypeVar
from urllib.parse import unquote, urlencode

from anyio import to_thread
from fastapi import Depends, Path, Query, Request, Response
from msgspec import Raw, json
from pydantic import AfterValidator, BaseModel, Field

from gradewire.queries.answers import Paged
from gradewire.queries.batching import ROWS_A_QUERY
from gradewire.queries.limits import PAGE_ROWS
from gradewire.queries.pool import VisiblePool
from gradewire.web import limits
from gradewire.web.auth.bearer import api_caller
from gradewire.web.auth.gate import Caller
from gradewire.web.context import Context

T = TypeVar("T")

Segment = Annotated[str, Path(description="Any text, percent-encoded."), AfterValidator(unquote)]
Limit = Annotated[int, Query(ge=1, le=PAGE_ROWS)]
Offset = Annotated[int, Query(ge=0, le=limits.OFFSET)]
Before = Annotated[int | None, Query(ge=0, le=limits.OFFSET, description="As `next` gives it.")]
NextPage = Annotated[
    str | None, Field(description="The next page's URL. Only a null is the end: a short page is not.")
]
PlayerIds = Annotated[list[str], Query(default_factory=list, max_length=limits.PLAYERS_A_CALL)]


class Items(BaseModel, Generic[T]):
    items: list[T]


class ItemPage(Items[T], Generic[T]):
    next: NextPage


class CountedPage(ItemPage[T], Generic[T]):
    total: int | None = Field(description="The rows on all pages. Null where counting would take a scan.")


class ApiRequest:
    """One request to the API, and who made it."""

    def __init__(self, request: Request, caller: Caller) -> None:
        self.request = request
        self.context: Context = request.app.state.context
        self.caller = caller
        self.rights = caller.rights

    def read(self, pool: str, work: Callable[[VisiblePool], T], unmade: bool = False) -> T:
        return self.context.queries.read(pool, self.rights, work, unmade)

    async def read_soon(self, pool: str, work: Callable[[VisiblePool], T], rows: int = 1) -> T:
        """Like `read`, for a route on the event loop. `rows` is the most rows that `work` may read."""
        if rows > ROWS_A_QUERY:
            return await to_thread.run_sync(self.read, pool, work)
        return await self.context.batched_queries.read(pool, self.rights, work)

    def page(self, rows: Paged[T], key: str) -> ItemPage[T]:
        return ItemPage(items=rows.items, next=self._next(rows, key))

    def counted(self, rows: Paged[T]) -> CountedPage[T]:
        return CountedPage(items=rows.items, next=self._next(rows, "offset"), total=rows.total)

    def counted_json(self, rows: Paged[bytes]) -> Response:
        """A `CountedPage` of rows that are JSON already."""
        page = {"items": list(map(Raw, rows.items)), "next": self._next(rows, "offset"), "total": rows.total}
        return json_response(json.encode(page))

    def _next(self, rows: Paged[T], key: str) -> str | None:
        if rows.next is None:
            return None
        kept = [item for item in self.request.query_params.multi_items() if item[0] not in ("around", key)]
        address = str(self.request.url).partition("?")[0]
        return f"{address}?{urlencode([*kept, (key, rows.next)])}"


def json_response(body: bytes) -> Response:
    return Response(body, media_type="application/json")


async def api_request(request: Request) -> ApiRequest:
    return ApiRequest(request, await api_caller(request, request.app.state.context.gate))


Call = Annotated[ApiRequest, Depends(api_request)]
