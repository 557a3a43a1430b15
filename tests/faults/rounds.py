"""One round: workers under traffic on a new prefix, some faults, and then the checker."""

import random
import signal
import time
import uuid
from contextlib import contextmanager, suppress

from gradewire.errors import RedisAway
from tests.faults.traffic import Traffic
from tests.support.checker import check
from tests.support.service import Service, eventually, rigged

PATIENCE_SECONDS = 120
STAGED_PAST_VALUES = 120
SMALL_STEPS = [
    *(f"set engine.jobs.scheduler.{rows}" for rows in ("ROWS_AT_ONCE 10", "BUSY_ROWS 40", "IDLE_ROWS 40")),
    "set engine.jobs.scheduler.ROWS_FOR_A_RECORD 2",
    "set kafka.changelog._RECORDS_A_READ 100",
    "set kafka.scanning._RECORDS_A_POLL 500",
]


class Round:
    def __init__(self, stage, service, folder, seed, size, orders):
        self.stage, self.service = stage, service
        self.chance = random.Random(seed)
        self.traffic = Traffic(service, seed)
        self.workers = []
        self._size = size
        self._order = folder / "order"
        self._orders = [f"set store.chunks.CHUNK_VALUES {STAGED_PAST_VALUES}", f"obey {self._order}"]
        self._orders += [*SMALL_STEPS, *orders]

    def wait(self, condition):
        return eventually(condition, self.service.logs, PATIENCE_SECONDS)

    def hire(self, **fields):
        launcher = rigged(*self._orders)
        self.workers.append(self.service.start_worker(launcher, False, **self.stage.for_workers | fields))
        return self.workers[-1]

    def settle(self):
        """Bring the workers back to their number, and wait until all are ready."""
        while len(self.workers) < self._size:
            self.hire()
        self.wait(lambda: all(worker.is_ready() for worker in self._alive()))

    def dismiss(self):
        """One of the workers, which the round no longer counts on."""
        return self.workers.pop(self.chance.randrange(len(self.workers)))

    def order(self, worker, order):
        self._order.write_text(order)
        worker.send_signal(signal.SIGUSR1)

    def rig(self, worker, verb, step, during=None):
        """Returns once the worker has died or frozen at the step."""
        before = worker.log.read_text().count("rigged:")
        order = f"during {during} {verb} {step} 1" if during else f"{verb} {step} {self.chance.randint(1, 3)}"
        self.order(worker, order)
        bursts = iter(range(1, 10**9))

        def struck():
            if next(bursts) % 10 == 0:
                self.traffic.burst()
            return worker.log.read_text().count("rigged:") > before

        self.wait(struck)

    def recovery(self, cursors=None):
        """The seconds from now until every partition has stored a record that is sent now."""
        started = time.monotonic()
        cursors = cursors or self.traffic.probe()

        def is_reached():
            self._alive()
            with suppress(RedisAway):
                return self.service.reader.wait_for(cursors, 0)

        self.wait(is_reached)
        return time.monotonic() - started

    def check(self):
        self.traffic.stop()
        self.traffic.flush()
        self.recovery()
        self.service.drain(PATIENCE_SECONDS)
        findings = check(self.service, self.traffic.sent)
        logs = [worker.log for worker in self.service.workers]
        findings.wrong += [f"{log} has a traceback" for log in logs if "Traceback" in log.read_text()]
        return findings

    def _alive(self):
        for worker in self.workers:
            assert worker.running, f"a worker stopped by itself:\n{worker.log_tail()}"
        return self.workers


@contextmanager
def playing(stage, folder, seed, size=3, orders=()):
    """`orders` rig every worker."""
    folder.mkdir(parents=True, exist_ok=True)
    prefix = f"faults-{uuid.uuid4().hex[:8]}"
    with Service(stage.kafka_address, stage.redis_url, prefix, folder) as service:
        round_ = Round(stage, service, folder, seed, size, orders)
        round_.settle()
        round_.traffic.start()
        try:
            round_.recovery()
            yield round_
        finally:
            round_.traffic.stop()
