"""Each subject's rows in order of key: one for each of its results, set grades and closes.

A row's entry is the rule's own, None where the result did not count, or a packed `Start` for a set grade.
Rows are only ever appended or cut from the end, so every page but the head's holds exactly PAGE of them.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct, msgpack

from gradewire.engine.state import keys
from gradewire.engine.state.players import Players, field_of
from gradewire.engine.state.prediction_stats import PredictionStats
from gradewire.engine.state.rows import Rows, decoder
from gradewire.engine.state.schema import AnyHead, Page
from gradewire.systems.base import AnySystem, Start, Subject
from gradewire.systems.rulebook import Rulebook

PAGE = 16

_encode_into = msgpack.Encoder().encode_into


class Place(Struct, gc=False):
    """A timeline just before some key."""

    index: int
    state: Any
    at: int | None
    has_row: bool = False  # With exactly that key.
    entry: Any = None


class Step(Struct, gc=False):
    """A row that counts, and what it did."""

    index: int
    key: bytes
    before: Any
    after: Any


def applied(rule: AnySystem, state: Any, entry: Any, at: int) -> Any:
    if isinstance(entry, bytes):
        return rule.reset(state, decoder(Start).decode(entry), at)
    return rule.add(state, entry)


class Timelines:
    def __init__(self, rows: Rows, roster: Players, tally: PredictionStats, rulebook: Rulebook) -> None:
        self._rows = rows
        self._dirty = roster.dirty
        self._tally = tally
        self._read: dict[Subject, list[Page[Any]]] = {}  # The full pages, from some page to the last.
        self.before: dict[Subject, Any] | None = None
        """If set, it is given each subject's state before the last row that was added."""
        self.use(rulebook)

    def use(self, rulebook: Rulebook) -> None:
        rule = rulebook.base
        self._rulebook = rulebook
        self._page_type = Page[rule.state_type]  # type: ignore[name-defined]
        self._decode_entries = decoder(list[rule.entry_type | bytes | None]).decode  # type: ignore[name-defined]

    def append(self, head: AnyHead, key: bytes, at: int, rule: AnySystem, before: Any, entry: Any) -> None:
        """Add a row after the last. `before` is the head's state, or its starting state if it has none."""
        count = head.count
        if not count % PAGE and count:
            self._turn_page(head)
        head.count = count + 1
        head.last = key
        head.keys += key
        _encode_into(entry, head.entries, -1)
        self._dirty[head.subject] = head
        if entry is None:
            return
        if head.state is None:
            head.origin = before
        if self.before is not None:
            self.before[head.subject] = before
        head.at = at
        if type(entry) is bytes:
            head.state = applied(rule, before, entry, at)
            return
        head.state = rule.add(before, entry)
        if forecast := rule.forecast(entry):
            self._tally.count(forecast, at, 1)

    def place(self, head: AnyHead, key: bytes) -> Place:
        if head.last < key:
            return Place(head.count, head.state, head.at)
        number, pages = self._pages_from(head, key)
        return self._place_in(head, number, pages[0], key)

    def cut(self, head: AnyHead, key: bytes) -> bytes:
        """Remove the rows from a key on. Gives their keys, packed."""
        if head.last < key:
            return b""
        # The page before is needed too if the cut falls on a page's first row, as the head is never empty.
        number, pages = self._pages_from(head, key, strictly_before=True)
        place = self._place_in(head, number, pages[0], key)
        kept = place.index - number * PAGE
        packed = b"".join(page.keys for page in pages)
        entries = [entry for page in pages for entry in self._entries(page)]
        self._take_back(packed[kept * keys.SIZE :], entries[kept:])
        for full in range(number, number + len(pages) - 1):
            self._rows.put("pages", _field(head, full), None)
        head.count, head.state, head.at = place.index, place.state, place.at
        head.origin = None if place.state is None else head.origin
        head.page_state, head.page_at = pages[0].state, pages[0].at
        head.keys, head.entries = bytearray(packed[: kept * keys.SIZE]), bytearray()
        head.last = bytes(head.keys[-keys.SIZE :])
        for entry in entries[:kept]:
            _encode_into(entry, head.entries, -1)
        self._read.pop(head.subject, None)
        self._dirty[head.subject] = head
        return packed[kept * keys.SIZE :]

    def rows(self, head: AnyHead, since: bytes = keys.BEGINNING) -> list[tuple[bytes, Any]]:
        """Keys and entries."""
        pages = self._pages_from(head, since)[1]
        rows = (row for page in pages for row in zip(keys.split(page.keys), self._entries(page), strict=True))
        return [row for row in rows if row[0] >= since]

    def keys_of(self, head: AnyHead) -> Iterator[bytes]:
        """From the first on, reading a page only when it is reached."""
        for number in range(_full_pages(head)):
            yield from keys.split(self._load(head, number).keys)
        yield from keys.split(bytes(head.keys))

    def steps(self, head: AnyHead, start: int, end: int) -> Iterator[Step]:
        """The rows that count, among those with indexes from `start` up to `end`."""
        numbers = range(start // PAGE, -(-min(end, head.count) // PAGE))
        self._rows.fetch("pages", (_field(head, n) for n in numbers if n < _full_pages(head)))
        for number in numbers:
            page = self._load(head, number) if number < _full_pages(head) else _last_page(head)
            yield from (step for step in self._fold(head, number, page) if start <= step.index < end)

    def fetch(self, heads: Iterable[AnyHead], key: bytes) -> None:
        """Read back to the last page that starts before a key, for many subjects in few goes."""
        short = [head for head in heads if self._is_short(head, key)]
        stride = 2
        while short:
            wanted = []
            for head in short:
                unread = _full_pages(head) - len(self._read.setdefault(head.subject, []))
                wanted.append(range(0 if key == keys.BEGINNING else max(0, unread - stride), unread))
            ranges = list(zip(short, wanted, strict=True))
            self._rows.fetch("pages", (_field(head, n) for head, numbers in ranges for n in numbers))
            for head, numbers in ranges:
                self._read[head.subject][:0] = [self._load(head, number) for number in numbers]
            short = [head for head in short if self._is_short(head, key)]
            stride *= 4

    def end_batch(self) -> None:
        self._read.clear()

    def _is_short(self, head: AnyHead, key: bytes) -> bool:
        read = self._read.get(head.subject, ())
        return len(read) < _full_pages(head) and (read[0].keys if read else head.keys)[: keys.SIZE] >= key

    def _pages_from(
        self, head: AnyHead, key: bytes, strictly_before: bool = False
    ) -> tuple[int, list[Page[Any]]]:
        """The pages from the one that would hold a key, and that one's number."""
        self.fetch([head], key)
        pages = [*self._read.get(head.subject, ()), _last_page(head)]
        search = bisect_left if strictly_before else bisect_right
        first = max(0, search(pages, key, key=lambda page: page.keys[: keys.SIZE]) - 1)
        return _full_pages(head) + 1 - len(pages) + first, pages[first:]

    def _place_in(self, head: AnyHead, number: int, page: Page[Any], key: bytes) -> Place:
        place = Place(number * PAGE, page.state, page.at)
        for found, entry in zip(keys.split(page.keys), self._entries(page), strict=True):
            if found >= key:
                place.has_row, place.entry = found == key, entry
                break
            place.index += 1
            if entry is not None:
                place.at = keys.unpack(found)[0]
                place.state = applied(
                    self._rulebook.at(place.at), place.state or head.origin, entry, place.at
                )
        return place

    def _fold(self, head: AnyHead, number: int, page: Page[Any]) -> Iterator[Step]:
        state = page.state or head.origin
        rows = zip(keys.split(page.keys), self._entries(page), strict=True)
        for index, (key, entry) in enumerate(rows, number * PAGE):
            if entry is not None:
                at = keys.unpack(key)[0]
                before, state = state, applied(self._rulebook.at(at), state, entry, at)
                yield Step(index, key, before, state)

    def _take_back(self, packed: bytes, entries: list[Any]) -> None:
        forecast_of, count = self._rulebook.base.forecast, self._tally.count
        for at, entry in zip(keys.times(packed), entries, strict=True):
            if entry is not None and type(entry) is not bytes and (forecast := forecast_of(entry)):
                count(forecast, at, -1)

    def _turn_page(self, head: AnyHead) -> None:
        self._rows.save("pages", _field(head, _full_pages(head)), _last_page(head))
        self._read.pop(head.subject, None)
        head.page_state, head.page_at = head.state, head.at
        head.keys, head.entries = bytearray(), bytearray()

    def _load(self, head: AnyHead, number: int) -> Page[Any]:
        page: Page[Any] | None = self._rows.load("pages", _field(head, number), self._page_type, None)
        if page is None:
            raise LookupError(f"pool {self._rows.pool} lacks page {number} of a timeline")
        return page

    def _entries(self, page: Page[Any]) -> list[Any]:
        array_header = b"\xdc\x00%c" % (len(page.keys) // keys.SIZE)
        entries: list[Any] = self._decode_entries(array_header + page.entries)
        return entries


def _full_pages(head: AnyHead) -> int:
    return max(0, head.count - 1) // PAGE


def _last_page(head: AnyHead) -> Page[Any]:
    return Page(head.page_state, head.page_at, bytes(head.keys), bytes(head.entries))


def _field(head: AnyHead, number: int) -> bytes:
    return b"%d%b" % (number, field_of(head.subject))
