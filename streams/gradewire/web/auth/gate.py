"""Turns a bearer token, or a sign-in's cookie, into rights."""

import asyncio
import hmac
from contextlib import suppress
from hashlib import scrypt, sha256
from typing import NamedTuple

from anyio import to_thread
from itsdangerous import BadData, URLSafeSerializer
from starlette.requests import Request

from gradewire.errors import ServiceError
from gradewire.kafka.tokens import TOKEN_PREFIX, TokenTopic, hash_token
from gradewire.rights import ADMIN, Rights
from gradewire.settings import Settings
from gradewire.store.tickets import Tickets
from gradewire.web.auth.guesses import GuessLimiter
from gradewire.web.auth.known_tokens import REFRESH_SECONDS, KnownTokens

COOKIE = "gradewire_pass"
SIGN_IN_SECONDS = 12 * 3600

_KAFKA_SECONDS = 4
_REDIS_SECONDS = 2


class Caller(NamedTuple):
    """Someone who has shown a token."""

    rights: Rights
    token_hash: str | None = None
    """None for the API's own token."""
    ticket: str | None = None
    """Identifies the browser's sign-in. None for a bearer token."""


class Gate:
    """For one event loop. Its methods raise `ServiceError` when they cannot tell who is calling."""

    def __init__(self, settings: Settings) -> None:
        self.tokens = TokenTopic(settings, _KAFKA_SECONDS)
        self.tickets = Tickets(settings, _REDIS_SECONDS)
        self.takes_writes = bool(settings.token)
        self.allows_public_reads = settings.public_reads
        self._own_token = settings.token
        # Slow to derive, since whoever holds a cookie can test guesses at the token against it.
        self._signing_key = settings.token and scrypt(
            settings.token.encode(), salt=f"gradewire/{settings.prefix}".encode(), n=2**14, r=8, p=1
        )
        self._known = KnownTokens(self.tokens)
        self._guesses = GuessLimiter()

    def close(self) -> None:
        self.tokens.close()
        self.tickets.close()

    def signer(self, purpose: str) -> URLSafeSerializer:
        """Signs cookies and form fields. Changing the API's own token invalidates every signature."""
        assert self._signing_key, "nobody can sign in to an API that has no token"
        return URLSafeSerializer(self._signing_key, purpose, signer_kwargs={"digest_method": sha256})

    async def check_token(self, request: Request, secret: str) -> Caller | None:
        """None for a wrong token. Raises a 429 when an address has sent too many of those."""
        is_own = hmac.compare_digest(hash_token(secret), hash_token(self._own_token or "")) and bool(secret)
        is_named = secret.startswith(TOKEN_PREFIX) and not is_own
        if is_named and (caller := await self._named(hash_token(secret))):
            return caller  # A named token is too long to guess, so it skips the limit on guesses.
        address = request.client.host if request.client else ""
        await self._guesses.wait_turn(address)
        caller = Caller(ADMIN) if is_own else None
        if is_named:
            caller = await self._named(hash_token(secret), max_age=0)  # The token may have just been made.
        if caller:
            self._guesses.forgive(address)
        return caller

    async def sign_in(self, caller: Caller) -> str:
        """The cookie for a new sign-in."""
        ticket = await to_thread.run_sync(self.tickets.issue, SIGN_IN_SECONDS)
        return self.signer("sign-in").dumps([ticket, caller.token_hash])

    async def sign_out(self, caller: Caller) -> None:
        if caller.ticket:
            await to_thread.run_sync(self.tickets.end, caller.ticket)

    async def check_cookie(self, request: Request) -> Caller | None:
        """None unless the request belongs to a sign-in that is open, by a token that is in force."""
        if not self._own_token or COOKIE not in request.cookies:
            return None
        try:
            ticket, token_hash = self.signer("sign-in").loads(request.cookies[COOKIE])
        except BadData:
            return None
        if not await to_thread.run_sync(self.tickets.holds, ticket):
            return None
        caller = Caller(ADMIN) if token_hash is None else await self._named(token_hash)
        return caller and caller._replace(ticket=ticket)

    async def wait_until_revoked(self, token_hash: str) -> None:
        """Also returns once Kafka has been away for so long that a revocation could have been missed."""
        with suppress(ServiceError):
            while await self._named(token_hash):  # noqa: ASYNC110
                await asyncio.sleep(REFRESH_SECONDS)

    async def _named(self, token_hash: str, max_age: float = REFRESH_SECONDS) -> Caller | None:
        token = await self._known.find(token_hash, max_age)
        return Caller(token.rights, token_hash) if token else None
