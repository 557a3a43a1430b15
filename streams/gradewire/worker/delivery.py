"""The one event that a Faust agent gets for a whole fetch."""

import asyncio
from collections.abc import Awaitable, Callable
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
        self.fetch = fetch
        self._rate = rate
        self._rating: asyncio.Future[asyncio.Future[T]] = asyncio.get_running_loop().create_future()

    async def through(self, send: Callable[[Self], None]) -> T:
        """Have an agent rate it. What that raises is raised here, where it ends the takeover."""
        try:
            while not self._rating.done():  # Faust empties its queues in a rebalance.
                send(self)
                await asyncio.wait([self._rating], timeout=RESEND_SECONDS)
            return await self._rating.result()
        finally:
            if not self._rating.cancel():
                self._rating.result().cancel()

    async def rate(self) -> None:
        """The agent's part. It never raises, since Faust would drop the event and restart the agent."""
        if not self._rating.done():
            rating = asyncio.ensure_future(self._rate(self.fetch))
            self._rating.set_result(rating)
            await asyncio.wait([rating])
