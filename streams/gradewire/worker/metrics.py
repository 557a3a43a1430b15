"""A worker's Prometheus metrics. Counters are updated once per batch, and no label names a player."""

import time
from collections import Counter as Tally
from collections.abc import Mapping, Sequence
from typing import NamedTuple, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics

from gradewire.engine.tables import Batch, Outcome
from gradewire.kafka.fetching import Message
from gradewire.kafka.routing import Routes

_SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)


class BatchCounts(NamedTuple):
    records: int = 0
    outcomes: Mapping[str, int] = {}
    grades: Mapping[str, int] = {}
    first_timestamp_ms: int = -1  # Negative if there is none.


def count_batch(routes: Routes, batch: Batch, messages: Sequence[Message]) -> BatchCounts:
    outcomes: Tally[str] = Tally(batch.outcomes)
    outcomes.update(refused=len(routes.rejections), forwarded=len(routes.forwards))
    grades = {"official": len(batch.official), "provisional": len(batch.provisional)}
    return BatchCounts(len(messages), outcomes, grades, messages[0].timestamp if messages else -1)


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        events = self._counter("events", "Input records, by what became of them.", "outcome")
        grades = self._counter("grades", "Updates and tombstones published.", "status")
        self._events = {name: events.labels(name) for name in (*get_args(Outcome), "forwarded")}
        self._grades = {name: grades.labels(name) for name in ("official", "provisional")}
        self.takeovers = self._counter("takeovers", "Times that a partition was taken over.")
        self._latency = self._histogram("input_to_output", "From a batch's first record to its publication.")
        self._batch = self._histogram("batch", "From a fetch to its tables being stored.")
        self._commit = self._histogram("commit", "A batch's Kafka transaction.")
        self._store = self._histogram("store", "A batch's writes to Redis.")
        self.lag = self._gauge("lag", "Offsets that are not yet in the tables.", "topic", "partition")
        self.stalled = self._gauge("stalled_seconds", "Time with work but no progress.", "topic", "partition")
        self.server_up = self._gauge("server_up", "Whether Kafka or Redis answers.", "server")
        self.topic_drops_records = self._gauge(
            "topic_drops_records", "Whether Kafka deletes records that must be kept.", "topic"
        )
        self.ready = self._gauge("ready", "What /readyz says.")

    def published(self, counts: BatchCounts, seconds: float) -> None:
        for counters, amounts in ((self._events, counts.outcomes), (self._grades, counts.grades)):
            for name, amount in amounts.items():
                if amount:
                    counters[name].inc(amount)
        self._commit.observe(seconds)
        if counts.first_timestamp_ms >= 0:
            self._latency.observe(max(0.0, time.time() - counts.first_timestamp_ms / 1000))

    def stored(self, seconds: float, batch_seconds: float) -> None:
        self._store.observe(seconds)
        self._batch.observe(batch_seconds)

    def _counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(f"gradewire_{name}", text, labels, registry=self.registry)

    def _gauge(self, name: str, text: str, *labels: str) -> Gauge:
        return Gauge(f"gradewire_{name}", text, labels, registry=self.registry)

    def _histogram(self, name: str, text: str) -> Histogram:
        return Histogram(f"gradewire_{name}_seconds", text, buckets=_SECONDS, registry=self.registry)
