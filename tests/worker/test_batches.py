"""Record batches that aiokafka cannot be left to unpack by itself."""

import struct
import tracemalloc

import pytest
from aiokafka.codec import gzip_encode, lz4_encode, snappy_encode, zstd_encode
from aiokafka.record import default_records
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from gradewire.errors import KafkaAway
from gradewire.kafka import batches
from gradewire.kafka.homes import FormatStart
from gradewire.kafka.routing import Router
from gradewire.settings import Home
from gradewire.upgrades.routing import UpgradedRouter

CODECS = {"none": 0, "gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}


def batch_of(values, codec, first_offset=0):
    builder = DefaultRecordBatchBuilder(2, CODECS[codec], False, -1, -1, -1, 2**30)
    for offset, value in enumerate(values):
        builder.append(offset, 1_000, None, value, [])
    return struct.pack(">q", first_offset) + bytes(builder.build())[8:]


def records_in(data):
    checked, records = batches.CheckedBatches(data), []
    while checked.has_next():
        records += checked.next_batch()
    return records


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd"])
def test_a_batch_over_the_limit_is_not_unpacked_unless_release_1_read_it(codec, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_UNPACKED_BYTES", 100_000)
    values = [b" " * 500_000] * 10
    data = batch_of(values, codec) + batch_of([b"next"], codec, first_offset=10)
    tracemalloc.start()
    records = records_in(data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 500_000
    assert [record.offset for record in records] == [9, 10]

    router = Router(Home("games", 0), {})
    assert "unpacks to over 100,000 bytes" in router.route(*router.read(records)).rejections[0][1]
    upgraded = UpgradedRouter(Home("games", 0), {}, FormatStart("games", 0, 3, 10, end=10), start_of_2=10)
    assert [record.value for record in upgraded.read(records)[0]] == [*values, b"next"]


@pytest.mark.parametrize("codec", CODECS)
def test_a_fetch_ends_with_the_batch_that_fills_it_and_never_with_half_a_batch(codec, monkeypatch):
    data = b"".join(batch_of([b"x" * 1_000], codec, first_offset=offset) for offset in range(10))
    assert len(records_in(data[:-1])) == 9
    monkeypatch.setattr(batches, "FETCH_UNPACKED_BYTES", 2_000)
    assert [record.offset for record in records_in(data)] == [0, 1]


def test_a_snappy_batch_over_the_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_UNPACKED_BYTES", 100_000)
    (record,) = records_in(batch_of([b" " * 60_000] * 2, "snappy"))
    assert isinstance(record.value, batches.OversizedBatch)


def in_two_streams(encode):
    return lambda data: encode(data[:40]) + encode(data[40:])


def with_a_little_endian_version(data):
    packed = snappy_encode(data)
    return packed[:8] + struct.pack("<ii", 1, 1) + packed[16:]


@pytest.mark.parametrize(
    ("codec", "encode", "is_read"),
    [
        ("snappy", in_two_streams(snappy_encode), False),
        ("snappy", with_a_little_endian_version, False),
        ("gzip", in_two_streams(gzip_encode), True),
        ("lz4", in_two_streams(lz4_encode), True),
        ("zstd", in_two_streams(zstd_encode), True),
    ],
)
def test_an_unusual_framing_is_read_or_rejected_and_the_next_batch_follows(
    codec, encode, is_read, monkeypatch
):
    monkeypatch.setattr(default_records, f"{codec}_encode", lambda data: encode(bytes(data)))
    builder = default_records._DefaultRecordBatchBuilderPy(2, CODECS[codec], False, -1, -1, -1, 2**30)
    builder.append(0, 1_000, None, b"x" * 2_000, [])
    odd, following = records_in(bytes(builder.build()) + batch_of([b"next"], "none", first_offset=1))
    assert (odd.value == b"x" * 2_000) if is_read else isinstance(odd.value, batches.OversizedBatch)
    assert following.value == b"next"


def test_a_damaged_batch_is_neither_rated_nor_skipped():
    records = records_in(batch_of([b"sound"], "none").replace(b"sound", b"round"))
    with pytest.raises(KafkaAway, match="damaged batch"):
        Router(Home("games", 0), {}).read(records)
