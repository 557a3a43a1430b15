"""Makes any record batch that Kafka accepts safe for aiokafka to unpack.

Left alone, aiokafka unpacks a compressed batch whatever its size, and can never get past a header whose name
is not UTF-8. It has no hook for either, so `CheckedBatches` takes the place of its reader of fetched bytes.
"""

import mmap
import struct
from collections.abc import Iterator
from itertools import islice
from types import SimpleNamespace
from typing import Any

import cramjam
from aiokafka import codec
from aiokafka.consumer import fetcher
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBatch
from aiokafka.record.memory_records import MemoryRecords
from aiokafka.record.util import decode_varint_py

BATCH_UNPACKED_BYTES = 64_000_000
FETCH_UNPACKED_BYTES = 4_000_000  # The batches that follow this much are left for the next fetch.

# A batch's header, from "Record Batch" in Kafka's documentation.
_PREFIX = struct.Struct(">qi")  # The first offset, and the length of the rest.
_MAGIC_AT, _CODEC_AT, _HEADER_BYTES = 16, 22, 61
_CODEC_BITS = 0b111

_DECODERS = {1: codec.gzip_decode, 2: codec.snappy_decode, 3: codec.lz4_decode, 4: codec.zstd_decode}
_BOUNDED_DECODERS = {1: cramjam.gzip, 3: cramjam.lz4, 4: cramjam.zstd}
_SNAPPY = 2


class OversizedBatch(bytes):
    """The value of a record that stands for a whole batch, which cannot be unpacked within the limit."""


class DamagedBatch(bytes):
    """The value of a record that stands for a whole batch, whose checksum is wrong."""


class CheckedBatches:
    """Replaces `MemoryRecords` in aiokafka's fetcher. It reads the batches of one partition's response."""

    def __init__(self, data: bytes | None) -> None:
        self._data = data or b""
        self._start = 0
        self._unpacked_bytes = 0

    def size_in_bytes(self) -> int:
        return len(self._data)

    def has_next(self) -> bool:
        has_prefix = self._start + _PREFIX.size <= len(self._data)
        return has_prefix and self._end() <= len(self._data) and self._unpacked_bytes < FETCH_UNPACKED_BYTES

    def next_batch(self) -> Any:
        raw = self._data[self._start : self._end()]
        self._start += len(raw)
        batch = MemoryRecords(raw).next_batch()
        if raw[_MAGIC_AT] < 2 or batch.is_control_batch:
            return batch
        if not batch.validate_crc():
            return _Batch(batch, iter([_stand_in(batch, DamagedBatch(raw))]))
        if (size := _unpacked_size(raw)) is None:
            return _Batch(batch, iter([_stand_in(batch, OversizedBatch(raw))]))
        self._unpacked_bytes += size
        return _Batch(batch, unpack(raw))

    def _end(self) -> int:
        return self._start + _PREFIX.size + int(_PREFIX.unpack_from(self._data, self._start)[1])


def install() -> None:
    """Have every aiokafka consumer in this process use `CheckedBatches`."""
    fetcher.MemoryRecords = CheckedBatches


def unpack(raw: bytes) -> Iterator[Any]:
    """Yield a batch's records, with no limit on its size."""
    count = 0
    try:
        for record in DefaultRecordBatch(bytes(raw)):
            count += 1
            yield record
    except (UnicodeDecodeError, CorruptRecordException):
        yield from islice(DefaultRecordBatch(_with_text_header_names(raw)), count, None)


class _Batch:
    """Wraps a batch, keeping its fields and replacing its records."""

    def __init__(self, batch: Any, records: Iterator[Any]) -> None:
        self._batch = batch
        self._records = records

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __iter__(self) -> Iterator[Any]:
        return self._records


def _stand_in(batch: Any, value: bytes) -> SimpleNamespace:
    where = {"offset": batch.next_offset - 1, "timestamp": batch.max_timestamp, "timestamp_type": 0}
    return SimpleNamespace(**where, key=None, value=value, headers=(), checksum=None)


def _unpacked_size(raw: bytes) -> int | None:
    """Return a batch's unpacked size, or None if it is over the limit or aiokafka cannot read its framing."""
    compression, packed = raw[_CODEC_AT] & _CODEC_BITS, raw[_HEADER_BYTES:]
    try:
        if compression == _SNAPPY:  # It packs at most 22 to 1, so it is safe to unpack whole.
            size = len(codec.snappy_decode(packed))
            return size if size <= BATCH_UNPACKED_BYTES else None
        if compression not in _BOUNDED_DECODERS:
            return len(raw)
        with mmap.mmap(-1, BATCH_UNPACKED_BYTES) as room:  # It takes memory only where it is written.
            return int(_BOUNDED_DECODERS[compression].decompress_into(packed, room))
    except (cramjam.DecompressionError, struct.error):
        return None


def _with_text_header_names(raw: bytes) -> bytes:
    """Return the batch uncompressed, with "?" for each byte of a header's name that is not UTF-8."""
    header, decode = bytearray(raw[:_HEADER_BYTES]), _DECODERS.get(raw[_CODEC_AT] & _CODEC_BITS, bytes)
    header[_CODEC_AT] &= ~_CODEC_BITS
    body, at = bytearray(decode(raw[_HEADER_BYTES:])), 0

    def number() -> int:
        nonlocal at
        value, at = decode_varint_py(body, at)
        return int(value)

    def field() -> slice:
        nonlocal at
        size = max(number(), 0)
        at += size
        return slice(at - size, at)

    while at < len(body):
        number()  # The record's length.
        at += 1  # Its attributes.
        number(), number(), field(), field()  # Its timestamp, offset, key and value.
        for _ in range(number()):
            name, _value = field(), field()
            body[name] = body[name].decode(errors="surrogateescape").encode(errors="replace")
    return bytes(header + body)
