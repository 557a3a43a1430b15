"""The events of a partition that still count, without what has been deleted, erased or dropped.

They come from Kafka and not from the tables: sealed results have left those, and a published list depends on
which corrections had arrived before it. Only the engine knows which records it refused, so the partition is
rated again. Its tables and its events are kept in temporary files meanwhile.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import count
from typing import Any

from msgspec import Struct, msgpack, structs

from gradewire.engine.admission import Admitted, Change
from gradewire.engine.erasing import birth_years_count
from gradewire.engine.nameless import erase_from_fields, erase_from_result, nameless_id
from gradewire.engine.sandbox import Sandbox
from gradewire.engine.tables import MemoryTable
from gradewire.events.fields import Kind
from gradewire.events.models import DeleteEvent, EraseEvent
from gradewire.events.parse import FORMAT, Record, Refusal, Slice
from gradewire.events.results import Result, to_event
from gradewire.events.sender import Sender
from gradewire.events.times import LATEST
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.homes import Claim, Homes, input_partition
from gradewire.kafka.routing import Router, Routes
from gradewire.queries.stored import Erasure, PoolState, Profile, id_of
from gradewire.queries.view import PoolView
from gradewire.settings import Home


class StandingEvent(Struct, gc=False):
    pool: str
    kind: Kind
    fields: dict[str, Any]
    sent: int  # Its record's timestamp.
    sender: Sender | None = None
    format: int = FORMAT


class _Taken(Struct, array_like=True, gc=False):
    """A record that its pool did not refuse."""

    pool: str
    event: Result | dict[str, Any]
    sent: int
    sender: Sender | None
    format: int


def read_routed(
    kafka: KafkaCluster, homes: Homes, claims: Mapping[str, Claim], home: Home, end: int
) -> Iterator[tuple[list[Record], Routes]]:
    """A partition's fetches up to an offset, judged as its worker did, for the pools in `claims`."""
    start = homes.format_starts.get(home)  # None if only release 1 has had the partition.
    router = Router(home, claims, start.offset if start else end)
    for fetched in kafka.read(input_partition(kafka.settings, home), 0, end):
        messages = router.unpack(fetched.messages)
        records = router.parse(messages)
        yield records, router.route(messages, records)


def standing_events(
    fetches: Iterable[Routes], kinds: Mapping[str, Kind], for_restore: bool
) -> Iterator[StandingEvent]:
    """In order, from all of a partition's fetches. `kinds` has the kind that each pool first had.

    `for_restore` promises that the events will keep their timestamps. Otherwise each result is given its
    time, and a dropped birth year is left out even if a list depended on it.
    """
    with closing(sqlite3.connect("")) as spool:  # In memory while small, and then on disk.
        log = _TakenLog(spool)
        sandbox = _replay(fetches, kinds, log)
        views: dict[str, PoolView | None] = {}
        for number, taken in log:
            view = views[taken.pool] = views.get(taken.pool) or PoolView.open(sandbox.source, taken.pool)
            assert view is not None
            event = log.erasures[taken.pool].applied_to(taken.event, number)
            fields = _fields_of(event, view, for_restore)
            yield StandingEvent(view.name, view.kind, fields, taken.sent, taken.sender, taken.format)
        for view in views.values():
            if view and view.meta.erased:  # From here on, a repeat of an old result must not name them.
                fields = {"type": "erase", "pool": view.name, "player": nameless_id(view.meta.erased)}
                yield StandingEvent(view.name, view.kind, fields, LATEST)


def _replay(fetches: Iterable[Routes], kinds: Mapping[str, Kind], log: "_TakenLog") -> Sandbox:
    sandbox, pools, end = Sandbox(MemoryTable(), log.add), set[str](), 0
    for routes in fetches:
        for pool in {record.pool for record in routes.here} - pools:
            sandbox.open_pool(pool, kinds[pool])
            pools.add(pool)
        sandbox.run(routes.here, declared_only=routes.declared_only)
        end = routes.here[-1].offset + 1 if routes.here else end
    for pool in sorted(pools):  # Records may still be waiting.
        for _ in sandbox.run_slices([pool], count(end), 0):
            pass
    return sandbox


