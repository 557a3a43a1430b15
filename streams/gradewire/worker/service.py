"""Wires a worker together, and runs it until it is told to stop."""

import asyncio
import logging
import os
import secrets
import signal
import socket
import time
from collections.abc import Coroutine
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from aiokafka.errors import KafkaError

from gradewire.engine.cache import Allowance
from gradewire.errors import Halt, ServiceError
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.homes import Homes
from gradewire.kafka.log_checks import check_homes_exist
from gradewire.kafka.topics import check_topics_keep_records, ensure_topics
from gradewire.settings import Home, Settings
from gradewire.store.connection import Connection
from gradewire.store.presence import Presence, announce, withdraw
from gradewire.store.reader import Reader
from gradewire.upgrades import upgrade_lists_topic
from gradewire.worker import probes
from gradewire.worker.agent import create_app
from gradewire.worker.feed import Feeds
from gradewire.worker.internals import EmbeddedApp
from gradewire.worker.metrics import Metrics
from gradewire.worker.output import Packer
from gradewire.worker.partition import AssignedPartition, ProblemLog
from gradewire.worker.pool_gauges import PoolGauges
from gradewire.worker.resources import WorkerResources
from gradewire.worker.runtime import tuned_loop
from gradewire.worker.server_watch import ANSWER_SECONDS, ServerWatch, TopicWatch

log = logging.getLogger(__name__)

CACHE_BYTES = 140_000_000
REDIS_SECONDS = 15.0
REPORT_SECONDS = 0.1
FINISH_SECONDS = 20.0
LEAVE_SECONDS = 5.0
OUT_OF_GROUP_SECONDS = 600.0


def run(settings: Settings) -> None:
    """Run a worker until it gets SIGTERM or SIGINT. Raises `Halt` if an operator must step in."""
    loop = tuned_loop()
    asyncio.set_event_loop(loop)
    loop.set_exception_handler(_on_unawaited_error)
    loop.run_until_complete(Worker(settings).run())


