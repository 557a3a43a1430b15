"""A pool's events, for another installation."""

from collections.abc import Iterator

from msgspec import json

from gradewire.ingest.delivery.line import Line
from gradewire.kafka.homes import Claim
from gradewire.ops.standing_log import standing_events


def events_of(line: Line, claim: Claim, end: int) -> Iterator[bytes]:
    """A line of JSON for each event before an offset that the pool took."""
    router = line.router(claim)
    fetches = (
        router.route(some, router.parse(some)) for some in map(router.unpack, line.scan(claim.home, end))
    )
    for event in standing_events(fetches, {claim.pool: claim.kind}, for_restore=False):
        yield json.encode(event.fields) + b"\n"
