"""What became of each file and event, for their sender. It travels as JSON from the API to `send --url`."""

from typing import Literal, get_args

from msgspec import Struct, field

from gradewire.engine.tables import Outcome
from gradewire.ingest.formats.summary import ReadingSummary

MOST_RECEIPTS = 10_000
"""For one file, unless every event's is asked for. The counts are always whole."""

Status = Literal[
    "rated", "unrated", "running", "replaced", "withdrawn", "applied", "duplicate", "voided", "sent",
    "kept", "not graded", "warning", "refused",
]  # fmt: skip
"""What became of an event. "sent" is all that is known of one that nobody has answered for.

The last line also serves for what is no event: a starting grade that was "kept" in place of the file's,
a bye or a guest that is "not graded", a "warning", and a line that is "refused" for being unreadable.
"""

_ORDINARY = frozenset({"rated", "running", "applied", "duplicate", "sent"})


class Receipt(Struct, gc=False):
    line: int  # 0 for the file as a whole.
    status: Status
    reason: str | None = None
    pool: str | None = None
    type: str | None = None
    id: str | None = None
    retry_with: dict[str, str | bool] | None = None  # What the reason suggests, by its name in an upload.


class FileReport(Struct, eq=False):
    name: str
    format: str | None = None
    counts: dict[Status, int] = field(default_factory=dict)
    not_graded: dict[str, int] = field(default_factory=dict)  # By cause, such as "bye" or "guest".
    receipts: list[Receipt] = field(default_factory=list)
    incomplete: bool = False  # Locked, empty or cut short.
    reading: ReadingSummary = field(default_factory=ReadingSummary)

    def count(self, status: Status, number: int = 1) -> None:
        self.counts[status] = self.counts.get(status, 0) + number

    def add(self, receipt: Receipt) -> None:
        self.count(receipt.status)
        if self._keeps(receipt):
            self.receipts.append(receipt)

    def _keeps(self, receipt: Receipt) -> bool:
        return receipt.status not in _ORDINARY and len(self.receipts) < MOST_RECEIPTS

    def place(self, receipt: Receipt) -> str:
        return f"{self.name}:{receipt.line}" if receipt.line else self.name


class FullFileReport(FileReport):
    """Keeps receipts for the events that need no second look, too."""

    def _keeps(self, receipt: Receipt) -> bool:
        return True


class DeliveryReport(Struct):
    files: list[FileReport] = field(default_factory=list)
    pools: list[str] = field(default_factory=list)  # Those that the events named.
    caveats: list[str] = field(default_factory=list)  # What could not be told or done, and why.

    @property
    def counts(self) -> dict[Status, int]:
        total: dict[Status, int] = {}
        for file in self.files:
            for status, count in file.counts.items():
                total[status] = total.get(status, 0) + count
        return total

    @property
    def failed(self) -> bool:
        return "refused" in self.counts


def status_of(outcome: Outcome) -> Status:
    """Of an event that waits in its pool, no more is known than that it was sent."""
    return "sent" if outcome == "waiting" or outcome == "slice" else outcome


def summary(counts: dict[Status, int]) -> str:
    """Such as "970 rated, 10 unrated, 2 warnings"."""
    parts = [
        f"{counts[status]:,} {status}{'s' * (status == 'warning' and counts[status] > 1)}"
        for status in get_args(Status)
        if status in counts
    ]
    return ", ".join(parts) or "nothing to change"
