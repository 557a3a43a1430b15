"""Who is calling the API, by the request's bearer token."""

from starlette.exceptions import HTTPException
from starlette.requests import Request

from gradewire.rights import PUBLIC, Forbidden
from gradewire.web.auth.gate import Caller, Gate

ANYONE = Caller(PUBLIC)


async def api_caller(request: Request, gate: Gate) -> Caller:
    """Raises 401 for a wrong or missing token, and `Forbidden` for a write that no pool could allow."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    token = token.strip() if scheme.lower() == "bearer" else ""
    is_write = request.method == "POST"
    if is_write and not gate.takes_writes:
        raise Forbidden("writes are off: start the API with GRADEWIRE_TOKEN")
    if not token:
        if is_write:
            raise token_needed("writing")
        if not gate.allows_public_reads:
            raise token_needed("reading")
        return ANYONE
    caller = await gate.check_token(request, token.encode("latin-1").decode(errors="replace"))
    if caller is None:
        raise _unauthorized("the token is wrong")
    if is_write:
        caller.rights.require("scorer", None, "write")
    return caller


def token_needed(what: str) -> HTTPException:
    return _unauthorized(f"{what} needs the token: send the header Authorization: Bearer TOKEN")


def _unauthorized(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
