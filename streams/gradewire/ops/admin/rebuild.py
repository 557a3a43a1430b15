"""Rebuilds the tables from Kafka, and publishes the grades that come out otherwise than they were published.

The workers do all the writing. They replay an erased partition silently, as they would after losing Redis,
and a `resend` event then has them publish what differs, in order with everything else.
"""

import json
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import NamedTuple

from aiokafka import TopicPartition

from gradewire.errors import Halt, ServiceError
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.homes import input_partition
from gradewire.ops.admin.drift import Digests, differing, read_published
from gradewire.ops.admin.erasing import erase
from gradewire.ops.admin.inputs import InputPartition, read_inputs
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
    with (
        KafkaCluster(settings) as kafka,
        Reader(settings, _REDIS_SECONDS) as reader,
        closing(Connection(settings, _REDIS_SECONDS)) as redis,
    ):
        return _Rebuild(kafka, reader, redis, say).run()


class _Rebuild:
    def __init__(self, kafka: KafkaCluster, reader: Reader, redis: Connection, say: Callable[[str], None]):
        self._settings = kafka.settings
        self._kafka = kafka
        self._reader = reader
        self._redis = redis
        self._say = say

    def run(self) -> list[Rebuilt]:
        at_once = self._count_workers()
        inputs = read_inputs(self._kafka)
        _check_kafka_has_it_all(self._kafka, self._reader, inputs)
        inputs = [one for one in inputs if one.end]
        for start in range(0, len(inputs), at_once):
            self._replay(inputs[start : start + at_once])
        self._say("Comparing the tables with the grade topics.")
        published, homes = read_published(self._kafka), self._reader.pools()
        rebuilt = [
            self._resend(self._reader.pool_at(pool, home), published.pop(pool, {}))
            for pool, home in homes.items()
        ]
        resent = {homes[one.pool] for one in rebuilt if one and one.changed}
        self._wait({home: self._kafka.end(input_partition(self._settings, home)) for home in sorted(resent)})
        return [one for one in rebuilt if one]

    def _count_workers(self) -> int:
        workers = self._reader.workers()
        if not workers:
            raise ServiceError("no worker is running, and the workers do the rebuilding: start one")
        if len(versions := sorted({worker.version for worker in workers})) > 1:
            raise ServiceError(f"workers run versions {' and '.join(versions)}: finish the upgrade first")
        return len(workers)

    def _replay(self, inputs: list[InputPartition]) -> None:
        for one in inputs:
            self._say(
                f"Replaying partition {one.home.partition} of {one.partition.topic}: {one.end:,} offsets."
            )
            erase(self._redis, self._settings.prefix, one.home)
        self._wait({one.home: self._kafka.committed(one.partition, stable=True) for one in inputs})

    def _resend(self, tables: PoolTables, published: dict[str, Digests]) -> Rebuilt | None:
        view = PoolView.open(tables, tables.name)
        if view is None or not view.meta.exists:
            return None
        players = view.players()
        changed = differing(players, published)
        partition = input_partition(self._settings, tables.home)
        for start in range(0, len(changed), _PLAYERS_AN_EVENT):
            event = {"type": "resend", "id": f"rebuild-{uuid.uuid4().hex}", "pool": view.name}
            some = changed[start : start + _PLAYERS_AN_EVENT]
            value = json.dumps({**event, "players": some}, ensure_ascii=False)
            self._kafka.send({partition: [(view.name.encode(), value.encode(), ())]})
        return Rebuilt(view.name, sum(one.current_json is not None for one in players), len(changed))

    def _wait(self, ends: Mapping[Home, int]) -> None:
        last, moved_at = None, time.monotonic()
        while behind := {home: at for home, end in ends.items() if (at := self._reader.cursor(home)) < end}:
            if behind != last:
                last, moved_at = behind, time.monotonic()
            elif time.monotonic() - moved_at > STALL_SECONDS or not self._reader.workers():
                raise ServiceError(
                    f"the workers have stopped at {', '.join(map(str, behind))}. Nothing is lost: see "
                    "`gradewire status`, and run this again once they are well"
                )
            time.sleep(0.1)


def _check_kafka_has_it_all(kafka: KafkaCluster, reader: Reader, inputs: list[InputPartition]) -> None:
    """Otherwise the tables are the only copy of something."""
    topics = kafka.settings.topics
    homes = TopicPartition(topics.homes, 0)
    starts = {homes: kafka.start(homes)} | {one.partition: one.start for one in inputs}
    problems = [f"{one.topic} has lost its oldest records" for one, start in starts.items() if start]
    for topic, config in kafka.topic_settings([topics.games, topics.sessions]).items():
        if "compact" in config.get("cleanup.policy", ""):
            problems.append(f"{topic} is compacted")
    for one in inputs:
        cursor = reader.cursor(one.home)
        if cursor > kafka.end(one.partition):
            problems.append(f"{one.partition.topic} was cut short or made anew")
        elif cursor > kafka.committed(one.partition, stable=True):
            problems.append(f"Kafka has lost the offsets of group {kafka.settings.group}")
    if problems:
        raise Halt(f"the tables cannot be rebuilt, and have not been touched: {problems[0]}")
