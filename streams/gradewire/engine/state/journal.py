"""A pool's events in order of first arrival. A revision takes the place of the one before it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TypeGuard

from gradewire.engine.state.date_index import DateIndex, Span, span_of
from gradewire.engine.state.rows import Rows
from gradewire.engine.state.schema import Meta, StoredEvent, StoredInstruction
from gradewire.engine.steps import chunks
from gradewire.engine.tables import Request
from gradewire.events.results import Result

PAGE = 32
_MOST_READ_AHEAD = 256
_MOST_DECODED_PAGES = 4096

SEALED = StoredInstruction(None, "sealed", b"{}", b"", voided=True)
"""Holds the place of a result that has been sealed. It is stored as a null."""


def date_of(event: StoredEvent) -> int | None:
    """Return the time to which an event advances the pool's date.

    Only standing ticks and final results do.
    """
    if isinstance(event, StoredInstruction):
        return event.at if event.type == "tick" and not event.voided else None
    return event.at if event.final and not event.voided else None


def is_standing_result(event: StoredEvent) -> TypeGuard[Result]:
    """Whether the event is a final result that has not been voided."""
    return not isinstance(event, StoredInstruction) and event.final and not event.voided


class Journal:
    def __init__(self, rows: Rows, meta: Meta) -> None:
        self._rows = rows
        self._meta = meta
        self._dates = DateIndex(rows)
        self._pages: dict[int, list[StoredEvent]] = {}
        self._changed: dict[int, list[StoredEvent]] = {}
        self._unindexed: set[int] = set()  # Pages that have changed since their dates were indexed.
        self._read_up_to = 0
        self._read_ahead = 1

    def __getitem__(self, arrival: int) -> StoredEvent:
        number, place = divmod(arrival, PAGE)
        page = self._pages.get(number) or self._page(number)
        if place >= len(page):  # A reader has met an event that came after it opened the pool.
            self._rows.forget("journal", _field(number))
            page = self._pages[number] = self._load(number)
        return page[place]

    def instruction(self, arrival: int) -> StoredInstruction:
        event = self[arrival]
        assert isinstance(event, StoredInstruction)
        return event

    def append(self, event: StoredEvent) -> int:
        """Append an event, and return its arrival number."""
        arrival = self._meta.arrivals
        number = arrival // PAGE
        (self._changed.get(number) or self._for_update(number)).append(event)
        self._unindexed.add(number)
        self._meta.arrivals = arrival + 1
        return arrival

    def replace(self, arrival: int, event: StoredEvent) -> None:
        self._for_update(arrival // PAGE)[arrival % PAGE] = event
        self._unindexed.add(arrival // PAGE)

    def fetch(self, arrivals: Iterable[int]) -> None:
        """Read these events' pages in one round trip."""
        self._fetch({arrival // PAGE for arrival in arrivals})

    def requests_for_append(self) -> list[Request]:
        number, filled = divmod(self._meta.arrivals, PAGE)
        return self._rows.request("journal", [_field(number)]) if filled and number not in self._pages else []

    def latest(self) -> int | None:
        """Return the latest time among the standing results and ticks, including the sealed results."""
        self._index_full_pages()
        tail = self._span(self._meta.arrivals // PAGE)
        dates = self._dates.latest(), tail and tail[1], self._meta.latest_removed
        return max((date for date in dates if date is not None), default=None)

    def pages_between(self, start: int, end: int) -> list[tuple[int, int]]:
        """Return the number and earliest date of each page that may hold dates in a period, in order."""
        indexed = dict(self._dates.pages_between(start, end))
        for number in *self._unindexed, self._meta.arrivals // PAGE:
            span = self._span(number)
            if span and span[0] < end and span[1] >= start:
                indexed[number] = span[0]
            else:  # The index is out of date, and the answer must not depend on when it was last written.
                indexed.pop(number, None)
        return sorted(indexed.items())

    def events_in(self, numbers: Iterable[int]) -> Iterator[tuple[int, StoredEvent]]:
        """Yield the events of these pages, with their arrival numbers. Pages are read a few at a time."""
        for some in chunks(numbers, _MOST_READ_AHEAD):
            self._fetch(some)
            pages = [self._page(number)[: self._meta.arrivals - number * PAGE] for number in some]
            yield from chain.from_iterable(map(enumerate, pages, (number * PAGE for number in some)))

    def events(self, first: int = 0) -> Iterator[tuple[int, StoredEvent]]:
        """Iterate over every event from an arrival number on, including the voided and sealed events."""
        return islice(
            self.events_in(range(first // PAGE, -(-self._meta.arrivals // PAGE))), first % PAGE, None
        )

    def results_between(self, start: int, end: int) -> Iterator[Result]:
        """Iterate over the standing, final results from `start` up to `end`, in order of arrival."""
        events = self.events_in(number for number, _ in self.pages_between(start, end))
        return (event for _, event in events if is_standing_result(event) and start <= event.at < end)

    def results_from(self, source: str) -> Iterator[Result]:
        for _, event in self.events_in(self._rows.load("pool", _source_field(source), list[int], [])):
            if not isinstance(event, StoredInstruction) and event.source == source:
                yield event

    def flush(self) -> None:
        self._index_full_pages()
        sources: defaultdict[str | None, set[int]] = defaultdict(set)
        for number, page in self._changed.items():
            self._store(number, page)
            for source in {event.source for event in page if not isinstance(event, StoredInstruction)}:
                sources[source].add(number)
        self._index_sources({source: numbers for source, numbers in sources.items() if source is not None})
        tail = self._meta.arrivals // PAGE
        self._pages = {tail: self._pages[tail]} if tail in self._pages else {}
        self._changed = {}
        self._dates.trim()
        self._read_ahead = 1

    def _for_update(self, number: int) -> list[StoredEvent]:
        page = self._changed[number] = self._pages[number] = self._page(number)
        return page

    def _store(self, number: int, page: list[StoredEvent]) -> None:
        if self._meta.sealed_until is None:
            self._rows.save("journal", _field(number), page)
            return
        stored = [None if event is SEALED else event for event in page]
        if any(stored) or len(stored) < PAGE:
            self._rows.save("journal", _field(number), stored)
        else:
            self._rows.put("journal", _field(number), None)

    def _load(self, number: int) -> list[StoredEvent]:
        page: list[StoredEvent | None] = self._rows.load(
            "journal", _field(number), list[StoredEvent | None], []
        )
        if not page and self._meta.sealed_until is not None:
            return [SEALED] * PAGE
        return [event or SEALED for event in page]

    def _index_sources(self, sources: dict[str, set[int]]) -> None:
        self._rows.fetch("pool", map(_source_field, sources))
        for source, numbers in sources.items():
            known: list[int] = self._rows.load("pool", _source_field(source), list[int], [])
            if not numbers.issubset(known):
                self._rows.save("pool", _source_field(source), sorted(numbers.union(known)))

    def _span(self, number: int) -> Span:
        return span_of([date for date in map(date_of, self._page(number)) if date is not None])

    def _index_full_pages(self) -> None:
        # The last page is left out until it is full, so that most batches need not touch the index.
        self._unindexed.discard(self._meta.arrivals // PAGE)
        if self._unindexed:
            self._dates.update({number: self._span(number) for number in self._unindexed})
            self._unindexed.clear()

    def _page(self, number: int) -> list[StoredEvent]:
        if number * PAGE >= self._meta.arrivals:
            return []
        if number not in self._pages:
            if len(self._pages) > len(self._changed) + _MOST_DECODED_PAGES:
                self._pages = self._changed.copy()
            if not self._rows.has("journal", _field(number)):
                self._read_on_from(number)
            self._pages[number] = self._load(number)
            # Otherwise a pass over the journal would keep every page in memory.
            self._rows.forget("journal", _field(number))
        return self._pages[number]

    def _read_on_from(self, number: int) -> None:
        """Fetch a page and some of the next. The read-ahead doubles while pages are requested in sequence."""
        following = 0 <= number - self._read_up_to < self._read_ahead * 2
        self._read_ahead = min(self._read_ahead * 2, _MOST_READ_AHEAD) if following else 1
        self._read_up_to = number + self._read_ahead
        self._fetch(range(number, self._read_up_to))

    def _fetch(self, numbers: Iterable[int]) -> None:
        lacking = (n for n in numbers if n not in self._pages and n * PAGE < self._meta.arrivals)
        self._rows.fetch("journal", map(_field, lacking))


def _field(number: int) -> bytes:
    return b"%d" % number


def _source_field(source: str) -> bytes:
    return b"source/" + source.encode()
