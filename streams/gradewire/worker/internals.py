"""The worker's uses of private names in Faust and aiokafka, which are why both versions are pinned.

When a pin moves, also check three other places that rely on undocumented parts of aiokafka.
`kafka/batches.py` replaces the reader of fetched bytes, `kafka/hanging.py` uses the transaction manager, and
`worker/transactions.py` wraps `client.send`.
"""

import asyncio
from collections.abc import Coroutine, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import faust
from aiokafka import AIOKafkaProducer, ConsumerRecord, TopicPartition, errors
from aiokafka.producer import sender
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.protocol.group import HeartbeatRequest
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from gradewire.errors import KafkaAway
from gradewire.kafka.cluster import Outgoing
from gradewire.kafka.fetching import WORKER_FETCH_BYTES, close_quietly, new_consumer
from gradewire.settings import Settings
from gradewire.worker.feed import Feeds
from gradewire.worker.polling import Poller

T = TypeVar("T")

METADATA_SECONDS = 5  # How soon added partitions are noticed.
_FOR_EVER_MS = 10**15

# The producer backs off for this long when Kafka answers CONCURRENT_TRANSACTIONS, because the previous
# transaction is still closing. Under load that happens every time. aiokafka's 20 ms would double a game's
# latency, and there is no setting for it.
sender.BACKOFF_OVERRIDE = 0.002


async def discard(producer: AIOKafkaProducer) -> None:
    """Close a producer without flushing. Its own `stop` flushes first, and can wait for ever."""
    producer._message_accumulator.fail_all(errors.ProducerClosed())
    if task := producer._sender.sender_task:
        task.cancel()
    await close_quietly(producer.client.close())
    await close_quietly(producer.stop())


def fill(batch: BatchBuilder, records: Iterator[Outgoing], timestamp_ms: int) -> Outgoing | None:
    """Append records until the batch is full. Returns the record that did not fit, or None if all did.

    `BatchBuilder.append` takes three times as long, which matters because a game makes five records.
    """
    append, offset = batch._builder.append, batch._relative_offset
    try:
        for key, value, headers in records:
            if append(offset, timestamp_ms, key, value, headers) is None:
                return key, value, headers
            offset += 1
        return None
    finally:
        batch._relative_offset = offset


def add_to_transaction(producer: AIOKafkaProducer, partition: TopicPartition) -> None:
    """Have Kafka write the transaction's marker to a partition that gets no record.

    Consumers never see a marker.
    """
    producer._txn_manager.maybe_add_partition_to_txn(partition)


class Undecoded(faust.Schema):  # type: ignore[type-arg]
    """Passes each event's value through unchanged, because the value is a feed's owner and not bytes."""

    def loads_key(self, app: Any, message: Any, **_: Any) -> Any:
        return None

    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class _NoTables(TableManager):
    async def on_start(self) -> None:
        """Start as Faust does, but skip its one-second wait for tables to be declared."""
        await self._update_channels()
        await self.recovery.start()


class EmbeddedApp(faust.App):
    """A Faust app inside a worker's or relay's event loop, with no tables, producer or web server."""

    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc,valid-type]
        enable_kafka_producer = False

    def __init__(self, settings: Settings, group: str, feeds: Feeds) -> None:
        self.gradewire_settings = settings
        self.group = group
        self.feeds = feeds
        super().__init__(
            group,
            loop=asyncio.get_running_loop(),
            broker="kafka://",  # `_ConsumerThread` has the real address.
            env={},
            web_enabled=False,
            topic_disable_leader=True,
            topic_allow_declare=False,
            stream_wait_empty=False,
            stream_recovery_delay=0,
            TableManager=_NoTables,
        )

    @property
    def is_settled(self) -> bool:
        """Whether the app has joined its consumer group, and no rebalance is under way."""
        return bool(self.rebalancing_count and not self.rebalancing)

    @property
    def failure(self) -> BaseException | None:
        """The error that has stopped the app for good, if any. Faust does not raise it in an embedded app."""
        thread = self._consumer_thread
        return self.crash_reason or thread.crash_reason or thread.fatal_error

    @property
    def refusal(self) -> str | None:
        """The error with which Kafka keeps the app out of its consumer group, if any."""
        return None if self.is_settled else self._consumer_thread.refusal

    async def owns(self, partition: TopicPartition) -> bool:
        thread = self._consumer_thread
        return await thread.run(thread.owns(partition))

    async def commit_offsets(self, offsets: Mapping[TopicPartition, int]) -> None:
        """Commit offsets outside any transaction. Raises aiokafka's errors, for example in a rebalance."""
        thread = self._consumer_thread
        await thread.run(thread._consumer.commit(offsets))

    @property
    def _consumer_thread(self) -> "_ConsumerThread":
        consumer: Any = self.consumer
        thread: _ConsumerThread = consumer._thread
        return thread

    def _create_directories(self) -> None:
        """Create none. A worker keeps nothing on disk, and its file system may be read-only."""

    def _new_consumer(self) -> Any:
        """Build our own consumer class, for which Faust has no setting."""
        return _Consumer(
            self.transport,
            callback=self.topics.on_message,
            on_partitions_revoked=self._on_partitions_revoked,
            on_partitions_assigned=self._on_partitions_assigned,
            beacon=self.beacon,
            loop=self.loop,
        )


