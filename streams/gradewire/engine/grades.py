"""A grade as it is published. `events.outputs.Grade` describes the same JSON, and a test compares the two."""

from datetime import datetime
from typing import Any

from msgspec import Struct, json

from gradewire.engine.state.schema import EventRef, Standing
from gradewire.events.times import to_datetime

AWAITING_LIST = "only a published list is official"


class Published(Struct, gc=False):
    pool: str
    player: str
    system: str
    status: str
    grade: float
    previous: float | None
    played: int
    at: datetime | None
    version: int
    cause: EventRef
    details: dict[str, Any]


to_json = json.Encoder().encode
from_json = json.Decoder(Published).decode


def published(
    pool: str, system: str, standing: Standing, previous: float | None, version: int, cause: EventRef
) -> Published:
    status = "official" if standing.official else "provisional"
    at = None if standing.at is None else to_datetime(standing.at)
    return Published(
        pool,
        standing.player,
        system,
        status,
        standing.grade,
        previous,
        standing.played,
        at,
        version,
        cause,
        standing.details,
    )


def as_provisional(standing: Standing, why: str) -> Standing:
    """Return the standing as a provisional one. `why` is the reason, unless the rule already gave one."""
    details = {"provisional": why} | standing.details
    return Standing(standing.player, standing.grade, standing.played, standing.at, False, details)
