"""A pool's log of changes: who changed the pool, when and how, with enough detail to undo each change.

An entry refers to events by their arrival numbers in the journal, so the log holds no player's id.
"""

import json
from collections.abc import Callable

from msgspec import Struct, field, structs

from gradewire.engine.state.rows import Rows
from gradewire.engine.state.schema import (
    LogAction,
    Replacement,
    StoredEvent,
    StoredInstruction,
    StoredLogEntry,
)
from gradewire.engine.tables import Request
from gradewire.events.models import VoidEvent
from gradewire.events.parse import Record, Refusal
from gradewire.events.results import Result
from gradewire.events.times import DAY

MOST_ENTRIES = 10_000
MOST_STEPS = 10_000
"""The most steps that one entry records. A run of new events that arrived together is one step."""

PERSONAL_FIELDS = ("player", "players", "into", "name", "club", "born", "private", "reason")

UNDOING = ("undo", "undo-entry")
"""The labels of the deliveries that undo an earlier change. They are not names of files."""

_INDEX = b"log"
_OPEN_ENTRIES = 32


class _LogIndex(Struct, array_like=True, gc=False):
    entries: int = 0  # How many there have ever been.
    open: list[tuple[str, int]] = field(default_factory=list)  # The latest deliveries, and their entries.


class ChangeLog:
    """A ring buffer. Entries are numbered from 1, and each overwrites the entry `MOST_ENTRIES` before it."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._index: _LogIndex | None = None
        self._changed: dict[int, StoredLogEntry] = {}

    def requests_for_add(self) -> list[Request]:
        return [] if self._index else self._rows.request("pool", [_INDEX])

    def add(self, record: Record, arrival: int | None, old: StoredEvent | None) -> None:
        """Log a record that has changed the pool. `old` is the event that stood under its id until now.

        `arrival` is None for an erasure, and for a void of an id that has not arrived.
        """
        item, sender = record.item, record.sender
        if isinstance(item, Refusal):
            return
        is_stream = old is None and isinstance(item, Result) and not (sender and sender.label)
        if is_stream and sender is None:
            return
        if is_stream and sender:
            # A program's new results would crowd out the other entries, so each day's results share one.
            entry = self._entry(f"results {record.sent // DAY} {sender.token}", record)
            entry.is_whole = False
        else:
            entry = self._entry(f"delivery {sender.delivery}" if sender else None, record)
        action: LogAction = "voided" if isinstance(item, VoidEvent) else "replaced" if old else "added"
        type_ = item.type if old is None else old.type
        counts = entry.counts.setdefault(action, {})
        counts[type_] = counts.get(type_, 0) + 1
        if entry.is_whole and arrival is not None:
            _add_step(entry, arrival, old, None if isinstance(item, VoidEvent) else item.revision)

    def entries(self, limit: int, before: int | None = None) -> list[StoredLogEntry]:
        """Return up to `limit` entries, newest first. With `before`, only entries with lower numbers."""
        count = self._rows.load("pool", _INDEX, _LogIndex, _LogIndex()).entries
        newest = count if before is None else min(count, before - 1)
        numbers = range(newest, max(newest - limit, count - MOST_ENTRIES, 0), -1)
        self._rows.fetch("pool", map(_field, numbers))
        return [entry for entry in map(self._stored, numbers) if entry]

    def size(self) -> int:
        """Return the number of entries that the log still holds."""
        return min(self._loaded_index().entries, MOST_ENTRIES)

    def relabel(self, places: range, new_label: Callable[[str], str]) -> None:
        """Change the labels of the entries at some places of the ring buffer, which run from 0 to `size`."""
        self._rows.fetch("pool", (_field(place + 1) for place in places))
        newest = self._loaded_index().entries
        for place in places:
            number = newest - (newest - place - 1) % MOST_ENTRIES
            entry = (self._changed.get(number) or self._stored(number)) if number > 0 else None
            if entry and entry.label and (label := new_label(entry.label)) != entry.label:
                entry.label, self._changed[number] = label, entry

    def _loaded_index(self) -> _LogIndex:
        self._index = self._index or self._rows.load("pool", _INDEX, _LogIndex, _LogIndex())
        return self._index

    def flush(self) -> None:
        for number, entry in self._changed.items():
            self._rows.save("pool", _field(number), entry)
        if self._changed:
            self._rows.save("pool", _INDEX, self._index)
        self._changed = {}

    def _entry(self, delivery: str | None, record: Record) -> StoredLogEntry:
        """Return the delivery's entry, and open one if needed.

        A `delivery` of None always gets a new entry.
        """
        index = self._loaded_index()
        number = next((number for name, number in reversed(index.open) if name == delivery), None)
        entry = None
        if number is not None and number > index.entries - MOST_ENTRIES:
            entry = self._changed.get(number) or self._stored(number)
        if entry is None:
            index.entries += 1
            token, label = (record.sender.token, record.sender.label) if record.sender else (None, None)
            entry = StoredLogEntry(index.entries, record.sent, token, label)
            if delivery is not None:
                index.open = [*index.open, (delivery, entry.number)][-_OPEN_ENTRIES:]
        self._changed[entry.number] = entry
        return entry

    def _stored(self, number: int) -> StoredLogEntry | None:
        entry = self._rows.load("pool", _field(number), StoredLogEntry, None)
        return entry if entry and entry.number == number else None


def _add_step(entry: StoredLogEntry, arrival: int, old: StoredEvent | None, new_revision: int | None) -> None:
    """Record in the entry what an undo needs to reverse one event. `new_revision` is None for a void."""
    if old is not None:
        step = Replacement(arrival, old.revision, new_revision)
        if isinstance(old, StoredInstruction) and new_revision is not None:
            kept = {
                name: value for name, value in json.loads(old.body).items() if name not in PERSONAL_FIELDS
            }
            step = structs.replace(step, old_body=json.dumps(kept).encode())
        entry.replaced.append(step)
    elif new_revision is None:
        return
    elif entry.added and entry.added[-1][1] == arrival:
        entry.added[-1] = entry.added[-1][0], arrival + 1
    else:
        entry.added.append((arrival, arrival + 1))
    if len(entry.added) + len(entry.replaced) > MOST_STEPS:
        entry.is_whole, entry.added, entry.replaced = False, [], []


def _field(number: int) -> bytes:
    return b"log/%d" % (number % MOST_ENTRIES)
