"""What became of each file and event, for their sender. It travels as JSON from the API to `send --url`."""

import re
from typing import Literal, NamedTuple, get_args

from msgspec import Struct, field

from gradewire.engine.tables import Outcome
from gradewire.ingest.formats.items import FileError, IncompleteFile, Options, Question
from gradewire.ingest.formats.summary import ReadingSummary
from gradewire.systems.phrases import count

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
    """The receipts that have one cause."""

    first: Receipt
    other_lines: list[int]

    @property
    def others(self) -> str:
        """Such as "the same goes for 97 more lines: 3, 4, 5 …". Empty if there are none."""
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
    question: Question | None = None  # While there is one, nothing has been taken from the file.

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
        """The receipts in order of line, with the refusals or warnings that have one cause taken together."""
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
            for status, number in file.counts.items():
                total[status] = total.get(status, 0) + number
        return total

    @property
    def failed(self) -> bool:
        return "refused" in self.counts


def status_of(outcome: Outcome) -> Status:
    """Of an event that waits in its pool, no more is known than that it was sent."""
    return _STATUSES.get(outcome, "sent")


def summary(counts: dict[Status, int]) -> str:
    """Such as "970 rated, 10 unrated, 2 warnings"."""
    parts = [
        f"{counts[status]:,} {status}{'s' * (status == 'warning' and counts[status] > 1)}"
        for status in get_args(Status)
        if status in counts
    ]
    return ", ".join(parts) or "nothing to change"
