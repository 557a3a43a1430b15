"""The running service as a destination: events go to Kafka, and their outcomes are read from Redis."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from gradewire.errors import KafkaAway, KafkaRefused, RedisAway
from gradewire.events.fields import Kind
from gradewire.events.models import PlayerEvent
from gradewire.events.parse import Item, Refusal
from gradewire.events.results import Result
from gradewire.events.sender import SENDER_HEADER
from gradewire.events.times import EARLIEST, LATEST, SECOND
from gradewire.ingest.delivery.kafka_client import KafkaClient, RejectionOffset
from gradewire.ingest.delivery.offline import OfflineService
from gradewire.ingest.delivery.outgoing import OutgoingEvent
from gradewire.ingest.progress import Progress, no_progress, tell_correcting
from gradewire.kafka.routing import kind_header
from gradewire.queries.progress import has_finished
from gradewire.queries.sent import open_for_ids
from gradewire.queries.view import PoolView
from gradewire.settings import Home
from gradewire.store.reader import Reader

WAIT_SECONDS = 60.0
NO_WORKER_SECONDS = 15.0
# The shortest wait before a file is compared, even for a sender who waits for no receipts.
_CATCH_UP_SECONDS = 3.0
# A result this close to the pool's date does not wait for other senders' corrections.
_LIVE_WITHIN = 60 * SECOND

_UNREADABLE = (
    "the tables cannot be read ({}), so no result is withdrawn, and starting grades go even to players "
    "who have one"
)
_UNKNOWN = "the events were sent, but what became of them cannot be told: {}"
_SET_ASIDE = "the events are kept, but pool {} is set aside and its grades are not moving: {}"
_UNANSWERED = "the events are safe in Kafka, but no worker has answered for them yet"


class LiveService:
    """A `Destination` for one delivery to the running service.

    It stops waiting when the workers have made no progress for `wait_seconds`. With 0, it does not wait for
    receipts.
    """

    def __init__(
        self,
        client: KafkaClient,
        reader: Reader,
        wait_seconds: float = WAIT_SECONDS,
        token: str | None = None,
    ) -> None:
        self.token = token
        self.caveats: list[str] = []
        self.readable = True
        self._client, self._reader, self._wait_seconds = client, reader, wait_seconds
        self._homes: dict[str, Home] = {}
        self._caught_up: set[str] = set()
        self._rejections_from: dict[str, RejectionOffset | None] = {}
        self._settled_rejections_from: set[RejectionOffset | None] = set()
        self._starts: dict[Home, int] = {}
        self._affected_from: dict[str, int] = {}  # The earliest time that each pool's new events affect.
        try:
            reader.ping()
        except RedisAway as error:
            self.readable = False
            self.caveats.append(_UNREADABLE.format(error))

    def kind(self, pool: str) -> Kind | None:
        if view := self.view(pool):  # A re-created pool's kind may differ from its home's.
            return view.settled_kind
        home = self._home(pool)
        return home.kind if home else self._client.kind(pool)

    def catch_up(self, pool: str, kind: Kind) -> bool:
        if not self.readable:
            return False
        if pool not in self._caught_up:
            home = self._home(pool) or self._client.home(pool, kind)
            if not self._wait(home, self._client.end(home), no_progress, _CATCH_UP_SECONDS):
                return False
            self._caught_up.add(pool)
        return True

    def view(self, pool: str, ids: Sequence[str] = ()) -> PoolView | None:
        home = self._home(pool) if self.readable else None
        return None if home is None else open_for_ids(self._reader.pool_at(pool, home), pool, ids)

    def rehearsal(self) -> OfflineService:
        """Return a destination for a dry run, which reads the live tables. Raises `RedisAway`."""
        self._reader.ping()
        return OfflineService(self._reader)

    def put(self, chunk: Sequence[OutgoingEvent], kinds: Mapping[str, Kind]) -> None:
        records = defaultdict(list)
        for pool in {outgoing.record.pool for outgoing in chunk} - self._rejections_from.keys():
            self._homes[pool] = home = self._home(pool) or self._client.home(pool, kinds[pool])
            self._rejections_from[pool] = self._rejections_end(pool)
            if home not in self._starts:
                self._starts[home] = self._client.end(home)
        for outgoing in chunk:
            pool, sender = outgoing.record.pool, outgoing.record.sender
            self._affected_from[pool] = min(
                self._affected_from.get(pool, LATEST), _earliest_affected(outgoing.record.item)
            )
            headers = [*kind_header(kinds[pool], self._homes[pool])]
            if sender:
                headers.append((SENDER_HEADER, sender.to_header()))
            records[self._homes[pool]].append((pool.encode(), outgoing.payload(), headers))
        self._client.forward_strays((outgoing.record for outgoing in chunk), self._homes)
        self._client.send(records)

    def settle(self, progress: Progress) -> bool:
        self._settled_rejections_from = set(self._rejections_from.values())
        try:
            ends = {home: self._client.end(home) for home in self._starts}
            if all(self._wait(home, end, progress) for home, end in ends.items()):
                for pool, affected_from in self._affected_from.items() if self.readable else ():
                    self._wait_for_corrections(pool, affected_from, ends[self._homes[pool]], progress)
                return True
            self._note(_UNANSWERED)
            self._caught_up.clear()
        except (KafkaAway, RedisAway) as error:
            self._note(_UNKNOWN.format(error))
        finally:
            self._rejections_from, self._starts, self._affected_from = {}, {}, {}
        return False

    def rejections(self) -> Mapping[bytes, str]:
        found: dict[bytes, str] = {}
        try:
            for start in filter(None, self._settled_rejections_from):
                found |= self._client.rejections(start)
        except KafkaAway as error:
            self._note(_UNKNOWN.format(error))
        return found

    def _home(self, pool: str) -> Home | None:
        if pool not in self._homes and (claim := self._client.claim(pool)):
            self._homes[pool] = claim.home
        return self._homes.get(pool)

    def _rejections_end(self, pool: str) -> RejectionOffset | None:
        try:
            return self._client.rejections_end(pool)
        except KafkaRefused as error:  # A sender may have write permission only.
            if not self.readable:
                self._note(f"what becomes of the events cannot be told: {error}")
            return None

    def _wait(self, home: Home, end: int, progress: Progress, least_seconds: float = 0) -> bool:
        """Wait until the home's cursor reaches `end`. Returns False on a timeout.

        After one timeout, later calls wait only `least_seconds`.
        """
        start = self._starts.get(home, 0)

        def position() -> int | None:
            cursor = self._reader.cursor(home) if self.readable else self._client.committed(home)
            if cursor < end:
                progress("waiting for the worker", max(cursor - start, 0), max(end - start, 1))
            return cursor if cursor < end else None

        return self._poll(position, least_seconds)

    def _wait_for_corrections(self, pool: str, affected_from: int, end: int, progress: Progress) -> None:
        """Wait for the corrections that the pool's events before offset `end` have caused.

        `affected_from` is the earliest time that this delivery's events affect.
        """

        def position() -> int | None:
            view = self.view(pool)
            if view and view.status.set_aside:
                self._note(_SET_ASIDE.format(pool, view.status.set_aside))
                return None
            if view is None or view.status.unfinished is None or has_finished(view.status, end - 1):
                return None
            is_someone_elses = view.status.unfinished.offset < self._starts[self._homes[pool]]
            if is_someone_elses and affected_from >= view.date - _LIVE_WITHIN:
                return None
            tell_correcting(view, progress)
            return view.status.unfinished.rows

        if not self._poll(position):
            self._note(f"pool {pool} is still being corrected, so some grades have yet to move")

    def _poll(self, position: Callable[[], int | None], least_seconds: float = 0) -> bool:
        """Poll until `position` returns None. Returns False if its value stops changing for too long."""
        reached, moved_at, pause = -1, time.monotonic(), 0.001
        while (now := position()) is not None:
            if now != reached:
                reached, moved_at = now, time.monotonic()
            stalled_for = time.monotonic() - moved_at
            is_overdue = stalled_for >= self._wait_seconds
            if (is_overdue and stalled_for >= least_seconds) or (
                (is_overdue or stalled_for > NO_WORKER_SECONDS) and self._has_no_workers()
            ):
                self._wait_seconds = 0
                return False
            time.sleep(pause := min(pause * 1.5, 0.05))
        return True

    def _has_no_workers(self) -> bool:
        return not self.readable or not self._reader.workers()

    def _note(self, caveat: str) -> None:
        if caveat not in self.caveats:
            self.caveats.append(caveat)


def _earliest_affected(item: Item) -> int:
    """Return the earliest time at which an event can change a grade."""
    if isinstance(item, Result) and not (item.revision and item.final):
        return item.at if item.final else LATEST
    is_harmless = isinstance(item, Refusal) or (isinstance(item, PlayerEvent) and item.grade is None)
    return LATEST if is_harmless else EARLIEST
