"""The services that are timed. Each has topics of its own, and is seen only through Kafka."""

import itertools
import json
import os
import sys
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

from confluent_kafka import (
    OFFSET_INVALID,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
    murmur2,
)
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.peers import installed
from gradewire.ops.local.process import LOOPBACK, Process, free_port
from gradewire.ops.local.service import Command
from gradewire.queries.view import PoolView
from gradewire.settings import Home, Settings
from gradewire.store.reader import Reader

PATIENCE_SECONDS = 900
_numbers = itertools.count()


def until(condition, pause=0.01):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} did not come about")
        time.sleep(pause)


class Entrant:
    """As a context manager it runs the service."""

    def __init__(self, servers, partitions=1):
        self.servers = servers
        self.prefix = f"bench{next(_numbers)}"
        self.settings = Settings(
            kafka=servers.kafka.address, redis=servers.redis.url, prefix=self.prefix, partitions=partitions
        )
        self.topics = self.settings.topics
        self.folder = servers.folder / self.prefix
        self.client = {"bootstrap.servers": servers.kafka.address, "log_level": 0}
        self.admin = AdminClient(self.client)
        self._offsets = Consumer(
            self.client | {"group.id": self.settings.group, "isolation.level": "read_uncommitted"}
        )
        self.processes = []
        self._producer = Producer(self.client | {"transactional.id": self.prefix, "linger.ms": 50})

    def __enter__(self):
        self.start()
        self._producer.init_transactions()
        until(self._has_a_coordinator)
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
        self.admin.delete_topics(list(self.topics))

    def start(self):
        raise NotImplementedError

    def clear(self, records, kind="games"):
        """Seconds to clear a backlog. It is written in one transaction, so it appears all at once."""
        ends = {}

        def delivered(error, message):
            assert error is None, error
            ends[message.partition()] = message.offset() + 1

        self._producer.begin_transaction()
        for index, (key, value) in enumerate(records):
            partition = self.partition_of(key)
            self._producer.produce(self.topics.input(kind), value, key, partition, on_delivery=delivered)
            if index % 50_000 == 0:
                self._producer.flush()
        self._producer.flush()
        started = time.perf_counter()
        self._producer.commit_transaction()
        until(lambda: self._is_alive() and self.has_reached(kind, ends))
        return time.perf_counter() - started

    def partition_of(self, key):
        return 0

    def has_reached(self, kind, ends):
        """The offset is committed in the same transaction as the grades."""
        places = [TopicPartition(self.topics.input(kind), partition) for partition in ends]
        return all(place.offset >= ends[place.partition] for place in self._offsets.committed(places, 60))

    def reader(self, offset):
        options = {"group.id": "reader", "enable.auto.commit": False, "enable.partition.eof": True}
        consumer = Consumer(self.client | options | {"isolation.level": "read_committed"})
        places = itertools.product(self.topics[2:4], range(self.settings.partitions))
        consumer.assign([TopicPartition(topic, partition, offset) for topic, partition in places])
        return closing(consumer)

    def check(self, games):
        """Raises unless the topics end on the plain loop's grades, after two updates for each game.

        Gives the first update, without its version.
        """
        latest, first, updates, open_ends = {}, {}, 0, 2 * self.settings.partitions
        with self.reader(0) as consumer:
            while open_ends:
                for message in consumer.consume(10_000, 1):
                    if message.error():
                        open_ends -= message.error().code() == KafkaError._PARTITION_EOF
                    else:
                        latest[message.topic(), message.key()] = message.value()
                        first.setdefault(message.topic(), message.value())
                        updates += message.value() is not None
        grades = {key.decode(): json.loads(value)["grade"] for (_, key), value in latest.items() if value}
        wrong = [key for key, grade in games.grades.items() if abs(grades.get(key, 0) - grade) > 1e-6]
        if wrong or updates != 2 * games.count:
            raise AssertionError(f"{self.name}: {updates} updates of {games.count} games, {len(wrong)} wrong")
        return json.loads(first[self.topics.provisional]) | {"version": None}

    def _has_a_coordinator(self):
        with suppress(KafkaException):
            return Entrant.has_reached(self, "games", {0: OFFSET_INVALID})

    def _is_alive(self):
        for process in self.processes:
            if not process.running:
                raise process.failure("stopped")
        return True


