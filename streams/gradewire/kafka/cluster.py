"""Every request to Kafka outside the worker's own stream: metadata, offsets, reads and sends."""

import threading
import time
from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, NamedTuple, Self

import confluent_kafka
from aiokafka import TopicPartition
from confluent_kafka import Consumer, IsolationLevel, KafkaError, KafkaException, Producer, TopicCollection
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ClusterMetadata,
    ConfigEntry,
    ConfigResource,
    ConfigSource,
    NewPartitions,
    NewTopic,
    OffsetSpec,
)

from gradewire.errors import KafkaAway, KafkaRefused
from gradewire.kafka import fetching
from gradewire.kafka.clients import librdkafka_options
from gradewire.kafka.fetching import Fetch, Headers
from gradewire.settings import Settings

GROUP_OFFSETS = "__consumer_offsets"
MESSAGE_BYTES = 1_000_000  # Kafka's default limit is a little over this.
REQUEST_SECONDS = 15.0
# The longest wait for the next acknowledgement. A quota can throttle a sender for a long time.
SEND_SECONDS = 60.0
DOWN_SECONDS = 2.0  # The shorter timeout that applies once librdkafka reports all brokers down.

Outgoing = tuple[bytes | None, bytes | None, Headers]
"""A key, a value and headers."""

# One attempt's timeout. It is short because librdkafka spends all of it waiting for a dead leader.
_ATTEMPT_SECONDS = 3.0
_PENDING_SECONDS = 5.0  # The longest wait for a finished transaction's offset to become visible.
_SET_ON_TOPIC = ConfigSource.DYNAMIC_TOPIC_CONFIG.value
_UNANSWERED = {KafkaError._TIMED_OUT, KafkaError._TRANSPORT}
_RETRIABLE_ERRORS = {
    KafkaError._NOENT,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.NOT_COORDINATOR,
}


class TopicSettings(NamedTuple):
    values: Mapping[str, str]
    own: Collection[str]  # The names of the settings that override the broker's defaults.


class _Clients:
    """A set of librdkafka clients. `all_down` is set when they report that no broker can be reached."""

    def __init__(self, settings: Settings, sends: bool) -> None:
        self.all_down = threading.Event()
        all_down = self.all_down  # The callback must not keep the clients alive.

        def on_error(error: KafkaError) -> None:
            if error.code() == KafkaError._ALL_BROKERS_DOWN:
                all_down.set()

        options: dict[str, Any] = librdkafka_options(settings) | {
            "error_cb": on_error,
            "log_level": 0,
            "allow.auto.create.topics": False,
            "reconnect.backoff.max.ms": 1_000,
        }
        sending = {
            "enable.idempotence": True,
            "linger.ms": 1,
            "batch.size": 200_000,
            "queue.buffering.max.messages": 0,
            "message.timeout.ms": 0,
        }
        self.admin = AdminClient(options)
        self.producer = Producer(options | sending) if sends else None
        self.partitions_known_to_producer: dict[str, int] = {}
        self._options = options
        self._offset_readers: dict[tuple[str, bool], Consumer] = {}

    def offset_reader(self, group: str, stable: bool) -> Consumer:
        """Return a consumer that reads a group's committed offsets, and never joins the group.

        The admin client can read them too, but its call can crash the process (librdkafka's bug 5040).
        """
        if (group, stable) not in self._offset_readers:
            reading = {
                "group.id": group,
                "enable.auto.commit": False,
                "isolation.level": "read_committed" if stable else "read_uncommitted",
                "retry.backoff.ms": 10,
            }
            self._offset_readers[group, stable] = Consumer(self._options | reading)
        return self._offset_readers[group, stable]


