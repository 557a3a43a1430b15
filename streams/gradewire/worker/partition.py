"""Keeps hold of one assigned partition. Every surprise has one answer: take it over again."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress

from gradewire.errors import Halt, KafkaAway, RedisAway, Surprise
from gradewire.kafka.brokers import Brokers
from gradewire.settings import Home
from gradewire.worker.takeover import Shared, Takeover

log = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 2.0
FAULT_PAUSE_SECONDS = 10.0
REPEAT_LOG_SECONDS = 60.0


class Complaints:
    """Logs a problem once, though every partition meets it and goes on meeting it."""

    def __init__(self) -> None:
        self._logged: dict[str, float] = {}

    def add(self, problem: str) -> None:
        now = time.monotonic()
        self._logged = {text: at for text, at in self._logged.items() if now - at < REPEAT_LOG_SECONDS}
        if problem not in self._logged:
            self._logged[problem] = now
            log.warning("%s", problem)


class Partition:
    def __init__(
        self, shared: Shared, home: Home, is_ours: Callable[[Home], Awaitable[bool]], complaints: Complaints
    ) -> None:
        self._shared = shared
        self._home = home
        self._is_ours = is_ours
        self._complaints = complaints
        self._stopping = asyncio.Event()
        self._takeover: Takeover | None = None
        self._trouble = "is being taken over"
        self._progress = (-1, time.monotonic())  # The cursor, and when it was last seen to move or rest.
        self.lag = 0

    async def keep(self) -> None:
        """Raises only `Halt`."""
        pause = FIRST_PAUSE_SECONDS
        while not self._stopping.is_set():
            started = time.monotonic()
            try:
                await self._own()
            except Exception as error:
                pause = FIRST_PAUSE_SECONDS if time.monotonic() - started > 5 * pause + 1 else 2 * pause
                pause = self._explain(error) or min(pause, LONGEST_PAUSE_SECONDS)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stopping.wait(), pause)

    def stop(self) -> None:
        self._stopping.set()

    @property
    def problem(self) -> str | None:
        if self._takeover is None:
            return f"{self._home} {self._trouble}"
        if self._takeover.stored.offset < self._takeover.committed:
            return f"{self._home} is being replayed into Redis"
        return None

    def stalled_seconds(self) -> float:
        """How long the partition has had work, or no owner, with its cursor standing still."""
        if takeover := self._takeover:
            self.lag = takeover.lag
            if not self.lag or takeover.stored.offset != self._progress[0]:
                self._progress = (takeover.stored.offset, time.monotonic())
        return time.monotonic() - self._progress[1]

    async def _own(self) -> None:
        # A worker that wakes from a freeze must not fence the partition's new owner.
        while not await self._is_ours(self._home):
            if self._stopping.is_set():
                return
            await asyncio.sleep(FIRST_PAUSE_SECONDS)
        async with Brokers(self._shared.settings) as brokers:
            with closing(Takeover(self._shared, self._home, brokers)) as takeover:
                await takeover.start()
                self._shared.metrics.takeovers.inc()
                if behind := max(0, takeover.committed - takeover.stored.offset):
                    log.info("Replaying %d offsets of %s into Redis", behind, self._home)
                self._takeover = takeover
                try:
                    await takeover.run(self._stopping)
                finally:
                    self._takeover = None

    def _explain(self, error: BaseException) -> float | None:
        """Say what went wrong. Gives a longer pause for a fault that is Gradewire's own."""
        while isinstance(error, BaseExceptionGroup):
            error = (error.subgroup(Halt) or error).exceptions[0]
        if isinstance(error, Halt):
            raise error
        if isinstance(error, KafkaAway | RedisAway | Surprise):
            self._trouble = f"is waiting: {error}"
            self._complaints.add(f"{str(error).rstrip('.')}. Taking over again")
            return None
        self._trouble = f"cannot get past a batch: {type(error).__name__}"
        log.error("%s %s, and will try it again", self._home, self._trouble, exc_info=error)
        return FAULT_PAUSE_SECONDS