def _on_unawaited_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Ignore the failed futures that a discarded producer leaves. Its takeover has logged the cause."""
    if not isinstance(context.get("exception"), KafkaError | ServiceError):
        loop.default_exception_handler(context)


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._metrics = Metrics()
        self._health = probes.ProbeState()
        self._servers = ServerWatch(self._metrics)
        self._problem_log = ProblemLog()
        self._redis = Connection(settings, ANSWER_SECONDS)
        self._pool_gauges = PoolGauges(Reader(settings, patience_seconds=0))
        self._metrics.registry.register(self._pool_gauges)
        self._partitions: dict[Home, tuple[AssignedPartition, asyncio.Task[None]]] = {}
        self._app: EmbeddedApp | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._stopping = asyncio.Event()
        self._failure: BaseException | None = None
        address = probes.serve(settings, self._health, self._metrics.registry)
        name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
        self._presence = Presence(name, version("gradewire"), address, [], self._health.problems, 0)

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(self._stopping.set))
        log.info("Worker %s has its metrics and probes at http://%s", self._presence.id, self._presence.http)
        self._spawn(self._report())
        self._spawn(self._servers.watch("Redis", self._announce))
        self._spawn(self._pool_gauges.keep_current())
        self._spawn(self._start())
        await self._stopping.wait()
        await self._stop()
        if self._failure:
            raise self._failure

    async def _start(self) -> None:
        settings, partition_counts = self._settings, dict[str, int]()
        kafka = KafkaCluster(settings)
        homes = Homes(kafka)

        def prepare() -> None:
            partition_counts.update(ensure_topics(kafka))
            upgrade_lists_topic(kafka)
            check_topics_keep_records(kafka)
            check_homes_exist(kafka, homes)

        await self._servers.wait_for("Kafka", prepare)
        watcher = KafkaCluster(settings, sends=False, timeout_seconds=ANSWER_SECONDS)
        topics = TopicWatch(watcher, partition_counts, self._metrics)
        self._spawn(self._servers.watch("Kafka", topics.check))
        resources = WorkerResources(
            settings=settings,
            kafka=kafka,
            redis=Connection(settings, REDIS_SECONDS),
            homes=homes,
            topics=topics,
            feeds=Feeds(),
            packer=Packer(settings.topics, partition_counts),
            metrics=self._metrics,
            pool_gauges=self._pool_gauges,
            cache_memory=Allowance(CACHE_BYTES),
        )
        app = self._app = create_app(
            settings, resources.feeds, lambda homes: self._assign(homes, resources, app)
        )
        await app.start()

    def _assign(self, assigned: set[Home], resources: WorkerResources, app: EmbeddedApp) -> None:
        """Start the partitions that a rebalance has added, and cancel those that it has removed.

        A partition that stays keeps running. If another worker owned it in between, its producer has been
        fenced, and its next transaction fails and starts a new takeover.
        """
        if self._stopping.is_set():
            return
        for home in self._partitions.keys() - assigned:
            self._partitions.pop(home)[1].cancel()
            self._pool_gauges.drop(home)
            for gauge in (self._metrics.lag, self._metrics.stalled):
                gauge.remove(*self._labels(home))
        for home in sorted(assigned - self._partitions.keys()):
            partition = AssignedPartition(resources, home, app.owns, self._problem_log)
            self._partitions[home] = (partition, self._spawn(partition.keep()))
        log.info("This worker has %d of the partitions", len(assigned))

    async def _report(self) -> None:
        """Keep the probes and gauges current. Raises `Halt` if the worker cannot rejoin its group."""
        in_group_at = time.monotonic()
        while True:
            self._health.beat()
            for home, (partition, _) in self._partitions.items():
                partition.note_progress()
                self._metrics.stalled.labels(*self._labels(home)).set(round(partition.stalled_seconds, 1))
                self._metrics.lag.labels(*self._labels(home)).set(partition.lag)
            self._health.problems = self._problems()
            self._presence.partitions = sorted(self._partitions)
            self._presence.problems = self._health.problems[:10]
            self._presence.replays = [one.replay for one, _ in self._partitions.values() if one.replay]
            self._metrics.ready.set(not self._health.problems)
            if not self._app or self._app.is_settled or "Kafka" in self._servers.problems:
                in_group_at = time.monotonic()
            elif time.monotonic() - in_group_at > OUT_OF_GROUP_SECONDS:
                raise Halt(f"the worker has not been able to join group {self._settings.group}")
            if self._app and (crash := self._app.failure) and not self._stopping.is_set():
                raise Halt(f"the worker has lost group {self._settings.group} ({crash!r}): start it again")
            await asyncio.sleep(REPORT_SECONDS)

    def _problems(self) -> list[str]:
        """Return the reasons why the worker is not ready."""
        if self._stopping.is_set():
            return ["the worker is stopping"]
        if self._servers.problems:
            return list(self._servers.problems.values())
        if self._app and (refusal := self._app.refusal):
            kept_out = f"Kafka keeps the worker out of group {self._settings.group}: {refusal}"
            self._problem_log.add(kept_out)
            return [kept_out]
        if not (self._app and self._app.is_settled):
            return ["the worker is joining its group"]
        return [problem for partition, _ in self._partitions.values() if (problem := partition.problem)]

    def _announce(self) -> None:
        announce(self._redis, self._settings.prefix, self._presence)

    async def _stop(self) -> None:
        """Finish the active batches, and leave the group so that the others need not wait for a timeout."""
        for partition, _ in self._partitions.values():
            partition.stop()
        if self._partitions:
            patience = LEAVE_SECONDS if self._servers.problems else FINISH_SECONDS
            await asyncio.wait([task for _, task in self._partitions.values()], timeout=patience)
        for task in self._tasks:
            task.cancel()
        with suppress(TimeoutError, ServiceError):
            async with asyncio.timeout(LEAVE_SECONDS):
                if self._app:
                    await self._app.stop()
                await asyncio.to_thread(withdraw, self._redis, self._settings.prefix, self._presence.id)
        log.info("The worker has stopped")

    def _spawn(self, job: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run a job as a task. If the job fails, the worker stops."""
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
