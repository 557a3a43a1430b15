"""Holds a drained service to its guarantees, from outside: by its topics, its tables and a plain loop."""

import json
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from itertools import pairwise

from gradewire.engine.tables import TABLES
from gradewire.queries.verify import verify
from gradewire.settings import KINDS, Home
from gradewire.store.connection import Connection
from gradewire.store.keys import Keys
from gradewire.store.scanning import scan_rows
from gradewire.systems import DEFAULT_SYSTEM
from tests.support.plain_loop import PlainLoop

STEADY = "steady"
"""A pool whose name starts so gets only results that are on time, so each of its updates is known."""


@dataclass
class Findings:
    records: int = 0
    updates: int = 0
    lost: list[str] = field(default_factory=list)
    repeated: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)

    @property
    def problems(self):
        return self.lost + self.repeated + self.wrong

    def count(self, what, found, expected):
        found, expected = Counter(found), Counter(expected)
        self.lost += [f"{what} lacks {item}" for item in (expected - found).elements()]
        for item in (found - expected).elements():
            (self.repeated if item in expected else self.wrong).append(f"{what} has an extra {item}")

    def compare(self, what, found, expected):
        for key in found.keys() | expected.keys():
            if found.get(key) != expected.get(key):
                self.wrong.append(f"{what}: {key} is {found.get(key)}, not {expected.get(key)}")


def check(service, sent):
    """`sent` has the value of every record that Kafka took: events with a type and an id, or junk."""
    findings = Findings(records=len(sent))
    loops, refused = _rate_the_log(service, sent, findings)
    rejected = (one.value for one in service.read(service.topics.rejected))
    findings.count("the rejected topic", map(_named, rejected), map(_named, refused))
    _check_lists(service, loops, findings)
    published = _read_grades(service, findings)
    for pool, loop in loops.items():
        expected = dict(zip(("official", "provisional"), loop.topics(), strict=True))
        for status, grades in expected.items():
            last = {player: updates[-1] for player, updates in published[pool, status].items()}
            findings.compare(f"the {status} topic of {pool}", _figures(last), _figures(grades))
        history = loop.run().history
        if pool.startswith(STEADY):
            _check_each_update(pool, published, history, findings)
        unsealed = {one: rows[len(loop.sealed.history[one]) :] for one, rows in history.items()}
        _check_tables(service, pool, loop, expected, unsealed, findings)
    findings.count("the topics", {pool for pool, _ in published}, list(loops))
    check_redis_is_a_copy(service, findings)
    findings.count("Redis", list(service.reader.pools()), list(loops))
    return findings


def check_redis_is_a_copy(service, findings):
    """Every row in Redis is the latest in the changelog, and the other way round."""
    logged = {}
    for kind in KINDS:
        logged |= {record.key: record.value for record in service.read(service.topics.changelog(kind))}
    logged = {key: value for key, value in logged.items() if value is not None and key != b"checkpoint"}
    stored = {}
    with closing(Connection(service.settings, 60)) as redis:
        for home in service.ends():
            for rows in scan_rows(redis, Keys(service.settings.prefix, home)):
                for (pool, part), some in rows.items():
                    for name, value in some.items():
                        key = f"{pool}:{part}\0".encode() + name
                        is_same_score = part not in TABLES and float(logged.get(key, "nan")) == float(value)
                        stored[key] = logged[key] if is_same_score else value
    findings.compare("Redis, beside the changelog", stored, logged)


def _rate_the_log(service, sent, findings):
    """A plain loop for each pool, over the records in the order that they reached its home."""
    homes = {}
    for claim in (record.json for record in service.read(service.topics.homes)):
        if "pool" in claim:
            homes.setdefault(claim["pool"], Home(claim["kind"], claim["partition"]))
    loops = {pool: PlainLoop(DEFAULT_SYSTEM[home.kind]) for pool, home in homes.items()}
    arrived, refused = [], []
    for kind in KINDS:
        for record in service.read(service.topics.input(kind)):
            event = record.json if record.value.startswith(b"{") else None
            if event is None:
                arrived.append(record.value)
                refused.append(record.value)
            elif homes.get(pool := event.pop("pool")) == (kind, record.partition):
                arrived.append(record.value)
                if loops[pool].take(event):
                    loops[pool].seal(record.timestamp * 1000)
                else:
                    refused.append(record.value)
    findings.count("the log of the pools' homes", arrived, sent)
    return loops, refused


