"""Older updates, read again from Kafka for the streams that have fallen behind.

Anyone may open such a stream, so all of a process's streams share one reader, its blocks, and a fixed part of
the processor's time. However many streams are behind, they hold up other requests no more than one does.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from aiokafka import TopicPartition

from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.fetching import Message, OutOfRange
from gradewire.web.stream.fetches import FetchedGrades, GradeRecord

BLOCK_OFFSETS = 2_000
KEPT_BLOCKS = 16
REST_RATIO = 2  # The rest after a piece of work, as a multiple of the CPU time that the work took.
LONGEST_REST_SECONDS = 1


class _Block(NamedTuple):
    grades: FetchedGrades
    read_at: float


class Pacer:
    """Runs pieces of work one at a time, and rests after each, so that other requests get the interpreter."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._lock:
            started = time.process_time()
            yield
            await asyncio.sleep(min(REST_RATIO * (time.process_time() - started), LONGEST_REST_SECONDS))


class Backlog:
    def __init__(self, kafka: KafkaCluster) -> None:
        self._kafka = kafka
        self._blocks: dict[tuple[int, int], _Block] = {}  # By partition and first offset, the oldest first.
        self._reading = Pacer()
        self.filtering = Pacer()  # Its own, so that a block is not filtered after every waiting read.
        self._sending = asyncio.Lock()

    async def block(
        self, partitions: Sequence[TopicPartition], index: int, offset: int, end: int, opened_at: float
    ) -> FetchedGrades:
        """The block of a partition that holds an offset, up to `end`. Raises `OutOfRange` if Kafka lacks it.

        A block remembers who was private when it was read. So a stream shares only the blocks that were read
        after it opened.
        """
        start = offset - offset % BLOCK_OFFSETS

        def kept() -> FetchedGrades | None:
            block = self._blocks.get((index, start))
            return (
                block.grades
                if block and block.read_at > opened_at and block.grades.ends[index] > offset
                else None
            )

        if grades := kept():
            return grades
        async with self._reading.turn():
            if grades := kept():
                return grades
            began, end = time.monotonic(), min(end, start + BLOCK_OFFSETS)
            messages = await asyncio.to_thread(self._read, partitions[index], start, offset, end)
            ends = [end if other == index else 0 for other in range(len(partitions))]
            grades = FetchedGrades.of(ends, (GradeRecord(index, message) for message in messages))
            self._blocks.pop((index, start), None)
            self._blocks[index, start] = _Block(grades, began)
            if len(self._blocks) > KEPT_BLOCKS:
                del self._blocks[next(iter(self._blocks))]
            return grades

    async def take_turn(self) -> None:
        """Let one stream that is behind send one chunk in each pass of the event loop."""
        async with self._sending:
            await asyncio.sleep(0)

    def _read(self, partition: TopicPartition, start: int, needed: int, end: int) -> list[Message]:
        oldest = self._kafka.start(partition)
        if oldest > needed:
            raise OutOfRange(f"partition {partition.partition} of {partition.topic} has no offset {needed}")
        fetches = self._kafka.read(partition, max(start, oldest), end)
        return [message for fetched in fetches for message in fetched.messages]
