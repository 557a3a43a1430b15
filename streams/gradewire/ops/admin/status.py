"""Gathers the service's status. If Kafka or Redis is down, the other one is still reported."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from gradewire.errors import ServiceError
from gradewire.events.times import format_time
from gradewire.ingest.delivery.outgoing import now
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.hanging import find_hanging
from gradewire.ops.admin.inputs import InputPartition, read_inputs
from gradewire.ops.admin.safety import Finding, Unsafe, check_kafka, check_redis, grouped
from gradewire.ops.admin.transactions import describe_hanging
from gradewire.queries.mistakes import ahead_of_the_clock
from gradewire.queries.progress import has_costly_corrections
from gradewire.queries.view import PoolView
from gradewire.settings import Home, Settings
from gradewire.store.connection import Connection
from gradewire.store.keys import Keys, directory_key
from gradewire.store.reader import Busy, Reader

MOST_POOLS = 1_000
_REDIS_SECONDS = 5.0


class WorkerLine(Struct):
    worker: str
    version: str
    http: str
    partitions: int
    problems: list[str]  # Why the worker is not ready.


class Lag(Struct):
    topic: str
    partition: int
    cursor: int
    end: int
    lag: int
    worker: str | None


class PoolLine(Struct):
    pool: str
    system: str
    home: str
    events: int
    date: str | None
    memory_bytes: int | None  # As Redis estimates it.


class PoolNotice(Struct):
    """Something that an operator should know about a pool."""

    pool: str
    subject: Literal["set_aside", "correcting", "costly_corrections", "ahead_of_the_clock"]
    notice: str


@dataclass
class Status:
    workers: list[WorkerLine] = field(default_factory=list)
    partitions: list[Lag] = field(default_factory=list)
    pools: list[PoolLine] = field(default_factory=list)
    more_pools: int = 0
    notices: list[PoolNotice] = field(default_factory=list)
    unsafe: list[Unsafe] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # Why results are not being rated.


def read_status(settings: Settings) -> Status:
    status, inputs = Status(), list[InputPartition]()
    try:
        _ask_kafka(settings, status, inputs)
    except ServiceError as error:
        status.problems.append(str(error))
    try:
        with Reader(settings, _REDIS_SECONDS, patience_seconds=0) as reader:
            _ask_redis(reader, status, inputs)
            _list_pools(reader, status)
        status.unsafe += _check_each_redis(settings, [one.home for one in inputs])
    except ServiceError as error:
        status.problems.append(str(error))
    return status


def _ask_kafka(settings: Settings, status: Status, inputs: list[InputPartition]) -> None:
    with KafkaCluster(settings, sends=False) as kafka:
        inputs += read_inputs(kafka)
        status.unsafe += check_kafka(kafka)
        status.problems += map(describe_hanging, [] if kafka.is_mock() else find_hanging(kafka))


def _ask_redis(reader: Reader, status: Status, inputs: list[InputPartition]) -> None:
    workers = reader.workers()
    status.workers = [WorkerLine(w.id, w.version, w.http, len(w.partitions), w.problems) for w in workers]
    if not status.workers:
        status.problems.append("no worker is running")
    elif all(worker.problems for worker in status.workers):
        status.problems.append("no worker is ready")
    owners = {home: worker.id for worker in workers for home in worker.partitions}
    for one in inputs:
        cursor, (topic, partition) = reader.cursor(one.home), one.partition
        status.partitions.append(
            Lag(topic, partition, cursor, one.end, max(0, one.end - cursor), owners.get(one.home))
        )


def _list_pools(reader: Reader, status: Status) -> None:
    homes = list(reader.pools().items())
    for pool, home in homes[:MOST_POOLS]:
        tables = reader.pool_at(pool, home)
        try:
            view, memory = PoolView.open(tables, pool), tables.memory_bytes()
        except Busy:
            status.more_pools += 1
            continue
        if view and view.status.exists:
            date = None if view.status.date is None else format_time(view.status.date)
            status.pools.append(
                PoolLine(pool, view.config.system, str(home), view.status.arrivals, date, memory)
            )
            status.notices += _notices(view)
    status.more_pools += len(homes[MOST_POOLS:])


def _notices(view: PoolView) -> Iterator[PoolNotice]:
    if reason := view.status.set_aside:
        remedy = "Its results wait until a void or a change of settings mends that"
        if view.status.awaits_rule:
            remedy = "Its events wait, and it resumes under a worker that has the rule"
        yield PoolNotice(view.name, "set_aside", f"is set aside, because {reason}. {remedy}")
    elif correcting := view.correcting:
        waiting = f", and {correcting.waiting:,} events wait for it" if correcting.waiting else ""
        yield PoolNotice(view.name, "correcting", f"has a correction {correcting.progress:.0%} done{waiting}")
    for sentence in ahead_of_the_clock(view, now()):
        yield PoolNotice(view.name, "ahead_of_the_clock", sentence)
    if has_costly_corrections(view.status):
        cost = f"{view.status.corrected_rows:,} rows for {view.status.arrivals:,} events"
        rounds = "precision" in type(view.rule.settings).model_fields
        remedy = "a lower `precision` makes each end sooner" if rounds else "send results sooner"
        yield PoolNotice(view.name, "costly_corrections", f"has costly corrections ({cost}): {remedy}")


def _check_each_redis(settings: Settings, homes: list[Home]) -> list[Unsafe]:
    """Check the settings of each Redis server. Under Cluster, check every node that holds a partition."""
    findings: dict[str, list[Finding]] = {}
    with closing(Connection(settings, _REDIS_SECONDS)) as redis:
        for key in [directory_key(settings.prefix), *(Keys(settings.prefix, home).state for home in homes)]:
            with redis.node(key) as server:
                link = server.connection_pool.connection_kwargs
                name = f"Redis at {link['host']}:{link['port']}" if "host" in link else "Redis"
                if name not in findings:
                    findings[name] = check_redis(server)
    return grouped(findings)
