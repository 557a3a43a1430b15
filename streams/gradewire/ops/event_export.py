"""Exports a pool's events for another installation, leaving out whatever was deleted, erased or refused.

While Kafka has all of the pool's input, the events come from Kafka. The tables are not enough, because sealed
results have left them, and a published list depends on which corrections arrived before it. Only the engine
knows which records it refused, so the input is rated again in temporary files. That replay is used only if it
accepts as many events as the tables hold. Otherwise the events come from the tables.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress

from msgspec import json

from gradewire.errors import KafkaAway
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.fetching import OutOfRange
from gradewire.kafka.homes import Claim, Homes, input_partition
from gradewire.queries.replay import Replay
from gradewire.queries.table_events import events_in_tables
from gradewire.queries.view import PoolView
from gradewire.upgrades import router_for

FROM_TABLES = (
    "Note: Kafka no longer has all of this pool's input, so the events come from its tables. They give the "
    "same grades, and leave out sealed results and lists, and the earlier editions of each list."
)


def export_events(
    kafka: KafkaCluster, homes: Homes, claim: Claim, view: PoolView, end: int, say: Callable[[str], None]
) -> Iterator[bytes]:
    """Yield a line of JSON for each event. `view` must reflect the input up to offset `end`."""
    partition = input_partition(kafka.settings, claim.home)
    if kafka.end(partition) < end:
        raise KafkaAway(f"Kafka at {kafka.settings.kafka} holds less than the tables: check --kafka")
    homes.refresh()
    router = router_for(claim.home, homes, {claim.pool: claim})
    with closing(Replay(claim.pool, claim.kind)) as replay:
        is_whole = False
        with suppress(OutOfRange):
            if kafka.start(partition) == 0 and not view.status.has_restored_events:
                replay.run(
                    router.route(*router.read(one.messages)).here for one in kafka.read(partition, 0, end)
                )
                is_whole = _has_every_event(replay.view, view)
        if not is_whole:
            say(FROM_TABLES)
        yield from (
            json.encode(event) + b"\n" for event in (replay.events() if is_whole else events_in_tables(view))
        )


def _has_every_event(replayed: PoolView, stored: PoolView) -> bool:
    """Return whether the replay accepted as many events as the stored pool, allowing for blocked ones."""
    waiting = stored.correcting.waiting if stored.correcting else 0
    return bool(replayed.status.exists and 0 <= replayed.status.arrivals - stored.status.arrivals <= waiting)
