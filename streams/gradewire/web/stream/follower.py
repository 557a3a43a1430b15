"""One open stream. It holds a position and no queue, so a slow reader costs nothing but its place."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Sequence
from itertools import islice

from aiokafka import TopicPartition
from anyio import to_thread

from gradewire.errors import ServiceError
from gradewire.kafka.fetching import OutOfRange
from gradewire.kafka.offsets import committed_offset
from gradewire.settings import Home
from gradewire.store.reader import Busy
from gradewire.web import limits
from gradewire.web.problems import NotFound
from gradewire.web.read.library import Library
from gradewire.web.read.pool import Pool
from gradewire.web.stream.changes import TRAIL_SECONDS, Change, removal, screen, version_of
from gradewire.web.stream.feed import Feed, Round
from gradewire.web.stream.marks import Mark

HEARTBEAT_SECONDS = 15
RETRY_SECONDS = 1
CHUNK_EVENTS = 32

_UNFINISHED = b"snapshot"  # The id of a snapshot's rows. Resuming from it starts again.


class Follower:
    def __init__(
        self, feed: Feed, library: Library, pool: str, home: Home, trusted: bool, players: Collection[str]
    ) -> None:
        self._feed, self._library = feed, library
        self._pool, self._home, self._trusted, self._players = pool, home, trusted, set(players)
        # Once the mark reaches the targets, the feed's rounds from this number on are what follows.
        self._number, self._targets = feed.position()
        self._mark = Mark(0, list(feed.offsets))
        self._ahead: dict[tuple[str, str], int] = {}  # The snapshot's rows that are newer than its floor.

    async def resume(self, last_id: str) -> bool:
        """Whether the stream can go on from an id."""
        mark = Mark.parse(last_id)
        if mark is None or len(mark.offsets) != len(self._targets) or self._is_far_behind(mark):
            return False
        for place, offset, target in zip(self._feed.places, mark.offsets, self._targets, strict=True):
            if offset != target:
                limit = await self._feed.brokers.offset(place, end=offset > target)
                if offset > limit if offset > target else offset < limit:
                    return False
        if mark.floor > 2 * await to_thread.run_sync(self._library.reader.cursor, self._home):
            return False
        self._mark = mark
        return True

    async def join(self) -> None:
        """Wait until Redis holds all that was published before the mark."""
        brokers, (kind, partition) = self._feed.brokers, self._home
        place = TopicPartition(self._feed.settings.topics.input(kind), partition)
        # A worker with a backlog will not reach the input's end soon, and what it has committed is enough.
        if not (
            await self._library.reaches({self._home: await brokers.offset(place, end=True)}, RETRY_SECONDS)
            or await self._library.reaches(
                {self._home: await committed_offset(brokers, place)}, TRAIL_SECONDS
            )
        ):
            raise Busy(f"pool {self._pool} is being replayed into Redis: try again shortly")
        self._mark.floor = 2 * await to_thread.run_sync(self._library.reader.cursor, self._home)

    async def events(self, reset: bool, snapshot: bool) -> AsyncIterator[bytes]:
        """It ends when it cannot go on with no gap. The client then connects again."""
        try:
            if reset:
                data = removal(self._pool, None, None, self._mark.floor)
                yield b"event: reset\n" + _event(data, _UNFINISHED if snapshot else bytes(self._mark))
            if snapshot:
                async for chunk in self._snapshot():
                    yield chunk
            yield b"retry: 1000\nid: %s\n: live\n\n" % bytes(self._mark)
            async for chunk in self._updates():
                yield chunk
        except (NotFound, ServiceError):
            return

    async def _snapshot(self) -> AsyncIterator[bytes]:
        position: bytes | None = b"0"
        held: list[bytes] = []  # The last row alone may carry the mark.
        while position is not None:
            position, grades = await to_thread.run_sync(self._read_some, position)
            for one in grades:
                if one.version > self._mark.floor:
                    self._ahead[one.player, one.status] = one.version
            held += (one.data for one in grades)
            yield b"".join(_event(data, _UNFINISHED) for data in held[:-1])
            del held[:-1]
        yield b"".join(_event(data, bytes(self._mark)) for data in held)

    def _read_some(self, position: bytes) -> tuple[bytes | None, list[Change]]:
        def work(pool: Pool) -> tuple[bytes | None, list[Change]]:
            following, ids = (None, list(self._players)) if self._players else pool.ranking.scan(position)
            return following, [
                Change(player.id, status, version_of(data), data)
                for player in pool.sight.players(ids)
                for status, data in pool.sight.published(player)
            ]

        return self._library.read(self._pool, self._trusted, work)

    async def _updates(self) -> AsyncIterator[bytes]:
        spoke = time.monotonic()
        while not self._feed.stopped and not self._is_far_behind(self._mark):
            try:
                for chunk in _chunks(await self._step(spoke + HEARTBEAT_SECONDS - time.monotonic())):
                    yield chunk
                    spoke = time.monotonic()
            except OutOfRange:
                return
            except ServiceError:
                await asyncio.sleep(RETRY_SECONDS)
            if time.monotonic() >= spoke + HEARTBEAT_SECONDS:
                yield b"id: %s\n: idle\n\n" % bytes(self._mark)
                spoke = time.monotonic()

    async def _step(self, patience_seconds: float) -> Iterable[bytes]:
        """The next round's events. After an error the position is as it was."""
        feed, offsets = self._feed, self._mark.offsets
        if any(offset < target for offset, target in zip(offsets, self._targets, strict=True)):
            own = await feed.reread(offsets, self._targets)
            return self._pass(await self._screened(own), own.ends)
        if self._number == feed.count:
            self._number, passed = await feed.wait(self._pool, patience_seconds)
            return self._pass([], passed)
        if (shared := feed.round(self._number)) is None:
            self._number, self._targets = feed.position()
            return ()
        changes = await self._screened(shared)
        self._number += 1
        return self._pass(changes, shared.ends)

    def _pass(self, changes: list[Change], ends: Sequence[int]) -> Iterator[bytes]:
        """Moves the mark on as the events are taken."""
        mark = self._mark
        for change in changes:
            if change.offset >= mark.offsets[change.lane]:
                mark.offsets[change.lane] = change.offset + 1
                if self._is_news(change):
                    yield _event(change.data, bytes(mark))
        mark.offsets = list(map(max, mark.offsets, ends))

    async def _screened(self, round_: Round) -> list[Change]:
        """One stream works it out for all the others with the same pool and sight."""
        if not (updates := round_.pools.get(self._pool.encode())):
            return []
        key = self._pool, self._trusted
        task = round_.screened.get(key)
        if task is None or (task.done() and task.exception()):
            work = screen(self._feed, self._library, self._pool, self._home, self._trusted, updates)
            task = round_.screened[key] = asyncio.create_task(work)
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        changes: list[Change] = await asyncio.shield(task)
        return changes

    def _is_news(self, change: Change) -> bool:
        if self._players and change.player not in self._players:
            return False
        return change.version > self._ahead.get((change.player, change.status), self._mark.floor)

    def _is_far_behind(self, mark: Mark) -> bool:
        """Then a new snapshot is quicker."""
        return sum(self._feed.offsets) - sum(mark.offsets) > limits.STREAM_REPLAY


def _event(data: bytes, id_: bytes) -> bytes:
    return b"id: %s\ndata: %s\n\n" % (id_, data)


def _chunks(events: Iterable[bytes]) -> Iterator[bytes]:
    """Each stream has its own copy of what it is sending, so that is kept small."""
    events = iter(events)
    while chunk := b"".join(islice(events, CHUNK_EVENTS)):
        yield chunk
