"""Runs a delivery: plans the events, sends them, waits for the workers, and writes the report."""

from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from gradewire import limits
from gradewire.events.fields import Kind
from gradewire.events.parse import clip
from gradewire.events.sender import Sender
from gradewire.ingest.delivery.chunks import checked
from gradewire.ingest.delivery.destination import Destination
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.delivery.outgoing import OutgoingEvent
from gradewire.ingest.delivery.plan import Planner
from gradewire.ingest.delivery.pools import new_id
from gradewire.ingest.delivery.receipts import write_receipts
from gradewire.ingest.delivery.report import DeliveryReport, FileReport, FullFileReport
from gradewire.ingest.formats.items import ParsedEvent
from gradewire.ingest.formats.reading import ParsedFile
from gradewire.ingest.progress import Progress, no_progress
from gradewire.queries.change_log import holds_only_an_undone_file

MOST_UNANSWERED = 100_000
_MOST_UNANSWERED_FILES = 1_000  # A pool stores the outcomes of a limited number of deliveries.
_NO_OPTIONS = SendOptions()


def deliver(
    files: Iterable[ParsedFile],
    to: Destination,
    options: SendOptions = _NO_OPTIONS,
    every_event: bool = False,
    progress: Progress = no_progress,
) -> DeliveryReport:
    """Send the files' events to `to`, wait for their outcomes, and return the report.

    With `every_event`, the report keeps a receipt for ordinary events too. Raises `UnsuitableSystemError` and
    `ServiceError`.
    """
    run = _DeliveryRun(to, options, progress)
    for number, file in enumerate(files, 1):
        if file.options.pool and file.options.pool not in run.planner.pools.kinds:
            _free_mistaken_pool(file.options.pool, file.kind, to)
        report = (FullFileReport if every_event else FileReport)(file.name, file.format)
        run.begin(report, PurePath(file.name).name)
        must_wait, chunks = run.planner.plan(file, report)
        if must_wait or number % _MOST_UNANSWERED_FILES == 0:
            run.settle()
        for chunk in chunks:
            run.send(chunk)
            progress(f"sending {PurePath(file.name).name}", file.position, file.size)
    return run.finish()


def deliver_events(
    events: Iterable[dict[str, Any]],
    to: Destination,
    label: str | None = None,
    progress: Progress = no_progress,
) -> DeliveryReport:
    """Send events that are given as JSON objects, and return the report.

    The report has one file, with a receipt for each event. A receipt's line is the event's position, from 1.
    `label` names the delivery in the pool's log of changes. Events with no label count as a program's stream.
    """
    run, report = _DeliveryRun(to, _NO_OPTIONS, progress), FullFileReport(label or "events", "json")
    run.begin(report, label)
    numbered = (
        ParsedEvent(n, event, "sessions" if "pairs" in event else "games")
        for n, event in enumerate(events, 1)
    )
    run.send(run.planner.pools.admit(checked(numbered, report)))
    return run.finish()


def _free_mistaken_pool(pool: str, kind: Kind | None, to: Destination) -> None:
    """Delete the pool if it has the wrong kind for a new file, and has only ever held an undone file."""
    view = to.view(pool) if kind else None
    if view and view.kind != kind and to.catch_up(pool, view.kind):
        view = to.view(pool)
        if view and holds_only_an_undone_file(view):
            # A preview and its confirmation must make the same id.
            id_ = f"delete-undone-{view.status.deleted_at}"
            deliver_events([{"type": "delete", "pool": pool, "id": id_}], to, "an undone first file")


class _DeliveryRun:
    def __init__(self, to: Destination, options: SendOptions, progress: Progress) -> None:
        self.report = DeliveryReport()
        self.planner = Planner(to, options)
        self._to, self._progress = to, progress
        self._unanswered: list[OutgoingEvent] = []
        self._sent: Counter[FileReport] = Counter()
        self._labels: dict[FileReport, str | None] = {}
        self._deliveries: dict[FileReport, str] = {}

    def begin(self, report: FileReport, label: str | None) -> None:
        self.report.files.append(report)
        self._deliveries[report] = new_id("delivery")
        self._labels[report] = label and clip(label)[: limits.TEXT_CHARS]

    def send(self, chunk: list[OutgoingEvent]) -> None:
        if chunk := [outgoing for outgoing in chunk if outgoing.pack()]:
            for outgoing in chunk:
                outgoing.record.sender = self._next_sender(outgoing.report)
            self._to.put(chunk, self.planner.pools.kinds)
            self._unanswered += chunk
        if len(self._unanswered) >= MOST_UNANSWERED:
            self.settle()

    def settle(self) -> None:
        """Wait for the outcomes of the events sent so far, and write their receipts."""
        if self._unanswered:
            write_receipts(self._unanswered, self._to, self._to.settle(self._progress))
            self._unanswered = []

    def finish(self) -> DeliveryReport:
        self.send(self.planner.finish())
        self.settle()
        for file in self.report.files:
            file.receipts.sort(key=lambda receipt: receipt.line)
        self.report.pools = list(self.planner.pools.kinds)
        self.report.caveats = list(self._to.caveats)
        return self.report

    def _next_sender(self, report: FileReport) -> Sender:
        """Return the sender header of a file's next event.

        Each file has its own delivery id, so that it can be undone separately.
        """
        self._sent[report] += 1
        return Sender(self._deliveries[report], self._sent[report] - 1, self._to.token, self._labels[report])
