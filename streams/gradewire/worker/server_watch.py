"""Watches whether Kafka and Redis answer, and whether the topics still exist and keep their records."""

import asyncio
import logging
import time
from collections.abc import Callable

from gradewire.errors import Halt, KafkaAway, RedisAway
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.topics import correct_topics, ways_to_lose_records
from gradewire.worker.metrics import Metrics

log = logging.getLogger(__name__)

CHECK_SECONDS = 1.0
ANSWER_SECONDS = 5.0
MISSES_UNTIL_GONE = 3
SETTINGS_SECONDS = 15.0
LONGEST_HEARTBEAT_SECONDS = 3_600.0

_COMPACTION_TIMES = ("max.compaction.lag.ms", "segment.ms", "delete.retention.ms")


class ServerWatch:
    """Records which servers are down. Each `ping` runs in a thread, and raises if its server is down."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self.problems: dict[str, str] = {}

    async def wait_for(self, server: str, ping: Callable[[], object]) -> None:
        while not await self._answers(server, ping):  # noqa: ASYNC110
            await asyncio.sleep(CHECK_SECONDS)

    async def watch(self, server: str, ping: Callable[[], object]) -> None:
        while True:
            await self._answers(server, ping)
            await asyncio.sleep(CHECK_SECONDS)

    async def _answers(self, server: str, ping: Callable[[], object]) -> bool:
        try:
            await asyncio.to_thread(ping)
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
        self._settings_due_at = 0.0
        self._warned: set[tuple[str, str]] = set()
        self.heartbeat_seconds = LONGEST_HEARTBEAT_SECONDS
        """How often a compacted topic needs an append, so that Kafka compacts it on time."""

    def check(self) -> None:
        found = self._kafka.partition_counts(self._topics)
        gone = [topic for topic, count in self._partition_counts.items() if found.get(topic, 0) < count]
        self._misses = self._misses + 1 if gone else 0  # One broker's view may be out of date.
        if self._misses >= MISSES_UNTIL_GONE:
            raise Halt(
                f"topic {gone[0]} was deleted or made anew under a running worker. Restore it, or start a "
                "worker again to learn what has been lost"
            )
        if not gone:
            self._partition_counts.update(found)
            if time.monotonic() >= self._settings_due_at:
                self._check_settings()

    def _check_settings(self) -> None:
        times_ms = []
        for topic, found in correct_topics(self._kafka).items():
            losses = ways_to_lose_records(self._topics, topic, found)
            self._metrics.topic_drops_records.labels(topic).set(bool(losses))
            for loss in map(str, losses):
                if (topic, loss) not in self._warned:
                    self._warned.add((topic, loss))
                    log.warning("Topic %s will lose records, because %s", topic, loss)
            if "compact" in found.values.get("cleanup.policy", ""):
                times_ms += [int(found.values[name]) for name in _COMPACTION_TIMES if name in found.values]
        self.heartbeat_seconds = min([LONGEST_HEARTBEAT_SECONDS, *(one / 2_000 for one in times_ms)])
        self._settings_due_at = time.monotonic() + SETTINGS_SECONDS
