"""Restores a backup under an unused prefix. The rows go to the changelogs, where the workers find them."""

import gzip
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from aiokafka import TopicPartition

from gradewire import limits
from gradewire.checkpoint import FORMAT, Checkpoint
from gradewire.engine.restoring import StatusRow, count_events, status_row, take_status
from gradewire.errors import ServiceError
from gradewire.events.fields import Kind
from gradewire.events.sender import SENDER_HEADER
from gradewire.kafka.changelog import ChangelogWriter, changelog_partition
from gradewire.kafka.cluster import KafkaCluster, Outgoing
from gradewire.kafka.homes import Homes, Restored, input_partition
from gradewire.kafka.routing import FORWARDED, Origin, kind_header
from gradewire.kafka.tokens import TokenTopic
from gradewire.kafka.topics import check_topics_keep_records, ensure_partitions, ensure_topics
from gradewire.ops.admin.dropping import drop_tables
from gradewire.ops.backup.file import LINE_BYTES, BackupContents, Header, RecordLine, RowsLine
from gradewire.settings import KINDS, Home, Settings
from gradewire.store.connection import Connection
from gradewire.store.reader import Reader
from gradewire.upgrades.backups import OldBackupReader

_BYTES_A_SEND = 8_000_000
_REDIS_SECONDS = 60.0


class BackupError(ValueError):
    """The file cannot be restored, and nothing has been sent."""


