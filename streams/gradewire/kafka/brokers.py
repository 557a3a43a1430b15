"""Single requests to Kafka, over aiokafka's connections.

A request that Kafka answers with "try again" is repeated. One that gets no answer never is, because
it may have been carried out: the caller gets `KafkaAway`, and decides.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, Self

from aiokafka import TopicPartition, errors
from aiokafka.client import AIOKafkaClient, ConnectionGroup, CoordinationType
from aiokafka.protocol.coordination import FindCoordinatorRequest
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.offset import OffsetRequest

from gradewire.errors import KafkaAway
from gradewire.kafka.clients import aiokafka_options
from gradewire.settings import Settings

REQUEST_SECONDS = 15

Codes = Callable[[Any], Iterable[int]]
"""Finds the error codes in a response."""

_UNSTABLE_OFFSET_COMMIT = 88
_BUSY = {
    errors.ConcurrentTransactions.errno,
    errors.CoordinatorLoadInProgressError.errno,
    _UNSTABLE_OFFSET_COMMIT,
}
_MOVED = {
    errors.CoordinatorNotAvailableError.errno,
    errors.NotCoordinatorError.errno,
    errors.LeaderNotAvailableError.errno,
    errors.NotLeaderForPartitionError.errno,
    errors.UnknownTopicOrPartitionError.errno,
    errors.NotEnoughReplicasError.errno,
}


class Refused(KafkaAway):
    """Kafka answered with an error."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


class Backoff:
    """Paces a request's attempts. Pauses start short, since a transaction closes in a millisecond or two."""

    _started: float | None = None

    async def again(self) -> bool:
        if self._started is None:
            self._started = time.monotonic()
            return True
        waited = time.monotonic() - self._started
        await asyncio.sleep(min(0.001 + waited / 8, 0.25))
        return waited < REQUEST_SECONDS


