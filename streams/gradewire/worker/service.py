"""Wires a worker together, and runs it until it is told to stop."""

import asyncio
import logging
import os
import secrets
import signal
import socket
import time
from collections.abc import Coroutine
from contextlib import AsyncExitStack, suppress
from importlib.metadata import version
from typing import Any

from gradewire.engine.cache import Allowance
from gradewire.errors import Halt, ServiceError
from gradewire.kafka.brokers import Brokers
from gradewire.kafka.homes import Homes
from gradewire.kafka.topics import ensure_topics
from gradewire.settings import Home, Settings
from gradewire.store.connection import Connection
from gradewire.store.presence import Presence, announce, withdraw
from gradewire.store.reader import Reader
from gradewire.worker import probes
from gradewire.worker.delivery import BATCHES_IN_MEMORY
from gradewire.worker.faust_app import Group
from gradewire.worker.metrics import Metrics
from gradewire.worker.output import Packer
from gradewire.worker.partition import Complaints, Partition
from gradewire.worker.pool_health import PoolHealth
from gradewire.worker.runtime import tuned_loop
from gradewire.worker.servers import ANSWER_SECONDS, Servers, TopicWatch
from gradewire.worker.takeover import Shared

log = logging.getLogger(__name__)

CACHE_BYTES = 140_000_000
REDIS_SECONDS = 15.0
REPORT_SECONDS = 0.1
FINISH_SECONDS = 20.0
LEAVE_SECONDS = 5.0
OUT_OF_GROUP_SECONDS = 600.0


def run(settings: Settings) -> None:
    """Raises `Halt` when a person is needed."""
    loop = tuned_loop()
    asyncio.set_event_loop(loop)
    loop.run_until_complete(Worker(settings).run())


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._metrics = Metrics()
        self._health = probes.Health()
        self._servers = Servers(self._metrics)
        self._complaints = Complaints()
        self._redis = Connection(settings, ANSWER_SECONDS)
        self._pool_health = PoolHealth(Reader(settings, patience_seconds=0))
        self._metrics.registry.register(self._pool_health)
        self._partitions: dict[Home, tuple[Partition, asyncio.Task[None]]] = {}
        self._group: Group | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._stopping = asyncio.Event()
        self._failure: BaseException | None = None
        address = probes.serve(settings, self._health, self._metrics.registry)
        name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
        self._presence = Presence(name, version("gradewire"), address, [], [], 0)

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(self._stopping.set))
        log.info("Worker %s has its metrics and probes at http://%s", self._presence.id, self._presence.http)
        async with AsyncExitStack() as connections:
            self._spawn(self._report())
            self._spawn(self._servers.watch("Redis", self._announce))
            self._spawn(self._pool_health.keep_current())
            self._spawn(self._start(connections))
            await self._stopping.wait()
            await self._stop()
        if self._failure:
            raise self._failure

    async def _start(self, connections: AsyncExitStack) -> None:
        settings = self._settings
        brokers, counts = Brokers(settings), dict[str, int]()
        homes = Homes(brokers)

        async def prepare() -> None:
            await connections.enter_async_context(brokers)
            counts.update(await ensure_topics(brokers))
            await homes.refresh()

        await self._servers.wait_for("Kafka", prepare)
        self._spawn(self._servers.watch("Kafka", TopicWatch(brokers, counts).look))
        group = self._group = Group(settings, lambda assigned: self._assign(assigned, shared, group))
        redis, slots = Connection(settings, REDIS_SECONDS), asyncio.Semaphore(BATCHES_IN_MEMORY)
        packer, memory = Packer(settings.topics, counts), Allowance(CACHE_BYTES)
        shared = Shared(
            settings, redis, homes, packer, self._metrics, self._pool_health, slots, memory, group.send
        )
        await group.join()

    def _assign(self, assigned: set[Home], shared: Shared, group: Group) -> None:
        """A partition that stays is not disturbed. If another had it meanwhile, it finds itself fenced."""
        if self._stopping.is_set():
            return
        for home in self._partitions.keys() - assigned:
            self._partitions.pop(home)[1].cancel()
            self._pool_health.drop(home)
            for gauge in (self._metrics.lag, self._metrics.stalled):
                gauge.remove(*self._labels(home))
        for home in sorted(assigned - self._partitions.keys()):
            partition = Partition(shared, home, group.is_ours, self._complaints)
            self._partitions[home] = (partition, self._spawn(partition.keep()))
        log.info("This worker has %d of the partitions", len(assigned))

    async def _report(self) -> None:
        """Keeps the probes and gauges current, and gives up on a group that is lost for good."""
        in_group_at = time.monotonic()
        while True:
            self._health.beat()
            self._health.problems = self._problems()
            self._metrics.ready.set(not self._health.problems)
            for home, (partition, _) in self._partitions.items():
                self._metrics.stalled.labels(*self._labels(home)).set(round(partition.stalled_seconds(), 1))
                self._metrics.lag.labels(*self._labels(home)).set(partition.lag)
            if not self._group or self._group.settled or "Kafka" in self._servers.problems:
                in_group_at = time.monotonic()
            elif time.monotonic() - in_group_at > OUT_OF_GROUP_SECONDS:
                raise Halt(f"the worker has not been able to join group {self._settings.group}")
            if self._group and (crash := self._group.crash) and not self._stopping.is_set():
                raise Halt(f"the worker has lost group {self._settings.group} ({crash!r}): start it again")
            await asyncio.sleep(REPORT_SECONDS)

    def _problems(self) -> list[str]:
        if self._stopping.is_set():
            return ["the worker is stopping"]
        if self._servers.problems:
            return list(self._servers.problems.values())
        if self._group and (refusal := self._group.refusal):
            kept_out = f"Kafka keeps the worker out of group {self._settings.group}: {refusal}"
            self._complaints.add(kept_out)
            return [kept_out]
        if not (self._group and self._group.settled):
            return ["the worker is joining its group"]
        return [problem for partition, _ in self._partitions.values() if (problem := partition.problem)]

    async def _announce(self) -> None:
        self._presence.partitions = sorted(self._partitions)
        self._presence.problems = self._health.problems[:10]
        await asyncio.to_thread(announce, self._redis, self._settings.prefix, self._presence)

    async def _stop(self) -> None:
        """Finish the batches in hand, and leave the group so that the others need not wait for a timeout."""
        for partition, _ in self._partitions.values():
            partition.stop()
        if self._partitions:
            patience = LEAVE_SECONDS if self._servers.problems else FINISH_SECONDS
            await asyncio.wait([task for _, task in self._partitions.values()], timeout=patience)
        for task in self._tasks:
            task.cancel()
        with suppress(TimeoutError, ServiceError):
            async with asyncio.timeout(LEAVE_SECONDS):
                if self._group:
                    await self._group.leave()
                await asyncio.to_thread(withdraw, self._redis, self._settings.prefix, self._presence.id)
        log.info("The worker has stopped")

    def _spawn(self, job: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._failure = self._failure or error
            self._stopping.set()

    def _labels(self, home: Home) -> tuple[str, int]:
        return self._settings.topics.input(home.kind), home.partition
