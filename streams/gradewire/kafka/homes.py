"""The homes topic, which records where each pool lives and which partitions have a complete changelog.

The first record about a pool or a partition wins, so all readers agree.
"""

import secrets
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec
from aiokafka import TopicPartition
from confluent_kafka import murmur2

from gradewire import limits
from gradewire.checkpoint import FORMAT
from gradewire.errors import Halt
from gradewire.events.fields import Kind
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.fetching import OutOfRange
from gradewire.settings import Home, Settings


class Claim(msgspec.Struct, frozen=True, gc=False):
    """Assigns a pool to its home partition permanently."""

    pool: str
    kind: Kind
    partition: int
    declared_only: bool = False  # If true, only a `pool` event can create the pool.
    since: int = 0  # The pool had no home when the records below this offset were written.
    format: int = 1  # The storage format of the worker that made the claim.

    @property
    def home(self) -> Home:
        return Home(self.kind, self.partition)


class FormatStart(msgspec.Struct, frozen=True, gc=False):
    """Marks where an upgraded partition's old records end. Only `upgrades` reads it."""

    kind: Kind
    partition: int
    format: int
    offset: int  # An earlier release accepted or refused the records below this offset.
    is_guess: bool = False  # True if the group's offsets and Redis were both lost, so `offset` is unknown.
    end: int = 0  # The partition's end at the upgrade. An earlier release may have written up to here.


class ChangelogComplete(msgspec.Struct, frozen=True, gc=False, tag="changelog-complete"):
    """Records that a partition's changelog holds all its rows. If it is later empty, data has been lost."""

    changelog_of: Home


class Restored(msgspec.Struct, frozen=True, gc=False, tag="restored"):
    """Written by `restore`, to give the lowest grade version that any pool may use.

    This covers pools that are not in the backup too, because they may have published grades since it was
    made.
    """

    lowest_version: int


_decode_mark = msgspec.json.Decoder(ChangelogComplete | Restored).decode


def input_partition(settings: Settings, home: Home) -> TopicPartition:
    return TopicPartition(settings.topics.input(home.kind), home.partition)


class Homes:
    """A blocking, thread-safe view of the homes topic, as far as `refresh` has read it."""

    def __init__(self, kafka: KafkaCluster) -> None:
        self._kafka = kafka
        self._settings = kafka.settings
        self._partition = TopicPartition(kafka.settings.topics.homes, 0)
        self._offset = 0
        self._lock = threading.Lock()
        self.claims: dict[str, Claim] = {}
        self.format_starts: dict[tuple[Home, int], FormatStart] = {}  # By partition and format.
        self.complete_changelogs: set[Home] = set()
        self.lowest_version = 0

    def refresh(self) -> None:
        """Read every record written so far."""
        with self._lock:
            end = self._kafka.end(self._partition)
            with suppress(OutOfRange):
                for fetched in self._kafka.read(self._partition, self._offset, end):
                    for message in fetched.messages:
                        self._apply(message.value or b"")
                    self._offset = fetched.end
            if self._offset != end:
                raise Halt(
                    f"topic {self._partition.topic} has lost records, so the pools' homes are unknown: "
                    "restore the topic, or restore a backup under a new prefix"
                )

    def find(self, pool: str) -> Claim | None:
        if pool not in self.claims:
            self.refresh()
        return self.claims.get(pool)

    def where(self, pool: str, kind: Kind) -> Home:
        """Return the partition to send a pool's events to: its home, or the home that it would be given."""
        if claim := self.find(pool):
            return claim.home
        return Home(kind, murmur2(pool.encode(), self._partition_count(kind)))

    def claim(self, wanted: Mapping[str, tuple[Kind, int]], claimant: Home) -> None:
        """Assign homes to the pools that have none.

        `wanted` gives each pool's kind, and the offset of its first event in the partition `claimant`.
        Afterwards a pool is missing from `claims` only if the limit on pools has been reached.
        """
        self.refresh()
        kinds = {pool: kind for pool, (kind, _) in wanted.items() if pool not in self.claims}
        if not kinds or len(self.claims) >= limits.POOLS:
            return
        counts = {kind: self._partition_count(kind) for kind in set(kinds.values())}
        homes = {pool: Home(kind, murmur2(pool.encode(), counts[kind])) for pool, kind in kinds.items()}
        elsewhere = set(homes.values()) - {claimant}
        ends = {home: self._kafka.end(input_partition(self._settings, home)) for home in elsewhere}
        declared_only = not self._settings.auto_create_pools
        self.write(
            [
                Claim(pool, *home, declared_only, ends.get(home, wanted[pool][1]), FORMAT)
                for pool, home in homes.items()
            ]
        )

    def has_changelog(self, home: Home) -> bool:
        if home not in self.complete_changelogs:
            self.refresh()
        return home in self.complete_changelogs

    def pools_at(self, home: Home) -> list[Claim]:
        return [claim for claim in list(self.claims.values()) if claim.home == home]

    def _partition_count(self, kind: Kind) -> int:
        return len(self._kafka.partitions(self._settings.topics.input(kind)))

    def write(self, entries: Sequence[Claim | FormatStart | ChangelogComplete | Restored]) -> None:
        # Each key is random, so that compaction could never replace a first record with a later one.
        records = [(secrets.token_hex(16).encode(), msgspec.json.encode(entry), ()) for entry in entries]
        self._kafka.send({self._partition: records})
        self.refresh()

    def _apply(self, value: bytes) -> None:
        """Apply one record to this view. A record that cannot be decoded is skipped, as by every reader."""
        with suppress(msgspec.DecodeError, ValueError):
            claim = msgspec.json.decode(value, type=Claim)
            if len(self.claims) < limits.POOLS:
                self.claims.setdefault(claim.pool, claim)
            return
        with suppress(msgspec.DecodeError, ValueError):
            start = msgspec.json.decode(value, type=FormatStart)
            self.format_starts.setdefault((Home(start.kind, start.partition), start.format), start)
            return
        with suppress(msgspec.DecodeError, ValueError):
            mark = _decode_mark(value)
            if isinstance(mark, Restored):
                self.lowest_version = max(self.lowest_version, mark.lowest_version)
            else:
                self.complete_changelogs.add(mark.changelog_of)
