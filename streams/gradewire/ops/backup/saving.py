"""Backs an installation up while it runs. It copies the rows from the changelogs, and rates nothing."""

import gzip
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from tempfile import NamedTemporaryFile

from aiokafka import TopicPartition
from msgspec import json

from gradewire.checkpoint import FORMAT, Checkpoint
from gradewire.engine.packing import PackedRows
from gradewire.engine.restoring import StatusRow, count_events, take_status
from gradewire.errors import Halt, ServiceError
from gradewire.kafka.changelog import changelog_partition, read_changelog
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.homes import Homes, input_partition
from gradewire.kafka.log_checks import check_changelog_start, check_last_record, name_of
from gradewire.kafka.routing import origin_of
from gradewire.kafka.tokens import TokenTopic
from gradewire.ops.backup.file import BackupContents, Header, RecordLine, RowsLine
from gradewire.settings import KINDS, Home, Settings
from gradewire.store.connection import Connection
from gradewire.store.keys import Keys
from gradewire.store.scanning import scan_rows, stored_checkpoint
from gradewire.upgrades import router_for

_ROWS_A_LINE = 500
_REDIS_SECONDS = 60.0
_TRANSACTION_SECONDS = 5.0


def back_up(
    settings: Settings, path: Path, say: Callable[[str], None], from_redis: bool = False
) -> BackupContents:
    """Write a backup to `path`. The file appears only once it is complete, and only its owner can read it."""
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
        self._statuses: dict[str, StatusRow] = {}
        self.contents = contents

    def lines(self, say: Callable[[str], None]) -> Iterator[Header | RowsLine | RecordLine]:
        yield Header(FORMAT, self._settings.prefix, datetime.now(UTC), self.contents.tokens)
        self._homes.refresh()
        counts = self._kafka.partition_counts(map(self._settings.topics.input, KINDS))
        inputs = {
            Home(kind, n) for kind in KINDS for n in range(counts.get(self._settings.topics.input(kind), 0))
        }
        # An input topic that was deleted or made anew may lack partitions whose changelogs still hold pools.
        for home in sorted(inputs | {claim.home for claim in self._homes.claims.values()}):
            name = name_of(input_partition(self._settings, home))
            self._checkpoints[home] = Checkpoint()
            if home not in inputs:
                self.contents.gaps.append(f"{name} is gone")
            if self._homes.pools_at(home):
                say(f"Reading the pools of {name}.")
            for line in _latest(self._rows_of(home)):
                self.contents.events.update(count_events(line.pool, line.part, line.rows))
                if status := take_status(line.part, list(line.rows)):
                    self._statuses[line.pool] = status
                yield line
        # Take the input's ends after reading all the rows. A record that one partition has forwarded is then
        # within the range of the other.
        ranges = {home: self._unrated_range(home) for home in sorted(inputs)}
        self._homes.refresh()
        # A pool takes the records at its home before those still to be forwarded.
        for has_reached_home in True, False:
            for home, (start, end) in ranges.items():
                for record in self._unrated(home, start, end, has_reached_home):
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

    def _unrated(self, home: Home, start: int, end: int, has_reached_home: bool) -> Iterator[RecordLine]:
        """Yield the unrated records: those at their pool's home, or those still to be forwarded.

        A forwarded record is yielded once, and only if its pool's rows do not yet reflect it. A record that
        names no pool can never be rated, and is left out.
        """
        router = router_for(home, self._homes)
        for fetch in self._kafka.read(input_partition(self._settings, home), start, end):
            for message, record in zip(*router.read(fetch.messages), strict=True):
                claim, origin = self._homes.claims.get(record.pool), origin_of(message, home)
                is_at_home = claim is not None and claim.home == home
                if is_at_home != has_reached_home or not (record.pool and message.value):
                    continue
                came_from = record.forwarded_from or (None if is_at_home else (str(home), message.offset))
                status = self._statuses.setdefault(record.pool, StatusRow.new(home.kind))
                if not (came_from and status.meta.is_second_copy(*came_from, record.sent)):
                    kind = record.kind or home.kind
                    yield RecordLine(record.pool, kind, message.value, origin.timestamp_ms, record.sender)

    def _unrated_range(self, home: Home) -> tuple[int, int]:
        """Return the readable offsets after a partition's checkpoint, and note any others as a gap."""
        partition, checkpoint = input_partition(self._settings, home), self._checkpoints[home]
        start, end, cursor = self._kafka.start(partition), self._kafka.end(partition), checkpoint.cursor
        name, stable_end = name_of(partition), self._wait_for_transactions(partition, end)
        if stable_end < end:
            self.contents.gaps.append(f"offsets {stable_end} to {end} of {name} wait for an open transaction")
        with suppress(Halt):
            if cursor <= end:
                check_last_record(self._kafka, partition, checkpoint.last)
                if cursor < start:
                    self.contents.gaps.append(f"offsets {cursor} to {start} of {name} expired")
                return max(start, cursor), stable_end
        self.contents.gaps.append(f"{name} was cut short or made anew after offset {cursor}")
        return start, stable_end

    def _wait_for_transactions(self, partition: TopicPartition, end: int) -> int:
        """Wait briefly for open transactions, and return the last stable offset, up to `end`."""
        deadline = time.monotonic() + _TRANSACTION_SECONDS
        while (stable_end := self._kafka.stable_end(partition)) < end and time.monotonic() < deadline:
            time.sleep(0.05)
        return min(stable_end, end)


def _latest(changes: Iterator[PackedRows]) -> Iterator[RowsLine]:
    """Yield each row's last value, so that nothing erased or deleted remains.

    The rows are gathered in a temporary SQLite file.
    """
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
