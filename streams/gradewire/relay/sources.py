"""The relay's partitions of the site's topic, merged by time.

A backlog that was read one partition after another would make nearly every game a late one.
"""

import heapq
from collections import deque
from collections.abc import Callable, Iterable

from aiokafka import TopicPartition

from gradewire.kafka.fetching import Message
from gradewire.worker.feed import Feeds


class SourcePartition:
    """Holds one fetch at most. `end` is how far the partition could be read when it was assigned."""

    def __init__(
        self, partition: TopicPartition, feeds: Feeds, start: int, end: int, fail: Callable[[Exception], None]
    ) -> None:
        self.partition = partition
        self.messages: deque[Message] = deque()
        self.relayed_until = start
        self._fetched_until, self._first_end, self._fail = start, end, fail
        self.feed = feeds.open(partition, self, start, end)

    def fail(self, error: Exception) -> None:
        self._fail(error)

    def take_fetch(self) -> None:
        if taken := self.feed.take(cut_at=0):
            self.messages += taken[0].messages
            self._fetched_until = taken[0].end

    def request_next(self) -> None:
        """Call it straight after `take_fetch` and the merge, before anything is awaited."""
        if not self.messages:
            self.feed.request_next()

    @property
    def next_offset(self) -> int:
        """Of the first record that has not been merged."""
        return self.messages[0].offset if self.messages else self._fetched_until

    @property
    def has_more_to_fetch(self) -> bool:
        return self._fetched_until < max(self._first_end, self.feed.stable_end)

    @property
    def lag(self) -> int:
        return max(0, self.feed.end - self.relayed_until)


def merge_by_time(sources: Iterable[SourcePartition]) -> list[tuple[TopicPartition, Message]]:
    """Take the records in hand, oldest first, until a partition's next fetch could hold an older one."""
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
