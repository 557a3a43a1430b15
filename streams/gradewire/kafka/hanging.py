"""Finds and ends hanging transactions, which are open in a partition though their coordinator ended them.

That happens when Kafka loses a transaction's marker (KAFKA-20734). No `read_committed` consumer can then
read past the transaction's first record.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from aiokafka import AIOKafkaClient, AIOKafkaProducer, TopicPartition, errors
from aiokafka.client import CoordinationType

from gradewire.errors import KafkaAway
from gradewire.kafka.clients import aiokafka_options
from gradewire.kafka.cluster import GROUP_OFFSETS, REQUEST_SECONDS, KafkaCluster
from gradewire.kafka.fetching import close_quietly
from gradewire.kafka.homes import input_partition
from gradewire.kafka.transaction_requests import DescribeProducers, DescribeTransaction
from gradewire.settings import KINDS, Home, Settings

# Kafka's default for transaction.max.timeout.ms. A coordinator would have aborted a transaction this old.
_LONGEST_TRANSACTION_MS = 15 * 60_000


class HangingTransaction(NamedTuple):
    partition: TopicPartition
    offset: int
    """The offset of the transaction's first record."""
    owner: Home | None
    """The input partition whose worker wrote it. None if it is not known to be a worker's."""


class _OpenTransaction(NamedTuple):
    partition: TopicPartition
    offset: int
    producer_id: int
    last_written_ms: int


def transactional_id(source: TopicPartition) -> str:
    """Return the transactional id that each owner of this input partition uses."""
    return f"{source.topic}.{source.partition}"


def find_hanging(kafka: KafkaCluster) -> list[HangingTransaction]:
    """Return the hanging transactions in Gradewire's topics and in the workers' group offsets.

    Before Kafka 3.0 there is no request that finds them, and the result is empty.
    """
    topics = kafka.settings.topics
    counts = kafka.partition_counts(topics)
    homes = [Home(kind, number) for kind in KINDS for number in range(counts.get(topics.input(kind), 0))]
    with _errors_as_ours(kafka.settings):
        return asyncio.run(_find(kafka.settings, [*counts, GROUP_OFFSETS], homes))


def write_markers(
    settings: Settings, owner: Home, partitions: Sequence[TopicPartition], commit: bool
) -> None:
    """Commit or abort an empty transaction over these partitions, under the owner's transactional id.

    The new transaction has the same producer id as the hanging one, so its markers end both. It also fences
    the worker, which then takes its partition over again.
    """
    with _errors_as_ours(settings):
        asyncio.run(
            asyncio.wait_for(_write_markers(settings, owner, partitions, commit), 4 * REQUEST_SECONDS)
        )


async def _find(settings: Settings, topics: list[str], homes: list[Home]) -> list[HangingTransaction]:
    client = AIOKafkaClient(**aiokafka_options(settings), request_timeout_ms=int(REQUEST_SECONDS * 1000))
    try:
        await client.bootstrap()
        await client.set_topics(topics)
        if not (before := await _open_transactions(client, topics)):
            return []
        workers = await _workers(client, settings, homes)
        # Ask again, to rule out transactions that ended normally in the meantime.
        lasting = before & await _open_transactions(client, topics)
    except errors.IncompatibleBrokerVersion:
        return []
    finally:
        await close_quietly(client.close())
    hanging = []
    for one in sorted(lasting):
        owner, still_writing = workers.get(one.producer_id, (None, set()))
        is_abandoned = time.time() * 1000 - one.last_written_ms > _LONGEST_TRANSACTION_MS
        if owner:
            is_hanging = one.partition not in still_writing
        else:
            is_hanging = is_abandoned and one.partition.topic != GROUP_OFFSETS
        if is_hanging:
            hanging.append(HangingTransaction(one.partition, one.offset, owner))
    return hanging


async def _open_transactions(client: AIOKafkaClient, topics: list[str]) -> set[_OpenTransaction]:
    """Return the open transactions, skipping partitions that have no leader or may not be read."""
    by_leader: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for topic in topics:
        for number in client.cluster.available_partitions_for_topic(topic) or ():
            by_leader[client.cluster.leader_for_partition(TopicPartition(topic, number))][topic].append(
                number
            )
    answers = [await client.send(leader, DescribeProducers(some)) for leader, some in by_leader.items()]
    return {
        _OpenTransaction(TopicPartition(topic, number), start, producer_id, written_ms)
        for answer in answers
        for topic, partitions, _ in answer.topics
        for number, _, _, producers, _ in partitions
        for producer_id, _, _, written_ms, _, start, _ in producers
        if start >= 0
    }


async def _workers(
    client: AIOKafkaClient, settings: Settings, homes: list[Home]
) -> dict[int, tuple[Home, set[TopicPartition]]]:
    """Map each worker's producer id to its input partition and the partitions of its open transaction."""
    workers = {}
    for home in homes:
        id_ = transactional_id(input_partition(settings, home))
        try:
            coordinator = await client.coordinator_lookup(CoordinationType.TRANSACTION, id_)
        except errors.TransactionalIdAuthorizationFailed:
            continue
        (described,) = (await client.send(coordinator, DescribeTransaction(id_))).transactions
        error, _, state, _, _, producer_id, _, topics, _ = described
        if not error:
            is_open = state == "Ongoing" or state.startswith("Prepare")
            partitions = {TopicPartition(topic, number) for topic, numbers, _ in topics for number in numbers}
            workers[producer_id] = home, partitions if is_open else set()
    return workers


async def _write_markers(
    settings: Settings, owner: Home, partitions: Sequence[TopicPartition], commit: bool
) -> None:
    producer = AIOKafkaProducer(
        **aiokafka_options(settings), transactional_id=transactional_id(input_partition(settings, owner))
    )
    try:
        await producer.start()
        await producer.begin_transaction()
        # aiokafka's public methods add a partition to a transaction only by writing something to it.
        for partition in partitions:
            if partition.topic == GROUP_OFFSETS:
                unused_offset = {TopicPartition(settings.topics.homes, 0): 0}
                await producer.send_offsets_to_transaction(unused_offset, settings.group)
            else:
                producer._txn_manager.maybe_add_partition_to_txn(partition)
        while producer._txn_manager.partitions_to_add() and not producer._sender.sender_task.done():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await (producer.commit_transaction() if commit else producer.abort_transaction())
    finally:
        await close_quietly(producer.stop())


@contextmanager
def _errors_as_ours(settings: Settings) -> Iterator[None]:
    try:
        yield
    except (errors.KafkaError, OSError) as error:
        cause = type(error.__cause__ or error).__name__
        raise KafkaAway(f"Kafka at {settings.kafka} failed a request about transactions ({cause})") from None