class KafkaCluster:
    """A blocking, thread-safe client. Any method can raise `KafkaAway`, and may then be retried.

    It connects on first use and reconnects after a failure, so it still finds a cluster whose brokers have
    all been replaced. Pass `sends=False` if `send` will not be called.
    """

    def __init__(self, settings: Settings, sends: bool = True, timeout_seconds: float = REQUEST_SECONDS):
        self.settings = settings
        self._sends = sends
        self._timeout_seconds = timeout_seconds
        self._lock = threading.Lock()
        self._clients: _Clients | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._clients = None

    def metadata(self, topic: str) -> ClusterMetadata:
        """Return the metadata of the brokers and one topic. A missing or forbidden topic has an `error`."""
        clients = self._connect()
        return self._metadata(clients, clients.admin, topic)

    def partition_counts(self, topics: Iterable[str]) -> dict[str, int]:
        """Return each topic's number of partitions, leaving out topics that do not exist."""
        counts = {}
        for topic in topics:
            found = self.metadata(topic).topics[topic]
            if found.error and found.error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise self._refusal(f"a look at topic {topic}", found.error)
            if found.partitions:
                counts[topic] = len(found.partitions)
        return counts

    def partitions(self, topic: str) -> list[TopicPartition]:
        if not (count := self.partition_counts([topic]).get(topic)):
            raise KafkaAway(f"Kafka at {self.settings.kafka} has no topic {topic}: start a worker to make it")
        return [TopicPartition(topic, number) for number in range(count)]

    def topic_id(self, topic: str) -> str:
        """Return the topic's id, which changes when the topic is recreated.

        Before Kafka 2.8, all topics have the same id.
        """

        def ask(admin: AdminClient) -> Any:
            return admin.describe_topics(TopicCollection([topic]), request_timeout=_ATTEMPT_SECONDS)[topic]

        return str(self._admin_request(f"a look at topic {topic}", ask).topic_id)

    def start(self, partition: TopicPartition) -> int:
        """Return the first offset that Kafka still holds."""
        return self._offset(partition, OffsetSpec.earliest(), IsolationLevel.READ_UNCOMMITTED)

    def end(self, partition: TopicPartition) -> int:
        """Return the high watermark: the offset after the last record, including open transactions."""
        return self._offset(partition, OffsetSpec.latest(), IsolationLevel.READ_UNCOMMITTED)

    def stable_end(self, partition: TopicPartition) -> int:
        """Return the last stable offset, which is as far as a `read_committed` consumer can read."""
        return self._offset(partition, OffsetSpec.latest(), IsolationLevel.READ_COMMITTED)

    def committed(self, partition: TopicPartition, stable: bool = False, group: str | None = None) -> int:
        """Return a group's committed offset, or 0 if it has none. The default group is the workers'."""
        return self.committed_if_any(partition, stable, group) or 0

    def committed_if_any(
        self, partition: TopicPartition, stable: bool = False, group: str | None = None
    ) -> int | None:
        """Return a group's committed offset, or None if it never had one or Kafka has expired it.

        An offset that a transaction commits becomes visible a moment after the transaction ends. Pass
        `stable` to wait for it, if you must know exactly what has been published.
        """
        group, clients, started = group or self.settings.group, self._connect(), time.monotonic()
        reader = clients.offset_reader(group, stable)
        while True:
            try:
                (found,) = reader.committed([confluent_kafka.TopicPartition(*partition)], timeout=1)
                if not (error := found.error):
                    clients.all_down.clear()
                    return int(found.offset) if found.offset >= 0 else None
            except KafkaException as exception:
                notice = reader.poll(0)  # A refused coordinator lookup is reported only by `poll`.
                error = (None if notice is None else notice.error()) or exception.args[0]
            if error.code() > 0 and error.code() not in _RETRIABLE_ERRORS:
                raise self._refusal(f"a look at the offsets of group {group}", error)
            if stable and time.monotonic() - started > _PENDING_SECONDS:
                self.committed(partition, group=group)  # Raises if it is Kafka that does not answer.
                self._disconnect(clients)
                raise KafkaRefused(
                    f"Kafka at {self.settings.kafka} has not settled the offset of group {group} in "
                    f"partition {partition.partition} of {partition.topic}: if this lasts, look for a "
                    "hanging transaction with `gradewire status`"
                )
            self._check_timeout(clients, started, self._timeout_seconds)
            time.sleep(0.05)

    def read(self, partition: TopicPartition, start: int, end: int) -> Generator[Fetch, None, None]:
        """Yield consecutive fetches that cover a range of offsets. Raises `OutOfRange` if any is gone."""
        return fetching.read(self.settings, partition, start, end)

    def send(self, records: Mapping[TopicPartition, Iterable[Outgoing]]) -> None:
        """Send records in order within each partition, and wait until every in-sync replica has them."""
        clients, results, count = self._connect(), list[KafkaError | None](), 0
        producer = clients.producer
        assert producer is not None, "this was made with sends=False"
        topics = ", ".join(sorted({partition.topic for partition in records}))

        def on_delivery(error: KafkaError | None, _: object) -> None:
            results.append(error)

        try:
            for (topic, number), some in records.items():
                if number >= clients.partitions_known_to_producer.get(topic, 0):
                    found = self._metadata(clients, producer, topic).topics[topic]
                    clients.partitions_known_to_producer[topic] = len(found.partitions)
                for key, value, headers in some:
                    producer.produce(topic, value, key, number, on_delivery, headers=list(headers))
                    count += 1
            while (acknowledged := len(results)) < count:
                started = time.monotonic()
                while len(results) == acknowledged:
                    producer.poll(0.005)
                    self._check_timeout(clients, started, SEND_SECONDS)
                clients.all_down.clear()
            if error := next(filter(None, results), None):
                raise KafkaException(error)
        except (KafkaException, BufferError) as error:
            self._disconnect(clients)
            raise self._failure(f"a write to {topics}", error) from None

    def create_topic(self, topic: NewTopic) -> None:
        """Create a topic, unless it exists."""

        def ask(admin: AdminClient) -> Any:
            return admin.create_topics([topic], request_timeout=_ATTEMPT_SECONDS)[topic.topic]

        self._admin_request(f"to make topic {topic.topic}", ask, harmless=KafkaError.TOPIC_ALREADY_EXISTS)

    def add_partitions(self, topic: str, total: int) -> None:
        """Grow a topic to `total` partitions, unless it already has that many."""

        def ask(admin: AdminClient) -> Any:
            return admin.create_partitions([NewPartitions(topic, total)], request_timeout=_ATTEMPT_SECONDS)[
                topic
            ]

        self._admin_request(f"to add partitions to {topic}", ask, harmless=KafkaError.INVALID_PARTITIONS)

    def change_topic(self, topic: str, settings: Mapping[str, str]) -> None:
        entries = [ConfigEntry(*one, incremental_operation=AlterConfigOpType.SET) for one in settings.items()]
        resource = ConfigResource("topic", topic, incremental_configs=entries)

        def ask(admin: AdminClient) -> Any:
            return admin.incremental_alter_configs([resource], request_timeout=_ATTEMPT_SECONDS)[resource]

        self._admin_request(f"to change the settings of {topic}", ask)

    def is_mock(self) -> bool:
        """Return whether this is the demo's mock broker, which drops old records whatever the settings."""
        return (self.metadata(self.settings.topics.homes).cluster_id or "").startswith("mockCluster")

    def topic_settings(self, topics: Sequence[str]) -> dict[str, TopicSettings]:
        """Return each topic's settings, leaving out any topic whose settings Kafka refuses to show."""
        cluster, found = self.metadata(topics[0]), {}
        # The mock broker has no controller, and so no settings to show.
        for topic in topics if cluster.controller_id in cluster.brokers else ():
            resource = ConfigResource("topic", topic)

            def ask(admin: AdminClient, resource: ConfigResource = resource) -> Any:
                return admin.describe_configs([resource], request_timeout=_ATTEMPT_SECONDS)[resource]

            with suppress(KafkaRefused):
                entries = self._admin_request(f"a look at the settings of {topic}", ask)
                own = [name for name, entry in entries.items() if entry.source == _SET_ON_TOPIC]
                found[topic] = TopicSettings({name: entry.value for name, entry in entries.items()}, own)
        return found

    def _offset(self, partition: TopicPartition, which: OffsetSpec, isolation: IsolationLevel) -> int:
        wanted = {confluent_kafka.TopicPartition(*partition): which}

        def ask(admin: AdminClient) -> Any:
            (answer,) = admin.list_offsets(
                wanted, isolation_level=isolation, request_timeout=_ATTEMPT_SECONDS
            ).values()
            return answer

        what, clients, started = (
            f"a look at the offsets of {partition.topic}",
            self._connect(),
            time.monotonic(),
        )
        try:
            # When this request times out, librdkafka reports no error, and gives a negative offset.
            while (offset := int(self._admin_request(what, ask).offset)) < 0:
                self._check_timeout(clients, started, self._timeout_seconds)
            return offset
        except KafkaRefused:
            self.partitions(partition.topic)  # Raises a clearer error if the topic is missing.
            raise

    def _metadata(self, clients: _Clients, client: AdminClient | Producer, topic: str) -> ClusterMetadata:
        started = time.monotonic()
        while True:
            with suppress(KafkaException):
                found: ClusterMetadata = client.list_topics(topic, timeout=DOWN_SECONDS)
                clients.all_down.clear()
                return found
            client.poll(0)
            self._check_timeout(clients, started, self._timeout_seconds)

    def _admin_request(
        self, what: str, ask: Callable[[AdminClient], Future[Any]], harmless: int | None = None
    ) -> Any:
        """Run the admin request that `ask` starts, and return its result. Transient errors are retried.

        `what` completes the message "Kafka refused ...". The error code `harmless` counts as success.
        """
        clients, started = self._connect(), time.monotonic()
        while True:
            try:
                answer = ask(clients.admin)
                while not wait([answer], timeout=0.1).done:
                    clients.admin.poll(0)
                    self._check_timeout(clients, started, self._timeout_seconds)
                result = answer.result()
            except KafkaException as error:
                code = error.args[0].code()
                if code == harmless:
                    return None
                if code in _UNANSWERED:
                    self._check_timeout(clients, started, self._timeout_seconds)
                elif code not in _RETRIABLE_ERRORS or time.monotonic() - started > DOWN_SECONDS:
                    if code < 0:
                        self._disconnect(clients)
                    raise self._failure(what, error) from None
                time.sleep(0.05)
            else:
                clients.all_down.clear()
                return result

    def _check_timeout(self, clients: _Clients, started: float, seconds: float) -> None:
        """Raise `KafkaAway` once `seconds` have passed, or `DOWN_SECONDS` if all brokers are down."""
        is_down = clients.all_down.is_set()
        if time.monotonic() - started >= (DOWN_SECONDS if is_down else seconds):
            self._disconnect(clients)
            is_secured = librdkafka_options(self.settings)["security.protocol"] != "PLAINTEXT"
            cause = "no broker answers" + (", or TLS or the login failed" if is_secured else "")
            raise self._away(cause if is_down else "it does not answer")

    def _connect(self) -> _Clients:
        with self._lock:
            try:
                clients = self._clients = self._clients or _Clients(self.settings, self._sends)
            except KafkaException as error:
                raise self._away(error.args[0].str()) from None
        return clients

    def _disconnect(self, clients: _Clients) -> None:
        """Drop the clients, and purge queued records so that none is sent after its failure was reported."""
        if clients.producer is not None:
            clients.producer.purge()
        if self._clients is clients:
            self._clients = None

    def _failure(self, what: str, exception: Exception) -> KafkaAway:
        """Convert an exception to ours. The broker's error codes are positive, and librdkafka's negative."""
        error = exception.args[0]
        if isinstance(error, KafkaError) and error.code() > 0:
            return self._refusal(what, error)
        return self._away(error.str() if isinstance(error, KafkaError) else str(error))

    def _refusal(self, what: str, error: KafkaError) -> KafkaRefused:
        cause = f"{error.name()}, code {error.code()}"
        return KafkaRefused(f"Kafka at {self.settings.kafka} refused {what} ({cause})")

    def _away(self, cause: str) -> KafkaAway:
        return KafkaAway(f"Kafka at {self.settings.kafka} is away: {cause}")
