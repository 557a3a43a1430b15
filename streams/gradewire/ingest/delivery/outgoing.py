"""Checked events on their way to a pool, each with the line of the file that it came from."""

import json
import time
from collections.abc import Iterable, Iterator
from itertools import groupby, islice, repeat
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Struct

from gradewire import limits
from gradewire.engine.state.id_index import type_of
from gradewire.events.fields import Kind
from gradewire.events.parse import Record, Refusal, check, check_all, parse_all
from gradewire.events.results import Game, Session
from gradewire.ingest.delivery.report import FileReport, Receipt, Status
from gradewire.ingest.formats import items

CHUNK = 1_000


class OutgoingEvent(Struct, gc=False):
    report: FileReport
    line: int
    record: Record
    content: dict[str, Any] | bytes
    status: Status | None = None
    """What the plan expects. None for an event that is new."""

    def payload(self) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        if isinstance(self.record.item, Refusal):  # It may hold NaN or broken text, which must stay so.
            return json.dumps(self.content).encode()
        return msgspec.json.encode(self.content)

    def pack(self) -> bool:
        """Encode it for good. One that is too large for Kafka is refused here."""
        self.content = self.payload()
        if len(self.content) > limits.RECORD_BYTES:
            size = f"{len(self.content):,} bytes"
            self.close("refused", f"the event has {size}, and the limit is {limits.RECORD_BYTES:,}")
            return False
        return True

    def amend(self, **fields: Any) -> None:
        assert isinstance(self.content, dict)
        self.content |= fields
        self.record = check(self.content, "games", now())

    def close(self, status: Status, reason: str | None = None) -> None:
        item = self.record.item
        if isinstance(item, Game | Session):
            type_: str | None = type_of(item)
        else:
            type_ = None if isinstance(item, Refusal) else item.type
        self.report.add(Receipt(self.line, status, reason, self.record.pool or None, type_, item.id))


def ids_of(chunk: Iterable[OutgoingEvent]) -> list[str]:
    return [outgoing.record.item.id or "" for outgoing in chunk]


def now() -> int:
    return time.time_ns() // 1_000


def outgoing_event(
    report: FileReport, line: int, fields: dict[str, Any], status: Status | None = None
) -> OutgoingEvent:
    return OutgoingEvent(report, line, check(fields, "games", now()), fields, status)


def chunks_of(contents: Iterable[items.FileItem], report: FileReport) -> Iterator[list[OutgoingEvent]]:
    """A file's events, checked. Whatever else it has to say goes into the report."""
    contents = iter(contents)
    while some := list(islice(contents, CHUNK)):
        chunk: list[OutgoingEvent] = []
        for shape, alike in groupby(some, type):
            if shape in (items.RawEvent, items.ParsedEvent):
                for kind, events in groupby(alike, attrgetter("kind")):
                    chunk += _checked(list(events), kind, report)
            else:
                for item in alike:
                    _remark(item, report)
        if chunk:
            yield chunk


def _checked(events: list[Any], kind: Kind, report: FileReport) -> Iterator[OutgoingEvent]:
    if isinstance(events[0], items.RawEvent):
        contents = [event.value for event in events]
        records = parse_all(contents, kind, [now()] * len(events), range(len(events)))
    else:
        contents = [event.fields for event in events]
        for fields in contents:
            if fields.get("type") is None:
                fields["type"] = kind.removesuffix("s")
        records = check_all(contents, kind, now())
    return map(OutgoingEvent, repeat(report), [event.line for event in events], records, contents)


def _remark(item: items.FileItem, report: FileReport) -> None:
    if isinstance(item, items.NotGraded):
        report.not_graded[item.why] = report.not_graded.get(item.why, 0) + 1
        if item.id is None:  # One with an id is sent, and has its own receipt.
            report.add(Receipt(item.line, "not graded", item.text))
    elif isinstance(item, items.FileWarning):
        report.add(Receipt(item.line, "warning", item.text))
    elif isinstance(item, items.FileError):
        report.incomplete |= isinstance(item, items.IncompleteFile)
        report.add(Receipt(item.line, "refused", item.text))
