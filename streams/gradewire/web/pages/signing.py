"""Signing in with the token. The cookie holds a signed pass, never the token. No server keeps state."""

import hmac
import secrets

from starlette.requests import Request

COOKIE = "gradewire_pass"
PASS_SECONDS = 12 * 3600


class Signer:
    """A new token ends every pass that the old one signed."""

    def __init__(self, token: str) -> None:
        self._key = token.encode()

    def issue(self, now: float) -> str:
        body = f"{int(now) + PASS_SECONDS}.{secrets.token_hex(16)}"
        return f"{body}.{self._sign('pass', body)}"

    def honours(self, pass_: str, now: float) -> bool:
        body, _, signature = pass_.rpartition(".")
        return same(signature, self._sign("pass", body)) and now < int(body.partition(".")[0])

    def form_key(self, pass_: str) -> str:
        """Goes in each form. Another site can neither read it nor work it out."""
        return self._sign("form", pass_)

    def _sign(self, purpose: str, body: str) -> str:
        return hmac.new(self._key, _bytes(f"gradewire {purpose} {body}"), "sha256").hexdigest()


def same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(_bytes(given), _bytes(wanted))


def is_cross_site(request: Request) -> bool:
    """Browsers say where a form came from. Over plain HTTP they give only its origin."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def is_https(request: Request) -> bool:
    """True also behind a proxy that ends TLS."""
    return request.url.scheme == "https" or request.headers.get("origin", "").startswith("https://")


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
