"""Backs an installation up from Kafka while it runs, and restores it under an unused prefix.

A backup is JSON lines in gzip: a header with the tokens' hashes, and then every pool's standing events. The
workers of the new prefix rate them again, each by its first timestamp and by the rules that first judged it.
"""

import gzip
import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import NamedTemporaryFile

import msgspec
from aiokafka import TopicPartition

from gradewire import limits
from gradewire.errors import ServiceError
from gradewire.events import release1
from gradewire.events.fields import Kind
from gradewire.events.models import PoolEvent
from gradewire.events.parse import FORMAT, Refusal, parse
from gradewire.events.sender import SENDER_HEADER, Sender
from gradewire.events.times import LATEST
from gradewire.kafka.cluster import KafkaCluster, Outgoing
from gradewire.kafka.homes import Homes, input_partition
from gradewire.kafka.routing import FORWARDED, Origin, Routes
from gradewire.kafka.tokens import Token, TokenTopic
from gradewire.kafka.topics import ensure_topics
from gradewire.ops.admin.inputs import read_inputs
from gradewire.ops.standing_log import StandingEvent, read_routed, standing_events
from gradewire.settings import KINDS, Home, Settings
from gradewire.store.reader import Reader

_LINE_BYTES = 100_000_000  # The header holds every token.
_BYTES_A_SEND = 4_000_000


class BackupError(ValueError):
    """The file cannot be restored, and nothing has been sent."""


class _Header(msgspec.Struct, tag="gradewire-backup"):
    format: int
    prefix: str
    made_at: datetime
    tokens: list[Token]


class _EventLine(msgspec.Struct, omit_defaults=True, gc=False):
    pool: str
    kind: Kind
    event: msgspec.Raw
    sent_ms: int = -1  # Kafka's mark for no timestamp.
    sender: Sender | None = None
    format: int = FORMAT


@dataclass
class BackupContents:
    tokens: list[Token]
    kinds: dict[str, Kind] = field(default_factory=dict)
    events: Counter[str] = field(default_factory=Counter)
    undeclared: set[str] = field(default_factory=set)
    """The pools whose first event is not a `pool` event. Only a restore finds them."""
    unrouted: int = 0
    """Records that are left out, because no worker had yet taken them to their pool's partition."""

    def count(self, line: _EventLine) -> None:
        self.kinds[line.pool] = line.kind
        self.events[line.pool] += 1


def back_up(settings: Settings, path: Path, say: Callable[[str], None]) -> BackupContents:
    """The file takes its name only once it is whole, and only its owner can read it."""
    with NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.", delete=False) as file:
        try:
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file) as packed:
                contents = _write(settings, packed, say)
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)
    return contents


def restore(settings: Settings, path: Path) -> BackupContents:
    """Raises `BackupError`. The whole file is checked before anything is sent."""
    contents = _check(path)
    with KafkaCluster(settings) as kafka, TokenTopic(settings) as tokens:
        check_unused(settings)
        ensure_topics(kafka)
        homes = _claim_homes(settings, contents)
        try:
            _send(kafka, homes, path)
            tokens.restore(contents.tokens)
        except ServiceError as error:
            partial = f"Prefix {settings.prefix} now holds a part of the events: start again under another"
            raise ServiceError(f"{str(error).rstrip('.')}. {partial}") from None
    return contents


def check_unused(settings: Settings) -> None:
    topics = settings.topics
    with KafkaCluster(settings, sends=False) as kafka, TokenTopic(settings) as tokens:
        counts = kafka.partition_counts([topics.games, topics.sessions])
        partitions = (TopicPartition(topic, n) for topic, count in counts.items() for n in range(count))
        if any(map(kafka.end, partitions)) or tokens.read():
            raise ServiceError(f"prefix {settings.prefix} already has events or tokens: give an unused one")
    with Reader(settings) as reader:
        homes = (Home(kind, number) for kind in KINDS for number in range(settings.partitions))
        if reader.pools() or any(map(reader.cursor, homes)):
            raise ServiceError(f"prefix {settings.prefix} already has tables in Redis: give an unused one")


def _claim_homes(settings: Settings, contents: BackupContents) -> dict[str, Home]:
    """A pool that its results made must be made by them again, whatever holds for new pools."""
    wanted = {pool: (kind, 0) for pool, kind in contents.kinds.items()}
    with KafkaCluster(replace(settings, auto_create_pools=True)) as kafka:
        Homes(kafka).claim({pool: wanted[pool] for pool in contents.undeclared}, Home("games", 0))
    with KafkaCluster(settings) as kafka:
        homes = Homes(kafka)
        homes.claim(wanted, Home("games", 0))
    return {pool: homes.claims[pool].home for pool in wanted}


