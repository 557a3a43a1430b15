"""The Faust app, and everything that depends on Faust's internals.

Faust keeps the worker's place in the group and its agents rate each fetch. Its own fetcher is
not used: it shares one long poll among all partitions, so a busy one waits on the idle ones, and it does not
say how far it has read past markers and aborted records. Nor are its commits, its producer or its tables.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.protocol.group import HeartbeatRequest
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from faust.types.tuples import ConsumerMessage

from gradewire.errors import KafkaAway
from gradewire.kafka.clients import aiokafka_options
from gradewire.settings import KINDS, Home, Settings
from gradewire.worker.delivery import BATCHES_IN_MEMORY, Delivery

METADATA_SECONDS = 5  # How soon added partitions are noticed.
_FOR_EVER_MS = 10**15  # Nothing polls, and aiokafka leaves the group after this long without a poll.


class Group:
    """A worker's membership of the group. `assigned` is called after each rebalance, and must not block."""

    def __init__(self, settings: Settings, assigned: Callable[[set[Home]], None]) -> None:
        self._topics = settings.topics
        self._app: Any = _App(settings)
        kinds = {settings.topics.input(kind): kind for kind in KINDS}
        for topic, kind in kinds.items():
            channel = self._app.topic(topic, acks=False, schema=_AsItIs())
            self._app.agent(channel, name=kind, concurrency=BATCHES_IN_MEMORY)(_agent)

        async def on_assigned(app: Any, places: Iterable[TP], **_: Any) -> None:
            assigned({Home(kinds[place.topic], place.partition) for place in places})

        self._app.on_partitions_assigned.connect(on_assigned)  # type: ignore[arg-type]

    async def join(self) -> None:
        await self._app.start()

    async def leave(self) -> None:
        await self._app.stop()

    def send(self, delivery: Delivery[Any]) -> None:
        self._app.deliveries.put_nowait(delivery)

    async def is_ours(self, home: Home) -> bool:
        """Ask the group's coordinator, since what this worker last heard may be old."""
        thread = self._app.consumer._thread
        place = TopicPartition(self._topics.input(home.kind), home.partition)
        return await asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(thread.owns(place), thread.thread_loop)
        )

    @property
    def settled(self) -> bool:
        return bool(self._app.settled)

    @property
    def crash(self) -> BaseException | None:
        """An embedded app that has crashed says so only here."""
        crash: BaseException | None = self._app.crash_reason
        return crash or self._app.consumer._thread.crash_reason or self._app.consumer._thread.lost

    @property
    def refusal(self) -> str | None:
        """Why Kafka keeps this worker out of the group."""
        refusal: str | None = self._app.consumer._thread.refusal
        return None if self.settled else refusal


async def _agent(deliveries: Any) -> None:
    async for delivery in deliveries:
        await delivery.rate()


class _AsItIs(faust.Schema):  # type: ignore[type-arg]
    def loads_key(self, app: Any, message: Any, **_: Any) -> Any:
        return None

    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class _NoTables(TableManager):
    async def on_start(self) -> None:
        """As Faust's, without its second of waiting for tables to be declared."""
        await self._update_channels()
        await self.recovery.start()


class _App(faust.App):
    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc,valid-type]
        enable_kafka_producer = False

    def __init__(self, settings: Settings) -> None:
        self.gradewire = settings
        self.deliveries: asyncio.Queue[Delivery[Any]] = asyncio.Queue()
        super().__init__(
            settings.group,
            loop=asyncio.get_running_loop(),
            broker="kafka://",  # The consumer below has the real address.
            env={},
            web_enabled=False,
            topic_disable_leader=True,
            topic_allow_declare=False,
            stream_wait_empty=False,
            stream_recovery_delay=0,
            TableManager=_NoTables,
        )

    @property
    def settled(self) -> bool:
        return bool(self.rebalancing_count and not self.rebalancing)

    def _create_directories(self) -> None:
        """A worker keeps nothing on disk."""

    def _new_consumer(self) -> Any:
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

    def _new_consumer_thread(self) -> Any:
        return _Member(self, loop=self.loop, beacon=self.beacon)

    async def seek_to_committed(self) -> dict[TP, int]:
        return {}

    async def verify_all_partitions_active(self) -> None:
        """This would report on the fetcher that is not used."""

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Any]]:  # noqa: ASYNC109
        """One event for each fetch, because Faust makes four tasks for each event."""
        while True:
            delivery = await self.app.deliveries.get()
            place = TP(*delivery.place)
            if self.flow_active and place in self._active_partitions:
                self._read_offset.pop(place, None)  # Faust would drop a replay as already seen.
                position = (*place, delivery.start)
                generation = self.app.consumer_generation_id
                yield (
                    place,
                    ConsumerMessage(
                        *position, 0, 0, [], None, delivery, None, 0, 0, place, generation_id=generation
                    ),
                )


class _Member(driver.AIOKafkaConsumerThread):
    """Heartbeats come from this thread, so the worker keeps its place however busy it is."""

    app: Any
    _consumer: Any
    refusal: str | None = None
    lost: BaseException | None = None

    def _create_worker_consumer(self, transport: Any) -> Any:
        settings = self.app.gradewire
        session_ms = int(settings.session_timeout * 1000)
        return AIOKafkaConsumer(
            **aiokafka_options(settings),
            group_id=settings.group,
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            enable_auto_commit=False,
            session_timeout_ms=session_ms,
            rebalance_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 4),
            request_timeout_ms=session_ms + 10_000,
            max_poll_interval_ms=_FOR_EVER_MS,
            metadata_max_age_ms=METADATA_SECONDS * 1000,
        )

    async def on_start(self) -> None:
        await super().on_start()
        await self._consumer._fetcher.close()
        self.add_future(self._hear_errors())

    async def owns(self, place: TopicPartition) -> bool:
        coordinator, subscription = self._consumer._coordinator, self._consumer._subscription
        generation = coordinator.generation
        if subscription.reassignment_in_progress or place not in self._consumer.assignment():
            return False
        try:
            request = HeartbeatRequest(coordinator.group_id, generation, coordinator.member_id)
            response = await coordinator._send_req(request)
        except errors.KafkaError as error:
            address = self.app.gradewire.kafka
            raise KafkaAway(f"Kafka at {address} is away: the group's coordinator does not answer") from error
        return bool(response.error_code == 0 and generation == coordinator.generation)

    async def _hear_errors(self) -> None:
        """After an error aiokafka does not try the group again until someone has collected it."""
        coordinator = self._consumer._coordinator
        while not self.should_stop:
            await asyncio.sleep(0.5)
            try:
                coordinator.check_errors()
            except errors.KafkaError as error:
                self.refusal = repr(error)
                if coordinator._coordination_task.done():
                    self.lost = error
                coordinator.request_rejoin()  # Nothing else starts the heartbeats again if they have failed.
            else:
                self.refusal = None if self.app.settled else self.refusal
