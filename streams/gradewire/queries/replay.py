"""Rates a pool's input again, to list the events that the pool accepted, for `export --events`."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import msgpack, structs

from gradewire.engine.admission import Admitted, Change
from gradewire.engine.handlers import Decision
from gradewire.engine.jobs.erasure import birth_years_count
from gradewire.engine.nameless import erase_from_fields, erase_from_result, nameless_id
from gradewire.engine.processor import PoolProcessor
from gradewire.engine.sandbox import Sandbox
from gradewire.engine.state.id_index import id_of
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import Erasure, Profile
from gradewire.engine.tables import MemoryTable, Store
from gradewire.events.fields import Kind
from gradewire.events.models import DeleteEvent, EraseEvent
from gradewire.events.parse import Record, Refusal
from gradewire.events.results import Result, to_event
from gradewire.queries.table_events import lasting_hiding
from gradewire.queries.view import PoolView


class Replay:
    """Rates one pool's input again, to learn which events the pool took."""

    def __init__(self, pool: str, kind: Kind) -> None:
        self._pool = pool
        self._spool = sqlite3.connect("")  # In memory while small, and then on disk.
        self._log = _TakenLog(self._spool)
        self._sandbox = Sandbox(MemoryTable(), lambda state, store: _Watched(state, store, self._log))
        self._sandbox.open_pool(pool, kind)

    def close(self) -> None:
        self._spool.close()

    def run(self, fetches: Iterable[Sequence[Record]]) -> None:
        for records in fetches:
            self._sandbox.run(records)
        for _ in self._sandbox.finish():
            pass

    @property
    def view(self) -> PoolView:
        view = PoolView.open(self._sandbox.source, self._pool)
        assert view is not None
        return view

    def events(self) -> Iterator[dict[str, Any]]:
        view = self.view
        for number, taken in self._log:
            yield _fields_of(self._log.erasures.applied_to(taken, number), view)
        yield from lasting_hiding(view.pool_state)
        if erased := view.pool_state.meta.erased:
            # From here on, a repeat of an old result must not name the players who were erased.
            yield {"type": "erase", "pool": view.name, "player": nameless_id(erased)}


class _Watched(PoolProcessor):
    def __init__(self, pool: PoolState, store: Store, log: "_TakenLog") -> None:
        super().__init__(pool, store)
        self._log = log

    def _handle(self, record: Record, admitted: Admitted) -> Decision:
        decision = super()._handle(record, admitted)
        self._log.add(self.pool, record, admitted)
        return decision


class _Erasures:
    """The pool's, each with the number of the first event after it."""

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
    """Iterating gives each event that the pool has taken since it was last deleted, numbered."""

    def __init__(self, spool: sqlite3.Connection) -> None:
        self._spool = spool
        self._count = 0
        self.erasures = _Erasures()
        spool.execute("CREATE TABLE taken (number INTEGER PRIMARY KEY, event)")

    def add(self, pool: PoolState, record: Record, admitted: Admitted) -> None:
        if isinstance(admitted, DeleteEvent):
            self._spool.execute("DELETE FROM taken")
            self.erasures = _Erasures()
        elif isinstance(admitted, EraseEvent) and pool.meta.erasure:
            self.erasures.add(self._count, pool.meta.erasure)
        elif event := _as_taken(pool, record, admitted):
            self._spool.execute("INSERT INTO taken VALUES (?, ?)", (self._count, msgpack.encode(event)))
            self._count += 1

    def __iter__(self) -> Iterator[tuple[int, Result | dict[str, Any]]]:
        decode = msgpack.Decoder(Result | dict[str, Any]).decode
        for number, event in self._spool.execute("SELECT number, event FROM taken ORDER BY number"):
            yield number, decode(event)


def _as_taken(pool: PoolState, record: Record, admitted: Admitted) -> Result | dict[str, Any] | None:
    """None for a repeat that left no trace."""
    item = record.item
    assert not isinstance(item, Refusal)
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


def _fields_of(event: Result | dict[str, Any], view: PoolView) -> dict[str, Any]:
    if isinstance(event, dict):
        event = _without_unused_id(event, view)
        return _without_old_details(event, view) if event["type"] == "player" else event
    return to_event(event, view.name)


def _without_unused_id(fields: dict[str, Any], view: PoolView) -> dict[str, Any]:
    """An event that came with no id needs the one that its pool made only if another event has used it."""
    ((stored, _),) = view.lookup([fields["id"]])
    is_unused = stored is not None and stored.id is None and not stored.voided
    return {name: value for name, value in fields.items() if name != "id"} if is_unused else fields


def _without_old_details(fields: dict[str, Any], view: PoolView) -> dict[str, Any]:
    """Only the name, club and birth year that the player has now stay, and birth years that grades need."""
    player = view.player(fields["player"])
    profile = player.profile if player else Profile()
    now = {"name": profile.name, "club": profile.club, "born": profile.start.born}
    if "born" in fields and now["born"] and birth_years_count(view.pool_state):
        del now["born"]
    return {name: value for name, value in fields.items() if value is None or now.get(name, value) == value}