def _write(settings: Settings, file: gzip.GzipFile, say: Callable[[str], None]) -> BackupContents:
    with KafkaCluster(settings, sends=False) as kafka, TokenTopic(settings) as tokens:
        inputs = [one for one in read_inputs(kafka) if one.end]
        if lost := [one.partition.topic for one in inputs if one.start]:
            raise ServiceError(f"{lost[0]} has lost its oldest records, so a backup would not be whole")
        routed = {one.home: kafka.committed(one.partition) for one in inputs}  # Before the ends are taken.
        ends = {one.home: kafka.stable_end(one.partition) for one in inputs}
        homes, contents = Homes(kafka), BackupContents(tokens.read())
        homes.refresh()
        kinds = {pool: claim.kind for pool, claim in homes.claims.items()}

        def fetches(home: Home) -> Iterator[Routes]:
            for records, routes in read_routed(kafka, homes, homes.claims, home, ends[home]):
                here = {record.offset for record in routes.here}
                elsewhere = (one for one in records if one.offset >= routed[home] and one.offset not in here)
                contents.unrouted += sum(not isinstance(one.item, Refusal) for one in elsewhere)
                yield routes

        header = _Header(FORMAT, settings.prefix, datetime.now(UTC), contents.tokens)
        file.write(msgspec.json.encode(header) + b"\n")
        for home, end in ends.items():
            say(f"Reading partition {home.partition} of {settings.topics.input(home.kind)}: {end:,} offsets.")
            for line in map(_as_line, standing_events(fetches(home), kinds, for_restore=True)):
                file.write(msgspec.json.encode(line) + b"\n")
                contents.count(line)
    return contents


def _as_line(event: StandingEvent) -> _EventLine:
    sent_ms = event.sent // 1000 if event.sent < LATEST else -1
    fields = msgspec.Raw(msgspec.json.encode(event.fields))
    return _EventLine(event.pool, event.kind, fields, sent_ms, event.sender, event.format)


def _check(path: Path) -> BackupContents:
    number = 1
    try:
        with gzip.open(path) as file:
            header = msgspec.json.decode(file.readline(_LINE_BYTES), type=_Header)
            if header.format > FORMAT:
                raise BackupError(f"{path} was made by a later Gradewire, in format {header.format}: upgrade")
            contents, number = BackupContents(header.tokens), 2
            for line in _event_lines(file):
                sent = line.sent_ms * 1000 if line.sent_ms >= 0 else LATEST
                record = parse(bytes(line.event), line.kind, sent, 0, line.format)
                if isinstance(record.item, Refusal):
                    raise BackupError(f"{path}, line {number}: {record.item.reason}")
                if record.pool != line.pool:
                    raise BackupError(f"{path}, line {number}: the event is for another pool than its line")
                if line.pool not in contents.kinds and not isinstance(record.item, PoolEvent):
                    contents.undeclared.add(line.pool)
                contents.count(line)
                number += 1
    except (gzip.BadGzipFile, EOFError, zlib.error, msgspec.DecodeError, UnicodeError) as error:
        raise BackupError(f"{path}, line {number}: this is not a whole Gradewire backup ({error})") from None
    if len(contents.kinds) > limits.POOLS:
        raise BackupError(f"{path} has more pools than the limit of {limits.POOLS:,}")
    return contents


def _event_lines(file: gzip.GzipFile) -> Iterator[_EventLine]:
    return map(msgspec.json.Decoder(_EventLine).decode, iter(lambda: file.readline(_LINE_BYTES), b""))


def _send(kafka: KafkaCluster, homes: dict[str, Home], path: Path) -> None:
    """As forwarded records, whose header keeps the first timestamp: Kafka may refuse an old one."""
    records: defaultdict[TopicPartition, list[Outgoing]] = defaultdict(list)
    size = 0
    with gzip.open(path) as file:
        file.readline(_LINE_BYTES)
        for line in _event_lines(file):
            home = homes[line.pool]
            headers = [(FORWARDED, bytes(Origin(home, 0, line.sent_ms, line.format == release1.FORMAT)))]
            if line.sender:
                headers.append((SENDER_HEADER, line.sender.to_header()))
            records[input_partition(kafka.settings, home)].append(
                (line.pool.encode(), bytes(line.event), headers)
            )
            if (size := size + len(line.event)) > _BYTES_A_SEND:
                kafka.send(records)
                records, size = defaultdict(list), 0
    kafka.send(records)
