"""A pool's events in order of first arrival. A revision takes the place of the one before it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from gradewire.engine.rows import Rows
from gradewire.engine.spans import Span, Spans, span_of
from gradewire.engine.stored import Meta, Note, Slot
from gradewire.engine.table import Request
from gradewire.events.results import Game, Result, Session

PAGE = 32
_MOST_READ_AHEAD = 256
_MOST_DECODED_PAGES = 8192


def date_of(slot: Slot) -> int | None:
    """The time that an event gives the pool's date: none if it is voided, running or timeless."""
    if slot.voided:
        return None
    if isinstance(slot, Game):
        return slot.at
    return slot.at if (slot.final if isinstance(slot, Session) else slot.type == "tick") else None


class Journal:
    def __init__(self, rows: Rows, meta: Meta) -> None:
        self._rows = rows
        self._meta = meta
        self._spans = Spans(rows)
        self._pages: dict[int, list[Slot]] = {}
        self._dirty: dict[int, list[Slot]] = {}
        self._unspanned: set[int] = set()
        self._sources: defaultdict[str, set[int]] = defaultdict(set)
        self._read_up_to = 0
        self._read_ahead = 1

    def __getitem__(self, arrival: int) -> Slot:
        return (self._pages.get(arrival // PAGE) or self._page(arrival // PAGE))[arrival % PAGE]

    def note(self, arrival: int) -> Note:
        slot = self[arrival]
        assert isinstance(slot, Note)
        return slot

    def append(self, slot: Slot) -> int:
        arrival = self._meta.arrivals
        number = arrival // PAGE
        if not arrival % PAGE:
            self._pages[number] = []
        elif number not in self._dirty:
            self._page(number)
        self._meta.arrivals = arrival + 1
        self._change(number, slot).append(slot)
        return arrival

    def replace(self, arrival: int, slot: Slot) -> None:
        self._page(arrival // PAGE)
        self._change(arrival // PAGE, slot)[arrival % PAGE] = slot

    def _change(self, number: int, slot: Slot) -> list[Slot]:
        if not isinstance(slot, Note) and slot.source is not None:
            self._sources[slot.source].add(number)
        self._unspanned.add(number)
        page = self._dirty[number] = self._pages[number]
        return page

    def fetch(self, arrivals: Iterable[int]) -> None:
        """Read these events' pages in one go."""
        self._fetch({arrival // PAGE for arrival in arrivals})

    def needs(self) -> list[Request]:
        """What `append` will read."""
        number, filled = divmod(self._meta.arrivals, PAGE)
        return self._rows.request("journal", [_field(number)]) if filled and number not in self._pages else []

    def latest(self) -> int | None:
        self._span_full_pages()
        spanned, tail = self._spans.latest(), self._span(self._meta.arrivals // PAGE)
        return spanned if tail is None else max(tail[1], tail[1] if spanned is None else spanned)

    def results_between(self, start: int, end: int) -> Iterator[Result]:
        """The standing, final results of a period."""
        self._span_full_pages()
        for _, slot in self._slots([*self._spans.pages_between(start, end), self._meta.arrivals // PAGE]):
            if not isinstance(slot, Note) and date_of(slot) is not None and start <= slot.at < end:
                yield slot

    def results_from(self, source: str) -> Iterator[Result]:
        for _, slot in self._slots(self._rows.load("pool", _source_field(source), list[int], [])):
            if not isinstance(slot, Note) and slot.source == source:
                yield slot

    def flush(self) -> None:
        self._span_full_pages()
        for number, page in self._dirty.items():
            self._rows.save("journal", _field(number), page)
        self._rows.fetch("pool", map(_source_field, self._sources))
        for source, numbers in self._sources.items():
            known: list[int] = self._rows.load("pool", _source_field(source), list[int], [])
            if not numbers.issubset(known):
                self._rows.save("pool", _source_field(source), sorted(numbers.union(known)))
        tail = self._meta.arrivals // PAGE
        self._pages = {tail: self._pages[tail]} if tail in self._pages else {}
        self._dirty = {}
        self._sources.clear()
        self._spans.trim()
        self._read_ahead = 1

    def _slots(self, numbers: list[int]) -> Iterator[tuple[int, Slot]]:
        self._fetch(numbers)
        for number in numbers:
            yield from enumerate(self._page(number), number * PAGE)

    def _span(self, number: int) -> Span:
        return span_of([date for date in map(date_of, self._page(number)) if date is not None])

    def _span_full_pages(self) -> None:
        # The last page is left out until it is full, so that most batches need not touch the tree.
        self._unspanned.discard(self._meta.arrivals // PAGE)
        if self._unspanned:
            self._spans.update({number: self._span(number) for number in self._unspanned})
            self._unspanned.clear()

    def _page(self, number: int) -> list[Slot]:
        if number * PAGE >= self._meta.arrivals:
            return []
        if number not in self._pages:
            if len(self._pages) > len(self._dirty) + _MOST_DECODED_PAGES:
                self._pages = self._dirty.copy()
            if not self._rows.has("journal", _field(number)):
                self._read_on_from(number)
            self._pages[number] = self._rows.load("journal", _field(number), list[Slot], [])
        return self._pages[number]

    def _read_on_from(self, number: int) -> None:
        """Read further ahead for as long as the pages asked for follow one another."""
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
