"""One API process's copy of the named tokens."""

import asyncio
import logging
import time
from math import inf

from anyio import CapacityLimiter, to_thread

from gradewire.errors import ServiceError
from gradewire.kafka.tokens import Token, TokenTopic

REFRESH_SECONDS = 1.0
TRUSTED_SECONDS = 10.0
"""How long the copy serves while Kafka cannot be asked. After that a revocation might be missed."""

_log = logging.getLogger(__name__)


class KnownTokens:
    """Reads the topic only while named tokens are in use. For one event loop."""

    def __init__(self, topic: TokenTopic) -> None:
        self._topic = topic
        self._by_hash: dict[str, Token] = {}
        self._read_at = self._tried_at = -inf
        self._failure: ServiceError | None = None
        self._reading = asyncio.Lock()
        self._thread = CapacityLimiter(1)

    async def find(self, token_hash: str, max_age: float = REFRESH_SECONDS) -> Token | None:
        """Look a token up in a copy at most `max_age` seconds old, or an older one if Kafka is away.

        Raises `ServiceError` once Kafka has been away for `TRUSTED_SECONDS`.
        """
        asked_at = time.monotonic()
        can_do_without = max_age > 0 and self._reading.locked() and asked_at - self._read_at < TRUSTED_SECONDS
        if asked_at - self._tried_at > max_age and not can_do_without:
            async with self._reading:
                if asked_at - self._tried_at > max_age:
                    await self._refresh()
        if self._failure and time.monotonic() - self._read_at > TRUSTED_SECONDS:
            raise type(self._failure)(*self._failure.args)
        return self._by_hash.get(token_hash)

    async def _refresh(self) -> None:
        started_at = time.monotonic()
        try:
            tokens = await to_thread.run_sync(self._topic.read, limiter=self._thread)
        except ServiceError as error:
            if self._failure is None:
                _log.warning("Named tokens cannot be checked: %s", error)
            self._failure, self._tried_at = error, time.monotonic()
        else:
            self._by_hash = {token.hash: token for token in tokens}
            self._failure, self._read_at, self._tried_at = None, started_at, started_at
