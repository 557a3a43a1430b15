"""The pages that hold timelines.

A timeline's newest page is in its head, and the older ones are in the "pages" table. A page is moved there
when it is full. Corrections then change it in place, so pages vary in length. A page's slot is its place in
its timeline: the head's own page has the last slot.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from itertools import chain, starmap
from struct import pack
from typing import Any

from msgspec import Raw, Struct

from gradewire.engine.state import keys
from gradewire.engine.state.players import field_of
from gradewire.engine.state.rows import Rows, decoder, encode
from gradewire.engine.state.schema import AnyHead, TimelinePage
from gradewire.systems.base import AnySystem

PAGE = 16
_PROBES = 8  # A search reads this many of a timeline's pages in a round trip.

_split_entries = decoder(list[Raw]).decode


class OpenPage(Struct, gc=False):
    """A `TimelinePage` in memory. Its entries are split into a list, but each is still encoded."""

    state: Any
    at: int | None
    keys: bytes
    entries: list[Any]
    index: int
    field: bytes | None = None  # None for a copy of the head's own page.
    is_changed: bool = False  # Whether the next flush stores it. A copy of the head's page is saved at once.


Search = Generator[list[bytes], None, int]
"""A search for a page. It yields the fields that must be fetched next, and returns the page's slot."""


