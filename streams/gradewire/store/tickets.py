"""Short-lived tickets that all API processes share: open sign-ins, and the outcomes of confirmed previews.

A ticket is valid only while Redis lists it. So wiping Redis ends every ticket, and never revives one.
"""

import secrets
import time

from gradewire.settings import Settings
from gradewire.store.connection import Connection

MOST_TICKETS = 100_000
"""Beyond this number, the tickets that expire soonest are dropped."""

CLAIM_SECONDS = 3600
"""A claim must outlast the time in which its preview can be confirmed."""


class Tickets:
    """A sorted set of tickets, scored by expiry time. Thread-safe. Any method can raise `RedisAway`."""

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
        """Remove a ticket, and return whether it was listed.

        Of two concurrent callers, only one gets True.
        """
        return bool(self._redis.call(self._key, "ZREM", self._key, ticket))

    def claim(self, name: str) -> str | None:
        """Claim work that must be done only once. Returns None to the caller who wins the claim.

        Any other caller gets the work's outcome, which is an empty string while the work is under way.
        """
        key = f"{self._key}:{name}"
        outcome, _ = self._redis.atomically(key, [("GET", key), ("SET", key, "", "NX", "EX", CLAIM_SECONDS)])
        return None if outcome is None else str(outcome.decode())

    def settle_claim(self, name: str, outcome: str | None) -> None:
        """Record the outcome of claimed work. An outcome of None releases the claim, to allow a retry."""
        key = f"{self._key}:{name}"
        self._redis.call(
            key, *(("DEL", key) if outcome is None else ("SET", key, outcome, "EX", CLAIM_SECONDS))
        )
