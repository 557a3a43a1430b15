"""Short-lived tickets that every API process shares: open sign-ins, and previews that await confirming.

Only a ticket that is listed holds. So a wiped Redis ends them all, and can never bring one back.
"""

import secrets
import time

from gradewire.settings import Settings
from gradewire.store.connection import Connection

MOST_TICKETS = 100_000
"""Beyond this, those nearest to their end are dropped."""


class Tickets:
    """One sorted set, scored by each ticket's end. Thread-safe. Every method raises `RedisAway`."""

    def __init__(self, settings: Settings, timeout_seconds: float) -> None:
        self._redis = Connection(settings, timeout_seconds)
        self._key = f"{settings.prefix}:tickets"

    def close(self) -> None:
        self._redis.close()

    def issue(self, seconds: int) -> str:
        ticket, now = secrets.token_hex(16), int(time.time())
        self._redis.atomically(
            self._key,
            [
                ("ZREMRANGEBYSCORE", self._key, "-inf", now),
                ("ZREMRANGEBYRANK", self._key, 0, -MOST_TICKETS),
                ("ZADD", self._key, now + seconds, ticket),
            ],
        )
        return ticket

    def holds(self, ticket: str) -> bool:
        end = self._redis.call(self._key, "ZSCORE", self._key, ticket)
        return end is not None and float(end) > time.time()

    def end(self, ticket: str) -> bool:
        """Whether it was still listed. Of two callers at once, only one is told so."""
        return bool(self._redis.call(self._key, "ZREM", self._key, ticket))
