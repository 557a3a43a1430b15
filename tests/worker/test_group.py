"""What a worker relies on in Faust and aiokafka, which neither of them promises."""

import asyncio
import gc
import weakref

import pytest
from aiokafka import TopicPartition

from gradewire.kafka.brokers import Brokers
from gradewire.kafka.fetching import Fetch
from gradewire.kafka.topics import ensure_topics
from gradewire.settings import Home, Settings
from gradewire.worker.delivery import Delivery
from gradewire.worker.faust_app import Group


class Rated:
    pass


@pytest.mark.real_kafka
async def test_agents_keep_no_batch_and_a_year_without_a_poll_keeps_the_group(kafka, prefix):
    settings = Settings(kafka=kafka.address, prefix=prefix, partitions=1)
    async with Brokers(settings) as brokers:
        await ensure_topics(brokers)
    assigned = asyncio.Event()
    group = Group(settings, lambda _: assigned.set())
    await group.join()

    async def rate(_):
        return Rated()

    try:
        await asyncio.wait_for(assigned.wait(), 60)
        place = TopicPartition(settings.topics.games, 0)
        deliveries = (Delivery(place, Fetch(n, n + 1, [], n + 1), rate) for n in range(10))
        rated = [weakref.ref(await delivery.through(group.send)) for delivery in deliveries]
        group._app.consumer._thread._consumer._subscription._last_fetch_ended -= 365 * 86_400
        await asyncio.sleep(2.5)  # Two heartbeats.
        gc.collect()
        assert [one() for one in rated] == [None] * 10
        assert await group.is_ours(Home("games", 0))
    finally:
        await group.leave()
