"""Reads the newest committed records of the dead-letter topic, `PREFIX.rejected`."""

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
SEARCHED_OFFSETS = 200_000  # How far back each partition is searched.
KEPT_BYTES = 256_000_000

_FIRST_WINDOW_OFFSETS = 1_000
_REFUSED_ROW = "refused row"


@dataclass(frozen=True)
class Rejection:
    """One rejected record. `key`, `value` and `reason` hold the sender's text, and cannot be trusted."""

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
    """Return the newest rejections first, from the given pools or else from all. Raises `KafkaAway`.

    Fewer than `limit` are returned if they would take more than `KEPT_BYTES`.
    """
    newest = _Newest(min(limit, MOST_REJECTIONS), set(pools))
    await asyncio.to_thread(_read_each_partition, settings, newest)
    return newest.in_order()


def refused_row(pool: str, place: str, reason: str) -> bytes:
    """Return a placeholder record for a row of a file that could not be turned into an event.

    The sender puts the placeholder on the pool's input topic, and a worker rejects it for its unknown type.
    So the row is listed with `reason`, and the sender needs no right to write to the rejected topic.
    """
    return json.dumps({"type": _REFUSED_ROW, "pool": pool, "place": place, "reason": reason}).encode()


def fields_of(value: bytes | None) -> dict[str, Any] | None:
    """Return a record's fields, or None if the record is not a JSON object."""
    try:
        fields = json.loads((value or b"").decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None
    return fields if isinstance(fields, dict) else None


class _Newest:
    """Keeps the newest rejections that it is given, within a limit on their number and their bytes."""

    def __init__(self, limit: int, pools: set[str]) -> None:
        self.limit = limit
        self._pools = pools
        self._heap: list[tuple[int, int, int, Rejection]] = []
        self._bytes = 0
        self.too_old_ms = -2  # The timestamp of the newest rejection that has been dropped.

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
            with suppress(OutOfRange):  # Retention has just deleted the older records.
                _read_back(kafka, partition, newest)


def _read_back(kafka: KafkaCluster, partition: TopicPartition, newest: _Newest) -> None:
    """Read backwards in windows that double in size, until the records are too old to be kept."""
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
    """Replace unpaired surrogates, which JSON can spell but UTF-8 cannot encode."""
    return text.encode(errors="replace").decode()


def _size(rejection: Rejection) -> int:
    return len(rejection.key or b"") + len(rejection.value or b"")
