"""An engine over a table in memory, with a reader of its topics that holds it to the delivery promises."""

import json
import math

from gradewire.engine.cache import Allowance
from gradewire.engine.partition import Engine
from gradewire.engine.state import keys
from gradewire.engine.state.journal import is_standing_result
from gradewire.engine.tables import MemoryTable
from gradewire.events.parse import parse
from gradewire.events.times import parse_time
from gradewire.queries.view import PoolView

NOW = parse_time("2040-01-01")


class CountingTable(MemoryTable):
    def __init__(self):
        super().__init__()
        self.round_trips = self.fields_read = 0

    def read(self, requests):
        self.round_trips += 1
        self.fields_read += sum(len(fields) for _, _, fields in requests)
        return super().read(requests)


class Rig:
    """With `in_slices`, the engine's slice records wait in `slices` until a test sends them on."""

    def __init__(self, kind="games", pool="p", cache_bytes=math.inf, in_slices=False):
        self.in_slices, self.slices, self.log = in_slices, [], []
        self.kind, self.pool, self.cache_bytes = kind, pool, cache_bytes
        self.table = CountingTable()
        self.engine = Engine(self.table, kind, Allowance(cache_bytes), in_slices)
        self.offset, self.now = 0, NOW
        self.unstored = []
        self.topics = {"official": {}, "provisional": {}}
        self.versions = {}
        self.updates, self.notices, self.refusals = [], [], []

    def send(self, *events, store=True, **options):
        """Run one batch. `updates` and `refusals` are then that batch's."""
        values = [json.dumps({"pool": self.pool} | event).encode() for event in events]
        records = [parse(value, self.kind, self.now, at) for at, value in enumerate(values, self.offset)]
        self.offset += len(records)
        self.log += [(event, self.now) for event in events]
        batch = self.engine.run(records, **options)
        self.slices += [json.loads(one.to_record(pool)) for pool, one in batch.slices]
        self.updates = []
        for status in self.topics:
            for key, value, version in getattr(batch, status):
                self._read(
                    status, key.decode().removeprefix(f"{self.pool}/"), value and json.loads(value), version
                )
        self.notices += [json.loads(notice) for _, notice in batch.lists]
        self.refusals = [reason for _, reason in batch.refused] + [one.reason for one in batch.late_refusals]
        self.unstored += [] if batch.is_held else [batch]
        if store:
            self.store()
        return batch

    def take_slices(self):
        slices, self.slices = self.slices, []
        return slices

    def finish(self):
        """Run slices until there are none. Gives how many batches that took."""
        batches = 0
        while self.slices:
            self.send(*self.take_slices())
            batches += 1
        return batches

    def _read(self, status, player, grade, version):
        assert self.versions.get((status, player), 0) < version <= 2 * self.offset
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
        self.engine = Engine(self.table, self.kind, Allowance(self.cache_bytes), self.in_slices)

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
