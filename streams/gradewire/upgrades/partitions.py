"""Starts the changelog of a partition from an earlier release, which kept its rows only in Redis.

1. Record in the homes topic where the old records end.
2. Upgrade each pool's rows.
3. If Redis trails what was published, or is empty, rate the old records that it lacks. Publish nothing.
4. After such a replay, compare the tables with the topics, and publish any difference.
5. Leave a background job in each pool whose rule has been corrected, to rate it again.
6. Copy every row to the changelog.

A worker can be killed at any point, and the next one runs all six again.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from gradewire.checkpoint import FORMAT, Checkpoint, Fingerprint
from gradewire.engine.cache import Allowance
from gradewire.engine.jobs.scheduler import Budget
from gradewire.engine.packing import PackedRows, pack
from gradewire.engine.partition import Engine
from gradewire.engine.tables import Output, PoolChanges
from gradewire.errors import Halt
from gradewire.events.outputs import ListNotice
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.fetching import fingerprint
from gradewire.kafka.homes import Claim, FormatStart, Homes, input_partition
from gradewire.kafka.log_checks import name_of
from gradewire.kafka.published import read_published
from gradewire.kafka.scanning import scan
from gradewire.settings import Home
from gradewire.store.writer import Position, TableWriter
from gradewire.upgrades.pools import (
    EditionName,
    agree_with_topics,
    index_clubs,
    rate_again_if_corrected,
    upgrade_privacy,
    upgrade_rows,
)
from gradewire.upgrades.routing import router_for
from gradewire.upgrades.rules import OldProcessor

log = logging.getLogger(__name__)

_CACHE_BYTES = 100_000_000
_ROWS_A_TRANSACTION = 50_000


class PartitionUpgrade:
    def __init__(
        self,
        kafka: KafkaCluster,
        homes: Homes,
        home: Home,
        tables: TableWriter,
        report: Callable[[int, int], None],
    ) -> None:
        """`report(done, total)` gets a replay's progress, and must keep readers away from the tables."""
        self._kafka = kafka
        self._homes = homes
        self._home = home
        self._tables = tables
        self._report = report
        self._input = input_partition(kafka.settings, home)
        self._claims = [claim for claim in homes.pools_at(home) if claim.format < FORMAT]
        self.has_old_pools = bool(self._claims)
        self.cursor = 0
        self.last: Fingerprint | None = None

    def run(
        self, stored: Checkpoint, tombstones: Iterable[PackedRows]
    ) -> Iterator[tuple[PackedRows, Output]]:
        """Upgrade the partition, and yield the rows and output of each transaction to commit.

        Afterwards, `cursor` and `last` are the values for the first checkpoint. `tombstones` remove any rows
        that a killed upgrade left in the changelog.
        """
        self.cursor, self.last = stored.cursor, stored.last
        start = self._record_format_start()
        if start is None:
            return
        published_until = 0 if start.is_guess else start.offset
        if not self._claims:  # No pool lives here: the partition has only forwarded and rejected records.
            self.cursor, self.last = max(self.cursor, published_until), None
            return
        log.info("Upgrading %s, which has %d pools", self._home, len(self._claims))
        self._check_input(published_until)
        for claim in self._claims:
            self._store({claim.pool: upgrade_rows(self._tables, claim, start.end)})
            for changes in index_clubs(self._tables, claim):
                self._store({claim.pool: changes})
            for changes in upgrade_privacy(self._tables, claim):
                self._store({claim.pool: changes})
        if self.cursor < published_until or self._tables.is_restoring:
            self._replay(published_until)
            yield from (({}, output) for output in self._publish_differences())
        for claim in self._claims:
            self._store({claim.pool: rate_again_if_corrected(self._tables, claim)})
        yield from ((rows, Output()) for rows in tombstones if rows)
        yield from ((rows, Output()) for rows in _joined(self._tables.scan()))

    def _record_format_start(self) -> FormatStart | None:
        """Record where the old records end. Returns None if no earlier release read the partition."""
        homes, key = self._homes, (self._home, FORMAT)
        has_had_format_2 = (self._home, 2) in homes.format_starts
        old_claims = [claim for claim in list(homes.claims.values()) if claim.format < FORMAT]
        if key not in homes.format_starts and (old_claims or has_had_format_2 or self.cursor):
            judged_until = max(self.cursor, self._kafka.committed(self._input, stable=True))
            end = self._kafka.end(self._input)
            # If the group's offsets and Redis were both lost, treat every record as old. Wrongly accepting a
            # record would move grades unnoticed, while a wrong refusal is visible and the record can be sent
            # again.
            is_guess = not judged_until and (self.has_old_pools or self._were_offsets_lost(old_claims))
            homes.write([FormatStart(*self._home, FORMAT, end if is_guess else judged_until, is_guess, end)])
        return homes.format_starts.get(key)

    def _were_offsets_lost(self, old_claims: list[Claim]) -> bool:
        """Return whether the group's offsets were lost, going by a pool's home, which must have had one."""
        if not old_claims:
            return False
        committed = self._kafka.committed(input_partition(self._kafka.settings, old_claims[0].home))
        self._homes.refresh()
        start = self._homes.format_starts.get((old_claims[0].home, FORMAT))
        return start.is_guess if start else not committed

    def _check_input(self, published_until: int) -> None:
        start, end = self._kafka.start(self._input), self._kafka.end(self._input)
        if start > self.cursor or end < max(self.cursor, published_until):
            raise Halt(
                f"{name_of(self._input)} holds offsets {start} to {end}, "
                f"but the upgrade needs it from {self.cursor}. Restore the topic, or a newer copy of Redis"
            )

    def _replay(self, until: int) -> None:
        self._report(self.cursor, until)
        router = router_for(self._home, self._homes)
        engine = Engine(self._tables, self._home.kind, Allowance(_CACHE_BYTES), OldProcessor)
        engine.resume(self._tables.pools)
        for fetch in self._kafka.read(self._input, self.cursor, until):
            batch = engine.run(router.route(*router.read(fetch.messages)).here, Budget.unlimited())
            self.cursor, self.last = (
                fetch.end,
                fingerprint(fetch.messages[-1]) if fetch.messages else self.last,
            )
            self._store(batch.changes)
            engine.stored(batch)
            self._report(self.cursor, until)

    def _publish_differences(self) -> Iterator[Output]:
        published = read_published(self._kafka, {claim.pool for claim in self._claims})
        announced = set(self._announced_editions())
        for claim in self._claims:
            differing: set[bytes] = set()
            for changes, output in agree_with_topics(self._tables, claim, published[claim.pool], announced):
                self._store({claim.pool: changes})
                differing.update(key for key, _, _ in output.official + output.provisional)
                if output != Output():
                    yield output
            if differing:
                log.warning(
                    "The upgrade published %d grades of pool %s that differed", len(differing), claim.pool
                )

    def _announced_editions(self) -> Iterator[EditionName]:
        for partition in self._kafka.partitions(self._kafka.settings.topics.lists):
            for scanned in scan(self._kafka, partition, self._kafka.start(partition)):
                for value in filter(None, scanned.values):
                    with suppress(ValueError):
                        notice = ListNotice.model_validate_json(value)
                        yield notice.pool, notice.until, notice.edition

    def _store(self, changes: dict[str, PoolChanges]) -> None:
        self._tables.store(
            self._tables.chunks_of(pack(changes)), Position(Checkpoint(self.cursor, self.last))
        )


def _joined(reads: Iterable[PackedRows]) -> Iterator[PackedRows]:
    """Merge small reads, so that a partition of many small pools does not need a transaction for each."""
    joined: PackedRows = {}
    count = 0
    for rows in reads:
        for part, some in rows.items():
            joined.setdefault(part, {}).update(some)
            count += len(some)
        if count >= _ROWS_A_TRANSACTION:
            yield joined
            joined, count = {}, 0
    if joined:
        yield joined
