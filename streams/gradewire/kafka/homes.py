"""The homes topic: where each pool lives, and which partitions have a complete changelog.

The first record about a pool or a partition is the one that holds, so every reader comes to the same view.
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
    """Fixes a pool's home for good."""

    pool: str
    kind: Kind
    partition: int
    declared_only: bool = False  # A result may not create the pool.
    since: int = 0  # The pool had no home when the records below this offset were written.
    format: int = 1  # That of the worker which made the claim.

    @property
    def home(self) -> Home:
        return Home(self.kind, self.partition)


class FormatStart(msgspec.Struct, frozen=True, gc=False):
    """Where an upgraded partition's records stop being those of earlier formats. Only `upgrades` reads it."""

    kind: Kind
    partition: int
    format: int
    offset: int  # The records below this offset were judged by an earlier release.
    is_guess: bool = False  # The group's offsets and the tables were both lost before it was recorded.
    end: int = 0  # The partition's end at the upgrade. An earlier release may have written up to here.


class ChangelogComplete(msgspec.Struct, frozen=True, gc=False, tag="changelog-complete"):
    """From here on the partition's changelog holds all of its rows, so an empty one has been lost."""

    changelog_of: Home


class Restored(msgspec.Struct, frozen=True, gc=False, tag="restored"):
    """A pool that is newer than the backup may have published grades too, so its versions start here."""

    lowest_version: int


_decode_mark = msgspec.json.Decoder(ChangelogComplete | Restored).decode


def input_partition(settings: Settings, home: Home) -> TopicPartition:
    return TopicPartition(settings.topics.input(home.kind), home.partition)


class Homes:
    """The topic's first partition, as far as it has been read. Synchronous and thread-safe."""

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
                        self._admit(message.value or b"")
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
        """Where a sender should put a pool's events: its home, or the one that it would be given."""
        if claim := self.find(pool):
            return claim.home
        return Home(kind, murmur2(pool.encode(), self._partition_count(kind)))

    def claim(self, wanted: Mapping[str, tuple[Kind, int]], claimant: Home) -> None:
        """Claim homes for pools, given each one's kind and the offset of its first event at `claimant`.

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
        # No two keys are alike, so that compaction could never replace the first record with a later one.
        records = [(secrets.token_hex(16).encode(), msgspec.json.encode(entry), ()) for entry in entries]
        self._kafka.send({self._partition: records})
        self.refresh()

    def _admit(self, value: bytes) -> None:
        """Every reader skips the same stray records."""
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
