"""The report of each file's and event's outcome. The API returns it as JSON to `send --url`."""

import re
from typing import Literal, NamedTuple, get_args

from msgspec import Struct, field

from gradewire.engine.tables import Outcome
from gradewire.ingest.formats.items import FileError, IncompleteFile, Options, Question
from gradewire.ingest.formats.summary import ReadingSummary
from gradewire.systems.phrases import count

MOST_RECEIPTS = 10_000
"""The most receipts kept for one file, except in a `FullFileReport`. The counts are always complete."""

Status = Literal[
    "rated", "unrated", "running", "replaced", "withdrawn", "applied", "duplicate", "voided", "sent",
    "kept", "not graded", "warning", "refused",
]  # fmt: skip
"""The outcome of an event. "sent" means that the outcome is not known yet.

The last four also describe things that are not events. "kept" is a starting grade that stayed in place of the
file's, "not graded" is a bye or a guest, and "refused" can be a line that could not be read.
"""

_PARTICULARS = re.compile(r"""^[^:]* v [^:]*:|(?<!\w)'.*?'(?!\w)|".*?"|\d+""")  # Players, cells and numbers.
_LINES_LISTED = 5
_STATUSES: dict[str, Status] = {status: status for status in get_args(Status)}
_ORDINARY = frozenset({"rated", "running", "applied", "duplicate", "sent"})


class Receipt(Struct, gc=False):
    line: int  # 0 for the file as a whole.
    status: Status
    reason: str | None = None
    pool: str | None = None
    type: str | None = None
    id: str | None = None
    retry_with: Options | None = None  # The options that the reason suggests.
    needs: str | None = None  # An option that would help, where only the sender knows its value.
    command: str | None = None  # A command that does what the reason suggests. Pages do not show it.


class Remark(NamedTuple):
    """A group of receipts that have the same cause."""

    first: Receipt
    other_lines: list[int]

    @property
    def others(self) -> str:
        """A phrase such as "the same goes for 97 more lines: 3, 4, 5 …". Empty if there are no others."""
        shown = ", ".join(f"{line:,}" for line in self.other_lines[:_LINES_LISTED])
        more = " …" * (len(self.other_lines) > _LINES_LISTED)
        return shown and f"the same goes for {count(len(self.other_lines), 'more line')}: {shown}{more}"


class FileReport(Struct, eq=False):
    name: str
    format: str | None = None
    counts: dict[Status, int] = field(default_factory=dict)
    not_graded: dict[str, int] = field(default_factory=dict)  # By cause, such as "bye" or "guest".
    receipts: list[Receipt] = field(default_factory=list)
    incomplete: bool = False  # Locked, empty or cut short.
    reading: ReadingSummary = field(default_factory=ReadingSummary)
    question: Question | None = None  # If set, nothing was taken from the file.

    def count(self, status: Status, number: int = 1) -> None:
        self.counts[status] = self.counts.get(status, 0) + number

    def add(self, receipt: Receipt) -> None:
        self.count(receipt.status)
        if self._keeps(receipt):
            self.receipts.append(receipt)

    def refuse(self, error: FileError) -> None:
        self.incomplete |= isinstance(error, IncompleteFile)
        self.question = Question(error.text, list(error.answers)) if error.answers else self.question
        self.add(Receipt(error.line, "refused", error.text, needs=error.needs))

    def remarks(self) -> list[Remark]:
        """Return the receipts in order of line. Refusals or warnings with the same cause are grouped."""
        by_cause: dict[object, Remark] = {}
        for number, receipt in enumerate(sorted(self.receipts, key=lambda receipt: receipt.line)):
            if self.question and receipt.reason == self.question.text:
                continue
            is_fault = receipt.line and receipt.status in ("refused", "warning")
            cause = (receipt.status, _PARTICULARS.sub("", receipt.reason or "")) if is_fault else number
            if cause in by_cause:
                by_cause[cause].other_lines.append(receipt.line)
            else:
                by_cause[cause] = Remark(receipt, [])
        return list(by_cause.values())

    def _keeps(self, receipt: Receipt) -> bool:
        return receipt.status not in _ORDINARY and len(self.receipts) < MOST_RECEIPTS

    def place(self, receipt: Receipt) -> str:
        return f"{self.name}:{receipt.line}" if receipt.line else self.name


class FullFileReport(FileReport):
    """A report that keeps every receipt, including those of ordinary events."""

    def _keeps(self, receipt: Receipt) -> bool:
        return True


class DeliveryReport(Struct):
    files: list[FileReport] = field(default_factory=list)
    pools: list[str] = field(default_factory=list)  # The pools that the events named.
    caveats: list[str] = field(default_factory=list)  # What could not be checked or done, and why.

    @property
    def counts(self) -> dict[Status, int]:
        total: dict[Status, int] = {}
        for file in self.files:
            for status, number in file.counts.items():
                total[status] = total.get(status, 0) + number
        return total

    @property
    def failed(self) -> bool:
        return "refused" in self.counts


def status_of(outcome: Outcome) -> Status:
    """Return the status for an outcome. An event that is still waiting in its pool's queue is "sent"."""
    return _STATUSES.get(outcome, "sent")


def summary(counts: dict[Status, int]) -> str:
    """Return a summary such as "970 rated, 10 unrated, 2 warnings"."""
    parts = [
        f"{counts[status]:,} {status}{'s' * (status == 'warning' and counts[status] > 1)}"
        for status in get_args(Status)
        if status in counts
    ]
    return ", ".join(parts) or "nothing to change"
