"""Watches whether Kafka and Redis answer, and says which does not."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from gradewire.errors import Halt, KafkaAway, RedisAway
from gradewire.kafka.brokers import Brokers
from gradewire.worker.metrics import Metrics

log = logging.getLogger(__name__)

LOOK_SECONDS = 1.0
ANSWER_SECONDS = 5.0
LOOKS_UNTIL_GONE = 3


class Servers:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self.problems: dict[str, str] = {}

    async def look(self, server: str, ask: Callable[[], Awaitable[object]]) -> bool:
        try:
            await ask()
        except (KafkaAway, RedisAway) as error:
            if server not in self.problems:
                log.warning("%s. Waiting for it", str(error).rstrip("."))
            self.problems[server] = str(error)
        else:
            if self.problems.pop(server, None):
                log.info("%s is back", server)
        self._metrics.server_up.labels(server.lower()).set(server not in self.problems)
        return server not in self.problems

    async def wait_for(self, server: str, ask: Callable[[], Awaitable[object]]) -> None:
        while not await self.look(server, ask):  # noqa: ASYNC110
            await asyncio.sleep(LOOK_SECONDS)

    async def watch(self, server: str, ask: Callable[[], Awaitable[object]]) -> None:
        while True:
            await self.look(server, ask)
            await asyncio.sleep(LOOK_SECONDS)


class TopicWatch:
    """Keeps each topic's count of partitions current. Under a live worker a deleted topic just vanishes."""

    def __init__(self, brokers: Brokers, partitions: dict[str, int]) -> None:
        self._brokers = brokers
        self._partitions = partitions
        self._misses = 0

    async def look(self) -> None:
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                found = await self._brokers.refresh(self._brokers.settings.topics)
        except TimeoutError:
            self._brokers.hang_up()
            raise KafkaAway(f"Kafka at {self._brokers.settings.kafka} is away: it does not answer") from None
        gone = [topic for topic, count in self._partitions.items() if found.get(topic, 0) < count]
        self._misses = self._misses + 1 if gone else 0  # One broker's view may be out of date.
        if self._misses >= LOOKS_UNTIL_GONE:
            raise Halt(
                f"topic {gone[0]} was deleted or made anew under a running worker. Restore it, or send the "
                "events again under a new prefix"
            )
        if not gone:
            self._partitions.update(found)
