"""Short-lived tickets that every API process shares: open sign-ins, and the outcomes of confirmed previews.

Only a ticket that is listed holds. So a wiped Redis ends them all, and can never bring one back.
"""

import secrets
import time

from gradewire.settings import Settings
from gradewire.store.connection import Connection

MOST_TICKETS = 100_000
"""Beyond this, those nearest to their end are dropped."""

CLAIM_SECONDS = 3600
"""Longer than a preview can be confirmed."""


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

    def claim(self, name: str) -> str | None:
        """Claim some work that must be done once. Only the caller who gets the claim is given None.

        Any other caller is given the work's outcome, which is empty while the work is under way.
        """
        key = f"{self._key}:{name}"
        outcome, _ = self._redis.atomically(key, [("GET", key), ("SET", key, "", "NX", "EX", CLAIM_SECONDS)])
        return None if outcome is None else str(outcome.decode())

    def settle_claim(self, name: str, outcome: str | None) -> None:
        """Record the outcome of claimed work. With None, give the claim up to allow a retry."""
        key = f"{self._key}:{name}"
        self._redis.call(
            key, *(("DEL", key) if outcome is None else ("SET", key, outcome, "EX", CLAIM_SECONDS))
        )
