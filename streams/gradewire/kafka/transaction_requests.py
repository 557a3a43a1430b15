"""Two requests from KIP-664 (Kafka 3.0) that neither aiokafka nor confluent-kafka implements."""

from typing import Any

from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import CompactArray, CompactString, Int16, Int32, Int64, Schema, TaggedFields

_TEXT = CompactString("utf-8")
_TAGS = "tags", TaggedFields
_TOPICS = CompactArray(("topic", _TEXT), ("partitions", CompactArray(Int32)), _TAGS)

_PRODUCERS = CompactArray(
    ("producer_id", Int64),
    ("epoch", Int32),
    ("last_sequence", Int32),
    ("last_timestamp", Int64),
    ("coordinator_epoch", Int32),
    ("transaction_start", Int64),  # The first offset of the producer's open transaction, or -1.
    _TAGS,
)
_PARTITIONS = CompactArray(
    ("partition", Int32), ("error_code", Int16), ("error_message", _TEXT), ("producers", _PRODUCERS), _TAGS
)
_TRANSACTIONS = CompactArray(
    ("error_code", Int16),
    ("transactional_id", _TEXT),
    ("state", _TEXT),
    ("timeout_ms", Int32),
    ("start_time", Int64),
    ("producer_id", Int64),
    ("epoch", Int16),
    ("topics", _TOPICS),
    _TAGS,
)


class _ProducersResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 61, 0
    SCHEMA = Schema(
        ("throttle_ms", Int32),
        ("topics", CompactArray(("topic", _TEXT), ("partitions", _PARTITIONS), _TAGS)),
        _TAGS,
    )


class _ProducersRequest(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 61, 0, True, _ProducersResponse
    SCHEMA = Schema(("topics", _TOPICS), _TAGS)


class DescribeProducers(Request[_ProducersRequest]):  # type: ignore[misc]
    """Asks a leader about the producers that have written to some of its partitions, given by topic."""

    API_KEY = 61

    def __init__(self, partitions: dict[str, list[int]]) -> None:
        self._topics: list[Any] = [(topic, numbers, {}) for topic, numbers in partitions.items()]

    def build(self, request_struct_class: type[_ProducersRequest]) -> _ProducersRequest:
        return request_struct_class(self._topics, {})


class _TransactionsResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 65, 0
    SCHEMA = Schema(("throttle_ms", Int32), ("transactions", _TRANSACTIONS), _TAGS)


class _TransactionsRequest(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 65, 0, True, _TransactionsResponse
    SCHEMA = Schema(("transactional_ids", CompactArray(_TEXT)), _TAGS)


class DescribeTransaction(Request[_TransactionsRequest]):  # type: ignore[misc]
    """Asks a coordinator for the state of one transactional id."""

    API_KEY = 65

    def __init__(self, transactional_id: str) -> None:
        self._ids = [transactional_id]

    def build(self, request_struct_class: type[_TransactionsRequest]) -> _TransactionsRequest:
        return request_struct_class(self._ids, {})
