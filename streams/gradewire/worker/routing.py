"""Decides for each record of a partition: rate it here, forward it to its pool's home, or reject it.

A replay must decide as the first run did, so the decision rests only on the record and on the claims.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gradewire import limits
from gradewire.engine.partition import kind_of
from gradewire.events.fields import Kind
from gradewire.events.parse import Record, Refusal, parse, parse_all
from gradewire.events.results import Game, Session
from gradewire.kafka.fetching import Message
from gradewire.kafka.homes import Claim
from gradewire.settings import Home

FORWARDED = "gradewire.forwarded"
"""The header on a forwarded record. It holds the record's `Origin`."""

_NO_TIMESTAMP = 2**63 - 1  # After every date and not one itself, so a result must say when it was played.

Homeless = dict[str, tuple[Kind, int]]
"""Pools to claim, each with its kind and the offset of its first record."""


class Origin(NamedTuple):
    """Where and when a record first arrived. Its kind says what a missing `type` means."""

    home: Home
    offset: int
    timestamp_ms: int

    def __bytes__(self) -> bytes:
        return f"{self.home} {self.offset} {self.timestamp_ms}".encode()


@dataclass
class Routes:
    here: list[Record] = field(default_factory=list)
    declared_only: set[str] = field(default_factory=set)
    forwards: list[tuple[Message, Home]] = field(default_factory=list)
    rejections: list[tuple[Message, str]] = field(default_factory=list)


def origin_of(message: Message, home: Home) -> Origin:
    for name, value in message.headers:
        if name == FORWARDED and value and len(value) < 64:
            try:
                first, offset, timestamp_ms = value.decode().split()
                return Origin(Home.parse(first), int(offset), int(timestamp_ms))
            except ValueError:
                continue
    return Origin(home, message.offset, message.timestamp)


class Router:
    def __init__(self, home: Home, claims: Mapping[str, Claim]) -> None:
        self._home = home
        self._claims = claims

    def parse(self, messages: Sequence[Message]) -> list[Record]:
        values, offsets = [one.value for one in messages], [one.offset for one in messages]
        records = parse_all(values, self._home.kind, [one.timestamp * 1000 for one in messages], offsets)
        for index, message in enumerate(messages):
            if message.timestamp < 0 or (message.headers and FORWARDED in dict(message.headers)):
                records[index] = self._parse_unusual(message)
        return records

    def homeless(self, records: Sequence[Record]) -> Homeless | None:
        """The pools to claim, or None if every pool named is known. A refusal claims nothing."""
        unknown = {pool for pool in {record.pool for record in records} if pool and pool not in self._claims}
        if not unknown:
            return None
        wanted: Homeless = {}
        for record in records:
            if record.pool in unknown and record.pool not in wanted and not isinstance(record.item, Refusal):
                wanted[record.pool] = (kind_of(record.item) or self._home.kind, record.offset)
        return wanted

    def route(self, messages: Sequence[Message], records: Sequence[Record]) -> Routes:
        routes = Routes()
        claims = filter(None, map(self._claims.get, {record.pool for record in records}))
        own = {claim.pool: claim for claim in claims if claim.home == self._home}
        routes.declared_only = {pool for pool, claim in own.items() if claim.declared_only}
        usual = Game if self._home.kind == "games" else Session
        for message, record in zip(messages, records, strict=True):
            if type(record.item) is usual and record.pool in own:
                routes.here.append(record)
            else:
                self._route_unusual(message, record, routes)
        return routes

    def _route_unusual(self, message: Message, record: Record, routes: Routes) -> None:
        claim, item = self._claims.get(record.pool), record.item
        if claim is None:
            full = f"pool {record.pool} cannot be made: the service has its limit of {limits.POOLS:,} pools"
            routes.rejections.append((message, item.reason if isinstance(item, Refusal) else full))
        elif claim.home != self._home:
            routes.forwards.append((message, claim.home))
        elif isinstance(item, Refusal):
            if record.offset < claim.since:
                routes.rejections.append((message, item.reason))
            else:
                routes.here.append(record)
        elif (kind := kind_of(item)) not in (None, claim.kind):
            reason = f"pool {claim.pool} is rated by {claim.kind}, and this is for {kind}: use another pool"
            routes.here.append(Record(record.offset, record.pool, Refusal(reason, item.id)))
        else:
            routes.here.append(record)

    def _parse_unusual(self, message: Message) -> Record:
        origin = origin_of(message, self._home)
        timestamp = _NO_TIMESTAMP if origin.timestamp_ms < 0 else origin.timestamp_ms * 1000
        return parse(message.value, origin.home.kind, timestamp, message.offset)
