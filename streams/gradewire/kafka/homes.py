"""Where each pool lives. A pool's home is fixed by the first claim for its name, and never moves."""

import asyncio
import secrets
from collections.abc import Mapping

import msgspec
from aiokafka import TopicPartition

from gradewire import limits
from gradewire.errors import Halt
from gradewire.events.fields import Kind
from gradewire.kafka.brokers import Brokers
from gradewire.kafka.fetching import OutOfRange, fetch
from gradewire.kafka.partitioner import partition_for
from gradewire.kafka.producing import Outbox, Outgoing, produce
from gradewire.settings import Home


class Claim(msgspec.Struct, frozen=True, gc=False):
    """Holds all that a replay needs in order to decide as the first run did."""

    pool: str
    kind: Kind
    partition: int
    declared_only: bool = False  # A result may not create the pool.
    since: int = 0  # The pool had no home when the records below this offset were written.

    @property
    def home(self) -> Home:
        return Home(self.kind, self.partition)


class Homes:
    """The claims, read from the first partition of their topic."""

    def __init__(self, brokers: Brokers) -> None:
        self._brokers = brokers
        self._topics = brokers.settings.topics
        self._place = TopicPartition(self._topics.homes, 0)
        self._offset = 0
        self._lock = asyncio.Lock()
        self.claims: dict[str, Claim] = {}

    async def refresh(self) -> None:
        """Read every claim made so far."""
        async with self._lock:
            while True:
                try:
                    fetched = await fetch(self._brokers, self._place, self._offset)
                except OutOfRange:
                    raise Halt(
                        f"topic {self._place.topic} has lost records, so the pools' homes are unknown: "
                        "restore it, or send the events again under a new prefix"
                    ) from None
                for message in fetched.messages:
                    self._admit(message.value)
                self._offset = fetched.end
                if fetched.end >= fetched.stable_end:
                    return

    async def where(self, pool: str, kind: Kind) -> Home:
        """Where a sender should put a pool's events: its home, or the one that it would be given."""
        if pool not in self.claims:
            await self.refresh()
        if pool in self.claims:
            return self.claims[pool].home
        await self._brokers.refresh([self._topics.input(kind)])
        return self._natural_home(pool, kind)

    async def claim(self, wanted: Mapping[str, tuple[Kind, int]], claimant: Home) -> None:
        """Claim homes for pools, given each one's kind and the offset of its first event at `claimant`.

        Afterwards a pool is missing from `claims` only if the limit on pools has been reached.
        """
        await self.refresh()
        new = {pool: first for pool, first in wanted.items() if pool not in self.claims}
        if not new or len(self.claims) >= limits.POOLS:
            return
        await self._brokers.refresh([self._topics.games, self._topics.sessions])
        homes = {pool: self._natural_home(pool, kind) for pool, (kind, _) in new.items()}
        ends = {home: await self._end(home) for home in set(homes.values()) - {claimant}}
        declared_only = not self._brokers.settings.auto_create_pools
        outbox = Outbox(transactional=False)
        claims = (
            Claim(pool, *home, declared_only, ends.get(home, new[pool][1])) for pool, home in homes.items()
        )
        outbox.add(self._place, map(_as_record, claims))
        for packed in outbox.batches[self._place]:
            await produce(self._brokers, {self._place: packed.builder.build()}, None)
        end = await self._brokers.offset(self._place, end=True)
        while self._offset < end:
            await self.refresh()

    def _natural_home(self, pool: str, kind: Kind) -> Home:
        return Home(kind, partition_for(pool.encode(), self._brokers.partitions(self._topics.input(kind))))

    async def _end(self, home: Home) -> int:
        return await self._brokers.offset(
            TopicPartition(self._topics.input(home.kind), home.partition), end=True
        )

    def _admit(self, value: bytes | None) -> None:
        try:
            claim = msgspec.json.decode(value or b"", type=Claim)
        except (msgspec.DecodeError, ValueError):
            return  # Every reader skips the same stray records.
        if len(self.claims) < limits.POOLS:
            self.claims.setdefault(claim.pool, claim)


def _as_record(claim: Claim) -> Outgoing:
    # No two keys are alike, so that compaction could never replace the first claim with a later one.
    return f"{claim.pool}/{secrets.token_hex(8)}".encode(), msgspec.json.encode(claim), []