def _check_lists(service, loops, findings):
    notices = (record.json for record in service.read(service.topics.lists))
    expected = []
    for pool, loop in loops.items():
        for until in {*loop.lists, *loop.withdrawn}:
            withdrawn = loop.withdrawn.count(until)
            published = withdrawn + len(loop.lists.get(until, ()))
            expected += [(pool, number + 1, False) for number in range(published)]
            expected += [(pool, number + 1, True) for number in range(withdrawn)]
    found = ((notice["pool"], notice["edition"], notice.get("withdrawn", False)) for notice in notices)
    findings.count("the lists topic", found, expected)


def _read_grades(service, findings):
    """For each pool and status, each player's updates in order. A tombstone is None."""
    published = defaultdict(dict)
    for status in ("official", "provisional"):
        by_key = defaultdict(list)
        for record in service.read(getattr(service.topics, status)):
            by_key[record.key.decode()].append(record)
        for key, records in by_key.items():
            findings.updates += len(records)
            for one, other in pairwise(records):
                if other.version <= one.version:
                    findings.repeated.append(
                        f"{key} has {status} version {other.version} after {one.version}"
                    )
            pool, _, player = key.partition("/")
            published[pool, status][player] = [record.json for record in records]
    return published


def _check_each_update(pool, published, history, findings):
    found = (
        (player, grade["cause"]["id"], grade["grade"], grade["played"])
        for status in ("official", "provisional")
        for player, updates in published[pool, status].items()
        for grade in filter(None, updates)
    )
    expected = ((one, *row) for one, rows in history.items() if isinstance(one, str) for row in rows)
    findings.count(f"the updates of {pool}", found, expected)


def _check_tables(service, pool, loop, expected, history, findings):
    tables = service.reader.pool(pool)
    if tables is None:
        return
    try:
        view = service.view(pool)
        players = view.players()
        for status, grades in expected.items():
            stored = {one.id: json.loads(getattr(one, f"{status}_json") or "null") for one in players}
            findings.compare(f"the {status} table of {pool}", _figures(stored), _figures(grades))
        rows = {one: [(r.cause.id, r.grade, r.played) for r in view.history(one)[::-1]] for one in history}
        findings.compare(f"the history of {pool}", rows, history)
        verdict = verify(view)
    except Exception as error:
        findings.wrong.append(f"the tables of {pool} cannot be read: {error!r}")
        return
    findings.wrong += [f"{pool}: {difference}" for difference in verdict.differences]
    if verdict.has_counters:
        findings.compare(f"the tally of {pool}", _unless_0(tables.tally()), _unless_0(verdict.expected.tally))
    public = {one.id: one.current.grade for one in players if one.current and not one.is_private}
    inactive = loop.inactive(public)
    for name in ("all", "inactive"):
        (board,) = tables.run([("ZRANGE", tables.board_key(name), 0, -1, "WITHSCORES")])
        ranked = {one.decode(): float(grade) for one, grade in zip(board[::2], board[1::2], strict=True)}
        due = {one: grade for one, grade in public.items() if (one in inactive) == (name == "inactive")}
        findings.compare(f"the {name} leaderboard of {pool}", ranked, due)


def _named(value):
    """A record that waited for a correction is rejected as the pool kept it, and not as it was sent."""
    event = json.loads(value) if value.startswith(b"{") else None
    return value if event is None else (event["pool"], event["type"], event.get("id"))


def _figures(grades):
    return {
        one: [grade[name] for name in ("grade", "played", "at")] for one, grade in grades.items() if grade
    }


def _unless_0(counts):
    return {name: count for name, count in counts.items() if count}
