"""The page on which officers make and revoke tokens."""

from typing import Any

from anyio import to_thread
from fastapi import APIRouter
from starlette.responses import RedirectResponse, Response

from gradewire.rights import ADMIN, ROLES, Rights, TokenError
from gradewire.web.auth.keeper import TokenKeeper
from gradewire.web.pages.desk.forms import SignedIn, read_signed_form, text_of
from gradewire.web.pages.request import PageRequest

_POOLS_OFFERED = 100

router = APIRouter()


@router.get("/tokens")
def tokens(visit: SignedIn) -> Response:
    return _page(visit)


@router.post("/tokens")
async def add_token(visit: SignedIn) -> Response:
    """It answers with the page itself, as a redirect would have to carry the token in its address."""
    form = await read_signed_form(visit)
    chosen = [pool for pool in form.getlist("pool") if isinstance(pool, str)]
    pools = (*chosen, *text_of(form, "other_pools").replace(",", " ").split())
    role = next((role for role in ROLES if role == form.get("role")), None)
    rights = Rights(text_of(form, "name"), role, pools)

    def add() -> Response:
        try:
            if bool(pools) == ("every_pool" in form):
                raise TokenError("choose either some pools, or every pool")
            visit.start_sending()
            return _page(visit, made=rights, secret=_keeper(visit).add(rights))
        except TokenError as error:
            return _page(visit, 422, given=rights, problem=str(error))

    return await to_thread.run_sync(add, limiter=visit.context.sending)


@router.post("/tokens/revoke")
async def revoke_token(visit: SignedIn) -> Response:
    name = text_of(await read_signed_form(visit), "name")

    def revoke() -> Response:
        visit.start_sending()
        try:
            _keeper(visit).revoke(name)
        except TokenError as error:
            return _page(visit, 422, problem=str(error))
        return RedirectResponse("/tokens", 303)

    return await to_thread.run_sync(revoke, limiter=visit.context.sending)


def _keeper(visit: PageRequest) -> TokenKeeper:
    return TokenKeeper(visit.context.gate.tokens, visit.rights)


def _page(visit: PageRequest, status: int = 200, **values: Any) -> Response:
    rights, tokens = visit.rights, _keeper(visit).tokens()
    pools = rights.pools or visit.context.queries.pool_names(rights, _POOLS_OFFERED)
    defaults = {"given": Rights("", "scorer"), "problem": None, "made": None, "secret": None}
    roles = ROLES if rights == ADMIN else ROLES[:-1]
    return visit.page("desk/tokens", status, tokens=tokens, pools=pools, roles=roles, **defaults | values)
