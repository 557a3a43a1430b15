"""The relay's partitions of the site's topic, merged by timestamp.

Reading a backlog one partition after another would make nearly every game a late result.
"""

import heapq
import logging
import time
from collections import deque
from collections.abc import Callable, Iterable

from aiokafka import TopicPartition

from gradewire.kafka.batches import DamagedBatch
from gradewire.kafka.fetching import Message
from gradewire.worker.feed import Feeds

log = logging.getLogger(__name__)

_REFETCH_SECONDS = 1.0


class SourcePartition:
    """Buffers at most one fetch of a partition. `end` is its last stable offset when it was assigned."""

    def __init__(
        self, partition: TopicPartition, feeds: Feeds, start: int, end: int, fail: Callable[[Exception], None]
    ) -> None:
        self.partition = partition
        self.messages: deque[Message] = deque()
        self.relayed_until = start
        self.damage: str | None = None
        """Describes a damaged fetch, until a good one replaces it."""
        self._refetch_at = 0.0
        self._fetched_until, self._first_end, self._fail = start, end, fail
        self.feed = feeds.open(partition, self, start, end)

    def fail(self, error: Exception) -> None:
        self._fail(error)

    def take_fetch(self) -> None:
        """Buffer the feed's fetch. A fetch with a damaged batch is dropped, and repeated after a pause."""
        if not (taken := self.feed.take()):
            return
        fetch, (topic, number) = taken[0], self.partition
        if any(isinstance(message.value, DamagedBatch) for message in fetch.messages):
            damage = f"Kafka sent a damaged batch from partition {number} of {topic}"
            if not self.damage:
                log.warning("%s, at offset %d or soon after. Fetching it again", damage, fetch.start)
            self.damage, self._refetch_at = damage, time.monotonic() + _REFETCH_SECONDS
            self.feed.position = fetch.start
        else:
            self.messages += fetch.messages
            self.damage, self._fetched_until = None, fetch.end

    def request_next(self) -> None:
        """Ask for the next fetch if the buffer is empty.

        Call this straight after `take_fetch` and the merge, before anything is awaited.
        """
        if not self.messages and time.monotonic() >= self._refetch_at:
            self.feed.request_next()

    @property
    def next_offset(self) -> int:
        """The offset of the first record that has not been merged."""
        return self.messages[0].offset if self.messages else self._fetched_until

    @property
    def has_more_to_fetch(self) -> bool:
        return self._fetched_until < max(self._first_end, self.feed.stable_end)

    @property
    def lag(self) -> int:
        return max(0, self.feed.end - self.relayed_until)


def merge_by_time(sources: Iterable[SourcePartition]) -> list[tuple[TopicPartition, Message]]:
    """Take the buffered records, oldest first, until a partition's next fetch could hold an older one."""
    by_partition = {source.partition: source for source in sources}
    if any(source.has_more_to_fetch and not source.messages for source in by_partition.values()):
        return []
    firsts = [(one.messages[0].timestamp, key) for key, one in by_partition.items() if one.messages]
    heapq.heapify(firsts)
    merged = []
    while firsts:
        source = by_partition[heapq.heappop(firsts)[1]]
        merged.append((source.partition, source.messages.popleft()))
        if source.messages:
            heapq.heappush(firsts, (source.messages[0].timestamp, source.partition))
        elif source.has_more_to_fetch:
            break
    return merged
