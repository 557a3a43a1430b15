"""An engine over a table in memory, with a reader of its topics that holds it to the delivery promises."""

import json
import math

from gradewire.engine import bulk
from gradewire.engine.cache import Allowance
from gradewire.engine.jobs import scheduler
from gradewire.engine.jobs.scheduler import Budget
from gradewire.engine.partition import Engine
from gradewire.engine.state import keys
from gradewire.engine.state.journal import is_standing_result
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.rows import Rows
from gradewire.engine.tables import MemoryTable
from gradewire.events.parse import parse
from gradewire.events.times import parse_time
from gradewire.queries.view import PoolView

NOW = parse_time("2040-01-01")


class CountingTable(MemoryTable):
    """It leaves out the reads of health counters, of which a batch has one for each that it changes."""

    def __init__(self):
        super().__init__()
        self.round_trips = self.fields_read = 0

    def read(self, requests):
        self.round_trips += 1
        self.fields_read += sum(len(fields) for _, table, fields in requests if table != "tally")
        return super().read(requests)


class Rig:
    """Runs the engine as a worker does: a batch, and then steps of background work until none is left.

    With `pausing`, the background work that a batch leaves waits until the test calls `step` or `finish`.
    """

    def __init__(self, kind="games", pool="p", cache_bytes=math.inf, pausing=False):
        self.pausing, self.log = pausing, []
        self.kind, self.pool, self.cache_bytes = kind, pool, cache_bytes
        self.table = CountingTable()
        self.engine = Engine(self.table, kind, Allowance(cache_bytes))
        self.offset, self.now = 0, NOW
        self.unstored = []
        self.topics = {"official": {}, "provisional": {}}
        self.versions = {}
        self.updates, self.notices, self.refusals = [], [], []
        self.refused = {}  # The reason for each refused record so far, by offset.

    def send(self, *events, store=True, declared_only=False):
        """Run one batch. `updates` and `refusals` are then those of the batch and of its work."""
        records = self._records(events)
        for record in records:
            record.declared_only = declared_only
        self.updates, self.refusals = [], []
        batch = self._run(records, store)
        while self.has_work and not self.pausing:
            self._run([], store, Budget(scheduler.IDLE_ROWS))
        return batch

    def step(self, store=True):
        """Run one step of background work, as a worker does between fetches."""
        self.updates, self.refusals = [], []
        return self._run([], store)

    def finish(self):
        """Run steps until there is no work left. Returns how many that took."""
        steps = 0
        while self.has_work:
            self.step()
            steps += 1
        return steps

    def load(self, *events, last=False):
        """Rate the events as a file is rated with no servers."""
        self.finish()
        self.store()
        self.updates, self.refusals = [], []
        pool = PoolState(Rows(self.pool, self.table), self.kind, writing=True)
        pool.flush()  # A new pool takes its kind from its partition.
        self.table.write({self.pool: pool.rows.end_batch()})
        batch = bulk.load(self.table, self._records(events), last)
        self.table.write(batch.changes)
        self._read_output(batch)
        self.restart()
        return batch

    @property
    def has_work(self):
        return bool(self.engine.pools_with_work)

    def _records(self, events):
        values = [json.dumps({"pool": self.pool} | event).encode() for event in events]
        records = [parse(value, self.kind, self.now, at) for at, value in enumerate(values, self.offset)]
        self.offset += len(records)
        self.log += [(event, self.now) for event in events]
        return records

    def _run(self, records, store, budget=None):
        batch = self.engine.run(records, budget)
        self._read_output(batch)
        self.unstored.append(batch)
        if store:
            self.store()
        return batch

    def _read_output(self, batch):
        for status in self.topics:
            for key, value, version in getattr(batch, status):
                player = key.decode().removeprefix(f"{self.pool}/")
                self._read(status, player, value and json.loads(value), version)
        self.notices += [json.loads(notice) for _, notice in batch.lists]
        refused = dict(batch.refused) | {late.offset: late.reason for late in batch.late_refusals}
        self.refused |= refused
        self.refusals += refused.values()

    def _read(self, status, player, grade, version):
        assert self.versions.get((status, player), 0) < version
        self.versions[status, player] = version
        self.updates.append((status, player, grade))
        if grade is None:
            self.topics[status].pop(player, None)
        else:
            assert (grade["status"], grade["version"]) == (status, version)
            assert player in (grade["player"], f"{grade['pool']}/{grade['player']}")
            self.topics[status][player] = grade

    def store(self):
        while self.unstored:
            self.table.write(self.unstored[0].changes)
            self.engine.stored(self.unstored.pop(0))

    def restart(self):
        self.store()
        self.engine = Engine(self.table, self.kind, Allowance(self.cache_bytes))
        self.engine.resume({pool for pool, _ in list(self.table.rows)})

    @property
    def current(self):
        return self.topics["official"] | self.topics["provisional"]

    @property
    def grades(self):
        return {player: round(grade["grade"], 2) for player, grade in self.current.items()}

    @property
    def view(self):
        return PoolView.open(self.table, self.pool)


def standing_results(view):
    """The final results that stand, in rating order, under the player ids that they came with."""
    found = {keys.of_result(one, arrival): one for arrival, one in view.slots() if is_standing_result(one)}
    return [found[key] for key in sorted(found)]


def game(id_, a, b, score=1, day="2026-01-01", **fields):
    return {
        "type": "game",
        "id": id_,
        "played_at": day,
        "player_a": a,
        "player_b": b,
        "score": score,
    } | fields


def match(id_, order, day="2026-01-01", **fields):
    """`order` is such as "a b > c d = e f", where the last two sides tie."""
    sides = [
        {"players": side.split(), "place": place}
        for place, tied in enumerate(order.split(" > "), 1)
        for side in tied.split(" = ")
    ]
    return {"type": "match", "id": id_, "played_at": day, "sides": sides} | fields


def session(id_, scores, day="2026-01-01", **fields):
    """`scores` maps two letters, one for each player, to the pair's score. A "?" is a guest."""
    pairs = [
        {"players": [None if p == "?" else p for p in pair], "score": score} for pair, score in scores.items()
    ]
    return {"type": "session", "id": id_, "played_at": day, "boards": 24, "pairs": pairs} | fields


def void(id_, **fields):
    return {"type": "void", "id": id_} | fields
