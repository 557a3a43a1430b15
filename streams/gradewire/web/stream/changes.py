"""Updates as one kind of viewer may see them."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from anyio import to_thread
from msgspec import DecodeError, Struct, json

from gradewire.events.outputs import Status
from gradewire.settings import Home
from gradewire.store.reader import Busy
from gradewire.web.read.library import Library
from gradewire.web.read.pool import Pool
from gradewire.web.stream.feed import Feed, Update

TRAIL_SECONDS = 5


class Change(NamedTuple):
    player: str
    status: Status
    version: int
    data: bytes
    lane: int = -1
    offset: int = -1


class _Versioned(Struct, gc=False):
    version: int


_decode = json.Decoder(_Versioned).decode


def version_of(grade: bytes) -> int:
    return _decode(grade).version


def removal(pool: str, player: str | None, status: Status | None, version: int) -> bytes:
    fields = {"pool": pool, "player": player, "status": status, "grade": None, "version": version}
    return json.encode(fields | {"removed": True})


async def screen(
    feed: Feed, library: Library, pool: str, home: Home, trusted: bool, updates: Sequence[Update]
) -> list[Change]:
    """Roughly in order of version, and exactly in order within a lane.

    Redis trails the topics, so this waits for it: the batch that gave a grade may also have hidden it.
    """
    lanes = defaultdict(list)
    for lane, message in updates:
        status: Status = (
            "official" if feed.places[lane].topic == feed.settings.topics.official else "provisional"
        )
        try:
            player = (message.key or b"").partition(b"/")[2].decode()
            data = message.value or removal(
                pool, player, status, int(dict(message.headers)["version"] or b"")
            )
            lanes[lane].append(Change(player, status, version_of(data), data, lane, message.offset))
        except (ValueError, KeyError, DecodeError):
            continue  # No worker wrote it.
    changes = list(heapq.merge(*lanes.values(), key=attrgetter("version")))
    if not changes:
        return []
    newest = max(change.version for change in changes)
    if not await library.reaches({home: (newest + 1) // 2}, TRAIL_SECONDS):
        raise Busy(f"pool {pool} is being stored")
    return (
        changes
        if trusted
        else await to_thread.run_sync(library.read, pool, False, lambda it: _seen(it, changes))
    )


def _seen(pool: Pool, changes: list[Change]) -> list[Change]:
    unseen = pool.sight.unseen(change.player for change in changes)
    return [one for one in changes if one.player not in unseen and pool.sight.sees_status(one.status)]
