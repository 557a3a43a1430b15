"""The wait from sending a game to reading both its grades, in milliseconds."""

import json
import random
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import chain

from confluent_kafka import OFFSET_END, Producer


def one_by_one(entrant, games, count):
    """With pauses that favour no timer."""
    with Stopwatch(entrant) as watch:
        for record in games.take(count + 2):
            watch.send(record)
            watch.read_all()
            time.sleep(random.uniform(0.02, 0.12))
    return watch.all_waits()[2:]


def at_a_pace(entrant, records, per_second):
    with Stopwatch(entrant) as watch:
        watch.send_at_a_pace(records, per_second)
    return watch.all_waits()


class Stopwatch(ExitStack):
    """A sender, and a `read_committed` reader of both grade topics from their ends."""

    def __init__(self, entrant):
        super().__init__()
        self._topic, self._partition_of = entrant.topics.games, entrant.partition_of
        self._producer = Producer(entrant.client | {"linger.ms": 0, "enable.idempotence": True})
        self._producer.list_topics(self._topic)
        self._consumer = self.enter_context(entrant.reader(OFFSET_END))
        for _ in range(2 * entrant.settings.partitions):  # Each partition reports its end.
            self._consumer.poll(30)
        self._awaited = {}
        self.waits = defaultdict(list)  # By pool.

    def all_waits(self):
        return list(chain.from_iterable(self.waits.values()))

    def send(self, record):
        """Only new games on time are timed. The id of a late one starts with "late"."""
        event = json.loads(record[1])
        if event["type"] == "game" and not event["id"].startswith("late"):
            self._awaited[event["pool"], event["id"]] = [time.perf_counter(), 2]
        self._producer.produce(self._topic, record[1], record[0], self._partition_of(record[0]))

    def send_at_a_pace(self, records, per_second):
        started = time.perf_counter()
        for index, record in enumerate(records):
            while (early := started + index / per_second - time.perf_counter()) > 0:
                self._read(max(early, 0.001))
            self.send(record)
        self.read_all()

    def read_all(self):
        while self._awaited:
            self._read(0.1)
        assert self._producer.flush(60) == 0

    def _read(self, timeout):
        message = self._consumer.poll(timeout)
        if message is not None and not message.error() and message.value():
            grade = json.loads(message.value())
            if awaited := self._awaited.get(key := (grade["pool"], grade["cause"]["id"])):
                awaited[1] -= 1
                if not awaited[1]:
                    self.waits[key[0]].append(1000 * (time.perf_counter() - self._awaited.pop(key)[0]))
