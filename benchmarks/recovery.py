"""Refilling an empty Redis: from the changelog, and by release 2's replay of the input."""

import time

from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from benchmarks.entrants import Gradewire, Release2, until
from benchmarks.figures import Figure, say
from benchmarks.workload import Site
from gradewire.kafka.changelog import read_changelog
from gradewire.kafka.cluster import KafkaCluster
from gradewire.ops.admin.dropping import drop_tables
from gradewire.settings import Home
from gradewire.store.connection import Connection

GAMES = 1_000_000
HOME = Home("games", 0)
AT_ONCE = {"min.compaction.lag.ms": "0", "max.compaction.lag.ms": "2000", "delete.retention.ms": "2000"}


def refill(servers, rounds):
    """The changelog has not been compacted. Release 2 has one round, since it takes a minute."""
    seconds = []
    for kind, count in (Gradewire, rounds), (Release2, 1):
        with kind(servers) as service:
            site = Site()
            service.clear(site.take(GAMES))
            seconds.append([_refill(service) for _ in range(count)])
            site.check(service)
    yield Figure("Refilling Redis with a million games, against release 2", "s", *seconds, at_most=0.2)


def refill_sealed(servers, rounds):
    seconds = []
    for games in GAMES, GAMES // 10:
        with Gradewire(servers) as service:
            site = Site(players=2_000, per_second=0.02)  # The smaller takes 58 days.
            service.clear([site.settings(keep_days=30), *site.take(games)])
            service.finish()
            _compact(service)
            seconds.append([_refill(service) for _ in range(rounds)])
            site.check(service)
    yield Figure("Refilling Redis with `keep_days`, at ten times the games", "s", *seconds, at_most=1.5)


def _refill(service):
    """Seconds from the worker's noticing that its tables are gone until they are whole."""
    cursor, state = service.tables.cursor(HOME), f"{service.prefix}:{{{HOME}}}:state"
    drop_tables(Connection(service.settings, 60), service.prefix, HOME)
    until(lambda: service.servers.client.exists(state), pause=0.002)
    started = time.perf_counter()
    until(lambda: service.tables.cursor(HOME) >= cursor, pause=0.002)
    say(f"{service.name} refilled Redis in {time.perf_counter() - started:.2f} s")
    return time.perf_counter() - started


def _compact(service):
    """Wait until the changelog holds each row once, and no tombstone."""
    entries = [ConfigEntry(*one, incremental_operation=AlterConfigOpType.SET) for one in AT_ONCE.items()]
    topic = ConfigResource("topic", service.topics.games_changelog, incremental_configs=entries)
    service.admin.incremental_alter_configs([topic])[topic].result()

    def is_compacted():
        reads = list(read_changelog(kafka, HOME))
        standing = sum(
            value is not None for read in reads for rows in read.rows.values() for value in rows.values()
        )
        return reads[-1].records < 1.01 * standing

    with KafkaCluster(service.settings, sends=False) as kafka:
        until(is_compacted, pause=5)
