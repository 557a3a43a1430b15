"""What the API serves at /metrics: its own requests, and how full Redis is. No pool or player is named."""

import time
from collections.abc import Iterator
from contextlib import suppress

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gradewire.errors import RedisAway
from gradewire.store.connection import Connection

_SECONDS = (0.002, 0.01, 0.05, 0.25, 1, 5, 30)


class ApiMetrics:
    def __init__(self, redis: Connection | None) -> None:
        self.registry = registry = CollectorRegistry()
        self.requests = Counter("gradewire_api_requests", "Answers.", ["route", "status"], registry=registry)
        self.seconds = Histogram(
            "gradewire_api_seconds",
            "Time until an answer starts.",
            ["route"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.streams = Gauge("gradewire_api_streams", "Open streams.", registry=registry)
        registry.register(_RedisMemory(redis))

    def measuring(self, app: ASGIApp, unnamed: str) -> ASGIApp:
        """Count an application's answers by the pattern of their route, or as `unnamed` if none matched."""

        async def measured(scope: Scope, receive: Receive, send: Send) -> None:
            started = time.perf_counter()

            async def counted(message: Message) -> None:
                if message["type"] == "http.response.start":
                    route = getattr(scope.get("route"), "path", unnamed)
                    self.requests.labels(route, message["status"]).inc()
                    self.seconds.labels(route).observe(time.perf_counter() - started)
                await send(message)

            await app(scope, receive, counted)

        return measured


class _RedisMemory(Collector):
    """Asks Redis at each scrape, and gives no samples while Redis is away."""

    def __init__(self, redis: Connection | None) -> None:
        self._redis = redis

    def collect(self) -> Iterator[GaugeMetricFamily]:
        used = GaugeMetricFamily(
            "gradewire_redis_used_bytes", "The memory that Redis uses.", labels=["server"]
        )
        limit = GaugeMetricFamily(
            "gradewire_redis_limit_bytes", "Its maxmemory, or else its machine's memory.", labels=["server"]
        )
        with suppress(RedisAway):
            for server, info in self._redis.memory().items() if self._redis else ():
                used.add_metric([server], info["used_memory"])
                if most := info.get("maxmemory") or info.get("total_system_memory"):
                    limit.add_metric([server], most)
        yield from (used, limit)
