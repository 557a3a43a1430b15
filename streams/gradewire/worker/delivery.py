"""The one event that a Faust agent gets for a whole fetch."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Generic, Self, TypeVar

from aiokafka import TopicPartition

from gradewire.kafka.fetching import Fetch

T = TypeVar("T")

BATCHES_IN_MEMORY = 8
"""In a worker. Each topic has as many agents, so a long re-rate holds up no other partition."""

RESEND_SECONDS = 0.5


class Delivery(Generic[T]):
    """A fetch, bound to the takeover that asked for it. It is rated once, however often it is delivered."""

    def __init__(self, place: TopicPartition, fetch: Fetch, rate: Callable[[Fetch], Awaitable[T]]) -> None:
        self.place = place
        self.start = fetch.start
        self._job: Callable[[], Awaitable[T]] | None = partial(rate, fetch)
        self._taken = asyncio.Event()
        self._rating: asyncio.Future[T] | None = None

    async def through(self, send: Callable[[Self], None]) -> T:
        """Have an agent rate it. What that raises is raised here, where it ends the takeover."""
        try:
            while self._rating is None:  # Faust empties its queues in a rebalance.
                send(self)
                with suppress(TimeoutError):
                    async with asyncio.timeout(RESEND_SECONDS):
                        await self._taken.wait()
            return await self._rating
        finally:
            if self._rating:
                self._rating.cancel()
            self._job = self._rating = None  # Each of Faust's agents holds on to its last event.

    async def rate(self) -> None:
        """The agent's part. It never raises, since Faust would drop the event and restart the agent."""
        if self._job and self._rating is None:
            self._rating = asyncio.ensure_future(self._job())
            self._taken.set()
            await asyncio.wait([self._rating])
