"""The relay's Faust agent, and the process around it.

Offsets are committed only once Kafka has the events, so a crash loses none. The records since the last commit
are then relayed again, as the same events with the same ids, and the engine drops those repeats.
"""

import asyncio
import logging
import signal
from collections.abc import AsyncIterable, Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from faust.types import TP
from prometheus_client import CollectorRegistry, Counter, Gauge

from gradewire.errors import Halt, KafkaAway, RegistryAway
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.fetching import Message, OutOfRange
from gradewire.relay.bookmarks import Bookmarks
from gradewire.relay.forwarding import OUTCOMES, Forwarder, MessageMapper
from gradewire.relay.mapping import RecordMapping
from gradewire.relay.records import FramedDecoder
from gradewire.relay.sources import SourcePartition, merge_by_time
from gradewire.settings import Settings
from gradewire.worker import probes
from gradewire.worker.feed import Feeds
from gradewire.worker.internals import EmbeddedApp, Undecoded
from gradewire.worker.runtime import tuned_loop

T = TypeVar("T")

log = logging.getLogger(__name__)

DEFAULT_PORT = 9109
_FETCH_RECORDS = 2_000
_CHECK_SECONDS = 0.1
_RETRY_SECONDS = 1.0
_BOOKMARK_SECONDS = 5.0
_STOP_SECONDS = 10.0


def run_relay(
    settings: Settings, topic: str, name: str, mapping: RecordMapping, registry: FramedDecoder | None
) -> None:
    """Run a relay until it gets SIGTERM or SIGINT. Raises `ServiceError` if an operator must step in."""
    loop = tuned_loop()
    asyncio.set_event_loop(loop)

    async def run() -> None:
        await Relay(settings, topic, f"{settings.prefix}.relay.{name}", mapping, registry).run()

    loop.run_until_complete(run())


class RelayMetrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        counted = "The site's records, by what became of them."
        records = Counter("gradewire_relay_records", counted, ["outcome"], registry=self.registry)
        self.records = {outcome: records.labels(outcome) for outcome in OUTCOMES}
        self.lag = Gauge("gradewire_relay_lag", "Offsets that are not yet relayed.", registry=self.registry)
        self.ready = Gauge("gradewire_relay_ready", "What /readyz says.", registry=self.registry)


