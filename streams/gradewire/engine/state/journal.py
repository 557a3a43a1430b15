"""A pool's events in order of first arrival. A revision takes the place of the one before it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from gradewire.engine.state.date_index import DateIndex, Span, span_of
from gradewire.engine.state.rows import Rows
from gradewire.engine.state.schema import Meta, StoredEvent, StoredInstruction
from gradewire.engine.tables import Request
from gradewire.events.results import Game, Result, Session

PAGE = 32
_MOST_READ_AHEAD = 256
_MOST_DECODED_PAGES = 8192


def date_of(slot: StoredEvent) -> int | None:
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
        self._spans = DateIndex(rows)
        self._pages: dict[int, list[StoredEvent]] = {}
        self._dirty: dict[int, list[StoredEvent]] = {}
        self._unspanned: set[int] = set()
        self._read_up_to = 0
        self._read_ahead = 1

    def __getitem__(self, arrival: int) -> StoredEvent:
        number, place = divmod(arrival, PAGE)
        page = self._pages.get(number) or self._page(number)
        if place >= len(page):  # A reader has met an event that came after it opened the pool.
            self._rows.forget("journal", _field(number))
            page = self._pages[number] = self._rows.load("journal", _field(number), list[StoredEvent], [])
        return page[place]

    def note(self, arrival: int) -> StoredInstruction:
        slot = self[arrival]
        assert isinstance(slot, StoredInstruction)
        return slot

    def extend(self, slots: Sequence[StoredEvent]) -> int:
        """Gives the first one's arrival number."""
        first, taken = self._meta.arrivals, 0
        while taken < len(slots):
            number, filled = divmod(self._meta.arrivals, PAGE)
            some = slots[taken : taken + PAGE - filled]
            self._change(number).extend(some)
            self._meta.arrivals += len(some)
            taken += len(some)
        return first

    def replace(self, arrival: int, slot: StoredEvent) -> None:
        self._change(arrival // PAGE)[arrival % PAGE] = slot

    def _change(self, number: int) -> list[StoredEvent]:
        self._unspanned.add(number)
        page = self._dirty[number] = self._pages[number] = self._page(number)
        return page

    def fetch(self, arrivals: Iterable[int]) -> None:
        """Read these events' pages in one go."""
        self._fetch({arrival // PAGE for arrival in arrivals})

    def needs(self) -> list[Request]:
        """What `extend` will read."""
        number, filled = divmod(self._meta.arrivals, PAGE)
        return self._rows.request("journal", [_field(number)]) if filled and number not in self._pages else []

    def latest(self) -> int | None:
        self._span_full_pages()
        spanned, tail = self._spans.latest(), self._span(self._meta.arrivals // PAGE)
        return spanned if tail is None else max(tail[1], tail[1] if spanned is None else spanned)

    def results_between(self, start: int, end: int) -> dict[int, Result]:
        """The standing, final results of a period, by arrival number and in its order."""
        tail = self._meta.arrivals // PAGE
        numbers = sorted({*self._spans.pages_between(start, end), *self._unspanned, tail})
        return {
            arrival: slot
            for arrival, slot in self._slots(numbers)
            if (type(slot) is Game or (type(slot) is Session and slot.final))
            and start <= slot.at < end
            and not slot.voided
        }

    def results_from(self, source: str) -> Iterator[Result]:
        for _, slot in self._slots(self._rows.load("pool", _source_field(source), list[int], [])):
            if not isinstance(slot, StoredInstruction) and slot.source == source:
                yield slot

    def flush(self) -> None:
        self._span_full_pages()
        sources: defaultdict[str | None, set[int]] = defaultdict(set)
        for number, page in self._dirty.items():
            self._rows.save("journal", _field(number), page)
            for source in {slot.source for slot in page if not isinstance(slot, StoredInstruction)}:
                sources[source].add(number)
        self._index({source: numbers for source, numbers in sources.items() if source is not None})
        tail = self._meta.arrivals // PAGE
        self._pages = {tail: self._pages[tail]} if tail in self._pages else {}
        self._dirty = {}
        self._spans.trim()
        self._read_ahead = 1

    def _index(self, sources: dict[str, set[int]]) -> None:
        self._rows.fetch("pool", map(_source_field, sources))
        for source, numbers in sources.items():
            known: list[int] = self._rows.load("pool", _source_field(source), list[int], [])
            if not numbers.issubset(known):
                self._rows.save("pool", _source_field(source), sorted(numbers.union(known)))

    def _slots(self, numbers: list[int]) -> Iterator[tuple[int, StoredEvent]]:
        self._fetch(numbers)
        return chain.from_iterable(enumerate(self._page(number), number * PAGE) for number in numbers)

    def _span(self, number: int) -> Span:
        page = self._page(number)
        dates = [slot.at if type(slot) is Game and not slot.voided else date_of(slot) for slot in page]
        return span_of([date for date in dates if date is not None] if None in dates else dates)  # type: ignore[arg-type]

    def _span_full_pages(self) -> None:
        # The last page is left out until it is full, so that most batches need not touch the tree.
        self._unspanned.discard(self._meta.arrivals // PAGE)
        if self._unspanned:
            self._spans.update({number: self._span(number) for number in self._unspanned})
            self._unspanned.clear()

    def _page(self, number: int) -> list[StoredEvent]:
        if number * PAGE >= self._meta.arrivals:
            return []
        if number not in self._pages:
            if len(self._pages) > len(self._dirty) + _MOST_DECODED_PAGES:
                self._pages = self._dirty.copy()
            if not self._rows.has("journal", _field(number)):
                self._read_on_from(number)
            self._pages[number] = self._rows.load("journal", _field(number), list[StoredEvent], [])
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
