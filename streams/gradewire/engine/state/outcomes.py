"""The outcome of each event in the latest deliveries, which is kept for the senders to read."""

from collections import defaultdict
from collections.abc import Callable

from gradewire import limits
from gradewire.engine.state.rows import Rows
from gradewire.engine.state.schema import Meta
from gradewire.engine.tables import Outcome
from gradewire.events.sender import Sender

_PAGE = 1024

OutcomePage = dict[int, tuple[Outcome, str | None]]
"""An outcome and any reason for it, by the event's index in its delivery."""


class Outcomes:
    """Stores outcomes in pages. A queue lists the pages, and the oldest is removed once the queue is full."""

    def __init__(self, rows: Rows, meta: Meta) -> None:
        self._rows = rows
        self._meta = meta
        self._new: defaultdict[bytes, OutcomePage] = defaultdict(dict)

    def add(self, sender: Sender, outcome: Outcome, reason: str | None) -> None:
        self._new[_field(sender.delivery, sender.index)][sender.index] = outcome, reason

    def of(self, delivery: str, indexes: list[int]) -> OutcomePage:
        """Return the outcomes of a delivery's events at these indexes. An unknown outcome is left out."""
        fields = {_field(delivery, index) for index in indexes}
        self._rows.fetch("pool", fields)
        found = {index: answer for field in fields for index, answer in self._page(field).items()}
        return {index: found[index] for index in indexes if index in found}

    def reword(self, numbers: range, reworded: Callable[[str | None], str | None]) -> None:
        """Change the reasons in the pages at some places of the queue."""
        places = [_queue_field(number) for number in numbers]
        self._rows.fetch("pool", places)
        fields = [field for place in places if (field := self._rows.get("pool", place))]
        self._rows.fetch("pool", fields)
        for field in fields:
            page = self._page(field)
            changed = {index: (outcome, reworded(reason)) for index, (outcome, reason) in page.items()}
            if changed != page:
                self._rows.save("pool", field, changed)

    def flush(self) -> None:
        rows, first = self._rows, self._meta.outcome_pages
        places = [_queue_field(number) for number in range(first, first + len(self._new))]
        rows.fetch("pool", [*self._new, *places])
        for field, answers in self._new.items():
            if rows.get("pool", field) is None:
                place = _queue_field(self._meta.outcome_pages)
                if oldest := rows.get("pool", place):
                    rows.put("pool", oldest, None)
                rows.put("pool", place, field)
                self._meta.outcome_pages += 1
            rows.save("pool", field, self._page(field) | answers)
        self._new.clear()

    def _page(self, field: bytes) -> OutcomePage:
        return self._rows.load("pool", field, OutcomePage, {})


def _field(delivery: str, index: int) -> bytes:
    return b"outcomes/%d/%b" % (index // _PAGE, delivery.encode())


def _queue_field(number: int) -> bytes:
    return b"outcome-queue/%d" % (number % limits.OUTCOME_PAGES)