class Brokers:
    """Use it as `async with Brokers(settings) as brokers`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._client = AIOKafkaClient(
            **aiokafka_options(settings), request_timeout_ms=REQUEST_SECONDS * 1000, metadata_max_age_ms=10**9
        )
        self._leaders: dict[str, dict[int, int]] = {}
        self._coordinators: dict[tuple[int, str], int] = {}
        self.count = 0
        self.controller = -1
        self.upsets = 0  # How often a leader or coordinator was not where it had been.
        self._is_mock = False

    async def __aenter__(self) -> Self:
        # With no topic named, aiokafka would ask about all of the cluster's after a broken connection.
        self._client._topics = {self.settings.topics.homes}
        try:
            await self._client.bootstrap()
        except (errors.KafkaError, OSError) as error:
            secured = self._client._security_protocol != "PLAINTEXT"
            raise self._away("no broker answers" + (", or TLS or the login failed" * secured)) from error
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(self._client.close(), return_exceptions=True)

    def hang_up(self) -> None:
        """Drop every connection. aiokafka keeps a silent one for as long as its callers give up first."""
        for connection in list(self._client._conns.values()):
            connection.close()

    async def refresh(self, topics: Sequence[str]) -> dict[str, int]:
        """Ask how many partitions each topic has. One that does not exist is left out."""
        request = MetadataRequest(list(topics), allow_auto_topic_creation=self._is_mock)
        response = await self.send(self._client.get_random_node(), request)
        if response.brokers:
            self._client.cluster.update_metadata(response)
        self.count, self.controller = len(response.brokers), response.controller_id
        if not self._is_mock and (getattr(response, "cluster_id", None) or "").startswith("mockCluster"):
            self._is_mock = True  # librdkafka's broker makes a topic only by being asked about it.
            return await self.refresh(topics)
        found = {}
        for code, topic, _, partitions in response.topics:
            if code == errors.TopicAuthorizationFailedError.errno:
                raise self.refusal(f"a look at topic {topic}", code)
            if partitions:
                self._leaders[topic] = {partition[1]: partition[2] for partition in partitions}
                found[topic] = len(partitions)
        return found

    def partitions(self, topic: str) -> int:
        """As of the last `refresh`."""
        if topic not in self._leaders:
            raise KafkaAway(f"Kafka at {self.settings.kafka} has no topic {topic}: start a worker to make it")
        return len(self._leaders[topic])

    async def leader(self, place: TopicPartition) -> int:
        backoff = Backoff()
        while await backoff.again():
            if (leader := self._leaders.get(place.topic, {}).get(place.partition, -1)) >= 0:
                return leader
            await self.refresh([place.topic])
            self.partitions(place.topic)
        raise self._away(f"partition {place.partition} of {place.topic} has no leader")

    async def offset(self, place: TopicPartition, *, end: bool) -> int:
        """Where a partition starts or ends, counting transactions that are still open."""
        request = OffsetRequest(-1, 0, [(place.topic, [(place.partition, -1 if end else -2)])])
        response = await self.ask_leader(place, request, lambda reply: [reply.topics[0][1][0][1]])
        return int(response.topics[0][1][0][-1])

    async def ask_leader(self, place: TopicPartition, request: Any, codes: Codes, link: Any = 0) -> Any:
        """Requests with different `link`s go over different connections, and so do not wait in line."""
        return await self._ask(lambda: self.leader(place), request, codes, link, place.topic)

    async def ask_group(self, request: Any, codes: Codes) -> Any:
        return await self._ask_coordinator(CoordinationType.GROUP, self.settings.group, request, codes)

    async def ask_transactions(self, transactional_id: str, request: Any, codes: Codes) -> Any:
        return await self._ask_coordinator(CoordinationType.TRANSACTION, transactional_id, request, codes)

    async def send(self, node: int, request: Any, link: Any = ConnectionGroup.DEFAULT) -> Any:
        try:
            return await self._client.send(node, request, group=link)
        except (errors.KafkaError, OSError) as error:
            self._forget()
            raise self._away(f"broker {node} does not answer ({type(error).__name__})") from error

    def may_retry(self, codes: Iterable[int], what: str) -> bool:
        """False if all went well. Raises `Refused` if trying again would not help."""
        failed = set(codes) - {0}
        if not failed:
            return False
        if fatal := failed - _BUSY - _MOVED - {errors.OperationNotAttempted.errno}:
            raise self.refusal(what, min(fatal))
        if failed & _MOVED:
            self._forget()
        return True

    def refusal(self, what: str, code: int) -> Refused:
        cause = f"{errors.for_code(code).message}, code {code}"
        return Refused(f"Kafka at {self.settings.kafka} refused {what} ({cause})", code)

    async def _ask_coordinator(self, kind: int, name: str, request: Any, codes: Codes) -> Any:
        async def anyone() -> int:
            return int(self._client.get_random_node())

        async def coordinator() -> int:
            if (kind, name) not in self._coordinators:
                found = await self._ask(anyone, FindCoordinatorRequest(name, kind), own_code, 0, name)
                self._coordinators[kind, name] = found.coordinator_id
            return self._coordinators[kind, name]

        return await self._ask(coordinator, request, codes, ConnectionGroup.COORDINATION, name)

    async def _ask(
        self, node: Callable[[], Awaitable[int]], request: Any, codes: Codes, link: Any, subject: str
    ) -> Any:
        what = f"{type(request).__name__} for {subject}"
        backoff = Backoff()
        while await backoff.again():
            response = await self.send(await node(), request, link)
            if not self.may_retry(codes(response), what):
                return response
        raise self.refusal(what, max(codes(response)))

    def _forget(self) -> None:
        self.upsets += 1
        self._coordinators.clear()
        self._leaders = {topic: dict.fromkeys(leaders, -1) for topic, leaders in self._leaders.items()}

    def _away(self, cause: str) -> KafkaAway:
        return KafkaAway(f"Kafka at {self.settings.kafka} is away: {cause}")


def own_code(response: Any) -> list[int]:
    return [response.error_code]


def last_codes(topics: Any) -> list[int]:
    return [partition[-1] for _, partitions in topics for partition in partitions]
