"""What one API process shares between its requests."""

from collections.abc import Iterator
from contextlib import contextmanager

from anyio import CapacityLimiter
from starlette.exceptions import HTTPException

from gradewire.queries.batching import BatchedQueries
from gradewire.queries.service import QueryService
from gradewire.settings import Settings
from gradewire.store.connection import Connection
from gradewire.store.reader import Reader
from gradewire.web import limits
from gradewire.web.auth.gate import Gate
from gradewire.web.health_reports import HealthReports
from gradewire.web.known_partitions import KnownPartitions
from gradewire.web.metrics import ApiMetrics
from gradewire.web.stream.topics import GradeTopics
from gradewire.web.writing import Writer


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._partitions = KnownPartitions(settings)
        reader = Reader(settings, limits.REDIS_SECONDS, limits.PATIENCE_SECONDS)
        self.queries = QueryService(reader, self._partitions.with_changelogs)
        self.gate = Gate(settings)
        self.batched_queries = BatchedQueries(self.queries)
        self.watched_redis = Connection(settings, limits.REDIS_SECONDS)
        self.metrics = ApiMetrics(self.watched_redis)
        self.metrics.streams.set_function(lambda: self._streams)
        self.health_reports = HealthReports()
        self.writer = Writer(settings, self.queries)
        # Each kind of write has its own threads, so that it cannot hold up other writes or any reads.
        self.sending, self.waiting, self.uploading = map(CapacityLimiter, (32, 64, 4))
        self.scanning = CapacityLimiter(2)  # For reads that go through a whole pool.
        self._topics: GradeTopics | None = None
        self._streams = 0
        self._waiting_bytes = 0

    @contextmanager
    def waiting_place(self, body_bytes: int) -> Iterator[None]:
        """Reserve memory for a body sent with wait=true, whose answer needs far more than the body does.

        Raises a 503 if there is no room. A body over the whole limit is admitted if no other large body is
        waiting.
        """
        counted = body_bytes if body_bytes > limits.SMALL_BODY_BYTES else 0
        if counted and self._waiting_bytes and self._waiting_bytes + counted > limits.WAITING_BYTES:
            raise HTTPException(
                503,
                f"this server is waiting for other large bodies, and its limit is {limits.WAITING_BYTES:,} "
                "bytes in all. Nothing was sent: try again shortly, or leave out wait=true",
            )
        self._waiting_bytes += counted
        try:
            yield
        finally:
            self._waiting_bytes -= counted

    @contextmanager
    def stream_place(self) -> Iterator[GradeTopics]:
        if self._streams >= limits.STREAMS:
            raise HTTPException(503, f"this server has {limits.STREAMS:,} open streams, the limit")
        if self._topics is None or self._topics.stopped:
            self._topics = GradeTopics(self.settings)
        topics = self._topics
        self._streams += 1
        topics.streams += 1
        try:
            yield topics
        finally:
            self._streams -= 1
            topics.streams -= 1

    def end_streams(self) -> None:
        if self._topics:
            self._topics.stop()

    def close(self) -> None:
        for client in self.writer, self.gate, self._partitions, self.watched_redis, self.queries.reader:
            client.close()
