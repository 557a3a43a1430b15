"""Plan, send, wait, and report."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from gradewire.ingest.delivery.fates import Expectations, close_all
from gradewire.ingest.delivery.parcels import Destination, Parcel, Progress, Terms, chunks_of, no_progress
from gradewire.ingest.delivery.plan import Planner
from gradewire.ingest.delivery.report import FileReport, FullFileReport, Report
from gradewire.ingest.formats.items import Event
from gradewire.ingest.formats.reading import Reading

MOST_UNANSWERED = 100_000
_NO_TERMS = Terms()


def deliver(
    readings: Iterable[Reading],
    to: Destination,
    terms: Terms = _NO_TERMS,
    every_event: bool = False,
    progress: Progress = no_progress,
) -> Report:
    """Raises `Unfit` and `ServiceError`."""
    run = _Run(to, terms, progress)
    for reading in readings:
        file = (FullFileReport if every_event else FileReport)(reading.name, reading.format)
        run.report.files.append(file)
        waits, chunks = run.planner.plan(reading, file)
        if waits:
            run.settle()
        for parcels in chunks:
            run.send(parcels)
            progress(f"sending {PurePath(reading.name).name}", reading.position, reading.size)
    return run.finish()


def deliver_events(events: Iterable[dict[str, Any]], to: Destination) -> Report:
    """Events as JSON objects. The report has one file, and a receipt for each with its place from 1."""
    run, file = _Run(to, _NO_TERMS, no_progress), FullFileReport("events", "json")
    run.report.files.append(file)
    numbered = (
        Event(n, event, "sessions" if "pairs" in event else "games") for n, event in enumerate(events, 1)
    )
    for parcels in chunks_of(numbered, file):
        run.send(run.planner.pools.admit(parcels))
    return run.finish()


class _Run:
    def __init__(self, to: Destination, terms: Terms, progress: Progress) -> None:
        self.report = Report()
        self._to, self._progress = to, progress
        self.planner = Planner(to, terms)
        self._expectations = Expectations(to)
        self._unanswered: list[Parcel] = []

    def send(self, parcels: list[Parcel]) -> None:
        self._put(parcels)
        if len(self._unanswered) >= MOST_UNANSWERED:
            self.settle()

    def settle(self) -> None:
        if self._unanswered:
            close_all(self._unanswered, self._to, self._to.settle(self._progress))
            self._unanswered, self._expectations = [], Expectations(self._to)

    def finish(self) -> Report:
        self._put(self.planner.pools.release())
        self.settle()
        for file in self.report.files:
            file.receipts.sort(key=lambda receipt: receipt.line)
        self.report.pools = list(self.planner.pools.kinds)
        self.report.caveats = list(self._to.caveats)
        return self.report

    def _put(self, parcels: list[Parcel]) -> None:
        if parcels := [parcel for parcel in parcels if parcel.pack()]:
            self._expectations.mark(parcels)
            self._to.put(parcels, self.planner.pools.kinds)
            self._unanswered += parcels
