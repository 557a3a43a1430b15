"""The homes topic: where each pool lives, and from which offset each partition has the current rules.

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
from gradewire.errors import Halt
from gradewire.events import release1
from gradewire.events.fields import Kind
from gradewire.events.parse import FORMAT
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.fetching import OutOfRange
from gradewire.settings import Home, Settings


class Claim(msgspec.Struct, frozen=True, gc=False):
    """Fixes a pool's home for good, with all that a replay needs to decide as the first run did."""

    pool: str
    kind: Kind
    partition: int
    declared_only: bool = False  # A result may not create the pool.
    since: int = 0  # The pool had no home when the records below this offset were written.
    format: int = release1.FORMAT  # That of the worker which made the claim.

    @property
    def home(self) -> Home:
        return Home(self.kind, self.partition)


class FormatStart(msgspec.Struct, frozen=True, gc=False):
    """A partition's records from `offset` on are judged by this format's rules, and earlier ones by the old.

    It names no pool, so release 1 skips it.
    """

    kind: Kind
    partition: int
    format: int
    offset: int
    is_guess: bool = False  # The group's offsets and the tables were both lost before it was recorded.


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
        self.format_starts: dict[Home, FormatStart] = {}  # Any other partition has only had release 1.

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
                    "restore it, or send the events again under a new prefix"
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
        self._write(
            [
                Claim(pool, *home, declared_only, ends.get(home, wanted[pool][1]), FORMAT)
                for pool, home in homes.items()
            ]
        )

    def start_format(self, home: Home, judged_until: int) -> int:
        """Record where the current rules start in a partition, unless that is known, and give the offset.

        Call it once release 1 is shut out. `judged_until` is how far the group or the tables have come.
        """
        if home not in self.format_starts:
            self.refresh()
        if home not in self.format_starts:
            # With both the offsets and the tables lost, all that is there counts as release 1's. To accept
            # what was once refused would move grades unseen, while a refusal can be seen and sent again.
            is_guess = not judged_until and self._release_1_read(home)
            offset = self._kafka.end(input_partition(self._settings, home)) if is_guess else judged_until
            self._write([FormatStart(*home, FORMAT, offset, is_guess)])
        return self.format_starts[home].offset

    def _release_1_read(self, home: Home) -> bool:
        """Whether there is a sign that it did, when neither the group nor the tables say so."""
        claims = [claim for claim in list(self.claims.values()) if claim.format == release1.FORMAT]
        if any(claim.home == home for claim in claims):
            return True
        # It may only have forwarded from here. Then the offsets of the pools' homes were lost as well.
        for used in {claim.home for claim in claims}:
            if start := self.format_starts.get(used):
                return start.is_guess
        return bool(claims) and not self._kafka.committed(input_partition(self._settings, claims[0].home))

    def _partition_count(self, kind: Kind) -> int:
        return len(self._kafka.partitions(self._settings.topics.input(kind)))

    def _write(self, entries: Sequence[Claim | FormatStart]) -> None:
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
            if start.format == FORMAT:
                self.format_starts.setdefault(Home(start.kind, start.partition), start)
