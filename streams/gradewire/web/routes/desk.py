"""The grading officer's routes: changes, a pool's log and setup, and tokens. They all need a token."""

from typing import Annotated, Any, TypeVar

from anyio import to_thread
from fastapi import APIRouter, Depends, Path, Query, Response
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from gradewire.changes.desk import ChangeReport
from gradewire.changes.kinds import AnyChange
from gradewire.events.fields import POOL_NAME, Id, Time
from gradewire.events.parse import explain
from gradewire.events.times import format_date
from gradewire.ingest.export.grades import GradeChoice, lines_of
from gradewire.ingest.export.sheets import as_json
from gradewire.queries.change_log import LogEntry
from gradewire.queries.events import EventDetail
from gradewire.queries.setup import StandingChange
from gradewire.queries.verification import Verification, verify_pool
from gradewire.rights import Rights
from gradewire.web import limits
from gradewire.web.auth.bearer import token_needed
from gradewire.web.auth.keeper import ListedToken, NewToken, TokenKeeper, TokenName, TokenSecret
from gradewire.web.openapi import FOR_TOKENS, json_body
from gradewire.web.problems import Invalid
from gradewire.web.routes.common import (
    ApiRequest,
    Before,
    Call,
    ItemPage,
    Items,
    Limit,
    Segment,
    json_response,
)
from gradewire.web.routes.writes import read_body

T = TypeVar("T")

router = APIRouter(prefix="/v1", tags=[FOR_TOKENS])
_change: TypeAdapter[AnyChange] = TypeAdapter(AnyChange)

PoolPath = Annotated[str, Path(pattern=f"^{POOL_NAME}$")]


class ExportQuery(BaseModel):
    """The flags of `gradewire export`."""

    official: bool = False
    list: Time | None = None
    edition: Annotated[int, Field(ge=1)] | None = None
    at: Time | None = None
    partnerships: bool = False
    season: Annotated[int | None, Field(ge=1)] = None
    state: bool = False


async def _with_a_token(call: Call) -> ApiRequest:
    if call.rights.role is None:
        raise token_needed("this")
    return call


TokenCall = Annotated[ApiRequest, Depends(_with_a_token)]


@router.post("/pools/{pool}/changes", openapi_extra=json_body("Change"))
async def change_pool(call: TokenCall, pool: PoolPath, dry_run: bool = False) -> ChangeReport:
    """Make one of the officer's changes, and wait for it. With dry_run, learn who would move."""
    change = await _parsed(call, _change)
    threads = call.context.uploading if dry_run else call.context.waiting
    desk = call.context.writer.desk(call.rights)
    return await to_thread.run_sync(
        desk.change, pool, change, dry_run, limiter=threads, abandon_on_cancel=True
    )


@router.get("/pools/{pool}/changes")
def standing_changes(call: TokenCall, pool: PoolPath) -> Items[StandingChange]:
    """The latest 20 changes that can be undone by their id, apart from voids and what files brought."""
    return Items(items=call.context.writer.desk(call.rights).standing_changes(pool))


@router.get("/pools/{pool}/events/{id}")
def event(call: TokenCall, pool: PoolPath, id: Segment) -> EventDetail:
    """Any event by its id, with whose results a void, an exclusion or a merge touched."""
    return call.context.writer.desk(call.rights).event(pool, id)


@router.get("/pools/{pool}/log")
def log(call: TokenCall, pool: PoolPath, limit: Limit = 50, before: Before = None) -> ItemPage[LogEntry]:
    """Who changed the pool, when and how, newest first."""
    return call.page(call.context.writer.desk(call.rights).log(pool, limit, before), "before")


@router.get("/players/{player}/pools")
def pools_with_player(call: TokenCall, player: Segment) -> Items[str]:
    """The officer's pools that know this id, with or without a grade: those from which to erase it."""
    return Items(items=call.context.writer.desk(call.rights).pools_with(player))


@router.get("/pools/{pool}/setup")
def setup(call: TokenCall, pool: PoolPath, player: Annotated[Id | None, Query()] = None) -> dict[str, Any]:
    """What `gradewire pool` shows of a pool, or `gradewire player` of a player."""
    return call.context.writer.desk(call.rights).setup(pool, player)


@router.get("/pools/{pool}/export", response_model=list[dict[str, Any]])
def export(call: TokenCall, pool: PoolPath, asked: Annotated[ExportQuery, Query()]) -> Response:
    """What `gradewire export --format json` prints: every grade with its player's details."""
    call.rights.require("reader", pool, "export the grades")
    list_, at = (None if time is None else format_date(time) for time in (asked.list, asked.at))
    choice = GradeChoice(asked.official, list_, asked.edition, at, asked.partnerships, asked.season)
    return json_response(
        as_json(call.read(pool, lambda visible: lines_of(visible.view, choice, asked.state)))
    )


@router.get("/pools/{pool}/verify")
async def verify(call: TokenCall, pool: PoolPath) -> Verification:
    """Recompute the pool from its results, and compare, as `gradewire verify` does."""
    call.rights.require("officer", pool, "verify the pool")
    return await to_thread.run_sync(call.read, pool, verify_pool, limiter=call.context.uploading)


@router.get("/tokens")
def tokens(call: TokenCall) -> Items[ListedToken]:
    """The tokens that the caller may revoke."""
    return Items(items=[ListedToken(**token.public_fields()) for token in _keeper(call).tokens()])


@router.post("/tokens", openapi_extra=json_body("NewToken"))
async def add_token(call: TokenCall) -> TokenSecret:
    """Make a token. This answer is the only place where it is ever shown."""
    keeper, new = _keeper(call), await _parsed(call, TypeAdapter(NewToken))
    rights = Rights(new.name, new.role, tuple(new.pools))
    return TokenSecret(token=await to_thread.run_sync(keeper.add, rights, limiter=call.context.sending))


@router.post("/tokens/revoke", openapi_extra=json_body("TokenName"))
async def revoke_token(call: TokenCall) -> TokenName:
    """End a token within seconds, with its sign-ins and streams."""
    keeper, token = _keeper(call), await _parsed(call, TypeAdapter(TokenName))
    await to_thread.run_sync(keeper.revoke, token.name, limiter=call.context.sending)
    return token


def _keeper(call: ApiRequest) -> TokenKeeper:
    return TokenKeeper(call.context.gate.tokens, call.rights)


async def _parsed(call: ApiRequest, shape: TypeAdapter[T]) -> T:
    """FastAPI would read a body of any size, and before it looks at the token."""
    try:
        return shape.validate_json(await read_body(call.request, limits.BODY_BYTES))
    except ValidationError as error:
        raise Invalid(explain(error)) from None
