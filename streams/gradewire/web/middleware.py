"""What every request under /v1 passes through."""

from hashlib import sha256
from urllib.parse import quote, unquote_to_bytes

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class EncodedPaths:
    """Routes on the path with each segment still percent-encoded, so that an id may hold a slash."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        segments = scope["raw_path"].partition(b"?")[0].split(b"/")
        path = "/".join(map(_encoded, segments))
        method = "GET" if scope["method"] == "HEAD" and not path.endswith("/stream") else scope["method"]
        await self._app({**scope, "path": path, "method": method}, receive, send)


def _encoded(raw: bytes) -> str:
    """A segment in canonical form. "." and ".." are encoded too, or a client would resolve them in a link."""
    if raw.isalnum():
        return raw.decode()
    segment = unquote_to_bytes(raw)
    return quote(segment, safe="") if segment.strip(b".") else "%2E" * len(segment)


class ETags:
    """Tags each JSON answer to a GET by its content, and answers 304 to a client that has it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        held: list[Message] = []

        async def tagged(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["X-Content-Type-Options"] = "nosniff"
                is_json = headers.get("content-type") == "application/json"
                if scope["method"] == "GET" and message["status"] == 200 and is_json:
                    held.append(message)
                    return
            elif held:
                start = held.pop()
                if _tag(start, message["body"], Headers(scope=scope)):
                    message = {**message, "body": b""}
                await send(start)
            await send(message)

        await self._app(scope, receive, tagged)


def _tag(start: Message, body: bytes, asked: Headers) -> bool:
    """Add the ETag to a response. If the client already has the body, make it a 304 and return True."""
    headers = MutableHeaders(scope=start)
    tag = headers["ETag"] = f'"{sha256(body).hexdigest()[:24]}"'
    headers["Cache-Control"] = "private, no-cache" if "authorization" in asked else "no-cache"
    headers.add_vary_header("Authorization")
    known = {one.strip().removeprefix("W/") for one in ",".join(asked.getlist("if-none-match")).split(",")}
    if known.isdisjoint({tag, "*"}):
        return False
    start["status"] = 304
    del headers["content-length"], headers["content-type"]
    return True
