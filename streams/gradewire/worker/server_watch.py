"""Watches whether Kafka and Redis answer, and whether the topics are still fit to use."""

import asyncio
import logging
import time
from collections.abc import Callable

from gradewire.errors import Halt, KafkaAway, RedisAway
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.topics import ways_to_lose_records
from gradewire.worker.metrics import Metrics

log = logging.getLogger(__name__)

LOOK_SECONDS = 1.0
ANSWER_SECONDS = 5.0
LOOKS_UNTIL_GONE = 3
RETENTION_SECONDS = 60.0


class ServerWatch:
    """Each `ask` blocks, runs in a thread, and raises if its server is away."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self.problems: dict[str, str] = {}

    async def wait_for(self, server: str, ask: Callable[[], object]) -> None:
        while not await self._answers(server, ask):  # noqa: ASYNC110
            await asyncio.sleep(LOOK_SECONDS)

    async def watch(self, server: str, ask: Callable[[], object]) -> None:
        while True:
            await self._answers(server, ask)
            await asyncio.sleep(LOOK_SECONDS)

    async def _answers(self, server: str, ask: Callable[[], object]) -> bool:
        try:
            await asyncio.to_thread(ask)
        except (KafkaAway, RedisAway) as error:
            if server not in self.problems:
                log.warning("%s. Waiting for it", str(error).rstrip("."))
            self.problems[server] = str(error)
        else:
            if self.problems.pop(server, None):
                log.info("%s is back", server)
        self._metrics.server_up.labels(server.lower()).set(server not in self.problems)
        return server not in self.problems


class TopicWatch:
    """Keeps `partition_counts` current, and notices a topic that was deleted or that drops its records."""

    def __init__(self, kafka: KafkaCluster, partition_counts: dict[str, int], metrics: Metrics) -> None:
        self._kafka = kafka
        self._topics = kafka.settings.topics
        self._partition_counts = partition_counts
        self._metrics = metrics
        self._misses = 0
        self._retention_due_at = 0.0
        self._warned: set[tuple[str, str]] = set()

    def look(self) -> None:
        found = self._kafka.partition_counts(self._topics)
        gone = [topic for topic, count in self._partition_counts.items() if found.get(topic, 0) < count]
        self._misses = self._misses + 1 if gone else 0  # One broker's view may be out of date.
        if self._misses >= LOOKS_UNTIL_GONE:
            raise Halt(
                f"topic {gone[0]} was deleted or made anew under a running worker. Restore it, or send the "
                "events again under a new prefix"
            )
        if not gone:
            self._partition_counts.update(found)
            if time.monotonic() >= self._retention_due_at:
                self._check_retention()

    def _check_retention(self) -> None:
        """A topic that Kafka made for a sender who came before any worker keeps records for a week."""
        topics = self._topics
        for topic, config in self._kafka.topic_settings(
            [topics.games, topics.sessions, topics.homes]
        ).items():
            problems = ways_to_lose_records(topics, topic, config)
            self._metrics.topic_drops_records.labels(topic).set(bool(problems))
            for problem in problems:
                if (topic, problem) not in self._warned:
                    self._warned.add((topic, problem))
                    log.warning("Topic %s will lose records that a replay needs, because %s", topic, problem)
        self._retention_due_at = time.monotonic() + RETENTION_SECONDS