class TimelinePages:
    def __init__(self, rows: Rows, rule: AnySystem) -> None:
        self._rows = rows
        self._open: dict[bytes, OpenPage] = {}
        self.flushes = 0
        """A page that was opened before the latest flush must be opened again."""
        self.use(rule)

    def use(self, rule: AnySystem) -> None:
        self._decode = decoder(TimelinePage[rule.state_type]).decode  # type: ignore[name-defined]

    def __len__(self) -> int:
        return len(self._open)

    def get(self, head: AnyHead, slot: int) -> OpenPage:
        numbers = page_numbers(head)
        if slot == len(numbers):
            index = head_page_index(head)
            return _opened(head.page_state, head.page_at, bytes(head.keys), head.entries, index)
        field = _field(head, numbers[slot])
        return self._open.get(field) or self._load(field, numbers[slot])

    def fetch(self, wanted: Iterable[tuple[AnyHead, int]]) -> None:
        """Read the pages at these slots in one round trip."""
        self._fetch([field for head, slot in wanted for field in _fields(head, [slot])])

    def slots_of_keys(self, wanted: Iterable[tuple[AnyHead, bytes]]) -> list[int]:
        """Return the slot of the page where each key is or would go. The searches share round trips."""
        searches = [
            self._search(head, head.keys[: keys.SIZE] > key, _starts_after_key(key)) for head, key in wanted
        ]
        return self._run(searches)

    def slot_of_index(self, head: AnyHead, index: int) -> int:
        is_older = index < head_page_index(head)
        return self._run([self._search(head, is_older, lambda page: page.index > index)])[0]

    def save(self, head: AnyHead, page: OpenPage) -> None:
        """Save a changed page. If it is the head's own page, the caller must mark the head as changed."""
        if page.field is not None:
            page.is_changed = True
        else:
            head.page_state, head.page_at = page.state, page.at
            head.keys, head.entries = bytearray(page.keys), bytearray().join(page.entries)

    def turn(self, head: AnyHead) -> None:
        """Move the head's page to the table, just before a row is appended."""
        index = head_page_index(head)
        page = TimelinePage(head.page_state, head.page_at, bytes(head.keys), bytes(head.entries), index)
        slot = len(page_numbers(head))
        self._rows.save(
            "pages", _field(head, slot if head.page_ranges is None else _add_number(head, slot)), page
        )
        head.page_state, head.page_at = head.state, head.at
        head.keys, head.entries = bytearray(), bytearray()

    def insert(self, head: AnyHead, slot: int, page: OpenPage) -> None:
        """Add a page before the one at a slot."""
        page.field, page.is_changed = _field(head, _add_number(head, slot)), True
        self._open[page.field] = page

    def remove(self, head: AnyHead, slots: range) -> None:
        numbers = list(page_numbers(head))
        for field in _fields(head, slots):
            self._forget(field)
        del numbers[slots.start : slots.stop]
        head.page_ranges = _as_ranges(numbers)

    def move(self, head: AnyHead, to: AnyHead) -> None:
        """Store a timeline's pages under another subject, whose head is otherwise the same."""
        slots = range(len(page_numbers(head)))
        self.fetch((head, slot) for slot in slots)
        for slot, old, new in zip(slots, _fields(head, slots), _fields(to, slots), strict=True):
            page = self._open[new] = self.get(head, slot)
            page.field, page.is_changed = new, True
            self._forget(old)

    def flush(self) -> None:
        rows = self._rows.changes.rows["pages"]
        for field, page in self._open.items():
            if page.is_changed:
                entries = b"".join(page.entries)
                rows[field] = encode(TimelinePage(page.state, page.at, page.keys, entries, page.index))
            page.entries = []  # A bookmark may outlive its page, and must not hold its entries.
        self._open.clear()
        self.flushes += 1

    def _load(self, field: bytes, number: int) -> OpenPage:
        row = self._rows.get("pages", field)
        if row is None:
            raise LookupError(f"pool {self._rows.pool} lacks page {number} of a timeline")
        self._rows.forget("pages", field)
        stored = self._decode(row)
        index = number * PAGE if stored.index < 0 else stored.index
        page = self._open[field] = _opened(stored.state, stored.at, stored.keys, stored.entries, index)
        page.field = field
        return page

    def _forget(self, field: bytes) -> None:
        self._open.pop(field, None)
        self._rows.put("pages", field, None)

    def _search(self, head: AnyHead, is_older: bool, starts_too_late: Callable[[OpenPage], bool]) -> Search:
        """Find the last page that does not start too late, or else the first page.

        The newest is tried first.
        """
        low, high = 0, len(page_numbers(head))
        if not high or (head.keys and not is_older):
            return high
        probes = range(high - 1, high)
        while high - low > 1:
            yield _fields(head, probes)
            for slot in probes:
                if starts_too_late(self.get(head, slot)):
                    high = slot
                    break
                low = slot
            probes = range(low + 1, high, max(1, (high - low) // _PROBES))
        yield _fields(head, [low])
        return low

    def _run(self, searches: list[Search]) -> list[int]:
        slots, unfinished = [0] * len(searches), dict(enumerate(searches))
        while unfinished:
            fields = []
            for index, search in list(unfinished.items()):
                try:
                    fields += next(search)
                except StopIteration as found:
                    slots[index] = found.value
                    del unfinished[index]
            self._fetch(fields)
        return slots

    def _fetch(self, fields: list[bytes]) -> None:
        if lacking := [field for field in dict.fromkeys(fields) if field not in self._open]:
            self._rows.fetch("pages", lacking)


def page_numbers(head: AnyHead) -> Sequence[int]:
    """Return the numbers of a timeline's pages in the "pages" table, in timeline order."""
    ranges = head.page_ranges
    if ranges is None:
        return range((head.count - 1) // PAGE)
    return range(*ranges[0]) if len(ranges) == 1 else list(chain.from_iterable(starmap(range, ranges)))


def head_page_index(head: AnyHead) -> int:
    """Return the number of rows before the head's own page."""
    return head.count - len(head.keys) // keys.SIZE


def fix_page_numbers(head: AnyHead) -> None:
    """Store the page numbers explicitly in the head.

    Call this before inserting or removing a row, after which the numbers cannot be derived from `head.count`.
    """
    if head.page_ranges is None:
        head.page_ranges = _as_ranges(page_numbers(head))


def _as_ranges(numbers: Iterable[int]) -> tuple[tuple[int, int], ...]:
    ranges: list[tuple[int, int]] = []
    for number in numbers:
        if ranges and ranges[-1][1] == number:
            ranges[-1] = ranges[-1][0], number + 1
        else:
            ranges.append((number, number + 1))
    return tuple(ranges)


def _add_number(head: AnyHead, slot: int) -> int:
    numbers = list(page_numbers(head))
    numbers.insert(slot, max(numbers, default=-1) + 1)
    head.page_ranges = _as_ranges(numbers)
    return numbers[slot]


def _opened(
    state: Any, at: int | None, packed_keys: bytes, entries: bytes | bytearray, index: int
) -> OpenPage:
    # The entries follow one another as MessagePack, and lack only an array's header.
    array = pack(">BH", 0xDC, len(packed_keys) // keys.SIZE) + entries
    return OpenPage(state, at, packed_keys, _split_entries(array), index)


def _starts_after_key(key: bytes) -> Callable[[OpenPage], bool]:
    return lambda page: page.keys[: keys.SIZE] > key


def _fields(head: AnyHead, slots: Iterable[int]) -> list[bytes]:
    numbers = page_numbers(head)
    return [_field(head, numbers[slot]) for slot in slots if slot < len(numbers)]


def _field(head: AnyHead, number: int) -> bytes:
    return b"%d%b" % (number, field_of(head.subject))
