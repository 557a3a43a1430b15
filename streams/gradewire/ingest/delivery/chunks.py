"""Validates a file's events in chunks. The reader's warnings, errors and notes go into the file's report."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice, repeat
from operator import attrgetter
from typing import Any

from gradewire.events.fields import Kind
from gradewire.events.models import PlayerEvent
from gradewire.events.odd_dates import date_warning
from gradewire.events.parse import check_all, parse_all
from gradewire.events.results import Result
from gradewire.events.times import format_time, parse_time
from gradewire.ingest.delivery.outgoing import OutgoingEvent, now
from gradewire.ingest.delivery.report import FileReport, Receipt
from gradewire.ingest.formats import items
from gradewire.ingest.formats.describe import describe
from gradewire.ingest.formats.reading import ParsedFile
from gradewire.ingest.formats.summary import ReadingSummary

CHUNK = 1_000
_ACCENTED_NAMES = 3
_DATE_WARNINGS = 3
_EXTRA_FIELDS_NAMED = 20
_AFTER_1970 = parse_time("1971-01-01")


class FileChunks:
    """Yields a file's validated events in chunks, and fills in the report's reading summary.

    It can be iterated only once.
    """

    def __init__(self, file: ParsedFile, report: FileReport) -> None:
        self._file, self._report = file, report
        self._names: dict[str, str] = {}  # The players listed before the first result, by id.
        self._date_warnings = 0
        self._extra_fields: set[str] = set()

    def __iter__(self) -> Iterator[list[OutgoingEvent]]:
        contents = iter(self._file)
        while next_items := list(islice(contents, CHUNK)):
            if chunk := checked(next_items, self._report):
                self._add_to_summary(chunk)
                self._warn_of_odd_dates(chunk)
                self._warn_of_extra_fields(chunk)
                yield chunk

    def _warn_of_extra_fields(self, chunk: list[OutgoingEvent]) -> None:
        for outgoing in (one for one in chunk if one.record.extra_fields):
            new = [name for name in outgoing.record.extra_fields if name not in self._extra_fields]
            if new := new[: _EXTRA_FIELDS_NAMED - len(self._extra_fields)]:
                self._extra_fields.update(new)
                outgoing.warn(f"these fields are not Gradewire's, and have no effect: {', '.join(new)}")

    def _warn_of_odd_dates(self, chunk: list[OutgoingEvent]) -> None:
        warnings = odd_dates_in(chunk) if self._date_warnings < _DATE_WARNINGS else []
        for outgoing, warning in warnings[: _DATE_WARNINGS - self._date_warnings]:
            outgoing.warn(warning)
            self._date_warnings += 1

    def _add_to_summary(self, chunk: list[OutgoingEvent]) -> None:
        summary, events = self._report.reading, [outgoing.record.item for outgoing in chunk]
        results = [event for event in events if isinstance(event, Result)]
        if summary.first_result is None:
            self._names |= _names_in(events)
            summary.first_result = describe(results[0], self._names) if results else None
        if times := [result.at for result in results if result.dated]:
            first, last = (format_time(time)[:10] for time in (min(times), max(times)))
            summary.first_date = min(first, summary.first_date or first)
            summary.last_date = max(last, summary.last_date or last)
        encoding = self._file.encoding
        if encoding and "utf" not in encoding.lower() and len(summary.accented_names) < _ACCENTED_NAMES:
            names = [
                *_names_in(events).values(),
                *(player for result in results for player in result.players),
            ]
            accented = summary.accented_names + [name[:60] for name in names if not name.isascii()]
            summary.encoding, summary.accented_names = encoding, [*dict.fromkeys(accented)][:_ACCENTED_NAMES]


def odd_dates_in(chunk: list[OutgoingEvent]) -> list[tuple[OutgoingEvent, str]]:
    """Return each event whose date looks wrong, with a warning.

    For speed, results dated 1971 or later are not examined here.
    """
    doubtful = (
        one for one in chunk if not isinstance(item := one.record.item, Result) or item.at < _AFTER_1970
    )
    return [(one, warning) for one in doubtful if (warning := date_warning(one.record.item, now()))]


def checked(contents: Iterable[items.FileItem], report: FileReport) -> list[OutgoingEvent]:
    """Validate and return the events among a reader's items. Add the other items to the report."""
    chunk: list[OutgoingEvent] = []
    for shape, alike in groupby(contents, type):
        if shape in (items.RawEvent, items.ParsedEvent):
            for kind, events in groupby(alike, attrgetter("kind")):
                chunk += _outgoing(list(events), kind, report)
        else:
            for item in alike:
                _report_item(item, report)
    return chunk


def _outgoing(events: list[Any], kind: Kind, report: FileReport) -> Iterator[OutgoingEvent]:
    lines = [event.line for event in events]
    if isinstance(events[0], items.RawEvent):
        values = [event.value for event in events]
        records = parse_all(values, kind, [now()] * len(events), range(len(events)))
        return map(OutgoingEvent, repeat(report), lines, records, values)
    contents = [event.fields for event in events]
    for fields in contents:
        if fields.get("type") is None:
            fields["type"] = "match" if "sides" in fields else kind.removesuffix("s")
    return map(OutgoingEvent, repeat(report), lines, check_all(contents, kind, now()), contents, events)


def _report_item(item: items.FileItem, report: FileReport) -> None:
    if isinstance(item, ReadingSummary):
        report.reading.add(item)
    elif isinstance(item, items.NotGraded):
        report.not_graded[item.why] = report.not_graded.get(item.why, 0) + 1
        if item.id is None:  # An item with an id is sent as an event, and gets its receipt later.
            report.add(Receipt(item.line, "not graded", item.text))
    elif isinstance(item, items.RepeatedGame):
        report.add(Receipt(item.line, "duplicate", item.text))
    elif isinstance(item, items.FileWarning):
        report.add(Receipt(item.line, "warning", item.text, retry_with=item.retry_with, needs=item.needs))
    elif isinstance(item, items.FileError):
        report.refuse(item)


def _names_in(events: Iterable[object]) -> dict[str, str]:
    return {event.player: event.name for event in events if isinstance(event, PlayerEvent) and event.name}
