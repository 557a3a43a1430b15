"""The running service as a destination: events go to Kafka, and the tables in Redis tell what they did."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence

from gradewire.errors import KafkaAway, KafkaRefused, RedisAway
from gradewire.events.fields import Kind
from gradewire.events.sender import SENDER_HEADER
from gradewire.ingest.delivery.line import Line, Mark
from gradewire.ingest.delivery.offline import OfflineService
from gradewire.ingest.delivery.outgoing import OutgoingEvent
from gradewire.ingest.progress import Progress, no_progress
from gradewire.queries.sent import open_for_ids
from gradewire.queries.view import PoolView
from gradewire.settings import Home
from gradewire.store.reader import Reader

WAIT_SECONDS = 60.0
NO_WORKER_SECONDS = 15.0

_UNREADABLE = (
    "the tables cannot be read ({}). So this cannot tell new results from repeats, cannot withdraw those "
    "that a corrected file lacks, and sends starting grades even to players who have one"
)
_UNKNOWN = "the events were sent, but what became of them cannot be told: {}"
_UNANSWERED = "the events are safe in Kafka, but no worker has answered for them yet"


class LiveService:
    """For one delivery. It waits until the workers have been still for `wait_seconds`; 0 never waits."""

    def __init__(
        self, line: Line, reader: Reader, wait_seconds: float = WAIT_SECONDS, token: str | None = None
    ) -> None:
        self.token = token
        self.caveats: list[str] = []
        self.readable = True
        self._line, self._reader, self._wait_seconds = line, reader, wait_seconds
        self._homes: dict[str, Home] = {}
        self._caught_up: set[str] = set()
        self._marks: dict[str, Mark | None] = {}
        self._settled_marks: set[Mark | None] = set()
        self._starts: dict[Home, int] = {}
        try:
            reader.ping()
        except RedisAway as error:
            self.readable = False
            self.caveats.append(_UNREADABLE.format(error))

    def kind(self, pool: str) -> Kind | None:
        home = self._home(pool)
        return home.kind if home else self._line.kind(pool)

    def catch_up(self, pool: str, kind: Kind) -> bool:
        if not self.readable:
            return False
        if pool not in self._caught_up:
            home = self._home(pool) or self._line.home(pool, kind)
            if not self._wait(home, self._line.end(home), no_progress):
                return False
            self._caught_up.add(pool)
        return True

    def view(self, pool: str, ids: Sequence[str] = ()) -> PoolView | None:
        home = self._home(pool) if self.readable else None
        return None if home is None else open_for_ids(self._reader.pool_at(pool, home), pool, ids)

    def rehearsal(self) -> OfflineService:
        """A destination that starts from the live tables, and changes nothing. Raises `RedisAway`."""
        self._reader.ping()
        return OfflineService(self._reader)

    def put(self, chunk: Sequence[OutgoingEvent], kinds: Mapping[str, Kind]) -> None:
        records = defaultdict(list)
        for pool in {outgoing.record.pool for outgoing in chunk} - self._marks.keys():
            self._homes[pool] = home = self._home(pool) or self._line.home(pool, kinds[pool])
            self._marks[pool] = self._mark(pool)
            self._starts.setdefault(home, self._line.end(home))
        for outgoing in chunk:
            pool, sender = outgoing.record.pool, outgoing.record.sender
            headers = [(SENDER_HEADER, sender.to_header())] if sender else []
            records[self._homes[pool]].append((pool.encode(), outgoing.payload(), headers))
        self._line.send(records)

    def settle(self, progress: Progress) -> bool:
        self._settled_marks = set(self._marks.values())
        try:
            if all(self._wait(home, self._line.end(home), progress) for home in self._starts):
                return True
            self._note(_UNANSWERED)
            self._caught_up.clear()
        except (KafkaAway, RedisAway) as error:
            self._note(_UNKNOWN.format(error))
        finally:
            self._marks, self._starts = {}, {}
        return False

    def rejections(self) -> Mapping[bytes, str]:
        found: dict[bytes, str] = {}
        try:
            for mark in filter(None, self._settled_marks):
                found |= self._line.rejections(mark)
        except KafkaAway as error:
            self._note(_UNKNOWN.format(error))
        return found

    def _home(self, pool: str) -> Home | None:
        if pool not in self._homes and (claim := self._line.claim(pool)):
            self._homes[pool] = claim.home
        return self._homes.get(pool)

    def _mark(self, pool: str) -> Mark | None:
        try:
            return self._line.mark(pool)
        except KafkaRefused as error:  # A sender may have the right to write, and no other.
            if not self.readable:
                self._note(f"what becomes of the events cannot be told: {error}")
            return None

    def _wait(self, home: Home, end: int, progress: Progress) -> bool:
        """Whether the workers got to an offset. Once they have let it wait in vain, it waits no more."""
        reached, moved_at, pause = -1, time.monotonic(), 0.001
        start = self._starts.get(home, 0)
        while (now := self._reader.cursor(home) if self.readable else self._line.committed(home)) < end:
            if now > reached:
                reached, moved_at = now, time.monotonic()
            still = time.monotonic() - moved_at
            if still >= self._wait_seconds or (still > NO_WORKER_SECONDS and self._nobody_works()):
                self._wait_seconds = 0
                return False
            progress("waiting for the worker", max(now - start, 0), max(end - start, 1))
            time.sleep(pause := min(pause * 1.5, 0.05))
        return True

    def _nobody_works(self) -> bool:
        return not self.readable or not self._reader.workers()

    def _note(self, caveat: str) -> None:
        if caveat not in self.caveats:
            self.caveats.append(caveat)
