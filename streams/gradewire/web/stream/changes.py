"""Filters the grade topics' updates down to those that a viewer may see."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

from anyio import to_thread
from msgspec import DecodeError, Struct, json

from gradewire.events.outputs import Status
from gradewire.queries.pool import VisiblePool
from gradewire.queries.service import QueryService
from gradewire.rights import Rights
from gradewire.settings import Home
from gradewire.store.reader import Busy
from gradewire.web.stream.fetches import GradeRecord
from gradewire.web.stream.topics import GradeTopics

TRAIL_SECONDS = 5


class StreamedGrade(NamedTuple):
    player: str
    status: Status
    version: int
    data: bytes
    partition: int = -1
    offset: int = -1


class _Versioned(Struct, gc=False):
    version: int


_decode = json.Decoder(_Versioned).decode


def version_of(grade: bytes) -> int:
    return _decode(grade).version


def removal(pool: str, player: str | None, status: Status | None, version: int) -> bytes:
    fields = {"pool": pool, "player": player, "status": status, "grade": None, "version": version}
    return json.encode(fields | {"removed": True})


async def visible_changes(
    topics: GradeTopics,
    queries: QueryService,
    pool: str,
    home: Home,
    rights: Rights,
    updates: Sequence[GradeRecord],
) -> list[StreamedGrade]:
    """The updates that a viewer may see: in order within a partition, and roughly by version overall.

    Redis trails the topics, so this waits for Redis to catch up. The batch that published a grade may also
    have made its player private.
    """
    partitions = defaultdict(list)
    for record in updates:
        with suppress(ValueError, KeyError, DecodeError):  # Skip a record that no worker wrote.
            partitions[record.partition].append(_change(topics, pool, record))
    changes = list(heapq.merge(*partitions.values(), key=attrgetter("version")))
    if not changes:
        return []
    newest = max(change.version for change in changes)
    if not await queries.comes_true(lambda: queries.version(pool, home) >= newest, TRAIL_SECONDS):
        raise Busy(f"pool {pool} is being stored")
    if rights.sees(pool):
        return changes
    return await to_thread.run_sync(queries.read, pool, rights, lambda it: _seen(it, changes))


def _change(topics: GradeTopics, pool: str, record: GradeRecord) -> StreamedGrade:
    partition, message = record
    is_official = topics.partitions[partition].topic == topics.settings.topics.official
    status: Status = "official" if is_official else "provisional"
    player = (message.key or b"").partition(b"/")[2].decode()
    data = message.value or removal(pool, player, status, int(dict(message.headers)["version"] or b""))
    return StreamedGrade(player, status, version_of(data), data, partition, message.offset)


def _seen(pool: VisiblePool, changes: list[StreamedGrade]) -> list[StreamedGrade]:
    hidden = pool.privacy.hidden(change.player for change in changes)
    removed = pool.privacy.hidden_updates([(change.player, change.version) for change in changes])
    seen = [
        one
        for one in changes
        if one.player not in hidden
        and (one.player, one.version) not in removed
        and pool.privacy.sees_status(one.status)
    ]
    shown = pool.privacy.ids.in_json([one.data for one in seen])
    return [one._replace(data=data) for one, data in zip(seen, shown, strict=True)]
