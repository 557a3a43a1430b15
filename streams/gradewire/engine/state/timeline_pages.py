"""The pages that hold timelines.

A timeline's newest page is in its head, and the older ones are in the "pages" table. A page is moved there
when it is full. Corrections then change it in place, so pages vary in length. A page's slot is its place in
its timeline: the head's own page has the last slot.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from itertools import chain, starmap
from typing import Any

from gradewire.engine.state import keys
from gradewire.engine.state.players import field_of
from gradewire.engine.state.rows import Rows, encode
from gradewire.engine.state.schema import AnyHead, TimelinePage
from gradewire.systems.base import AnySystem

PAGE = 16
_PROBES = 8  # A search reads this many of a timeline's pages in a round trip.

Page = TimelinePage[Any]
Search = Generator[list[bytes], None, int]
"""Yields the fields that it needs to have read, and returns a slot."""


class TimelinePages:
    def __init__(self, rows: Rows, rule: AnySystem) -> None:
        self._rows = rows
        self._decoded: dict[bytes, Page] = {}
        self._changed: dict[bytes, Page] = {}
        self.use(rule)

    def use(self, rule: AnySystem) -> None:
        self._type = TimelinePage[rule.state_type]  # type: ignore[name-defined]

    def get(self, head: AnyHead, slot: int) -> Page:
        numbers = page_numbers(head)
        if slot == len(numbers):
            return _newest_page(head)
        field = _field(head, numbers[slot])
        page = self._decoded.get(field)
        if page is None:
            page = self._rows.load("pages", field, self._type, None)
            if page is None:
                raise LookupError(f"pool {self._rows.pool} lacks page {numbers[slot]} of a timeline")
            if page.index < 0:
                page.index = numbers[slot] * PAGE
            self._decoded[field] = page
        return page

    def fetch(self, wanted: Iterable[tuple[AnyHead, int]]) -> None:
        """Read the pages at these slots in one round trip."""
        self._fetch([field for head, slot in wanted for field in _fields(head, [slot])])

    def slots_of_keys(self, wanted: Iterable[tuple[AnyHead, bytes]]) -> list[int]:
        """The slot of the page where each key is or would go. The searches share their round trips."""
        return self._run([self._search(head, _starts_after_key(key)) for head, key in wanted])

    def slot_of_index(self, head: AnyHead, index: int) -> int:
        return self._run([self._search(head, lambda page: page.index > index)])[0]

    def save(self, head: AnyHead, slot: int, page: Page) -> None:
        """The caller marks the head as changed if this is its own page."""
        numbers = page_numbers(head)
        if slot < len(numbers):
            field = _field(head, numbers[slot])
            self._decoded[field] = self._changed[field] = page
        else:
            head.page_state, head.page_at = page.state, page.at
            head.keys, head.entries = bytearray(page.keys), bytearray(page.entries)

    def turn(self, head: AnyHead) -> None:
        """Move the head's page to the table, just before a row is appended."""
        page = _newest_page(head)
        if head.page_ranges is None:
            field = _field(head, len(page_numbers(head)))
            self._changed[field] = self._decoded[field] = page
        else:
            self.insert(head, len(page_numbers(head)), page)
        head.page_state, head.page_at = head.state, head.at
        head.keys, head.entries = bytearray(), bytearray()

    def insert(self, head: AnyHead, slot: int, page: Page) -> None:
        """Add a page before the one at a slot."""
        numbers = list(page_numbers(head))
        numbers.insert(slot, max(numbers, default=-1) + 1)
        head.page_ranges = _as_ranges(numbers)
        self.save(head, slot, page)

    def remove(self, head: AnyHead, slots: range) -> None:
        numbers = list(page_numbers(head))
        for field in _fields(head, slots):
            self._decoded.pop(field, None)
            self._changed.pop(field, None)
            self._rows.put("pages", field, None)
        del numbers[slots.start : slots.stop]
        head.page_ranges = _as_ranges(numbers)

    def flush(self) -> None:
        self._rows.changes.rows["pages"].update(
            zip(self._changed, map(encode, self._changed.values()), strict=True)
        )
        self._changed.clear()
        self._decoded.clear()

    def _search(self, head: AnyHead, starts_too_late: Callable[[Page], bool]) -> Search:
        """Finds the last page that does not start too late, or else the first. The newest are tried first."""
        low, high = 0, len(page_numbers(head))
        if not high or (head.keys and not starts_too_late(_newest_page(head))):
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
        if lacking := [field for field in fields if field not in self._decoded]:
            self._rows.fetch("pages", lacking)


def page_numbers(head: AnyHead) -> Sequence[int]:
    """Of the pages in the table, in order."""
    ranges = head.page_ranges
    if ranges is None:
        return range((head.count - 1) // PAGE)
    return range(*ranges[0]) if len(ranges) == 1 else list(chain.from_iterable(starmap(range, ranges)))


def fix_page_numbers(head: AnyHead) -> None:
    """Call it before a row is inserted or removed: the pages no longer follow from the count of rows."""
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


def _newest_page(head: AnyHead) -> Page:
    index = head.count - len(head.keys) // keys.SIZE
    return TimelinePage(head.page_state, head.page_at, bytes(head.keys), bytes(head.entries), index)


def _starts_after_key(key: bytes) -> Callable[[Page], bool]:
    return lambda page: page.keys[: keys.SIZE] > key


def _fields(head: AnyHead, slots: Iterable[int]) -> list[bytes]:
    numbers = page_numbers(head)
    return [_field(head, numbers[slot]) for slot in slots if slot < len(numbers)]


def _field(head: AnyHead, number: int) -> bytes:
    return b"%d%b" % (number, field_of(head.subject))
