"""The Faust agent, which rates, publishes and stores each batch. docs/guarantees.md has the same steps."""

from collections.abc import AsyncIterable, Callable, Iterable
from typing import Any

from faust.types import TP

from gradewire.settings import KINDS, Home, Settings
from gradewire.worker.feed import Feeds
from gradewire.worker.internals import EmbeddedApp, Undecoded
from gradewire.worker.takeover import Takeover

BATCHES_AT_ONCE = 8
"""The most batches in progress in one worker.

A partition has three at most: one being rated, one being published and one being stored.
"""


async def rate_publish_store(fetched_for: AsyncIterable[Takeover]) -> None:
    """Process a batch for each event. An event is the takeover of a partition that has fetched records."""
    async for takeover in fetched_for:
        await process_batch(takeover)


async def process_batch(takeover: Takeover) -> None:
    """Rate, publish and store one batch. Between fetches, this runs background work or a heartbeat.

    The locks keep a partition's batches in order: each batch takes the next lock before it frees the last.
    A batch that fails keeps its lock, so that no later one goes on.
    """
    async with takeover.batch_in_hand():  # Any error ends the takeover, and the next starts from Kafka.
        # 1. Take the partition's fetch, if it has one.
        if not await takeover.wait_to_rate():
            return
        if not (fetch := await takeover.take_fetch()):
            takeover.rating.release()
            return

        # 2 and 3. Load from Redis what the cache lacks, and run the engine.
        rated = await takeover.rate(fetch)

        # 4. Publish the grades, the changed rows and a checkpoint in one Kafka transaction.
        await takeover.publishing.acquire()
        takeover.feed.request_next()  # The next batch is rated meanwhile.
        takeover.rating.release()
        checkpoint_offset = await takeover.publish(rated)

        # 5. Store the same rows and checkpoint in one guarded Redis script.
        await takeover.storing.acquire()
        takeover.publishing.release()
        await takeover.store(rated, checkpoint_offset)
        takeover.storing.release()


def create_app(settings: Settings, feeds: Feeds, on_assigned: Callable[[set[Home]], None]) -> EmbeddedApp:
    """Create the Faust app. `on_assigned` is called after each rebalance, and must not block."""
    app = EmbeddedApp(settings, settings.group, feeds)
    kinds = {settings.topics.input(kind): kind for kind in KINDS}
    inputs = app.topic(*kinds, acks=False, schema=Undecoded())  # The transaction commits the offsets.
    app.agent(inputs, concurrency=BATCHES_AT_ONCE)(rate_publish_store)

    async def assigned(app: Any, partitions: Iterable[TP], **_: Any) -> None:
        on_assigned({Home(kinds[one.topic], one.partition) for one in partitions})

    app.on_partitions_assigned.connect(assigned)  # type: ignore[arg-type]
    return app
