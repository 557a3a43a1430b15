"""Slows down the guessing of tokens."""

import asyncio
import time
from contextlib import suppress
from ipaddress import IPv6Address, IPv6Network

from starlette.exceptions import HTTPException

FREE_GUESSES = 10
SECONDS_A_GUESS = 1.0
LONGEST_WAIT_SECONDS = 5

_MOST_ADDRESSES = 100_000


class GuessLimiter:
    """After a few wrong tokens, an address gets one try a second, and its other tries wait their turn.

    A right token waits too, or the quick answer would give it away. It is not locked out, since a guesser
    may share a proxy's address with everyone else. For one event loop.
    """

    def __init__(self) -> None:
        self._paid_off_at: dict[str, float] = {}  # When each address's wrong guesses will be forgotten.

    async def wait_turn(self, address: str) -> None:
        """Count a try as wrong until `forgive` is called. Raises a 429 if too many are waiting."""
        now, network = time.monotonic(), _network(address)
        paid_off_at = max(self._paid_off_at.get(network, now), now)
        wait = paid_off_at - now - (FREE_GUESSES - 1) * SECONDS_A_GUESS
        if wait > LONGEST_WAIT_SECONDS:
            detail = "too many wrong tokens have come from this address: try again in a few seconds"
            raise HTTPException(429, detail, {"Retry-After": str(LONGEST_WAIT_SECONDS)})
        self._paid_off_at.pop(network, None)  # So that the longest unseen address comes first.
        self._paid_off_at[network] = paid_off_at + SECONDS_A_GUESS
        if len(self._paid_off_at) > _MOST_ADDRESSES:
            del self._paid_off_at[next(iter(self._paid_off_at))]
        if wait > 0:
            await asyncio.sleep(wait)

    def forgive(self, address: str) -> None:
        """Take back the last try from this address, because its token was right."""
        if (network := _network(address)) in self._paid_off_at:
            self._paid_off_at[network] -= SECONDS_A_GUESS


def _network(address: str) -> str:
    """One IPv6 customer has a whole /64 of addresses."""
    if ":" in address:
        with suppress(ValueError):
            parsed = IPv6Address(address)
            return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))
    return address
