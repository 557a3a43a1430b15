"""Validated events that are ready to send, each with the file and line that it came from."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from gradewire import limits
from gradewire.events.parse import Record, Refusal, check
from gradewire.events.results import Result
from gradewire.ingest.delivery.report import FileReport, Receipt, Status
from gradewire.ingest.formats.items import Options, ParsedEvent


class OutgoingEvent(Struct, gc=False):
    report: FileReport
    line: int
    record: Record
    content: dict[str, Any] | bytes
    parsed: ParsedEvent | None = None
    """The file reader's item, if a reader built this event."""
    status: Status | None = None
    """"withdrawn" or "replaced", for a receipt that should say more than the engine's outcome does."""
    note: str | None = None
    """A description of what the event withdraws or replaces."""

    def payload(self) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        # The content may hold NaN or invalid text, which must be preserved.
        if isinstance(self.record.item, Refusal):
            return json.dumps(self.content).encode()
        return msgspec.json.encode(self.content)

    def pack(self) -> bool:
        """Encode the event as bytes. If it is too large for Kafka, refuse it and return False."""
        self.content = self.payload()
        if len(self.content) > limits.RECORD_BYTES:
            size = f"{len(self.content):,} bytes"
            self.close("refused", f"the event has {size}, and the limit is {limits.RECORD_BYTES:,}")
            return False
        return True

    def amend(self, **fields: Any) -> None:
        """Change some fields, and validate the event again."""
        assert isinstance(self.content, dict)
        self.content |= fields
        self.record = check(self.content, "games", now())

    def close(self, status: Status, reason: str | None = None, retry_with: Options | None = None) -> None:
        """Add the event's receipt to its file's report."""
        item = self.record.item
        type_ = None if isinstance(item, Refusal) else item.type
        self.report.add(
            Receipt(self.line, status, reason, self.record.pool or None, type_, item.id, retry_with)
        )

    def warn(self, text: str, command: str | None = None) -> None:
        self.report.add(Receipt(self.line, "warning", text, command=command))


def outgoing_event(report: FileReport, line: int, fields: dict[str, Any]) -> OutgoingEvent:
    return OutgoingEvent(report, line, check(fields, "games", now()), fields)


def ids_of(chunk: Iterable[OutgoingEvent]) -> list[str]:
    return [outgoing.record.item.id or "" for outgoing in chunk]


def results_of(chunk: Iterable[OutgoingEvent]) -> Iterator[tuple[OutgoingEvent, Result]]:
    return ((outgoing, item) for outgoing in chunk if isinstance(item := outgoing.record.item, Result))


def by_pool(chunk: list[OutgoingEvent]) -> dict[str, list[OutgoingEvent]]:
    if len(pools := {outgoing.record.pool for outgoing in chunk}) == 1:
        return {pools.pop(): chunk}
    groups = defaultdict(list)
    for outgoing in chunk:
        groups[outgoing.record.pool].append(outgoing)
    return groups


def now() -> int:
    """Return the time in microseconds since 1970."""
    return time.time_ns() // 1_000
