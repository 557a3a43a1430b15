"""Decides what a request may do and see. No other code turns a token or a sign-in into `Rights`."""

from starlette.exceptions import HTTPException
from starlette.requests import Request

from gradewire.rights import ADMIN, PUBLIC, Rights
from gradewire.web.context import Context


def api_rights(request: Request, context: Context) -> Rights:
    """Raises 401 for a wrong token, and 401 or 403 for a write that is not allowed."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    has_token = scheme.lower() == "bearer" and bool(token.strip())
    if request.method == "POST" and not context.settings.token:
        raise HTTPException(403, "writes are off: start the API with GRADEWIRE_TOKEN")
    if request.method == "POST" and not has_token:
        raise _unauthorized("writing needs the token: send the header Authorization: Bearer TOKEN")
    if has_token and not context.is_token(token.strip().encode("latin-1").decode(errors="replace")):
        raise _unauthorized("the token is wrong")
    return ADMIN if has_token else PUBLIC


def page_rights(is_signed_in: bool) -> Rights:
    return ADMIN if is_signed_in else PUBLIC


def _unauthorized(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
