"""Keeps the group's consumer at the offsets that the worker asks for. It runs in Faust's consumer thread."""

import asyncio
from collections.abc import Callable, Mapping, Set
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, errors

from gradewire.errors import KafkaRefused, ServiceError
from gradewire.kafka.fetching import Fetch, OutOfRange
from gradewire.settings import Settings

POLL_SECONDS = 0.1  # Also the longest that a transaction's marker goes unnoticed.


class Polled(NamedTuple):
    """What the consumer knows of a partition. The fetch may cover nothing."""

    fetch: Fetch
    stable_end: int  # Where the first open transaction starts, or else `end`.
    end: int
    answered_at: float  # When the broker last answered for the partition, in seconds since 1970.


Answers = dict[TopicPartition, Polled | ServiceError]


class Poller:
    def __init__(
        self, consumer: AIOKafkaConsumer, settings: Settings, on_group_error: Callable[[Exception], None]
    ) -> None:
        self._consumer = consumer
        self._settings = settings
        self._on_group_error = on_group_error
        self._woken = asyncio.Event()
        self._assignment: Set[TopicPartition] = frozenset()
        self._positions: dict[TopicPartition, int | None] = {}  # None for a partition that is paused.

    def wake(self) -> None:
        """End the poll, because another partition wants records."""
        self._woken.set()

    async def poll(
        self, positions: Mapping[TopicPartition, int], wanted: Set[TopicPartition], most_records: int
    ) -> Answers:
        """Wait briefly for the wanted partitions' records.

        The other partitions in `positions` are prefetched.
        """
        self._seek(positions)
        wanted = wanted & self._assignment
        try:
            found = await self._records(wanted, most_records)
        except errors.KafkaError as error:
            self._positions.clear()  # The records that came with the error are lost, so seek again.
            return self._explain(error, wanted)
        if self._consumer.assignment() is not self._assignment:
            return {}
        answers: Answers = {}
        for partition in wanted:
            if answered_ms := self._consumer.last_poll_timestamp(partition):
                position = self._positions[partition] = await self._consumer.position(partition)
                fetch = Fetch(positions[partition], position, found.get(partition, []))
                ends = self._consumer.last_stable_offset(partition), self._consumer.highwater(partition)
                answers[partition] = Polled(fetch, *ends, answered_ms / 1000)
        return answers

    def _seek(self, positions: Mapping[TopicPartition, int]) -> None:
        """Seek to the positions, and pause the other partitions.

        After a rebalance, seek all of them again.
        """
        if (assignment := self._consumer.assignment()) is not self._assignment:
            self._assignment, self._positions = assignment, {}
        for partition in assignment:
            position = positions.get(partition)
            if self._positions.get(partition, -1) != position:
                self._positions[partition] = position
                # One partition with no position would hold up its broker's fetches, even while paused.
                self._consumer.seek(partition, position or 0)
                (self._consumer.pause if position is None else self._consumer.resume)(partition)

    async def _records(
        self, wanted: Set[TopicPartition], most_records: int
    ) -> dict[TopicPartition, list[ConsumerRecord]]:
        """Wait for records until the poll times out or `wake` is called.

        `getmany` takes records and returns them in one step, so cancelling it loses none. But a cancelled
        call leaves a future in the consumer until records next arrive, so on an idle topic the call must
        reach its own timeout. It ignores that timeout during a rebalance, hence the longer timeout here.
        """
        tasks, seconds = [asyncio.create_task(self._woken.wait())], POLL_SECONDS
        if wanted:  # With no partition named, `getmany` would take from all.
            timeout_ms = int(POLL_SECONDS * 1000)
            getting = self._consumer.getmany(*wanted, timeout_ms=timeout_ms, max_records=most_records)
            tasks, seconds = [asyncio.create_task(getting), *tasks], 2 * POLL_SECONDS
        await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        self._woken.clear()
        has_records = bool(wanted) and tasks[0].done()
        for task in tasks:
            task.cancel()
        return tasks[0].result() if has_records else {}  # type: ignore[return-value]

    def _explain(self, error: errors.KafkaError, wanted: Set[TopicPartition]) -> Answers:
        if isinstance(error, errors.OffsetOutOfRangeError):
            return {
                partition: OutOfRange(f"partition {partition[1]} of {partition[0]} has no offset {offset}")
                for partition, offset in error.args[0].items()
            }
        if isinstance(error, errors.TopicAuthorizationFailedError):
            refusal = KafkaRefused(f"Kafka at {self._settings.kafka} refused a read ({error})")
            return {partition: refusal for partition in wanted if partition.topic in error.args}
        self._on_group_error(error)
        return {}
