"""Games, sessions and corrections in many pools, sent without pause and kept in a ledger."""

import itertools
import json
import random
import threading
from datetime import UTC, datetime, timedelta

from gradewire.settings import KINDS, Home
from gradewire.systems import SYSTEMS, system_type
from tests.support.checker import STEADY
from tests.support.service import eventually, made_up_games, made_up_history

PAUSE_SECONDS = 0.04


def steady_games(pool, chance):
    games = made_up_games(150, [pool], players=8, start=chance.randrange(10_000))
    return "games", [game | {"type": "game"} for game in games]


def steady_sessions(pool, chance):
    def session(number):
        seats = chance.sample("abcdefghij", 8)
        pairs = [{"players": seats[at : at + 2], "score": chance.randint(30, 70)} for at in range(0, 8, 2)]
        played_at = (datetime(2020, 1, 1, tzinfo=UTC) + timedelta(number)).isoformat()
        event = {"type": "session", "id": f"s{number}", "pool": pool, "played_at": played_at}
        return event | {"boards": 24, "pairs": pairs}

    return "sessions", list(map(session, range(40)))


def history(pool, chance):
    system = chance.choice(list(SYSTEMS))
    return system_type(system).kind, made_up_history(pool, system, chance.random())


def sealing(pool, chance):
    """A game every six hours in a pool that keeps three days, with voids of games that are not yet sealed."""
    events = [{"type": "pool", "id": "keep", "pool": pool, "keep_days": 3}]
    _, games = steady_games(pool, chance)
    for number, game in enumerate(games):
        played_at = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(hours=6 * number)
        events.append(game | {"played_at": played_at.isoformat()})
        if number % 10 == 9:
            events.append({"type": "void", "id": games[number - 8]["id"], "pool": pool})
    return "games", events


def scattered(pool, chance):
    """Each goes to a partition of its own choosing, and a tenth go twice."""
    kind, games = steady_games(pool, chance)
    return kind, chance.sample(games + games[::10], 100)


class Traffic:
    """Nine pools are in play at a time, and a new one follows each that ends."""

    def __init__(self, service, seed):
        self._service = service
        self._chance = random.Random(seed)
        self._producer = service.producer(message_timeout_ms=0, reconnect_backoff_max_ms=200)
        self._numbers = itertools.count()
        writers = [steady_games] * 3 + [steady_sessions, scattered, sealing] + [history] * 3
        self._lanes = [self._lane(writer) for writer in writers]
        self._thread = threading.Thread(target=self._flow, daemon=True)
        self._stopping = threading.Event()
        self.turn = threading.RLock()  # Whoever holds it stops the flow.
        self.partitions = dict.fromkeys(KINDS, service.settings.partitions)
        self.sent = []

    @property
    def homes(self):
        return [
            Home(kind, partition) for kind, count in self.partitions.items() for partition in range(count)
        ]

    def start(self):
        self._thread.start()

    def stop(self):
        self._stopping.set()
        self._thread.join()

    def flush(self):
        assert self._producer.flush(120) == 0

    def burst(self):
        """Enough at once for a batch that has to be staged."""
        with self.turn:
            for lane in self._lanes:
                for _ in range(10):
                    self._send(*next(lane))

    def probe(self):
        """Put a bad record on every partition, and give the cursors that pass them all."""
        cursors = {}
        while missing := [home for home in self.homes if home not in cursors]:
            with self.turn:
                for home in missing:
                    self._send(home, f"probe {next(self._numbers)}".encode(), cursors)
                self.flush()
        return cursors

    def use_partitions(self, kind, count):
        topic = self._service.topics.input(kind)
        eventually(
            lambda: len(self._producer.list_topics(topic, 30).topics[topic].partitions) == count, topic
        )
        self.partitions[kind] = count

    def _flow(self):
        while not self._stopping.wait(PAUSE_SECONDS):
            with self.turn:
                self._send(*next(self._chance.choice(self._lanes)))
                self._producer.poll(0)

    def _lane(self, writer):
        """A pool's events keep to one partition, which is often not its home, and so keep their order."""
        while True:
            name = STEADY if writer in (steady_games, steady_sessions) else writer.__name__
            kind, events = writer(f"{name}-{next(self._numbers)}", self._chance)
            home = None
            for event in events:
                if home is None or writer is scattered:
                    home = Home(kind, self._chance.randrange(self.partitions[kind]))
                yield home, json.dumps(event).encode()

    def _send(self, home, value, cursors=None):
        def delivered(error, message):
            if not error:
                self.sent.append(value)
                if cursors is not None:
                    cursors[home] = message.offset() + 1

        topic = self._service.topics.input(home.kind)
        self._producer.produce(topic, value, partition=home.partition, on_delivery=delivered)
