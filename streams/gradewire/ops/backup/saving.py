"""Backs an installation up while it runs. It copies the rows from the changelogs, and rates nothing."""

import gzip
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from tempfile import NamedTemporaryFile

from aiokafka import TopicPartition
from msgspec import json

from gradewire.checkpoint import FORMAT, Checkpoint
from gradewire.engine.packing import PackedRows
from gradewire.engine.restoring import count_events
from gradewire.errors import Halt, ServiceError
from gradewire.kafka.changelog import changelog_partition, read_changelog
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.homes import Homes, input_partition
from gradewire.kafka.log_checks import check_changelog_start, check_last_record, name_of
from gradewire.kafka.routing import origin_of
from gradewire.kafka.tokens import TokenTopic
from gradewire.ops.admin.inputs import read_inputs
from gradewire.ops.backup.file import BackupContents, Header, RecordLine, RowsLine
from gradewire.settings import Home, Settings
from gradewire.store.connection import Connection
from gradewire.store.keys import Keys
from gradewire.store.scanning import scan_rows, stored_checkpoint
from gradewire.upgrades import router_for

_ROWS_A_LINE = 500
_REDIS_SECONDS = 60.0


def back_up(
    settings: Settings, path: Path, say: Callable[[str], None], from_redis: bool = False
) -> BackupContents:
    """The file takes its name only once it is whole, and only its owner can read it."""
    with NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.", delete=False) as file:
        try:
            with (
                gzip.GzipFile("", "wb", compresslevel=1, fileobj=file) as packed,
                KafkaCluster(settings, sends=False) as kafka,
                TokenTopic(settings) as tokens,
            ):
                backup = _Backup(kafka, BackupContents(tokens.read()), from_redis)
                for line in backup.lines(say):
                    packed.write(json.encode(line) + b"\n")
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)
    return backup.contents


class _Backup:
    def __init__(self, kafka: KafkaCluster, contents: BackupContents, from_redis: bool) -> None:
        self._kafka = kafka
        self._settings = kafka.settings
        self._homes = Homes(kafka)
        self._rows_of = self._rows_in_redis if from_redis else self._rows_in_changelog
        self._checkpoints: dict[Home, Checkpoint] = {}
        self.contents = contents

    def lines(self, say: Callable[[str], None]) -> Iterator[Header | RowsLine | RecordLine]:
        yield Header(FORMAT, self._settings.prefix, datetime.now(UTC), self.contents.tokens)
        homes = [one.home for one in read_inputs(self._kafka)]
        self._homes.refresh()
        for home in homes:
            self._checkpoints[home] = Checkpoint()
            if self._homes.pools_at(home):
                say(f"Reading the pools of {name_of(input_partition(self._settings, home))}.")
            for line in _latest(self._rows_of(home)):
                self.contents.events.update(count_events(line.pool, line.part, line.rows))
                yield line
        # Only now, so that a record which one partition has forwarded is found in the other.
        for home in homes:
            for record in self._unrated(home):
                self.contents.events[record.pool] += 1
                yield record

    def _rows_in_changelog(self, home: Home) -> Iterator[PackedRows]:
        partition, is_complete = (
            changelog_partition(self._settings, home),
            home in self._homes.complete_changelogs,
        )
        if not is_complete and any(claim.format < FORMAT for claim in self._homes.claims.values()):
            raise ServiceError(
                f"{home} has not been upgraded yet: start a worker, and wait until it is ready"
            )
        if (
            not is_complete
            and self._kafka.partition_counts([partition.topic]).get(partition.topic, 0) <= home.partition
        ):
            return
        check_changelog_start(self._kafka, partition)
        for read in read_changelog(self._kafka, home):
            if read.is_last and is_complete and not read.checkpoint:
                raise Halt(f"{name_of(partition)} has lost its records: save the tables with --from-redis")
            self._checkpoints[home] = read.checkpoint or Checkpoint()
            yield read.rows

    def _rows_in_redis(self, home: Home) -> Iterator[PackedRows]:
        keys = Keys(self._settings.prefix, home)
        with closing(Connection(self._settings, _REDIS_SECONDS)) as redis:
            checkpoint = stored_checkpoint(redis, keys)
            yield from scan_rows(redis, keys)
            if (checkpoint is None and self._homes.pools_at(home)) or checkpoint != stored_checkpoint(
                redis, keys
            ):
                raise ServiceError(f"Redis does not hold {home} whole, or a worker is writing it")
        self._checkpoints[home] = checkpoint or Checkpoint()

    def _unrated(self, home: Home) -> Iterator[RecordLine]:
        """The records after a partition's checkpoint, less those that name no pool and so can never count."""
        partition, router = input_partition(self._settings, home), router_for(home, self._homes)
        start, end = self._unrated_range(partition, self._checkpoints[home])
        for fetch in self._kafka.read(partition, start, end):
            for message, record in zip(*router.read(fetch.messages), strict=True):
                origin = origin_of(message, home)
                is_copy = origin.home != home and origin.offset >= self._cursor_of(
                    origin.home, origin.offset + 1
                )
                if record.pool and message.value and not is_copy:
                    kind = record.kind or home.kind
                    yield RecordLine(record.pool, kind, message.value, origin.timestamp_ms, record.sender)

    def _cursor_of(self, home: Home, default: int) -> int:
        return self._checkpoints[home].cursor if home in self._checkpoints else default

    def _unrated_range(self, partition: TopicPartition, checkpoint: Checkpoint) -> tuple[int, int]:
        start, end, cursor = (
            self._kafka.start(partition),
            self._kafka.stable_end(partition),
            checkpoint.cursor,
        )
        try:
            if cursor <= self._kafka.end(partition):
                check_last_record(self._kafka, partition, checkpoint.last)
                if cursor < start:
                    self.contents.gaps.append(f"offsets {cursor} to {start} of {name_of(partition)} expired")
                return max(start, cursor), end
        except Halt:
            pass
        self.contents.gaps.append(f"{name_of(partition)} was cut short or made anew after offset {cursor}")
        return start, end


def _latest(changes: Iterator[PackedRows]) -> Iterator[RowsLine]:
    """Each row's last value, so that nothing erased or deleted is left. They wait in a temporary file."""
    with closing(sqlite3.connect("")) as spool:
        spool.execute("PRAGMA journal_mode = OFF")
        spool.execute("CREATE TABLE rows (pool, part, field, value, PRIMARY KEY (pool, part, field))")
        for rows in changes:
            flat = ((*part, *row) for part, some in rows.items() for row in some.items())
            spool.executemany("REPLACE INTO rows VALUES (?, ?, ?, ?)", flat)
        standing = spool.execute("SELECT * FROM rows WHERE value IS NOT NULL ORDER BY pool, part, field")
        for (pool, part), of_part in groupby(standing, itemgetter(0, 1)):
            while some := [row[2:] for row in islice(of_part, _ROWS_A_LINE)]:
                yield RowsLine(pool, part, some)