class _Consumer(driver.Consumer):
    app: Any
    _thread: "_ConsumerThread"

    def _new_consumer_thread(self) -> "_ConsumerThread":
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def seek_to_committed(self) -> dict[TP, int]:
        """Do not seek. Each partition is read from its checkpoint, and not from the group's offset."""
        return {}

    async def verify_all_partitions_active(self) -> None:
        """Skip Faust's check, which only logs, and fails on a partition that has no position yet."""

    async def _getmany(self, active_partitions: Any, timeout: float) -> Mapping[TP, list[Any]]:  # noqa: ASYNC109
        """Return one event for each partition's whole fetch, because Faust creates four tasks per event.

        Every event has offset 0. Faust drops an event whose offset is lower than the previous one's, and real
        offsets can go back after a takeover.
        """
        thread, feeds = self._thread, self.app.feeds
        due = await feeds.fill(lambda *wanted: thread.run(thread.poller.poll(*wanted)), thread.wake)
        return {
            TP(*feed.partition): [ConsumerRecord(*feed.partition, 0, 0, 0, None, feed.owner, None, 0, 0, ())]
            for feed in due
        }


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    """Fetches and heartbeats run here, so the worker keeps its place in the group however busy it is."""

    app: Any
    _consumer: Any
    poller: Poller
    refusal: str | None = None
    fatal_error: BaseException | None = None

    def _create_worker_consumer(self, transport: Any) -> Any:
        """Build our own aiokafka consumer.

        Faust's would read aborted records, and would let the broker hold each empty fetch for 1.5 seconds.
        """
        settings = self.app.gradewire_settings
        session_ms = int(settings.session_timeout * 1000)
        consumer = new_consumer(
            settings,
            group_id=self.app.group,
            max_partition_fetch_bytes=WORKER_FETCH_BYTES,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 4),
            request_timeout_ms=session_ms + 10_000,
            max_poll_interval_ms=_FOR_EVER_MS,  # A worker that waits for Redis asks for no records.
            metadata_max_age_ms=METADATA_SECONDS * 1000,
        )
        self.poller = Poller(consumer, settings, self._on_group_error)
        return consumer

    async def on_start(self) -> None:
        await super().on_start()
        self.add_future(self._collect_group_errors())
        self.add_future(self._follow_replaced_brokers())

    async def run(self, job: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine on the consumer's thread, and await its result from the worker's event loop."""
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(job, self.thread_loop))

    def wake(self) -> None:
        self.thread_loop.call_soon_threadsafe(self.poller.wake)

    async def owns(self, partition: TopicPartition) -> bool:
        """Return whether this consumer still owns a partition, confirmed by a heartbeat to the coordinator.

        The consumer's own assignment is not enough: it is out of date after the process has been frozen.
        """
        coordinator, subscription = self._consumer._coordinator, self._consumer._subscription
        generation = coordinator.generation
        if subscription.reassignment_in_progress or partition not in self._consumer.assignment():
            return False
        try:
            request = HeartbeatRequest(coordinator.group_id, generation, coordinator.member_id)
            response = await coordinator._send_req(request)
        except errors.KafkaError as error:
            address = self.app.gradewire_settings.kafka
            raise KafkaAway(f"Kafka at {address} is away: the group's coordinator does not answer") from error
        return bool(response.error_code == 0 and generation == coordinator.generation)

    async def _collect_group_errors(self) -> None:
        """Collect the group coordinator's errors.

        After an error, aiokafka stops coordinating until `check_errors` is called. Its `getmany` makes that
        call, but a worker that is waiting, or has no partition, does not call `getmany`.
        """
        while not self.should_stop:
            await asyncio.sleep(0.5)
            try:
                self._consumer._coordinator.check_errors()
            except errors.KafkaError as error:
                self._on_group_error(error)
            else:
                self.refusal = None if self.app.is_settled else self.refusal

    def _on_group_error(self, error: Exception) -> None:
        coordinator = self._consumer._coordinator
        self.refusal = repr(error)
        if coordinator._coordination_task.done():
            self.fatal_error = error
        coordinator.request_rejoin()  # Nothing else starts the heartbeats again once they have failed.

    async def _follow_replaced_brokers(self) -> None:
        """Bootstrap again whenever no known broker answers.

        aiokafka uses the bootstrap address only at the start, so it would not find a cluster whose brokers
        have all been replaced.
        """
        client = self._consumer._client
        while not self.should_stop:
            await asyncio.sleep(METADATA_SECONDS)
            if not await client.force_metadata_update():
                with suppress(errors.KafkaError):
                    await client.bootstrap()
                    await client.force_metadata_update()
