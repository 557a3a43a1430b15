"""Publishes a batch's output and its input offset as one transaction.

aiokafka's producer takes a transaction's five requests in turn, and sleeps for 20 ms whenever the last
transaction is still closing, which under load is always. This sends the same requests with less waiting.
"""

import asyncio
from collections import Counter

from aiokafka import TopicPartition
from aiokafka.protocol.transaction import (
    AddOffsetsToTxnRequest,
    AddPartitionsToTxnRequest,
    EndTxnRequest,
    InitProducerIdRequest,
    TxnOffsetCommitRequest,
)

from gradewire.kafka.brokers import Brokers, last_codes, own_code
from gradewire.kafka.producing import Outbox, by_topic, produce

TRANSACTION_SECONDS = 300
_SEQUENCES = 2**31


class Transactions:
    """The one producer for an input partition. After any exception, throw it away."""

    def __init__(self, brokers: Brokers, source: TopicPartition) -> None:
        self._brokers = brokers
        self._source = source
        self._group = brokers.settings.group
        self._id = f"{source.topic}.{source.partition}"
        self._producer = (-1, -1)  # Its id and epoch.
        self._sequences: Counter[TopicPartition] = Counter()

    async def start(self) -> None:
        """Fence the last owner. Kafka answers only when that one's last transaction has ended."""
        request = InitProducerIdRequest(self._id, TRANSACTION_SECONDS * 1000)
        response = await self._brokers.ask_transactions(self._id, request, own_code)
        self._producer = (response.producer_id, response.producer_epoch)

    async def publish(self, outbox: Outbox, offset: int) -> None:
        # Kafka refuses records while it is adding the group, so both are added before either is written.
        await self._begin(outbox)
        await asyncio.gather(self.send(outbox), self._send_offset(offset))
        await self.commit()

    async def _begin(self, outbox: Outbox) -> None:
        ask = self._brokers.ask_transactions
        if outbox.batches:
            topics = by_topic((place, place.partition) for place in outbox.batches)
            request = AddPartitionsToTxnRequest(self._id, *self._producer, topics)
            await ask(self._id, request, lambda response: last_codes(response.errors))
        await ask(self._id, AddOffsetsToTxnRequest(self._id, *self._producer, self._group), own_code)

    async def send(self, outbox: Outbox) -> None:
        while places := [place for place, batches in outbox.batches.items() if batches]:
            await produce(self._brokers, {place: self._seal(outbox, place) for place in places}, self._id)

    def _seal(self, outbox: Outbox, place: TopicPartition) -> bytes:
        packed = outbox.batches[place].popleft()
        packed.builder.set_producer_state(*self._producer, self._sequences[place] % _SEQUENCES)
        self._sequences[place] += packed.count
        data: bytes = packed.builder.build()
        return data

    async def _send_offset(self, offset: int) -> None:
        offsets = [(self._source.topic, [(self._source.partition, offset, "")])]
        request = TxnOffsetCommitRequest(self._id, self._group, *self._producer, offsets)
        await self._brokers.ask_group(request, lambda response: last_codes(response.errors))

    async def commit(self) -> None:
        await self._brokers.ask_transactions(
            self._id, EndTxnRequest(self._id, *self._producer, True), own_code
        )
