"""A service under one prefix: worker processes, a producer, and readers of its topics and tables.

Kafka is reached through librdkafka, which shares no code with the worker.
"""

import json
import os
import random
import sys
import time
import urllib.error
import urllib.request
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, OffsetSpec
from prometheus_client.parser import text_string_to_metric_families

from gradewire.kafka.clients import librdkafka_options
from gradewire.ops.local.process import LOOPBACK, Process, free_port
from gradewire.queries.view import PoolView
from gradewire.settings import KINDS, Home, Settings
from gradewire.store.reader import Busy, Reader
from tests.support.histories import Author


class Published(NamedTuple):
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: dict

    @property
    def json(self):
        return None if self.value is None else json.loads(self.value)

    @property
    def version(self):
        return int(self.headers["version"]) if self.value is None else self.json["version"]


def eventually(condition, what, timeout=60):
    """The first true value of `condition`. `what` is text, or a function that gives it."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what() if callable(what) else what}"
        time.sleep(0.05)
    return value


class Worker(Process):
    def __init__(self, command, log, env):
        self.http = f"{LOOPBACK}:{free_port()}"
        super().__init__("worker", command, log, {**env, "GRADEWIRE_HTTP": self.http})

    def get(self, path):
        """The status and the text, or (0, "") if it does not answer."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://{self.http}{path}", timeout=5) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return 0, ""

    def is_ready(self):
        return self.get("/readyz")[0] == 200

    def wait_ready(self, timeout=60, say=print):
        super().wait_ready(timeout, say)

    def wait_exit(self, timeout=60):
        eventually(lambda: not self.running, lambda: f"the worker to exit:\n{self.log_tail()}", timeout)
        return self.wait()

    def metric(self, name, **labels):
        """The sum of the samples with these labels."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        assert samples, f"there is no metric {name}"
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


class Service:
    """Keyword arguments are fields of `Settings`. As a context manager it kills its workers at the end."""

    def __init__(self, kafka, redis_url, prefix, folder, **fields):
        self._fields = {"kafka": kafka, "redis": redis_url, "prefix": prefix}
        self._fields |= {"partitions": 3, "session_timeout": 3} | fields
        self.settings = Settings(**self._fields)
        self.topics = self.settings.topics
        self.reader = Reader(self.settings)
        self.workers = []
        self.runs_an_earlier_release = False
        self._expired = {}
        self._folder = folder
        self._options = librdkafka_options(self.settings) | {"log_level": 0, "client.id": "tests"}
        self.admin = AdminClient(self._options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
        self.reader.close()

    def env(self, **fields):
        """The environment for any gradewire command that should use this service."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GRADEWIRE_")}
        ours = {f"GRADEWIRE_{name.upper()}": str(value) for name, value in (self._fields | fields).items()}
        return inherited | ours

    def start_worker(self, launcher=("-m", "gradewire", "worker"), wait=True, **fields):
        """`launcher` is the arguments to Python, and `fields` override settings for this worker."""
        log = self._folder / f"worker-{len(self.workers)}.log"
        worker = Worker([sys.executable, *map(str, launcher)], log, self.env(**fields))
        self.workers.append(worker)
        worker.start() if wait else worker.launch()
        return worker

    def producer(self, **config):
        """Underscores in `config` stand for dots."""
        defaults = {"partitioner": "murmur2_random", "enable.idempotence": True, "linger.ms": 2}
        defaults["queue.buffering.max.messages"] = 0
        return Producer(self._options | defaults | {k.replace("_", "."): v for k, v in config.items()})

    def send(self, events, kind="games", producer=None, **record):
        """Events are dicts, keyed by their pool, or raw bytes. `record` may set key, partition or headers."""
        producer = producer or self.producer()
        failures = []
        for event in events:
            is_raw = not isinstance(event, dict)
            producer.produce(
                self.topics.input(kind),
                event if is_raw else json.dumps(event),
                on_delivery=lambda error, _: error and failures.append(error),
                **({} if is_raw else {"key": event.get("pool")}) | record,
            )
        assert producer.flush(60) == 0
        assert failures == []

    def partitions(self, topic):
        return sorted(self.admin.list_topics(topic, timeout=30).topics[topic].partitions)

    def set_topic(self, topic, name, value):
        change = ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", topic, incremental_configs=[change])
        self.admin.incremental_alter_configs([resource])[resource].result(60)

    def ends(self):
        """Where each input partition ends."""
        return {
            Home(kind, partition): end
            for kind in KINDS
            for partition, end in self._ends(self.topics.input(kind)).items()
        }

    def _ends(self, topic):
        """Counting the records of open transactions."""
        places = {TopicPartition(topic, number): OffsetSpec.latest() for number in self.partitions(topic)}
        answers = self.admin.list_offsets(places, request_timeout=60)
        return {place.partition: answer.result().offset for place, answer in answers.items()}

    def drain(self, timeout=60):
        """Wait until everything sent or forwarded is in the tables, and no background work is left."""
        reached = None
        while (ends := self.ends()) != reached:
            assert self.reader.wait_for(ends, timeout), f"not drained up to {ends}:\n{self.logs()}"
            eventually(lambda: self._is_settled(ends), self.logs, timeout)
            reached = ends

    def _is_settled(self, homes):
        if not self.runs_an_earlier_release and min(map(self.reader.checkpoint_offset, homes)) < 0:
            return False
        try:
            metas = [view.pool_state.meta for view in map(self.view, self.reader.pools()) if view]
        except Busy:
            return False
        return not any(
            (meta.unfinished or meta.sealed_until != meta.removed_until) and not meta.set_aside
            for meta in metas
        )

    def expire_input(self):
        """Delete the input that has been rated, as a retention would. `read` goes on giving it."""
        cursors = {home: self.reader.cursor(home) for home in self.ends()}
        self._expired = {self.topics.input(kind): self.read(self.topics.input(kind)) for kind in KINDS}
        places = [
            TopicPartition(self.topics.input(kind), number, at) for (kind, number), at in cursors.items()
        ]
        for answer in self.admin.delete_records(places).values():
            answer.result(60)

    def cut_changelog_short(self, pool):
        """As a broker does while the topic has Kafka's default policy."""
        place = TopicPartition(self.topics.games_changelog, self.reader.home(pool).partition, 3)

        def is_cut():
            self.set_topic(place.topic, "cleanup.policy", "compact,delete")  # A worker may put that back.
            (answer,) = self.admin.delete_records([place]).values()
            return answer.exception(60) is None

        eventually(is_cut, "the changelog to be cut")

    def lose_offsets(self):
        """Only while no worker runs."""
        group = self.settings.group
        eventually(lambda: self.admin.delete_consumer_groups([group])[group].exception() is None, "no group")

    def compact_soon(self, *topics):
        """On a broker whose cleaner looks often, old values and tombstones then go within seconds."""
        for topic in topics:
            for name in "min.compaction.lag.ms", "max.compaction.lag.ms", "delete.retention.ms":
                self.set_topic(topic, name, "0" if name.startswith("min") else "1000")

    def read(self, topic):
        """Every committed record, in order within each partition. Waits for open transactions to end."""
        ends = self._ends(topic)
        records, unfinished = [], {partition for partition, end in ends.items() if end}
        expired = self._expired.get(topic, [])
        config = {"group.id": "tests", "enable.auto.commit": False, "enable.partition.eof": True}
        consumer = Consumer(self._options | config | {"fetch.wait.max.ms": 10})
        consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unfinished])
        deadline = time.monotonic() + 60
        try:
            while unfinished:
                assert time.monotonic() < deadline, f"could not read {topic} to its end"
                for message in consumer.consume(10_000, 0.02):
                    if message.error() is None:
                        where = (message.partition(), message.offset(), message.timestamp()[1])
                        headers = dict(message.headers() or ())
                        records.append(Published(*where, message.key(), message.value(), headers))
                    elif message.error().code() != KafkaError._PARTITION_EOF:
                        raise KafkaException(message.error())
                    elif message.offset() >= ends[message.partition()]:
                        unfinished.discard(message.partition())
        finally:
            consumer.close()
        return list({one[:2]: one for one in expired + records}.values()) if expired else records

    def updates(self):
        """Each key's records from both grade topics, by version."""
        updates = {}
        for topic in (self.topics.official, self.topics.provisional):
            for record in self.read(topic):
                updates.setdefault(record.key.decode(), []).append(record)
        return {key: sorted(records, key=lambda record: record.version) for key, records in updates.items()}

    def published_grades(self):
        """Each player's current grade by `pool/player`, as a reader of the grade topics works it out."""
        grades = {}
        for topic in (self.topics.official, self.topics.provisional):
            last = {record.key.decode(): record for record in self.read(topic)}
            grades |= {key: record.json for key, record in last.items() if record.value is not None}
        return grades

    def view(self, pool):
        return PoolView.open(self.reader.pool(pool), pool)

    def stored_grades(self):
        """The same from Redis."""
        views = filter(None, map(self.view, self.reader.pools()))
        return {
            f"{view.name}/{player.id}": json.loads(player.current_json)
            for view in views
            for player in view.players()
            if player.current_json
        }

    def logs(self):
        return "\n".join(f"{worker.log.name}:\n{worker.log_tail(30)}" for worker in self.workers)


