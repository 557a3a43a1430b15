"""Events on their way to a pool, and the places that they can be taken to."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice, repeat
from operator import attrgetter
from typing import Any, Protocol

import msgspec
from msgspec import Struct

from gradewire import limits
from gradewire.engine.state.id_index import type_of
from gradewire.events.fields import Kind
from gradewire.events.parse import Record, Refusal, check, check_all, parse_all
from gradewire.events.results import Game, Session
from gradewire.ingest.delivery.report import FileReport, Receipt, Status
from gradewire.ingest.formats import items
from gradewire.queries.view import PoolView

CHUNK = 1_000

Progress = Callable[[str, int, int | None], None]
"""Told what is being done, how much of it is done, and how much there is."""


@dataclass(frozen=True)
class Terms:
    """What the sender says beside the files."""

    system: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    running: bool = False
    """Sessions from scoring programs' files are still being played."""


class Parcel(Struct, gc=False):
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


class Destination(Protocol):
    """The running service, or an engine in memory."""

    caveats: list[str]

    @property
    def readable(self) -> bool:
        """Whether `view` can tell what a pool holds."""

    def kind(self, pool: str) -> Kind | None:
        """None for a pool that has had no events."""

    def catch_up(self, pool: str, kind: Kind) -> bool:
        """Wait for what others have sent. Gives whether `view` now shows all of it."""

    def view(self, pool: str, ids: Sequence[str] = ()) -> PoolView | None:
        """`ids` are those that will be looked up, though a worker may be storing them now."""

    def put(self, parcels: Sequence[Parcel], kinds: Mapping[str, Kind]) -> None: ...

    def settle(self, progress: Progress) -> Mapping[bytes, str] | None:
        """Wait for all that was put. Gives the reasons for refusals by payload, or None if none can tell."""


def ids_of(parcels: Iterable[Parcel]) -> list[str]:
    return [parcel.record.item.id or "" for parcel in parcels]


def now() -> int:
    return time.time_ns() // 1_000


def text_encoding(name: str) -> str:
    """Raises ValueError unless Python can read text in it."""
    try:
        b"text".decode(name, errors="ignore")
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is not an encoding, such as cp1250 or koi8-r") from None
    return name


def no_progress(doing: str, done: int, total: int | None) -> None:
    pass


def parcel_of(report: FileReport, line: int, fields: dict[str, Any], status: Status | None = None) -> Parcel:
    return Parcel(report, line, check(fields, "games", now()), fields, status)


def chunks_of(contents: Iterable[items.Item], report: FileReport) -> Iterator[list[Parcel]]:
    """A file's events, checked. Whatever else it has to say goes into the report."""
    contents = iter(contents)
    while some := list(islice(contents, CHUNK)):
        parcels: list[Parcel] = []
        for shape, alike in groupby(some, type):
            if shape in (items.Raw, items.Event):
                for kind, events in groupby(alike, attrgetter("kind")):
                    parcels += _parcels(list(events), kind, report)
            else:
                for item in alike:
                    _remark(item, report)
        if parcels:
            yield parcels


def _parcels(events: list[Any], kind: Kind, report: FileReport) -> Iterator[Parcel]:
    if isinstance(events[0], items.Raw):
        contents = [event.value for event in events]
        records = parse_all(contents, kind, [now()] * len(events), range(len(events)))
    else:
        contents = [event.fields for event in events]
        for fields in contents:
            if fields.get("type") is None:
                fields["type"] = kind.removesuffix("s")
        records = check_all(contents, kind, now())
    return map(Parcel, repeat(report), [event.line for event in events], records, contents)


def _remark(item: items.Item, report: FileReport) -> None:
    if isinstance(item, items.Note):
        report.not_graded[item.why] = report.not_graded.get(item.why, 0) + 1
        if item.id is None:  # One with an id is sent, and has its own receipt.
            report.add(Receipt(item.line, "not graded", item.text))
    elif isinstance(item, items.Doubt):
        report.add(Receipt(item.line, "warning", item.text))
    elif isinstance(item, items.Fault):
        report.incomplete |= isinstance(item, items.Incomplete)
        report.add(Receipt(item.line, "refused", item.text))