def restore(settings: Settings, path: Path) -> BackupContents:
    """Restore a backup, and return what it held.

    The whole file is checked before anything is sent. Raises `BackupError` if the file is not valid.
    """
    contents, kinds = _check(path)
    with KafkaCluster(settings) as kafka, TokenTopic(settings) as tokens:
        check_unused(settings)
        counts = ensure_topics(kafka)
        for kind in KINDS:
            ensure_partitions(kafka, settings.topics.changelog(kind), counts[settings.topics.input(kind)])
        check_topics_keep_records(kafka)
        homes = Homes(kafka)
        homes.write([Restored(lowest_version=time.time_ns() // 1_000)])
        homes.claim({pool: (kind, 0) for pool, kind in kinds.items()}, Home("games", 0))
        home_of = {pool: homes.claims[pool].home for pool in kinds}
        try:
            _send_rows(kafka, home_of, path)
            if _has_input(kafka):
                raise ServiceError("events arrived during the restore: stop the senders")
            # A running worker finds its tables gone, and restores them from the changelog.
            with closing(Connection(settings, _REDIS_SECONDS)) as redis:
                for home in set(home_of.values()):
                    drop_tables(redis, settings.prefix, home)
            _send_records(kafka, home_of, path)
            tokens.restore(contents.tokens)
        except ServiceError as error:
            partial = f"Prefix {settings.prefix} now holds a part of the backup: start again under another"
            raise ServiceError(f"{str(error).rstrip('.')}. {partial}") from None
    return contents


def check_unused(settings: Settings) -> None:
    """Raise `ServiceError` if the prefix already has any events, tokens or tables."""
    with KafkaCluster(settings, sends=False) as kafka, TokenTopic(settings) as tokens:
        homes = Homes(kafka)
        if kafka.partition_counts([settings.topics.homes]):
            homes.refresh()
        if homes.claims or _has_input(kafka) or tokens.read():
            raise ServiceError(f"prefix {settings.prefix} already has events or tokens: give an unused one")
    with Reader(settings) as reader:
        partitions = (Home(kind, number) for kind in KINDS for number in range(settings.partitions))
        if reader.pools() or any(map(reader.cursor, partitions)):
            raise ServiceError(f"prefix {settings.prefix} already has tables in Redis: give an unused one")


def _has_input(kafka: KafkaCluster) -> bool:
    counts = kafka.partition_counts(map(kafka.settings.topics.input, KINDS))
    return any(kafka.end(TopicPartition(topic, n)) for topic, count in counts.items() for n in range(count))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Header, Iterator[RowsLine | RecordLine]]]:
    number = 1

    def lines(file: gzip.GzipFile, format_: int) -> Iterator[RowsLine | RecordLine]:
        nonlocal number
        decode, old = msgspec.json.Decoder(RowsLine | RecordLine).decode, OldBackupReader()
        for number, text in enumerate(iter(lambda: file.readline(LINE_BYTES), b""), 2):  # noqa: B007
            if format_ == FORMAT:
                yield decode(text)
            else:
                rows, event = old.read(text)
                yield from (RowsLine(*one) for one in rows)
                yield RecordLine(event.pool, event.kind, bytes(event.event), event.sent_ms, event.sender)

    try:
        with gzip.open(path) as file:
            header = msgspec.json.decode(file.readline(LINE_BYTES), type=Header)
            if header.format > FORMAT:
                raise BackupError(f"{path} was made by a later Gradewire, in format {header.format}: upgrade")
            yield header, lines(file, header.format)
    except BackupError:
        raise
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise BackupError(f"{path}, line {number}: this is not a whole Gradewire backup ({error})") from None


def _check(path: Path) -> tuple[BackupContents, dict[str, Kind]]:
    """Read the whole file. Returns a summary of its contents, and the kind of each pool that has rows."""
    kinds: dict[str, Kind] = {}
    with _opened(path) as (header, lines):
        contents, with_rows = BackupContents(header.tokens), set[str]()
        for line in lines:
            if isinstance(line, RecordLine):
                contents.events[line.pool] += 1
                continue
            with_rows.add(line.pool)
            contents.events.update(count_events(line.pool, line.part, line.rows))
            if status := take_status(line.part, line.rows):
                kinds[line.pool] = status.kind
    if lacking := with_rows - kinds.keys():
        raise BackupError(f"{path} has only some of the rows of pool {min(lacking)}")
    if len(kinds) > limits.POOLS:
        raise BackupError(f"{path} has more pools than the limit of {limits.POOLS:,}")
    return contents, kinds


def _send_rows(kafka: KafkaCluster, home_of: dict[str, Home], path: Path) -> None:
    """Send the rows to the changelogs.

    Each pool's status row goes last, so that a worker which starts meanwhile never opens half a pool.
    """
    sender, writer = _SendBuffer(kafka), ChangelogWriter(Checkpoint(), {})
    statuses: dict[str, StatusRow] = {}

    def send(line: RowsLine) -> None:
        partition = changelog_partition(kafka.settings, home_of[line.pool])
        for record in writer.records_for({(line.pool, line.part): dict(line.rows)}):
            sender.add(partition, record)

    with _opened(path) as (_, lines):
        for line in lines:
            if isinstance(line, RowsLine):
                if status := take_status(line.part, line.rows):
                    statuses[line.pool] = status
                send(line)
    for pool, status in statuses.items():
        send(RowsLine(pool, "pool", [status_row(status, now=time.time_ns() // 1_000)]))
    sender.flush()


def _send_records(kafka: KafkaCluster, home_of: dict[str, Home], path: Path) -> None:
    """Send the unrated records to the input topics, marked as forwarded.

    The forwarding header carries the original timestamp, because Kafka may refuse an old one on the record.
    """
    sender, homes = _SendBuffer(kafka), Homes(kafka)
    with _opened(path) as (_, lines):
        for line in lines:
            if isinstance(line, RecordLine):
                home = home_of.get(line.pool) or home_of.setdefault(
                    line.pool, homes.where(line.pool, line.kind)
                )
                headers = [(FORWARDED, bytes(Origin(home, -1, line.sent_ms))), *kind_header(line.kind, home)]
                if line.sender:
                    headers.append((SENDER_HEADER, line.sender.to_header()))
                sender.add(input_partition(kafka.settings, home), (line.pool.encode(), line.value, headers))
    sender.flush()


class _SendBuffer:
    def __init__(self, kafka: KafkaCluster) -> None:
        self._kafka = kafka
        self._records: defaultdict[TopicPartition, list[Outgoing]] = defaultdict(list)
        self._bytes = 0

    def add(self, partition: TopicPartition, record: Outgoing) -> None:
        self._records[partition].append(record)
        self._bytes += len(record[0] or b"") + len(record[1] or b"")
        if self._bytes > _BYTES_A_SEND:
            self.flush()

    def flush(self) -> None:
        self._kafka.send(self._records)
        self._records, self._bytes = defaultdict(list), 0
