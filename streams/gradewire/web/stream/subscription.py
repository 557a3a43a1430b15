"""One open stream. It holds a position and no queue, so a slow client needs no extra memory."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial
from itertools import islice
from operator import lt

from anyio import to_thread

from gradewire.errors import ServiceError
from gradewire.kafka.fetching import OutOfRange
from gradewire.kafka.homes import input_partition
from gradewire.queries.errors import NotFound
from gradewire.queries.pool import VisiblePool
from gradewire.queries.service import QueryService
from gradewire.rights import Rights
from gradewire.settings import Home
from gradewire.store.reader import Busy
from gradewire.web import limits
from gradewire.web.stream.changes import TRAIL_SECONDS, StreamedGrade, removal, version_of, visible_changes
from gradewire.web.stream.fetches import FetchedGrades
from gradewire.web.stream.positions import StreamPosition
from gradewire.web.stream.topics import GradeTopics

HEARTBEAT_SECONDS = 15
RETRY_SECONDS = 1
CHUNK_EVENTS = 32

_UNFINISHED = b"snapshot"  # The event id of a snapshot's rows. Resuming from it restarts the snapshot.


class Subscription:
    def __init__(
        self,
        topics: GradeTopics,
        queries: QueryService,
        pool: str,
        home: Home,
        rights: Rights,
        players: Collection[str],
    ) -> None:
        self._topics, self._queries = topics, queries
        self._pool, self._home, self._rights, self._players = pool, home, rights, set(players)
        # The stream reads the backlog up to `_targets`, and then the shared fetches from `_number` on.
        self._number, self._targets = topics.position()
        self._position = StreamPosition(0, list(topics.offsets))
        self._opened_at = time.monotonic()
        self._ahead: dict[tuple[str, str], int] = {}  # The snapshot's rows that are newer than its floor.

    async def resume(self, last_id: str) -> bool:
        """Move to the position in a `Last-Event-ID`. Returns False if the stream cannot resume from there."""
        position = StreamPosition.parse(last_id)
        if position is None or len(position.offsets) != len(self._targets) or self._is_far_behind(position):
            return False
        if not await to_thread.run_sync(self._kafka_has, position):
            return False
        if position.floor > await to_thread.run_sync(self._queries.version, self._pool, self._home):
            return False
        self._position = position
        return True

    def _kafka_has(self, position: StreamPosition) -> bool:
        """Whether Kafka still has each of the position's offsets."""
        kafka, partitions = self._topics.kafka, self._topics.partitions
        for partition, offset, target in zip(partitions, position.offsets, self._targets, strict=True):
            if offset > target and offset > kafka.end(partition):
                return False
            if offset < target and offset < kafka.start(partition):
                return False
        return True

    async def join(self) -> None:
        """Wait until Redis holds all that was published before the position."""
        kafka, partition = self._topics.kafka, input_partition(self._topics.settings, self._home)
        end = await to_thread.run_sync(kafka.end, partition)
        # A worker with a backlog will not reach the input's end soon, and what it has committed is enough.
        if not (
            await self._queries.reaches({self._home: end}, RETRY_SECONDS)
            or await self._queries.reaches(
                {self._home: await to_thread.run_sync(partial(kafka.committed, partition, stable=True))},
                TRAIL_SECONDS,
            )
        ):
            raise Busy(f"pool {self._pool} is being restored into Redis: try again shortly")
        self._position.floor = await to_thread.run_sync(self._queries.version, self._pool, self._home)

    async def events(self, reset: bool, snapshot: bool) -> AsyncIterator[bytes]:
        """The stream's bytes. They end if going on would leave a gap, and the client then reconnects."""
        try:
            if reset:
                data = removal(self._pool, None, None, self._position.floor)
                yield b"event: reset\n" + _event(data, _UNFINISHED if snapshot else bytes(self._position))
            if snapshot:
                async for chunk in self._snapshot():
                    yield chunk
            yield b"retry: 1000\nid: %s\n: live\n\n" % bytes(self._position)
            async for chunk in self._updates():
                yield chunk
        except (NotFound, ServiceError):
            return

    async def _snapshot(self) -> AsyncIterator[bytes]:
        cursor: bytes | None = b"0"
        held: list[bytes] = []  # Held back, because only the snapshot's last row may carry the position.
        while cursor is not None:
            cursor, grades = await to_thread.run_sync(self._read_some, cursor)
            for one in grades:
                if one.version > self._position.floor:
                    self._ahead[one.player, one.status] = one.version
            held += (one.data for one in grades)
            yield b"".join(_event(data, _UNFINISHED) for data in held[:-1])
            del held[:-1]
        yield b"".join(_event(data, bytes(self._position)) for data in held)

    def _read_some(self, cursor: bytes) -> tuple[bytes | None, list[StreamedGrade]]:
        def work(pool: VisiblePool) -> tuple[bytes | None, list[StreamedGrade]]:
            following, ids = (None, list(self._players)) if self._players else pool.ranking.scan(cursor)
            return following, [
                StreamedGrade(player.id, status, version_of(data), data)
                for player in pool.privacy.players(ids)
                for status, data in pool.privacy.published(player)
            ]

        return self._queries.read(self._pool, self._rights, work)

    async def _updates(self) -> AsyncIterator[bytes]:
        last_sent = time.monotonic()
        while not self._topics.stopped and not self._is_far_behind(self._position):
            try:
                for chunk in _chunks(await self._step(last_sent + HEARTBEAT_SECONDS - time.monotonic())):
                    yield chunk
                    last_sent = time.monotonic()
                    if self._is_behind():
                        await self._topics.backlog.take_turn()
                if self._is_behind():  # A step may have had nothing for this stream.
                    await self._topics.backlog.take_turn()
            except OutOfRange:
                return
            except ServiceError:
                await asyncio.sleep(RETRY_SECONDS)
            if time.monotonic() >= last_sent + HEARTBEAT_SECONDS:
                yield b"id: %s\n: idle\n\n" % bytes(self._position)
                last_sent = time.monotonic()

    async def _step(self, patience_seconds: float) -> Iterable[bytes]:
        """The events of the next fetch. If it raises, the position is unchanged."""
        topics, offsets = self._topics, self._position.offsets
        if self._needs_backlog():
            older = await topics.reread(offsets, self._targets, self._opened_at)
            return self._advance(await self._visible(older, topics.backlog.filtering.turn), older.ends)
        if self._number == topics.count:
            self._number, passed = await topics.wait(self._pool, patience_seconds)
            return self._advance([], passed)
        if (shared := topics.fetched(self._number)) is None:
            self._number, self._targets = topics.position()
            return ()
        changes = await self._visible(shared, nullcontext)
        self._number += 1
        return self._advance(changes, shared.ends)

    def _advance(self, changes: list[StreamedGrade], ends: Sequence[int]) -> Iterator[bytes]:
        """Yield the new events, and advance the position past each one as it is yielded."""
        position = self._position
        for change in changes:
            if change.offset >= position.offsets[change.partition]:
                position.offsets[change.partition] = change.offset + 1
                if self._is_news(change):
                    yield _event(change.data, bytes(position))
        position.offsets = list(map(max, position.offsets, ends))

    async def _visible(
        self, fetched: FetchedGrades, pacing: Callable[[], AbstractAsyncContextManager[None]]
    ) -> list[StreamedGrade]:
        """The updates in a fetch that this stream may see. Streams with the same rights share the work."""
        if not (updates := fetched.pools.get(self._pool.encode())):
            return []

        async def work() -> list[StreamedGrade]:
            async with pacing():
                return await visible_changes(
                    self._topics, self._queries, self._pool, self._home, self._rights, updates
                )

        key = self._pool, self._rights.sees(self._pool)
        task = fetched.visible.get(key)
        if task is None or (task.done() and task.exception()):
            task = fetched.visible[key] = asyncio.create_task(work())
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        changes: list[StreamedGrade] = await asyncio.shield(task)
        return changes

    def _is_news(self, change: StreamedGrade) -> bool:
        if self._players and change.player not in self._players:
            return False
        return change.version > self._ahead.get((change.player, change.status), self._position.floor)

    def _needs_backlog(self) -> bool:
        return any(map(lt, self._position.offsets, self._targets))

    def _is_behind(self) -> bool:
        return self._number < self._topics.count or self._needs_backlog()

    def _is_far_behind(self, position: StreamPosition) -> bool:
        """Whether a new snapshot would be quicker than catching up."""
        return sum(self._topics.offsets) - sum(position.offsets) > limits.STREAM_REPLAY


def _event(data: bytes, id_: bytes) -> bytes:
    return b"id: %s\ndata: %s\n\n" % (id_, data)


def _chunks(events: Iterable[bytes]) -> Iterator[bytes]:
    """Join events into small chunks, since each stream holds its own copy of what it is sending."""
    events = iter(events)
    while chunk := b"".join(islice(events, CHUNK_EVENTS)):
        yield chunk
