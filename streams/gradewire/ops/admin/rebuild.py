"""Rebuilds the tables from Kafka, and publishes the grades that come out otherwise than they were published.

The workers do all the writing. They replay an erased partition silently, as they would after losing Redis,
and a `resend` event then has them publish what differs, in order with everything else.
"""

import asyncio
import json
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import NamedTuple

from aiokafka import TopicPartition

from gradewire.errors import Halt, ServiceError
from gradewire.kafka.brokers import Brokers
from gradewire.kafka.offsets import committed_offset
from gradewire.kafka.producing import Outbox, produce
from gradewire.ops.admin.drift import Digests, differing, read_published
from gradewire.ops.admin.erasing import erase
from gradewire.ops.admin.inputs import Input, read_inputs
from gradewire.ops.admin.safety import read_configs
from gradewire.queries.view import PoolView
from gradewire.settings import Home, Settings
from gradewire.store.connection import Connection
from gradewire.store.reader import PoolTables, Reader

STALL_SECONDS = 900
_PLAYERS_AN_EVENT = 500  # So many of the longest ids still fit in a record.
_REDIS_SECONDS = 60.0


class Rebuilt(NamedTuple):
    pool: str
    players: int
    changed: int


def rebuild(settings: Settings, say: Callable[[str], None]) -> list[Rebuilt]:
    with Reader(settings, _REDIS_SECONDS) as reader, closing(Connection(settings, _REDIS_SECONDS)) as redis:
        return asyncio.run(_Rebuild(settings, reader, redis, say).run())


class _Rebuild:
    """Redis is called on the event loop, which has nothing else to do."""

    def __init__(self, settings: Settings, reader: Reader, redis: Connection, say: Callable[[str], None]):
        self._settings = settings
        self._reader = reader
        self._redis = redis
        self._say = say

    async def run(self) -> list[Rebuilt]:
        at_once = self._count_workers()
        async with Brokers(self._settings) as brokers:
            inputs = await read_inputs(brokers)
            await _check_kafka_has_it_all(brokers, self._reader, inputs)
            inputs = [one for one in inputs if one.end]
            for start in range(0, len(inputs), at_once):
                await self._replay(brokers, inputs[start : start + at_once])
            self._say("Comparing the tables with the grade topics.")
            published, homes = await read_published(brokers), self._reader.pools()
            rebuilt = [
                await self._resend(brokers, self._reader.pool_at(pool, home), published.pop(pool, {}))
                for pool, home in homes.items()
            ]
            resent = {homes[one.pool] for one in rebuilt if one and one.changed}
            await self._wait({one.home: one.end for one in await read_inputs(brokers) if one.home in resent})
        return [one for one in rebuilt if one]

    def _count_workers(self) -> int:
        workers = self._reader.workers()
        if not workers:
            raise ServiceError("no worker is running, and the workers do the rebuilding: start one")
        if len(versions := sorted({worker.version for worker in workers})) > 1:
            raise ServiceError(f"workers run versions {' and '.join(versions)}: finish the upgrade first")
        return len(workers)

    async def _replay(self, brokers: Brokers, inputs: list[Input]) -> None:
        for one in inputs:
            self._say(f"Replaying partition {one.place.partition} of {one.place.topic}: {one.end:,} offsets.")
            erase(self._redis, self._settings.prefix, one.home)
        await self._wait({one.home: await committed_offset(brokers, one.place) for one in inputs})

    async def _resend(
        self, brokers: Brokers, tables: PoolTables, published: dict[str, Digests]
    ) -> Rebuilt | None:
        view = PoolView.open(tables, tables.name)
        if view is None or not view.meta.exists:
            return None
        players = view.players()
        changed = differing(players, published)
        place = TopicPartition(self._settings.topics.input(tables.home.kind), tables.home.partition)
        for start in range(0, len(changed), _PLAYERS_AN_EVENT):
            event = {"type": "resend", "id": f"rebuild-{uuid.uuid4().hex}", "pool": view.name}
            value = json.dumps(
                {**event, "players": changed[start : start + _PLAYERS_AN_EVENT]}, ensure_ascii=False
            )
            outbox = Outbox(transactional=False)
            outbox.add(place, [(view.name.encode(), value.encode(), [])])
            await produce(brokers, {place: outbox.batches[place][0].builder.build()}, None)
        return Rebuilt(view.name, sum(one.current_json is not None for one in players), len(changed))

    async def _wait(self, ends: Mapping[Home, int]) -> None:
        last, moved_at = None, time.monotonic()
        while behind := {home: at for home, end in ends.items() if (at := self._reader.cursor(home)) < end}:
            if behind != last:
                last, moved_at = behind, time.monotonic()
            elif time.monotonic() - moved_at > STALL_SECONDS or not self._reader.workers():
                raise ServiceError(
                    f"the workers have stopped at {', '.join(map(str, behind))}. Nothing is lost: see "
                    "`gradewire status`, and run this again once they are well"
                )
            await asyncio.sleep(0.1)


async def _check_kafka_has_it_all(brokers: Brokers, reader: Reader, inputs: list[Input]) -> None:
    """Otherwise the tables are the only copy of something."""
    homes = TopicPartition(brokers.settings.topics.homes, 0)
    starts = {homes: await brokers.offset(homes, end=False)} | {one.place: one.start for one in inputs}
    problems = [f"{place.topic} has lost its oldest records" for place, start in starts.items() if start]
    configs = await read_configs(brokers)
    policies = {one.place.topic: configs.get(one.place.topic, {}).get("cleanup.policy", "") for one in inputs}
    problems += [f"{topic} is compacted" for topic, policy in policies.items() if "compact" in policy]
    for one in inputs:
        cursor = reader.cursor(one.home)
        if cursor > await brokers.offset(one.place, end=True):
            problems.append(f"{one.place.topic} was cut short or made anew")
        elif cursor > await committed_offset(brokers, one.place):
            problems.append(f"Kafka has lost the offsets of group {brokers.settings.group}")
    if problems:
        raise Halt(f"the tables cannot be rebuilt, and have not been touched: {problems[0]}")
