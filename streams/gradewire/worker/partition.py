"""Runs one assigned partition. After any failure, the worker takes the partition over again."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiokafka import TopicPartition

from gradewire.errors import Halt, ServiceError
from gradewire.kafka.homes import input_partition
from gradewire.settings import Home
from gradewire.store.presence import RestoreProgress
from gradewire.worker.agent import process_batch
from gradewire.worker.resources import WorkerResources
from gradewire.worker.runtime import stray_cancellation_as_surprise
from gradewire.worker.takeover import Takeover

log = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 2.0
FAULT_PAUSE_SECONDS = 10.0
REPEAT_LOG_SECONDS = 60.0
LONG_TRANSACTION_SECONDS = 30.0


class ProblemLog:
    """Logs each problem at most once a minute, however many partitions meet it."""

    def __init__(self) -> None:
        self._logged: dict[str, float] = {}

    def add(self, problem: str) -> None:
        now = time.monotonic()
        self._logged = {text: at for text, at in self._logged.items() if now - at < REPEAT_LOG_SECONDS}
        if problem not in self._logged:
            self._logged[problem] = now
            log.warning("%s", problem)


class AssignedPartition:
    def __init__(
        self,
        resources: WorkerResources,
        home: Home,
        is_ours: Callable[[TopicPartition], Awaitable[bool]],
        problem_log: ProblemLog,
    ) -> None:
        self._resources = resources
        self._home = home
        self._is_ours = is_ours
        self._problem_log = problem_log
        self._stopping = asyncio.Event()
        self._takeover: Takeover | None = None
        self._starting: Takeover | None = None
        self._last_failure: str | None = None  # Cleared once the partition makes progress again.
        self._cursor = 0
        self._progress_at = time.monotonic()
        self.lag = 0

    async def keep(self) -> None:
        """Run the partition until it is stopped, with a new takeover after each failure.

        Raises only `Halt`.
        """
        pause = FIRST_PAUSE_SECONDS
        while not self._stopping.is_set():
            started = time.monotonic()
            try:
                with stray_cancellation_as_surprise():
                    await self._own()
            except Halt:
                raise
            except ServiceError as error:
                self._last_failure = f"is waiting: {error}"
                self._problem_log.add(f"{str(error).rstrip('.')}. Taking over again")
                had_settled = time.monotonic() - started > 5 * pause + 1
                pause = FIRST_PAUSE_SECONDS if had_settled else min(2 * pause, LONGEST_PAUSE_SECONDS)
            except Exception as error:  # A fault of Gradewire's own.
                self._last_failure = f"cannot get past a batch: {type(error).__name__}"
                log.exception("%s %s, and will try it again", self._home, self._last_failure)
                pause = FAULT_PAUSE_SECONDS
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), pause)

    def stop(self) -> None:
        self._stopping.set()

    def note_progress(self) -> None:
        """Record progress if the cursor has moved or there is no lag. A takeover alone is not progress."""
        if takeover := self._takeover:
            self.lag = takeover.lag
            if not self.lag or takeover.cursor != self._cursor:
                self._cursor, self._progress_at = takeover.cursor, time.monotonic()
                self._last_failure = None
        elif (replay := self.replay) and replay.cursor != self._cursor:
            self._cursor, self._progress_at = replay.cursor, time.monotonic()

    @property
    def stalled_seconds(self) -> float:
        """How long the partition has had work, or no owner, with its cursor standing still."""
        return time.monotonic() - self._progress_at

    @property
    def replay(self) -> RestoreProgress | None:
        return self._starting.recovery.progress if self._starting else None

    @property
    def problem(self) -> str | None:
        """Why the partition keeps the worker from being ready."""
        takeover = self._takeover
        if replay := self.replay:
            return f"{self._home} is being restored into Redis: {replay.cursor:,} of {replay.until:,} offsets"
        if takeover is None or self._last_failure:
            return f"{self._home} {self._last_failure or 'is being taken over'}"
        if (since := takeover.publishing_since) and time.monotonic() - since > LONG_TRANSACTION_SECONDS:
            return f"{self._home} is waiting for Kafka to take its output: look for a quota or lost replicas"
        return None

    async def _own(self) -> None:
        # A worker that wakes from a freeze must not fence the partition's new owner.
        while not await self._is_ours(input_partition(self._resources.settings, self._home)):
            if self._stopping.is_set():
                return
            await asyncio.sleep(FIRST_PAUSE_SECONDS)
        takeover = self._starting = Takeover(self._resources, self._home)
        try:
            await takeover.start()
            self._resources.metrics.takeovers.inc()
            self._takeover, self._starting, self._cursor = takeover, None, takeover.cursor
            await takeover.run(self._stopping, process_batch)
        finally:
            if self._takeover is None and takeover.lag_at_start is not None:  # Lag grows while Redis is away.
                self.lag = takeover.lag_at_start
            self._takeover = self._starting = None
            await takeover.close()