class _Erasures:
    """One pool's, each with the number of the first event after it."""

    def __init__(self) -> None:
        self._all: list[tuple[int, Erasure]] = []
        self._by_player: defaultdict[str, list[tuple[int, Erasure]]] = defaultdict(list)

    def add(self, number: int, erasure: Erasure) -> None:
        self._all.append((number, erasure))
        self._by_player[erasure.player].append((number, erasure))

    def applied_to(self, event: Result | dict[str, Any], number: int) -> Result | dict[str, Any]:
        for until, erasure in self._bearing_on(event):
            if number < until and isinstance(event, dict):
                event = erase_from_fields(erasure, event)
            elif number < until and isinstance(event, Result):
                event = erase_from_result(erasure, event)
        return event

    def _bearing_on(self, event: Result | dict[str, Any]) -> Sequence[tuple[int, Erasure]]:
        """Nearly every event is a result with no reason, which only its own players' erasures can change."""
        if isinstance(event, dict) or event.reason or not self._all:
            return self._all
        return [one for player in event.players for one in self._by_player.get(player, ())]


class _TakenLog:
    """Watches the engine. Iterating gives what each pool has taken since it was last deleted, numbered."""

    def __init__(self, spool: sqlite3.Connection) -> None:
        self._spool = spool
        self._count = 0
        self._starts: dict[str, int] = {}
        self.erasures: defaultdict[str, _Erasures] = defaultdict(_Erasures)
        spool.execute("CREATE TABLE taken (number INTEGER PRIMARY KEY, row)")

    def add(self, pool: PoolState, record: Record, admitted: Admitted) -> None:
        if isinstance(admitted, DeleteEvent):
            self._starts[record.pool] = self._count
            self.erasures.pop(record.pool, None)
        elif isinstance(admitted, EraseEvent) and pool.meta.erasure:
            self.erasures[record.pool].add(self._count, pool.meta.erasure)
        elif event := _as_taken(pool, record, admitted):
            row = msgpack.encode(_Taken(record.pool, event, record.sent, record.sender, record.format))
            self._spool.execute("INSERT INTO taken VALUES (?, ?)", (self._count, row))
            self._count += 1

    def __iter__(self) -> Iterator[tuple[int, _Taken]]:
        decode = msgpack.Decoder(_Taken).decode
        for number, row in self._spool.execute("SELECT number, row FROM taken ORDER BY number"):
            if number >= self._starts.get((taken := decode(row)).pool, 0):
                yield number, taken


def _as_taken(pool: PoolState, record: Record, admitted: Admitted) -> Result | dict[str, Any] | None:
    """None for a repeat that left no trace."""
    item = record.item
    assert not isinstance(item, Refusal | Slice)
    if isinstance(item, Result):
        if item.dated or isinstance(admitted, Change):
            return item
        first = pool.ids.current(pool.ids.record(item.id))  # A repeat has the time of the first.
        return structs.replace(item, at=first.at) if isinstance(first, Result) else item
    fields = item.model_dump(mode="json", exclude_unset=True) | {"type": item.type}
    if item.id is not None:
        return None if isinstance(item, DeleteEvent | EraseEvent) else fields
    if isinstance(admitted, Change) and admitted.new:  # A later void may use the id that the pool made.
        return fields | {"id": id_of(admitted.new, admitted.arrival)}
    return None


def _fields_of(event: Result | dict[str, Any], view: PoolView, for_restore: bool) -> dict[str, Any]:
    if isinstance(event, dict):
        event = _without_unused_id(event, view)
        return _without_old_details(event, view, for_restore) if event["type"] == "player" else event
    fields = to_event(event, view.name)
    if for_restore and not event.dated:
        del fields["played_at"]
    return fields


def _without_unused_id(fields: dict[str, Any], view: PoolView) -> dict[str, Any]:
    """An event that came with no id needs the one that its pool made only if another event has used it."""
    ((stored, _),) = view.lookup([fields["id"]])
    is_unused = stored is not None and stored.id is None and not stored.voided
    return {name: value for name, value in fields.items() if name != "id"} if is_unused else fields


def _without_old_details(fields: dict[str, Any], view: PoolView, for_restore: bool) -> dict[str, Any]:
    """Only the name, club and birth year that the player has now stay, and birth years that grades need."""
    player = view.player(fields["player"])
    profile = player.profile if player else Profile()
    now = {"name": profile.name, "club": profile.club, "born": profile.start.born}
    if "born" in fields and (for_restore or now["born"]) and birth_years_count(view.pool_state):
        del now["born"]
    return {name: value for name, value in fields.items() if value is None or now.get(name, value) == value}
