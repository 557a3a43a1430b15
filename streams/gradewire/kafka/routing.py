"""Decides for each record of a partition: rate it here, forward it to its pool's home, or reject it.

A replay must decide as the first run did, so the decision rests only on the record and on the homes topic.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from gradewire import limits
from gradewire.engine.kinds import kind_of
from gradewire.errors import KafkaAway
from gradewire.events import release1
from gradewire.events.fields import Kind
from gradewire.events.parse import FORMAT, Record, Refusal, parse, parse_all
from gradewire.events.results import Game, Session
from gradewire.events.sender import SENDER_HEADER, sender_from_header
from gradewire.kafka import batches
from gradewire.kafka.batches import DamagedBatch, OversizedBatch
from gradewire.kafka.fetching import Headers, Message
from gradewire.kafka.homes import Claim
from gradewire.settings import KINDS, Home

FORWARDED = "gradewire.forwarded"
"""The header on a forwarded record. It holds the record's `Origin`."""

KIND_HEADER = "gradewire.kind"
"""Names the topic that a record is meant for, on one sent straight to a home on the other topic.

A name keeps its home when its pool is deleted, so the next pool may be of the other kind.
"""

_NO_TIMESTAMP = 2**63 - 1  # After every date and not one itself, so a result must say when it was played.

Homeless = dict[str, tuple[Kind, int]]
"""Pools to claim, each with its kind and the offset of its first record."""


class Origin(NamedTuple):
    """Where and when a record first arrived. Its kind says what a missing `type` means."""

    home: Home
    offset: int
    timestamp_ms: int
    is_release_1: bool = False  # It is forwarded a second time, because Kafka lost the group's offsets.

    def __bytes__(self) -> bytes:
        mark = f" {release1.FORMAT}" if self.is_release_1 else ""
        return f"{self.home} {self.offset} {self.timestamp_ms}{mark}".encode()


class Forward(NamedTuple):
    message: Message
    origin: Origin
    target: Home


@dataclass
class Routes:
    here: list[Record] = field(default_factory=list)
    declared_only: set[str] = field(default_factory=set)
    forwards: list[Forward] = field(default_factory=list)
    rejections: list[tuple[Message, str]] = field(default_factory=list)


def origin_of(message: Message, home: Home) -> Origin:
    for name, value in message.headers:
        if name == FORWARDED and value and len(value) < 64:
            try:
                first, offset, timestamp_ms, *mark = value.decode().split()
                if mark in ([], [str(release1.FORMAT)]):
                    return Origin(Home.parse(first), int(offset), int(timestamp_ms), bool(mark))
            except ValueError:
                continue
    return Origin(home, message.offset, message.timestamp)


def kind_header(kind: Kind, home: Home) -> Headers:
    return [] if kind == home.kind else [(KIND_HEADER, kind.encode())]


class Router:
    """For one partition, whose records below `format_start` were first read by release 1.

    A record is judged by the rules that hold where it is rated, wherever it was forwarded from.
    """

    def __init__(self, home: Home, claims: Mapping[str, Claim], format_start: int) -> None:
        self._home = home
        self._claims = claims
        self._format_start = format_start

    def unpack(self, messages: Sequence[Message]) -> Sequence[Message]:
        """Release 1 had no limit on a batch's unpacked size, so a batch that it read is read again."""
        if not {type(message.value) for message in messages} & {OversizedBatch, DamagedBatch}:
            return messages
        unpacked: list[Message] = []
        for message in messages:
            if isinstance(message.value, DamagedBatch):
                raise KafkaAway(f"Kafka sent a damaged batch at offset {message.offset} of {self._home}")
            if isinstance(message.value, OversizedBatch) and message.offset < self._format_start:
                unpacked += batches.unpack(message.value)
            else:
                unpacked.append(message)
        return unpacked

    def parse(self, messages: Sequence[Message]) -> list[Record]:
        if not messages:
            return []
        format_ = self._format_at(messages[0].offset)
        values, offsets = [one.value for one in messages], [one.offset for one in messages]
        timestamps = [one.timestamp * 1000 for one in messages]
        records = parse_all(values, self._home.kind, timestamps, offsets, format_)
        spans_formats = format_ != self._format_at(offsets[-1])
        for index, message in enumerate(messages):
            headers = dict(message.headers) if message.headers else None
            if (
                spans_formats
                or message.timestamp < 0
                or (headers and (FORWARDED in headers or KIND_HEADER in headers))
            ):
                records[index] = self._parse_unusual(message)
            if headers and SENDER_HEADER in headers and records[index].format == FORMAT:
                records[index].sender = sender_from_header(headers[SENDER_HEADER])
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
            routes.rejections.append((message, _why_homeless(message, record)))
        elif claim.home != self._home:
            origin = origin_of(message, self._home)._replace(is_release_1=record.format == release1.FORMAT)
            routes.forwards.append(Forward(message, origin, claim.home))
        elif isinstance(item, Refusal):
            if record.offset < claim.since:
                routes.rejections.append((message, item.reason))
            else:
                routes.here.append(record)
        elif record.format == release1.FORMAT and (kind := kind_of(item)) not in (None, claim.kind):
            reason = f"pool {claim.pool} is rated by {claim.kind}, and this is for {kind}: use another pool"
            routes.here.append(replace(record, item=Refusal(reason, item.id)))
        else:
            record.kind = record.kind or self._home.kind
            routes.here.append(record)

    def _parse_unusual(self, message: Message) -> Record:
        origin = origin_of(message, self._home)
        timestamp = _NO_TIMESTAMP if origin.timestamp_ms < 0 else origin.timestamp_ms * 1000
        format_ = release1.FORMAT if origin.is_release_1 else self._format_at(message.offset)
        named = None if format_ == release1.FORMAT else dict(message.headers).get(KIND_HEADER)
        kind = next((kind for kind in KINDS if kind.encode() == named), origin.home.kind)
        record = parse(message.value, kind, timestamp, message.offset, format_)
        record.kind = kind
        return record

    def _format_at(self, offset: int) -> int:
        return release1.FORMAT if offset < self._format_start else FORMAT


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
