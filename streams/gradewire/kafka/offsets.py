"""Reads the offset that the workers' group has committed.

A transaction's offset can become visible a moment after the transaction ends, and a new owner that read the
one before would publish a batch twice. Version 7 of the request can wait for it, and aiokafka stops at 3.
"""

from typing import Any

from aiokafka import TopicPartition
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.commit import OffsetFetchRequest_v3
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    TaggedFields,
)

from gradewire.kafka.brokers import Brokers

_TEXT = CompactString("utf-8")
_TAGS = ("tags", TaggedFields)


class _StableResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 9, 7
    _PARTITIONS = CompactArray(
        ("partition", Int32),
        ("offset", Int64),
        ("leader_epoch", Int32),
        ("metadata", _TEXT),
        ("error_code", Int16),
        _TAGS,
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("topics", CompactArray(("topic", _TEXT), ("partitions", _PARTITIONS), _TAGS)),
        ("error_code", Int16),
        _TAGS,
    )


class _StableRequest(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION = 9, 7, True
    RESPONSE_TYPE = _StableResponse
    SCHEMA = Schema(
        ("group", _TEXT),
        ("topics", CompactArray(("topic", _TEXT), ("partitions", CompactArray(Int32)), _TAGS)),
        ("require_stable", Boolean),
        _TAGS,
    )


class OffsetFetchRequest(Request[OffsetFetchRequest_v3 | _StableRequest]):  # type: ignore[misc]
    """Version 3 is for librdkafka's mock broker."""

    API_KEY = 9

    def __init__(self, group: str, place: TopicPartition) -> None:
        self._group = group
        self._wanted = (place.topic, [place.partition])

    def build(self, version: type) -> Any:
        if version is _StableRequest:
            return version(self._group, [(*self._wanted, {})], True, {})
        return version(self._group, [self._wanted])


async def committed_offset(brokers: Brokers, place: TopicPartition) -> int:
    """0 if there is none."""
    response = await brokers.ask_group(OffsetFetchRequest(brokers.settings.group, place), _codes)
    return max(0, int(_answer(response)["offset"]))


def _codes(response: Any) -> list[int]:
    return [response.error_code or _answer(response)["error_code"]]


def _answer(response: Any) -> Any:
    return response.to_object()["topics"][0]["partitions"][0]
