"""Hands each partition's records to the agent, one fetch at a time and only when it is ready for them."""

import time
from collections.abc import Awaitable, Callable, Mapping, Set
from typing import Protocol

from aiokafka import TopicPartition

from gradewire.errors import ServiceError
from gradewire.kafka import fetching
from gradewire.kafka.fetching import Fetch
from gradewire.worker.polling import Answers, Polled

OFFER_AGAIN_SECONDS = 0.5  # Faust drops the events that it holds in a rebalance.
UNWATCHED_SECONDS = 0.25  # After a longer gap between two fetches, the topic may have been made anew.
SLOW_TRANSACTION_SECONDS = 5.0
SLOW_RATING_SECONDS = 4.0

_FIRST_BATCH_RECORDS = 500
_LEAST_BATCH_RECORDS = 30

Poll = Callable[[Mapping[TopicPartition, int], Set[TopicPartition], int], Awaitable[Answers]]


class Owner(Protocol):
    def fail(self, error: Exception) -> None: ...


class BatchSize:
    """How many records a batch may have. It shrinks while batches are slow, as under a quota."""

    def __init__(self) -> None:
        self.records = min(_FIRST_BATCH_RECORDS, fetching.WORKER_FETCH_RECORDS)

    def adapt(self, records: int, transaction_seconds: float, rating_seconds: float) -> None:
        """Learn from a batch, whether or not its transaction was committed."""
        if transaction_seconds > SLOW_TRANSACTION_SECONDS:
            self.records = min(self.records, max(self.records // 4, _LEAST_BATCH_RECORDS))
        elif rating_seconds > SLOW_RATING_SECONDS:
            self.records = min(self.records, max(self.records // 2, _FIRST_BATCH_RECORDS))
        elif 2 * records > self.records:
            self.records = min(4 * self.records, fetching.WORKER_FETCH_RECORDS)


class Feed:
    """One takeover's place in its partition. The agent's event is the `owner`, which takes the fetch."""

    def __init__(
        self, partition: TopicPartition, owner: Owner, position: int, end: int, on_wanted: Callable[[], None]
    ) -> None:
        self.partition = partition
        self.owner = owner
        self.position = position  # Where the next fetch starts.
        self.stable_end = position
        self.end = end
        self.is_wanted = self.is_open = True
        self._on_wanted = on_wanted
        self._fetch: Fetch | None = None
        self._offered_at = 0.0
        self._answered_at = time.time()
        self._was_unwatched = False

    def receive(self, polled: Polled) -> None:
        self._was_unwatched |= abs(polled.answered_at - self._answered_at) > UNWATCHED_SECONDS
        self._answered_at, self.stable_end = polled.answered_at, polled.stable_end
        self.end = max(self.end, polled.end)
        if polled.fetch.end > polled.fetch.start:
            self._fetch, self.position, self.is_wanted = polled.fetch, polled.fetch.end, False
            self._offered_at = 0.0

    def offer(self) -> bool:
        """Whether the agent should be sent an event now, for a fetch that it has not yet taken."""
        if self._fetch is None or time.monotonic() - self._offered_at < OFFER_AGAIN_SECONDS:
            return False
        self._offered_at = time.monotonic()
        return True

    @property
    def has_fetch(self) -> bool:
        return self._fetch is not None

    def take(self) -> tuple[Fetch, bool] | None:
        """The fetch, and whether the topic could have been replaced before it. None if it has been taken."""
        fetch, self._fetch = self._fetch, None
        if fetch is None:
            return None
        was_unwatched, self._was_unwatched = self._was_unwatched, False
        return fetch, was_unwatched

    def request_next(self) -> None:
        if not self.is_wanted and not self.has_fetch:
            self.is_wanted = True
            self._on_wanted()

    def drop(self) -> None:
        self._fetch, self.is_open = None, False


class Feeds:
    """The feeds of a worker's partitions. A partition with none is paused."""

    def __init__(self) -> None:
        self.batch_size = BatchSize()
        self._feeds: dict[TopicPartition, Feed] = {}
        self._wake: Callable[[], None] = lambda: None

    def open(self, partition: TopicPartition, owner: Owner, position: int, end: int) -> Feed:
        feed = self._feeds[partition] = Feed(partition, owner, position, end, lambda: self._wake())
        self._wake()
        return feed

    def close(self, feed: Feed) -> None:
        feed.drop()
        if self._feeds.get(feed.partition) is feed:
            del self._feeds[feed.partition]

    def has_input(self) -> bool:
        """Whether any partition's records are waiting for the agent. It may be asked from any thread."""
        return any(feed.has_fetch or not feed.is_wanted for feed in list(self._feeds.values()))

    async def fill(self, poll: Poll, wake: Callable[[], None]) -> list[Feed]:
        """Poll once, and give the feeds that have a fetch for the agent. `wake` ends the poll early."""
        self._wake, feeds = wake, dict(self._feeds)
        positions = {partition: feed.position for partition, feed in feeds.items()}
        wanted = {partition for partition, feed in feeds.items() if feed.is_wanted}
        for partition, answer in (await poll(positions, wanted, self.batch_size.records)).items():
            if partition in feeds and self._feeds.get(partition) is feeds[partition]:  # It is still open.
                feed = feeds[partition]
                if isinstance(answer, ServiceError):
                    self.close(feed)
                    feed.owner.fail(answer)
                else:
                    feed.receive(answer)
        return [feed for feed in self._feeds.values() if feed.offer()]
