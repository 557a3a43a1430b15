"""Reads the rejected topic from its end, as a `read_committed` consumer would."""

import asyncio
import heapq
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from aiokafka import TopicPartition

from gradewire.events.times import EARLIEST, LATEST, to_datetime
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.fetching import Message, OutOfRange
from gradewire.settings import Settings

MOST_REJECTIONS = 100_000
SEARCHED_OFFSETS = 200_000  # In each partition, when looking for one pool's.
KEPT_BYTES = 256_000_000

_FIRST_WINDOW_OFFSETS = 1_000
_REFUSED_ROW = "refused row"


@dataclass(frozen=True)
class Rejection:
    """`key`, `value` and `reason` come from the sender, and may hold anything."""

    at: datetime
    reason: str
    origin: str  # topic:partition:offset, or file:line for a row that was refused in an upload.
    sent_at: datetime | None
    key: bytes | None
    value: bytes | None
    cut: bool  # Only the start of the record was kept.
    pool: str | None
    id: str | None

    @property
    def text(self) -> str:
        return (self.value or b"").decode("utf-8-sig", errors="replace")


async def newest_rejections(settings: Settings, limit: int = 100, *pools: str) -> list[Rejection]:
    """Newest first, in these pools or else in all. Raises `KafkaAway`.

    Fewer than `limit` come back if they pass `KEPT_BYTES`.
    """
    newest = _Newest(min(limit, MOST_REJECTIONS), set(pools))
    await asyncio.to_thread(_read_each_partition, settings, newest)
    return newest.in_order()


def refused_row(pool: str, place: str, reason: str) -> bytes:
    """A record that stands for a row of a file which never became an event.

    Sent to the pool's input topic, it is rejected for its type. So its sender needs no right to write to the
    rejected topic, and the row is listed there with this reason.
    """
    return json.dumps({"type": _REFUSED_ROW, "pool": pool, "place": place, "reason": reason}).encode()


def fields_of(value: bytes | None) -> dict[str, Any] | None:
    """A record's fields, if it is a JSON object."""
    try:
        fields = json.loads((value or b"").decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None
    return fields if isinstance(fields, dict) else None


class _Newest:
    def __init__(self, limit: int, pools: set[str]) -> None:
        self.limit = limit
        self._pools = pools
        self._heap: list[tuple[int, int, int, Rejection]] = []
        self._bytes = 0
        self.too_old_ms = -2  # The time of the newest one that did not fit.

    def add(self, partition: int, message: Message) -> None:
        rejection = _rejection(message)
        if self._pools and rejection.pool not in self._pools:
            return
        heapq.heappush(self._heap, (message.timestamp, partition, message.offset, rejection))
        self._bytes += _size(rejection)
        while len(self._heap) > self.limit or self._bytes > KEPT_BYTES:
            at_ms, *_, dropped = heapq.heappop(self._heap)
            self.too_old_ms = max(self.too_old_ms, at_ms)
            self._bytes -= _size(dropped)

    def in_order(self) -> list[Rejection]:
        return [entry[-1] for entry in sorted(self._heap, reverse=True)]


def _read_each_partition(settings: Settings, newest: _Newest) -> None:
    with KafkaCluster(settings, sends=False) as kafka:
        for partition in kafka.partitions(settings.topics.rejected):
            with suppress(OutOfRange):  # Retention has just taken the older ones.
                _read_back(kafka, partition, newest)


def _read_back(kafka: KafkaCluster, partition: TopicPartition, newest: _Newest) -> None:
    """Read ever earlier and wider windows, until one holds records that are too old to be kept."""
    end, width = kafka.stable_end(partition), _FIRST_WINDOW_OFFSETS
    floor = max(kafka.start(partition), end - SEARCHED_OFFSETS)
    while end > floor:
        start, oldest_ms = max(floor, end - width), None
        for fetched in kafka.read(partition, start, end):
            for message in fetched.messages:
                oldest_ms = oldest_ms or message.timestamp
                newest.add(partition.partition, message)
        if oldest_ms is not None and oldest_ms <= newest.too_old_ms:
            return
        end, width = start, 2 * width


def _rejection(message: Message) -> Rejection:
    # The worker's headers come after the sender's, and so replace any of the same name.
    headers = {name: (value or b"").decode(errors="replace") for name, value in message.headers}
    fields = fields_of(message.value) or {}
    pool, id_, sent_ms = fields.get("pool"), fields.get("id"), headers.get("origin.timestamp", "")
    sent = int(sent_ms) * 1000 if sent_ms.isdecimal() and len(sent_ms) < 20 else LATEST
    rejection = Rejection(
        at=to_datetime(min(max(message.timestamp * 1000, EARLIEST), LATEST - 1)),
        reason=headers.get("error", ""),
        origin=":".join(headers.get(f"origin.{part}", "") for part in ("topic", "partition", "offset")),
        sent_at=to_datetime(sent) if sent < LATEST else None,
        key=message.key,
        value=message.value,
        cut=bool(message.headers) and message.headers[-1][0] == "cut",
        pool=_storable(pool) if isinstance(pool, str) else None,
        id=_storable(str(id_)) if type(id_) in (str, int) else None,
    )
    if fields.get("type") == _REFUSED_ROW:
        reason, place = (_storable(str(fields.get(name))) for name in ("reason", "place"))
        return replace(rejection, reason=reason, origin=place, value=None)
    return rejection


def _storable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which nothing can encode."""
    return text.encode(errors="replace").decode()


def _size(rejection: Rejection) -> int:
    return len(rejection.key or b"") + len(rejection.value or b"")
