"""Lets the requests that an event loop has in hand share one round trip to Redis.

Handing a query to a thread costs more than a small query does. So a query that needs only one round trip
runs on the loop, twice: first as far as that trip, to learn its commands, and then again with their replies.
Only the trip itself, which carries the commands of every request that is waiting, is made in a thread.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn, TypeVar

from anyio import to_thread

from gradewire.queries.errors import NoSuchPool
from gradewire.queries.pool import VisiblePool
from gradewire.queries.service import QueryService, read_tables
from gradewire.queries.snapshot import RoundTrip
from gradewire.rights import Rights
from gradewire.store.connection import Command
from gradewire.store.reader import PoolTables, StoredProgress

T = TypeVar("T")

ROWS_A_QUERY = 100
"""A larger query belongs in a thread, where it holds up neither the loop nor other requests' trips."""

_QUERIES_A_TRIP = 8  # Few, so that Redis can serve one batch while the loop answers the previous one.

_Replies = tuple[StoredProgress, list[Any]]


class _NeedsTrip(Exception):
    def __init__(self, commands: Sequence[Command]) -> None:
        self.commands = commands


class _WaitingQuery(NamedTuple):
    commands: Sequence[Command]
    replies: "asyncio.Future[_Replies]"


class BatchedQueries:
    """For one event loop."""

    def __init__(self, queries: QueryService) -> None:
        self._queries = queries
        self._waiting: dict[PoolTables, list[_WaitingQuery]] = {}
        self._senders: set[asyncio.Task[None]] = set()

    async def read(self, name: str, rights: Rights, work: Callable[[VisiblePool], T]) -> T:
        """Like `QueryService.read`, which it falls back on for a query that needs a second round trip."""
        if tables := self._queries.remembered(name):
            try:
                return read_tables(tables, rights, work, trip=_not_yet)
            except _NeedsTrip as first:
                commands = first.commands
            replies = await self._share_a_trip(tables, commands)
            with suppress(_NeedsTrip, NoSuchPool):
                return read_tables(tables, rights, work, trip=_only(replies))
        return await to_thread.run_sync(self._queries.read, name, rights, work)

    def _share_a_trip(self, tables: PoolTables, commands: Sequence[Command]) -> "asyncio.Future[_Replies]":
        if tables not in self._waiting:
            self._waiting[tables] = []
            sender = asyncio.create_task(self._send_all(tables))
            self._senders.add(sender)
            sender.add_done_callback(self._senders.discard)
        query = _WaitingQuery(commands, asyncio.get_running_loop().create_future())
        self._waiting[tables].append(query)
        return query.replies

    async def _send_all(self, tables: PoolTables) -> None:
        """Send the waiting queries in batches. If a trip fails, they all fail, so none waits twice."""
        waiting = self._waiting[tables]
        try:
            while waiting:
                batch = waiting[:_QUERIES_A_TRIP]
                commands = list(dict.fromkeys(command for query in batch for command in query.commands))
                progress, replies = await to_thread.run_sync(self._queries.trip, tables, commands)
                reply_to = dict(zip(commands, replies, strict=True))
                del waiting[: len(batch)]
                for query in batch:
                    if not query.replies.cancelled():
                        query.replies.set_result((progress, [reply_to[one] for one in query.commands]))
        except Exception as error:
            for query in waiting:
                if not query.replies.cancelled():
                    query.replies.set_exception(error)
        finally:
            del self._waiting[tables]


def _not_yet(commands: Sequence[Command]) -> NoReturn:
    raise _NeedsTrip(commands)


def _only(replies: _Replies) -> RoundTrip:
    unused = [replies]
    return lambda commands: unused.pop() if unused else _not_yet(commands)
