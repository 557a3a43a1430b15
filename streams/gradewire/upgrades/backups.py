"""Reads a backup of format 2, which holds each pool's events where later backups hold its rows."""

import json

import msgspec

from gradewire.engine.restoring import Row, new_pool_status
from gradewire.engine.tables import Part
from gradewire.events.fields import Kind
from gradewire.events.parse import Refusal, check
from gradewire.events.results import Result, to_event
from gradewire.events.sender import Sender
from gradewire.events.times import LATEST
from gradewire.systems import DEFAULT_SYSTEM
from gradewire.upgrades.events import as_understood
from gradewire.upgrades.routing import SealKeeper


class OldEvent(msgspec.Struct, gc=False):
    pool: str
    kind: Kind
    event: msgspec.Raw
    sent_ms: int = -1
    sender: Sender | None = None
    format: int = 2


class OldBackupReader:
    def __init__(self) -> None:
        self._pools: set[str] = set()
        self._seals = SealKeeper()

    def read(self, text: bytes) -> tuple[list[tuple[str, Part, list[Row]]], OldEvent]:
        """Return the rows that create the line's pool, if the pool is new, and the line's event.

        Raises ValueError if the line is not valid.
        """
        line = msgspec.json.decode(text, type=OldEvent)
        fields = msgspec.json.decode(line.event, type=dict)
        # Release 2 backed up only the events that it had accepted, and wrote even release 1's in format 2.
        understood = as_understood(fields, line.kind, 2, DEFAULT_SYSTEM[line.kind])
        if understood != fields:
            line.event = msgspec.Raw(json.dumps(understood).encode())
        record = check(understood, line.kind, line.sent_ms * 1000 if line.sent_ms >= 0 else LATEST)
        if isinstance(record.item, Refusal):
            raise ValueError(record.item.reason)
        if record.pool != line.pool:
            raise ValueError("the event is for another pool than its line")
        if line.sent_ms >= 0 and (sent := self._seals.timestamp_for(record)) != record.sent:
            line.sent_ms = sent // 1000
            # An undated result would otherwise take its date from the changed timestamp.
            if isinstance(record.item, Result) and not record.item.dated:
                line.event = msgspec.Raw(json.dumps(to_event(record.item, line.pool)).encode())
        is_first = line.pool not in self._pools
        self._pools.add(line.pool)
        return [(line.pool, "pool", [new_pool_status(line.kind)])] if is_first else [], line