class Gradewire(Entrant):
    name = "Gradewire"

    def environment(self):
        return dict(os.environ)

    def start(self):
        self.tables = Reader(self.settings)
        self.run("worker")

    def __exit__(self, *_):
        super().__exit__()
        self.tables.close()
        if keys := self.servers.client.keys(f"{self.prefix}:*"):
            self.servers.client.delete(*keys)

    def peak_megabytes(self):
        status = Path(f"/proc/{self.processes[0].pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def reset_peak(self):
        """Start the peak of memory again, from what the worker holds now."""
        Path(f"/proc/{self.processes[0].pid}/clear_refs").write_text("5")

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.processes[0].pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def meta(self, pool="pool0"):
        return PoolView.open(self.tables, pool).pool_state.meta

    def finish(self, pool="pool0"):
        """Wait until the pool has no correction and no sealing left to do."""

        def is_finished():
            meta = self.meta(pool)
            return self._is_alive() and meta.unfinished is None and meta.sealed_until == meta.removed_until

        until(is_finished)

    def rated(self):
        return sum(map(_rated_by, self.processes))

    def check_rated(self, count):
        """Raises unless the workers rated this many results. It is for runs too long to read back."""
        if (rated := self.rated()) != count:
            raise AssertionError(f"{rated:,.0f} of {count:,} results were rated")

    def owner(self, games):
        """The worker that rates the next game. Workers' own reports are stale just after a rebalance."""
        before = {process: _rated_by(process) for process in self.processes}
        self.clear(games.take(1))
        until(lambda: sum(map(_rated_by, before)) > sum(before.values()))
        (owner,) = (process for process, rated in before.items() if _rated_by(process) > rated)
        return owner

    def run(self, command):
        fields = ("kafka", "redis", "prefix", "partitions")
        env = {f"GRADEWIRE_{name.upper()}": str(getattr(self.settings, name)) for name in fields}
        process = Command(command, f"{LOOPBACK}:{free_port()}", self.folder, self.environment() | env)
        self.processes.append(process)
        process.start()
        return process

    def partition_of(self, key):
        return murmur2(key, self.settings.partitions) if self.settings.partitions > 1 else 0

    def has_reached(self, kind, ends):
        """The tables trail the topics, so this waits a little longer than it would for a peer."""
        return all(self.tables.cursor(Home(kind, partition)) >= end for partition, end in ends.items())


class Release2(Gradewire):
    name = "release 2"

    def environment(self):
        return os.environ | {"PYTHONPATH": str(installed.release_2())}


def _rated_by(worker):
    with closing(HTTPConnection(LOOPBACK, worker.port)) as link:
        link.request("GET", "/metrics")
        page = link.getresponse().read().decode()
    return float(page.partition('gradewire_events_total{outcome="rated"}')[2].split()[0])


class _Peer(Entrant):
    def start(self):
        topics = [NewTopic(self.topics.games, 1)]
        compacted = {"cleanup.policy": "compact", "min.compaction.lag.ms": "86400000"}
        topics += [NewTopic(name, 1, config=compacted) for name in self.topics[2:4]]
        for made in self.admin.create_topics(topics).values():
            made.result()
        env = {"KAFKA": self.settings.kafka, "REDIS": self.settings.redis, "PREFIX": self.prefix}
        env["STATE"] = str(self.folder / "state")
        self.processes.append(Process(self.name, self.command(), self.folder / "log", os.environ | env))
        self.processes[0].start()


class KafkaStreams(_Peer):
    name = "Kafka Streams"

    def command(self):
        return installed.kafka_streams("rocksdb")


class KafkaStreamsInMemory(_Peer):
    name = "Kafka Streams, stores in memory"

    def command(self):
        return installed.kafka_streams("memory")


class Quix(_Peer):
    name = "Quix Streams"

    def command(self):
        return installed.script("with_quix.py")


class Faust(_Peer):
    name = "Faust with Redis"

    def command(self):
        script = str(installed.PEERS / "with_faust.py")
        return [sys.executable, script, "--loop", "uvloop", "worker", "--without-web"]

    def has_reached(self, kind, ends):
        """Faust commits offsets on a timer, long after the grades are out, so this asks its table."""
        return int(self.servers.client.get(f"{self.prefix}:offset") or -1) + 1 >= ends[0]
