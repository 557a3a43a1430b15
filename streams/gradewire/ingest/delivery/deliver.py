"""Plan, send, wait, and report."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from gradewire.ingest.delivery.destination import Destination
from gradewire.ingest.delivery.fates import Expectations, close_all
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.delivery.outgoing import OutgoingEvent, chunks_of
from gradewire.ingest.delivery.plan import Planner
from gradewire.ingest.delivery.report import DeliveryReport, FileReport, FullFileReport
from gradewire.ingest.formats.items import ParsedEvent
from gradewire.ingest.formats.reading import ParsedFile
from gradewire.ingest.progress import Progress, no_progress

MOST_UNANSWERED = 100_000
_NO_OPTIONS = SendOptions()


def deliver(
    readings: Iterable[ParsedFile],
    to: Destination,
    options: SendOptions = _NO_OPTIONS,
    every_event: bool = False,
    progress: Progress = no_progress,
) -> DeliveryReport:
    """Raises `Unfit` and `ServiceError`."""
    run = _Run(to, options, progress)
    for reading in readings:
        file = (FullFileReport if every_event else FileReport)(reading.name, reading.format)
        run.report.files.append(file)
        waits, chunks = run.planner.plan(reading, file)
        if waits:
            run.settle()
        for chunk in chunks:
            run.send(chunk)
            progress(f"sending {PurePath(reading.name).name}", reading.position, reading.size)
    return run.finish()


def deliver_events(events: Iterable[dict[str, Any]], to: Destination) -> DeliveryReport:
    """Events as JSON objects. The report has one file, and a receipt for each with its place from 1."""
    run, file = _Run(to, _NO_OPTIONS, no_progress), FullFileReport("events", "json")
    run.report.files.append(file)
    numbered = (
        ParsedEvent(n, event, "sessions" if "pairs" in event else "games")
        for n, event in enumerate(events, 1)
    )
    for chunk in chunks_of(numbered, file):
        run.send(run.planner.pools.admit(chunk))
    return run.finish()


class _Run:
    def __init__(self, to: Destination, options: SendOptions, progress: Progress) -> None:
        self.report = DeliveryReport()
        self._to, self._progress = to, progress
        self.planner = Planner(to, options)
        self._expectations = Expectations(to)
        self._unanswered: list[OutgoingEvent] = []

    def send(self, chunk: list[OutgoingEvent]) -> None:
        self._put(chunk)
        if len(self._unanswered) >= MOST_UNANSWERED:
            self.settle()

    def settle(self) -> None:
        if self._unanswered:
            close_all(self._unanswered, self._to, self._to.settle(self._progress))
            self._unanswered, self._expectations = [], Expectations(self._to)

    def finish(self) -> DeliveryReport:
        self._put(self.planner.pools.release())
        self.settle()
        for file in self.report.files:
            file.receipts.sort(key=lambda receipt: receipt.line)
        self.report.pools = list(self.planner.pools.kinds)
        self.report.caveats = list(self._to.caveats)
        return self.report

    def _put(self, chunk: list[OutgoingEvent]) -> None:
        if chunk := [outgoing for outgoing in chunk if outgoing.pack()]:
            self._expectations.mark(chunk)
            self._to.put(chunk, self.planner.pools.kinds)
            self._unanswered += chunk