class Relay:
    _forwarder: Forwarder
    _bookmarks: Bookmarks
    """Both need Kafka, and are made by `_connect`."""

    def __init__(
        self,
        settings: Settings,
        topic: str,
        group: str,
        mapping: RecordMapping,
        registry: FramedDecoder | None,
    ) -> None:
        self._settings, self._topic = settings, topic
        self._kafka = KafkaCluster(settings)
        self._mapping, self._registry = mapping, registry
        self._bookmarked: dict[TopicPartition, int] = {}
        self._feeds = Feeds()
        self._feeds.batch_size.records = _FETCH_RECORDS
        self._assigned: set[TopicPartition] = set()
        self._sources: dict[TopicPartition, SourcePartition] = {}
        self._relaying = asyncio.Lock()
        self._stopping = asyncio.Event()
        self._failure: Exception | None = None
        self._waiting_for: str | None = None

        self._probes, self._metrics = probes.ProbeState(), RelayMetrics()
        self._probes.problems = ["the relay is starting"]

        self._app = EmbeddedApp(settings, group, self._feeds)
        self._app.agent(self._app.topic(topic, acks=False, schema=Undecoded()), name="relay")(self._agent)
        self._app.on_partitions_assigned.connect(self._on_assigned)  # type: ignore[arg-type]

    async def _agent(self, fetched_for: AsyncIterable[SourcePartition]) -> None:
        """Each event says that Faust has fetched records for a partition."""
        async for _ in fetched_for:
            try:
                await self._relay_what_is_fetched()
            except (KafkaAway, RegistryAway):
                log.info("The relay is stopping. It will read the records that it could not send again")
            # Faust would restart the agent, and the records already taken would be skipped.
            except Exception as error:
                self._fail(error)

    async def _relay_what_is_fetched(self) -> None:
        async with self._relaying:
            if self._stopping.is_set():
                return
            sources = list(self._sources.values())
            for source in sources:
                source.take_fetch()
            messages = merge_by_time(sources)
            for source in sources:
                source.request_next()
            if messages:
                counts = await self._retrying(partial(self._forward, messages))
                for outcome, count in counts.items():
                    self._metrics.records[outcome].inc(count)
            await self._commit([source for source in sources if source.next_offset > source.relayed_until])

    def _forward(self, messages: list[tuple[TopicPartition, Message]]) -> Mapping[str, int]:
        self._bookmarks.require_same_topic()  # Otherwise a new topic's records would get the old topic's ids.
        return self._forwarder.forward(messages)

    async def _commit(self, sources: list[SourcePartition]) -> None:
        for source in sources:
            source.relayed_until = source.next_offset
        if offsets := {
            one.partition: one.relayed_until for one in sources if one.partition in self._assigned
        }:
            try:
                await self._app.commit_offsets(offsets)
            except KafkaError as error:
                log.warning("Offsets were not committed (%r), so some records may be relayed again", error)

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(self._stopping.set))
        address = probes.serve(self._settings, self._probes, self._metrics.registry, DEFAULT_PORT)
        log.info("The relay from %s has its metrics and probes at http://%s", self._topic, address)
        tasks = [
            asyncio.create_task(job) for job in (self._report(), self._follow_group(), self._keep_bookmarks())
        ]
        await self._stopping.wait()
        for task in tasks:
            task.cancel()
        with suppress(TimeoutError):
            async with asyncio.timeout(_STOP_SECONDS), self._relaying:
                if self._sources:
                    await self._save_last_bookmarks()
                await self._app.stop()
        if self._failure:
            raise self._failure
        log.info("The relay has stopped")

    async def _on_assigned(self, app: Any, partitions: Iterable[TP], **_: Any) -> None:
        self._assigned = {TopicPartition(*partition) for partition in partitions}

    async def _follow_group(self) -> None:
        try:
            await self._retrying(self._connect)
            await self._app.start()
            while True:
                if self._assigned != self._sources.keys():
                    await self._change_partitions(self._assigned)
                    # Records may have been held back for a partition that has now been revoked.
                    await self._relay_what_is_fetched()
                elif self._damage:
                    # Faust sends no event when it is time to fetch a damaged batch again.
                    await self._relay_what_is_fetched()
                await asyncio.sleep(_CHECK_SECONDS)
        except Exception as error:
            self._fail(error)

    def _connect(self) -> None:
        self._bookmarks = Bookmarks(self._kafka, self._topic, self._app.group)
        self._kafka.partitions(self._settings.topics.games)  # Raises until a worker has made the topics.
        self._bookmarks.register()
        mapper = MessageMapper(self._mapping, self._registry, self._bookmarks.id_suffix())
        self._forwarder = Forwarder(self._kafka, mapper)
        self._forwarder.require_shadows()

    async def _change_partitions(self, assigned: set[TopicPartition]) -> None:
        """Close revoked partitions, and open the new ones together so that none runs ahead in time."""
        ranges = await self._retrying(partial(self._ranges_to_read, assigned - self._sources.keys()))
        for partition in self._sources.keys() - assigned:
            self._feeds.close(self._sources.pop(partition).feed)
        for partition, (start, end) in ranges.items():
            self._sources[partition] = SourcePartition(partition, self._feeds, start, end, self._fail)
        log.info("This relay has %d of the partitions", len(assigned))

    def _ranges_to_read(self, partitions: set[TopicPartition]) -> dict[TopicPartition, tuple[int, int]]:
        starts = self._bookmarks.starting_offsets(partitions)
        self._bookmarks.save(starts)
        return {partition: (start, self._kafka.stable_end(partition)) for partition, start in starts.items()}

    async def _keep_bookmarks(self) -> None:
        try:
            while True:
                await asyncio.sleep(_BOOKMARK_SECONDS)
                if self._sources:
                    with suppress(KafkaAway):  # The next round tries again.
                        await self._save_bookmarks()
        except Exception as error:
            self._fail(error)

    async def _save_last_bookmarks(self) -> None:
        try:
            await self._save_bookmarks()
        except KafkaAway as error:
            log.warning("%s, so the relay's bookmarks are a few seconds old", error)
        except Halt as error:
            self._failure = error  # A topic that was made anew is the cause of any other failure.

    async def _save_bookmarks(self) -> None:
        offsets = {partition: source.relayed_until for partition, source in self._sources.items()}
        await asyncio.to_thread(self._bookmarks.save, dict(offsets.items() - self._bookmarked.items()))
        self._bookmarked = offsets

    @property
    def _damage(self) -> str | None:
        return next((source.damage for source in self._sources.values() if source.damage), None)

    async def _report(self) -> None:
        while True:
            self._probes.beat()
            self._metrics.lag.set(sum(source.lag for source in self._sources.values()))
            problem = self._waiting_for or self._damage
            if not (self._app.is_settled and self._assigned == self._sources.keys()):
                problem = problem or f"the relay is joining group {self._app.group}"
                problem += f": {self._app.refusal}" if self._app.started and self._app.refusal else ""
            self._probes.problems = [problem] if problem else []
            self._metrics.ready.set(not problem)
            if self._app.started and (crash := self._app.failure):
                self._fail(Halt(f"the relay has lost group {self._app.group} ({crash!r}): start it again"))
            await asyncio.sleep(_CHECK_SECONDS)

    async def _retrying(self, ask: Callable[[], T]) -> T:
        """Run a blocking call in a thread, and retry for as long as Kafka or the registry is down."""
        while True:
            try:
                answer = await asyncio.to_thread(ask)
            except (KafkaAway, RegistryAway) as error:
                if self._stopping.is_set():
                    raise
                if self._waiting_for is None:
                    log.warning("%s. Waiting for it", error)
                self._waiting_for = str(error)
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                self._waiting_for = None
                return answer

    def _fail(self, error: Exception) -> None:
        if isinstance(error, OutOfRange):
            error = Halt(
                f"{error}: records were deleted before they were relayed. "
                "Give another --name to go on from the oldest record that is left"
            )
        self._failure = self._failure or error
        self._stopping.set()
