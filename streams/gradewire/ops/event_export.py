"""A pool's events, for another installation."""

from collections.abc import Iterator

from msgspec import json

from gradewire.errors import KafkaAway
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.homes import Claim, Homes, input_partition
from gradewire.ops.standing_log import read_routed, standing_events


def events_of(kafka: KafkaCluster, homes: Homes, claim: Claim, end: int) -> Iterator[bytes]:
    """A line of JSON for each event before an offset that the pool took."""
    if kafka.end(input_partition(kafka.settings, claim.home)) < end:
        raise KafkaAway(f"Kafka at {kafka.settings.kafka} holds less than the tables: check --kafka")
    homes.refresh()
    fetches = (routes for _, routes in read_routed(kafka, homes, {claim.pool: claim}, claim.home, end))
    for event in standing_events(fetches, {claim.pool: claim.kind}, for_restore=False):
        yield json.encode(event.fields) + b"\n"