def rigged(*orders):
    """A launcher for a worker that carries out orders, which rigged_worker.py lists."""
    return (Path(__file__).with_name("rigged_worker.py"), *orders)


def made_up_history(pool, system, seed, length=60):
    """Events of every kind, none of them dated after today."""
    author = Author(random.Random(seed), system)
    author.day = date(2014, 5, 20)
    return [event | {"pool": pool} for event in author.history(length)]


def made_up_games(count, pools=("blitz",), players=40, start=0):
    """The same games for the same arguments, a second apart. `start` is the number of the first."""
    games = []
    for number in range(start, start + count):
        chance = random.Random(number)
        a, b = chance.sample(range(players), 2)
        played_at = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(seconds=number)
        game = {"id": f"g{number}", "pool": pools[number % len(pools)], "played_at": played_at.isoformat()}
        games.append(game | {"player_a": f"p{a}", "player_b": f"p{b}", "score": chance.choice((0, 0.5, 1))})
    return games


def plain_elo(games):
    """Each `pool/player`'s grade after each of their games, with K at 32."""
    grades = defaultdict(lambda: [1500.0])
    for game in games:
        a, b = (grades[f"{game['pool']}/{game[side]}"] for side in ("player_a", "player_b"))
        change = 32 * (game["score"] - 1 / (1 + 10 ** ((b[-1] - a[-1]) / 400)))
        a.append(a[-1] + change)
        b.append(b[-1] - change)
    return {key: history[1:] for key, history in grades.items()}


def assert_grades_are_those_of(service, games):
    """The grade topics and the tables both end where a plain loop does."""
    expected = pytest.approx({key: history[-1] for key, history in plain_elo(games).items()})
    assert {key: grade["grade"] for key, grade in service.published_grades().items()} == expected
    assert {key: grade["grade"] for key, grade in service.stored_grades().items()} == expected


def assert_each_update_came_once(service, games):
    """For games that all arrived on time."""
    published = {
        key: [record.json["grade"] for record in records if record.value]
        for key, records in service.updates().items()
    }
    assert published == {key: pytest.approx(history) for key, history in plain_elo(games).items()}
    assert_grades_are_those_of(service, games)
