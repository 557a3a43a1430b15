"""Decides for each record of a partition: rate it here, forward it to its pool's home, or reject it.

The decision rests only on the record and on the homes topic, so an export can repeat it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from aiokafka.record.default_records import DefaultRecordBatchBuilder

from gradewire import limits
from gradewire.engine.kinds import kind_of
from gradewire.errors import KafkaAway
from gradewire.events.fields import Kind
from gradewire.events.parse import Record, Refusal, parse, parse_all
from gradewire.events.results import Game, Session
from gradewire.events.sender import SENDER_HEADER, sender_from_header
from gradewire.kafka import batches
from gradewire.kafka.batches import DamagedBatch, OversizedBatch
from gradewire.kafka.cluster import Outgoing
from gradewire.kafka.fetching import Headers, Message
from gradewire.kafka.homes import Claim
from gradewire.settings import KINDS, Home

FORWARDED = "gradewire.forwarded"
"""The header on a forwarded record. It holds the record's `Origin`."""

KIND_HEADER = "gradewire.kind"
"""The header that names the kind of a record which was sent straight to a home on the other topic.

A pool's name keeps its home after a deletion, so the next pool of that name may be of the other kind.
"""

# Later than any valid date, so that a result with no timestamp must give `played_at`.
_NO_TIMESTAMP = 2**63 - 1

Homeless = dict[str, tuple[Kind, int]]
"""Pools to claim, each with its kind and the offset of its first record."""


class Origin(NamedTuple):
    """Where and when a record first arrived. Its kind says what a missing `type` means."""

    home: Home
    offset: int
    timestamp_ms: int

    def __bytes__(self) -> bytes:
        return f"{self.home} {self.offset} {self.timestamp_ms}".encode()


class Forward(NamedTuple):
    message: Message
    origin: Origin
    target: Home


@dataclass
class Routes:
    here: list[Record] = field(default_factory=list)
    forwards: list[Forward] = field(default_factory=list)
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


def forwarded_copy(message: Message, origin: Origin) -> Outgoing:
    """Return the copy to forward. Kafka may refuse an old timestamp, so a header carries the original one."""
    headers = [header for header in message.headers if header[0] != FORWARDED]
    return message.key, message.value, [*headers, (FORWARDED, bytes(origin))]


def size_of(record: Outgoing) -> int:
    return int(DefaultRecordBatchBuilder.estimate_size_in_bytes(*record))


def kind_meant_for(message: Message, home: Home) -> Kind:
    """Return the kind of the topic that the sender meant, which decides what a missing `type` means."""
    named = dict(message.headers).get(KIND_HEADER)
    return next((kind for kind in KINDS if kind.encode() == named), origin_of(message, home).home.kind)


def kind_header(kind: Kind, home: Home) -> Headers:
    return [] if kind == home.kind else [(KIND_HEADER, kind.encode())]


class Router:
    """Parses and routes the records of one input partition."""

    def __init__(self, home: Home, claims: Mapping[str, Claim]) -> None:
        self._home = home
        self._claims = claims

    def read(self, messages: Sequence[Message]) -> tuple[Sequence[Message], list[Record]]:
        """Return the messages, and the parsed record of each."""
        values, offsets = [one.value for one in messages], [one.offset for one in messages]
        if DamagedBatch in set(map(type, values)):
            offset = next(one.offset for one in messages if type(one.value) is DamagedBatch)
            raise KafkaAway(f"Kafka sent a damaged batch at offset {offset} of {self._home}")
        timestamps = [one.timestamp * 1000 for one in messages]
        records = parse_all(values, self._home.kind, timestamps, offsets) if messages else []
        for index, message in enumerate(messages):
            if message.headers or message.timestamp < 0:
                headers = dict(message.headers)
                if message.timestamp < 0 or FORWARDED in headers or KIND_HEADER in headers:
                    records[index] = self._parse_unusual(message)
                if SENDER_HEADER in headers:
                    records[index].sender = sender_from_header(headers[SENDER_HEADER])
        return messages, records

    def homeless(self, records: Sequence[Record]) -> Homeless | None:
        """Return the pools to claim, or None if every pool is known. A refused record claims no pool."""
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
        own = {claim.pool for claim in claims if claim.home == self._home and not claim.declared_only}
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
            routes.rejections.append((message, _why_homeless(message, record)))
        elif claim.home != self._home:
            routes.forwards.append(Forward(message, origin_of(message, self._home), claim.home))
        elif isinstance(item, Refusal):
            if record.offset < claim.since:
                routes.rejections.append((message, item.reason))
            else:
                routes.here.append(record)
        else:
            record.kind, record.declared_only = record.kind or self._home.kind, claim.declared_only
            routes.here.append(record)

    def _parse_unusual(self, message: Message) -> Record:
        origin = origin_of(message, self._home)
        timestamp = _NO_TIMESTAMP if origin.timestamp_ms < 0 else origin.timestamp_ms * 1000
        kind = kind_meant_for(message, self._home)
        record = parse(message.value, kind, timestamp, message.offset)
        record.kind = kind
        if origin.home != self._home and origin.offset >= 0:
            record.forwarded_from = str(origin.home), origin.offset
        return record


def why_oversized() -> str:
    return (
        f"this is a whole compressed batch, which unpacks to over {batches.BATCH_UNPACKED_BYTES:,} "
        "bytes or cannot be unpacked: send its records again in smaller batches, or with another compression"
    )


def _why_homeless(message: Message, record: Record) -> str:
    if isinstance(message.value, OversizedBatch):
        return why_oversized()
    if isinstance(record.item, Refusal):
        return record.item.reason
    return f"pool {record.pool} cannot be made: the service has its limit of {limits.POOLS:,} pools"
