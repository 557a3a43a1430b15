"""Brings one partition's tables in Redis up to the end of its changelog, before the partition is rated."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from gradewire import upgrades
from gradewire.checkpoint import Checkpoint
from gradewire.engine.packing import PackedRows
from gradewire.engine.tables import Output
from gradewire.errors import Halt
from gradewire.kafka.changelog import (
    ChangelogRead,
    ChangelogWriter,
    PieceCounts,
    changelog_partition,
    read_changelog,
)
from gradewire.kafka.cluster import Outgoing
from gradewire.kafka.homes import ChangelogComplete, input_partition
from gradewire.kafka.log_checks import LOST_STATE_REMEDY, check_changelog_start, name_of
from gradewire.kafka.topics import ensure_partitions
from gradewire.settings import Home
from gradewire.store.presence import RestoreProgress
from gradewire.store.writer import Position, TableWriter
from gradewire.worker.resources import WorkerResources

log = logging.getLogger(__name__)

Commit = Callable[[list[Outgoing], Output], int]
"""Sends changelog records and output in one transaction, and returns the last changelog offset written."""


class Recovery:
    """Every method blocks. Fence the partition's previous producer first, so the changelog stops growing."""

    def __init__(self, resources: WorkerResources, home: Home, tables: TableWriter) -> None:
        self._resources = resources
        self._kafka, self._homes = resources.kafka, resources.homes
        self._home = home
        self._tables = tables
        self._changelog = changelog_partition(resources.settings, home)
        self._end = 0
        self.progress: RestoreProgress | None = None

    def changelog_end(self) -> int:
        """Return the changelog's end offset. Call this before `run`.

        If an operator has added input partitions, the matching changelog partitions are added first.
        """
        inputs = self._kafka.partitions(input_partition(self._resources.settings, self._home).topic)
        ensure_partitions(self._kafka, self._changelog.topic, len(inputs))
        return self._kafka.end(self._changelog)

    def run(self, commit: Commit) -> Position:
        """Make Redis a copy of the changelog, by catching up or by a full restore.

        Returns Redis's position.
        """
        position = self._tables.take_over()
        # Read the end after taking over Redis: another worker may have written while this one was frozen.
        self._end = self._kafka.end(self._changelog)
        self._check_homes()
        check_changelog_start(self._kafka, self._changelog)
        if not self._homes.has_changelog(self._home):
            started = self._start_changelog(position, commit)
            self._homes.write([ChangelogComplete(self._home)])
            if started:
                return self._finish(started)
        if position.offset is not None and position.offset >= self._end:
            raise self._lost(f"ends at offset {self._end}, but Redis has read it up to {position.offset}")
        return self._finish(self._catch_up(position) or self._restore_whole())

    def _finish(self, position: Position) -> Position:
        self._check_homes()
        self._tables.end_restore()
        self.progress = None
        return position

    def _start_changelog(self, position: Position, commit: Commit) -> Position | None:
        """Write the first checkpoint, after any rows that an earlier release left only in Redis or the input.

        Returns Redis's position, or None if Redis still has to be restored from the changelog.
        """
        found: list[PackedRows] = []
        pieces: PieceCounts = {}
        for read in read_changelog(self._kafka, self._home):
            if read.checkpoint:  # The last owner died just before it marked the changelog as complete.
                return None
            found.append({part: dict.fromkeys(rows) for part, rows in read.rows.items()})
            pieces |= read.pieces
        if position.offset is not None:
            raise self._lost("has no checkpoint, though Redis has one")
        upgrade = upgrades.PartitionUpgrade(self._kafka, self._homes, self._home, self._tables, self._report)
        writer = ChangelogWriter(Checkpoint(), pieces)
        for rows, output in upgrade.run(position.checkpoint, tombstones=found):
            commit(list(writer.records_for(rows)), output)
        record = writer.next_checkpoint(upgrade.cursor, upgrade.last, removals=upgrade.has_old_pools)
        position = Position(writer.checkpoint, commit([record], Output()))
        if any(found) and not upgrade.has_old_pools:  # `gradewire restore` has written rows.
            self._end = self._kafka.end(self._changelog)
            return None
        self._tables.store(self._tables.chunks_of({}), position, writer.take_changed_pieces())
        return position

    def _catch_up(self, position: Position) -> Position | None:
        """Apply the changelog after Redis's checkpoint, or return None if a full restore is needed."""
        if position.offset is None:
            return None
        last = self._load(position.offset)
        return self._store(last) if self._has_missed_nothing(position, last) else None

    def _has_missed_nothing(self, start: Position, last: ChangelogRead) -> bool:
        """Return whether the read found every record that was written after Redis's checkpoint.

        Compaction removes old tombstones, and a Redis that missed one would keep a deleted row. Each
        checkpoint counts the records before it, so comparing the counts shows whether any record is gone.
        """
        assert last.checkpoint is not None
        is_same_log = last.checkpoint_offset != start.offset or last.checkpoint == start.checkpoint
        return is_same_log and last.records == last.checkpoint.records - start.checkpoint.records + 1

    def _restore_whole(self) -> Position:
        return self._store(self._load(None))

    def _load(self, start: int | None) -> ChangelogRead:
        """Copy the changelog to Redis from offset `start`, except for the last read, which is returned.

        If `start` is None, empty the partition's tables and copy from the beginning.
        """
        must_empty = start is None
        loading: Future[None] | None = None
        with ThreadPoolExecutor(1) as writing:  # Write each read to Redis while fetching the next.
            for read in read_changelog(self._kafka, self._home, start or 0):
                if read.is_last and read.checkpoint is None:
                    raise self._lost("has no checkpoint")
                if must_empty or not read.is_last:
                    self._report(read.position, self._end)
                if must_empty:
                    self._tables.empty()
                    must_empty = False
                chunks = None if read.is_last else self._tables.chunks_of(read.rows)
                if loading:
                    loading.result()
                loading = writing.submit(self._tables.load, chunks, read.pieces) if chunks else None
        return read

    def _store(self, last: ChangelogRead) -> Position:
        """Write the last read and its checkpoint to Redis, and return the new position."""
        assert last.checkpoint is not None
        position = Position(last.checkpoint, last.checkpoint_offset)
        if self._tables.is_restoring:
            self._tables.load(self._tables.chunks_of(last.rows), last.pieces)
            last = ChangelogRead()
        self._tables.store(self._tables.chunks_of(last.rows), position, last.pieces)
        return position

    def _report(self, done: int, total: int) -> None:
        """Record the progress. The first call also marks the tables as restoring, which keeps readers out."""
        if self.progress is None:
            log.info("Restoring %s into Redis", self._home)
            self._tables.begin_restore(claim.pool for claim in self._homes.pools_at(self._home))
        self.progress = RestoreProgress(self._home, done, max(done, total))

    def _check_homes(self) -> None:
        """Raise `Halt` if Redis has a pool that the homes topic does not assign to this partition."""
        for pool in self._tables.pools:
            if (claim := self._homes.find(pool)) is None or claim.home != self._home:
                raise Halt(
                    f"Redis has pool {pool} in {self._home}, but topic {self._kafka.settings.topics.homes} "
                    f"does not: it was made anew. {LOST_STATE_REMEDY}"
                )

    def _lost(self, problem: str) -> Halt:
        return Halt(
            f"{name_of(self._changelog)} {problem}: it was cut short or made anew. {LOST_STATE_REMEDY}"
        )
