"""Gradewire against the stream frameworks: games a second, and the wait for one game's grades."""

import json
import random
import statistics
import time
from contextlib import ExitStack

from confluent_kafka import OFFSET_END, Producer

from benchmarks.entrants import Faust, Gradewire, KafkaStreams, KafkaStreamsInMemory, Quix
from benchmarks.figures import Figure, say
from benchmarks.workload import Games

# A backlog that takes each some seconds, and how many times Gradewire should beat it.
FIELD = {
    Gradewire: (200_000, None),
    KafkaStreams: (200_000, 1),
    KafkaStreamsInMemory: (200_000, 1),
    Quix: (40_000, 4),
    Faust: (8_000, 20),
}


def race(servers, rounds):
    with ExitStack() as stack:
        entrants = {stack.enter_context(kind(servers)): Games() for kind in FIELD}
        rates = {entrant: [] for entrant in entrants}
        for _ in range(rounds + 1):  # The first round warms up.
            for entrant, games in entrants.items():
                size = FIELD[type(entrant)][0]
                rates[entrant].append(size / entrant.clear(games.take(size)))
                say(f"{entrant.name}: {rates[entrant][-1]:,.0f} games/s")
        ours, java, *_ = entrants
        waits = {ours: [], java: []}
        for _ in range(rounds):
            for entrant in waits:
                waits[entrant].append(statistics.median(_one_by_one(entrant, entrants[entrant], 40)))
        steady = [_at_a_pace(ours, entrants[ours], 1000, 10) for _ in range(rounds)]
        for entrant, games in entrants.items():
            entrant.clear(Games().take(100) + games.take(1))  # Repeats, which must change nothing.
        firsts = [entrant.check(games) for entrant, games in entrants.items()]
        if any(first != firsts[0] for first in firsts):
            raise AssertionError(f"the entrants' updates differ: {firsts}")
    for peer in list(entrants)[1:]:
        target = FIELD[type(peer)][1]
        yield Figure(f"Rate, against {peer.name}", "games/s", rates[ours][1:], rates[peer][1:], target)
    yield Figure("Median wait, against Kafka Streams", "ms", waits[ours], waits[java], at_most=0.2)
    for name, place in ("Median", 49), ("99th percentile", 98):
        quantiles = [statistics.quantiles(waited, n=100)[place] for waited in steady]
        yield Figure(f"{name} wait at 1,000 games a second", "ms", quantiles)


def _one_by_one(entrant, games, count):
    """Milliseconds from sending a game to reading both its grades, with pauses that favour no timer."""
    with _Line(entrant) as line:
        for record in games.take(count + 2):
            line.send(record)
            while line.awaited:
                line.read(0.1)
            time.sleep(random.uniform(0.02, 0.12))
    return line.waits[2:]


def _at_a_pace(entrant, games, per_second, seconds):
    with _Line(entrant) as line:
        records, started = games.take(per_second * seconds), time.perf_counter()
        for index, record in enumerate(records):
            while (early := started + index / per_second - time.perf_counter()) > 0:
                line.read(max(early, 0.001))
            line.send(record)
        while line.awaited:
            line.read(0.1)
    return line.waits[per_second:]


class _Line(ExitStack):
    """A sender, and a `read_committed` reader of both grade topics from their ends."""

    def __init__(self, entrant):
        super().__init__()
        self._topic = entrant.topics.games
        self._producer = Producer(entrant.client | {"linger.ms": 0, "enable.idempotence": True})
        self._producer.list_topics(self._topic)
        self._consumer = self.enter_context(entrant.reader(OFFSET_END))
        for _ in range(2):  # Each topic reports its end.
            self._consumer.poll(30)
        self.awaited, self.waits = {}, []

    def send(self, record):
        self.awaited[json.loads(record[1])["id"]] = [time.perf_counter(), 2]
        self._producer.produce(self._topic, record[1], record[0])

    def read(self, timeout):
        message = self._consumer.poll(timeout)
        if message is not None and not message.error() and message.value():
            awaited = self.awaited[id_ := json.loads(message.value())["cause"]["id"]]
            awaited[1] -= 1
            if not awaited[1]:
                self.waits.append(1000 * (time.perf_counter() - self.awaited.pop(id_)[0]))
