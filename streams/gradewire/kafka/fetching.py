"""Reads one partition as a `read_committed` consumer does, and says exactly which offsets it covered."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from struct import unpack_from
from typing import Any, Protocol, Self

from aiokafka import TopicPartition, errors
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords
from aiokafka.record.util import decode_varint_py

from gradewire.errors import KafkaAway, Surprise
from gradewire.kafka.brokers import Brokers, Refused

FETCH_BYTES = 1_000_000
# Compressed input can unpack to far more than was fetched. What is past these is left for the next fetch.
FETCH_RECORDS = 8_000
UNPACKED_BYTES = 4_000_000

_READ_COMMITTED = 1

Headers = list[tuple[str, bytes | None]]


class Message(Protocol):
    offset: int
    timestamp: int  # Milliseconds.
    key: bytes | None
    value: bytes | None
    headers: Headers


class OutOfRange(Surprise):
    """The partition does not hold the offset that was asked for."""


@dataclass(frozen=True)
class Fetch:
    """Every committed record from `start` up to `end`. Markers and aborted records leave gaps."""

    start: int
    end: int
    messages: Sequence[Message]
    stable_end: int  # How far the partition could be read.

    def cut(self, offset: int) -> list["Fetch"]:
        """The parts before and from an offset, leaving out one that covers nothing."""
        if not self.start < offset < self.end:
            return [self]
        index = bisect_left(self.messages, offset, key=attrgetter("offset"))
        return [
            replace(self, end=offset, messages=self.messages[:index]),
            replace(self, start=offset, messages=self.messages[index:]),
        ]


async def fetch(
    brokers: Brokers, place: TopicPartition, offset: int, wait_ms: int = 0, most_bytes: int = FETCH_BYTES
) -> Fetch:
    """Kafka gives the first batch whole, however large it is."""
    wanted = [(place.topic, [(place.partition, offset, most_bytes)])]
    request = FetchRequest(wait_ms, 1, most_bytes, _READ_COMMITTED, wanted)
    try:
        response = await brokers.ask_leader(place, request, _codes, link="fetch")
    except Refused as refusal:
        if refusal.code == errors.OffsetOutOfRangeError.errno:
            raise OutOfRange(f"{place.topic} has no offset {offset} in partition {place.partition}") from None
        raise
    names = response.SCHEMA.fields[-1].array_of.fields[-1].array_of.names
    reply = dict(zip(names, response.topics[0][1][0], strict=True))
    messages: list[Message] = []
    end, size = offset, 0
    data = reply["message_set"] or b""
    for batch, is_committed in _batches(data, reply["aborted_transactions"] or []):
        if is_committed:
            unpacked = _unpack(batch, offset, data)
            messages += unpacked
            size += sum(len(message.value or b"") for message in unpacked) if batch.compression_type else 0
        end = max(end, batch.next_offset)
        if len(messages) >= FETCH_RECORDS or size >= UNPACKED_BYTES:
            break
    return Fetch(offset, end, messages, max(end, reply["last_stable_offset"]))


def _codes(response: Any) -> list[int]:
    own = getattr(response, "error_code", 0)
    return [own] if own else [response.topics[0][1][0][1]]


def _batches(data: bytes, aborted: list[tuple[int, int]]) -> Iterator[tuple[Any, bool]]:
    """Each batch, and whether it holds committed records. `aborted` has producers and first offsets."""
    ahead = sorted(aborted, key=lambda transaction: -transaction[1])
    aborting: set[int] = set()
    batches = MemoryRecords(data)
    while batches.has_next():
        batch = batches.next_batch()
        while ahead and ahead[-1][1] <= batch.base_offset:
            aborting.add(ahead.pop()[0])
        if batch.is_control_batch:
            aborting.discard(batch.producer_id)
        yield (
            batch,
            not (batch.is_control_batch or (batch.is_transactional and batch.producer_id in aborting)),
        )


def _unpack(batch: Any, offset: int, data: bytes) -> list[Message]:
    if not batch.validate_crc():
        raise KafkaAway(f"Kafka sent a damaged batch at offset {batch.base_offset}")
    try:
        messages: list[Message] = list(batch)
    except (UnicodeDecodeError, errors.CorruptRecordException):
        messages = list(_LenientBatch.find(data, batch.base_offset))
    if batch.base_offset < offset:
        return [message for message in messages if message.offset >= offset]
    return messages


class _LenientBytes(bytes):
    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _LenientBytes(part) if isinstance(part, bytes) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _LenientBatch(_DefaultRecordBatchPy):  # type: ignore[misc]
    """Kafka accepts a header whose name is not UTF-8, and aiokafka can then read nothing in its batch."""

    _buffer: bytes | bytearray

    @classmethod
    def find(cls, data: bytes, base_offset: int) -> Self:
        start = 0
        while True:
            offset, size = unpack_from(">qi", data, start)
            if offset == base_offset:
                return cls(data[start : start + 12 + size])
            start += 12 + size

    def _read_msg(self) -> Any:
        if not isinstance(self._buffer, _LenientBytes):
            self._buffer = _LenientBytes(self._buffer)
        return super()._read_msg(decode_varint_py)
