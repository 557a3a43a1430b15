"""Each subject's rows in order of key: one for each of its results, changes of grade and closes.

A row holds an entry: the rule's own, a packed `GradeChange`, or None where a result did not count. A
subject's state is the fold of its entries. A result on time appends a row, and a correction rewrites, inserts
and removes rows in place, one at a time and in order.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct, msgpack

from gradewire.engine.state import keys, timeline_pages
from gradewire.engine.state.players import Players
from gradewire.engine.state.prediction_stats import PredictionStats
from gradewire.engine.state.rows import Rows, decoder, encode
from gradewire.engine.state.schema import AnyHead
from gradewire.engine.state.timeline_pages import OpenPage, TimelinePages, fix_page_numbers, page_numbers
from gradewire.systems.base import AnySystem, Subject
from gradewire.systems.changes import GradeChange, apply_change
from gradewire.systems.rulebook import Rulebook

_MOST_BOOKMARKS = 40_000
_SIZE = keys.SIZE

_encode_into = msgpack.Encoder().encode_into


class Place(Struct, gc=False):
    """A point in a timeline, just before some key. It is valid until the timeline changes elsewhere."""

    head: AnyHead
    key: bytes
    slot: int
    page: OpenPage
    row: int  # Within the page.
    state: Any  # The state after the rows before this place.
    at: int | None  # The time of the last of those rows that counts.
    has_row: bool  # Whether a row has exactly this key.
    entry: Any  # That row's entry.
    flushes: int  # The value of `TimelinePages.flushes` when `page` was opened.

    @property
    def index(self) -> int:
        return self.page.index + self.row


class CountedRow(Struct, gc=False):
    """A row that counts, and the states on either side of it."""

    index: int
    key: bytes
    before: Any
    after: Any

    def change(self, rulebook: Rulebook) -> float:
        """Return how far the row moved the grade."""
        at = keys.unpack(self.key)[0]
        rule = rulebook.at(at)
        return float(rule.read(self.after, at).grade - rule.read(self.before, at).grade)


def applied(rule: AnySystem, state: Any, entry: Any, at: int) -> Any:
    if type(entry) is bytes:
        return apply_change(rule, state, decoder(GradeChange).decode(entry), at)
    return rule.add(state, entry)


class Timelines:
    def __init__(self, rows: Rows, players: Players, stats: PredictionStats, rulebook: Rulebook) -> None:
        self.pages = TimelinePages(rows, rulebook.base)
        self._changed_heads = players.changed
        self._stats = stats
        # The place where a correction continues in each timeline. This is only a cache.
        self._bookmarks: dict[Subject, Place] = {}
        self.rows_on_open_pages = 0
        self.use(rulebook)

    def use(self, rulebook: Rulebook) -> None:
        entry_type = rulebook.base.entry_type | bytes | None
        self._rulebook = rulebook
        self._decode_entry = decoder(entry_type).decode
        self._bookmarks.clear()
        self.pages.use(rulebook.base)

    # Reading

    def place(self, head: AnyHead, key: bytes) -> Place:
        pages, place = self.pages, self._bookmarks.get(head.subject)
        if place is not None and place.key == key:
            if place.flushes != pages.flushes or place.page.field is None:
                place.head, place.page, place.flushes = head, pages.get(head, place.slot), pages.flushes
            else:
                self.rows_on_open_pages += 1
            place.entry = self._decode_entry(place.page.entries[place.row])
            return place
        if key > head.last:
            slot = len(page_numbers(head))
            page = pages.get(head, slot)
            return Place(
                head, key, slot, page, len(page.entries), head.state, head.at, False, None, pages.flushes
            )
        (slot,) = pages.slots_of_keys([(head, key)])
        page = pages.get(head, slot)
        row = sum(other < key for other in keys.split(page.keys))
        has_row = page.keys.startswith(key, row * _SIZE)
        entry = self._decode_entry(page.entries[row]) if has_row else None
        return Place(head, key, slot, page, row, *self._fold(head, page, row), has_row, entry, pages.flushes)

    def fetch(self, wanted: Iterable[tuple[AnyHead, bytes]]) -> None:
        """Read the pages that `place` and `step_past` will need for these keys, in few round trips."""
        slots, unknown, flushes = [], [], self.pages.flushes
        for head, key in wanted:
            place = self._bookmarks.get(head.subject)
            if place is not None and place.key == key:
                if place.flushes != flushes:
                    slots.append((head, place.slot))
                if place.page.keys.endswith(key):
                    slots.append((head, place.slot + 1))
            elif key <= head.last:
                unknown.append((head, key))
        for (head, key), slot in zip(unknown, self.pages.slots_of_keys(unknown), strict=True):
            if self.pages.get(head, slot).keys[-_SIZE:] <= key:
                slots.append((head, slot + 1))
        self.pages.fetch(slots)

    def rows(self, head: AnyHead, since: bytes = keys.BEGINNING) -> Iterator[tuple[bytes, Any]]:
        """Yield a timeline's keys and entries, in order. Pages are read as they are reached."""
        first = 0 if since == keys.BEGINNING else self.pages.slots_of_keys([(head, since)])[0]
        for _, page in self._pages_from(head, first):
            yield from (row for row in self._rows_in(page) if row[0] >= since)

    def paged_rows(self, head: AnyHead) -> Iterator[tuple[OpenPage, list[tuple[bytes, Any]]]]:
        return ((page, self._rows_in(page)) for _, page in self._pages_from(head, 0))

    def counted_rows(self, head: AnyHead, start: int, end: int) -> Iterator[CountedRow]:
        """Yield the rows that count, among those with indexes from `start` up to `end`."""
        expected_pages = (end - start) // timeline_pages.PAGE + 2
        for _, page in self._pages_from(head, self.pages.slot_of_index(head, start), expected_pages):
            state = page.state or head.origin
            for index, (key, entry) in enumerate(self._rows_in(page), page.index):
                if index >= end:
                    return
                if entry is not None:
                    at = keys.unpack(key)[0]
                    before, state = state, applied(self._rulebook.at(at), state, entry, at)
                    if index >= start:
                        yield CountedRow(index, key, before, state)

    # Writing

    def append(
        self, head: AnyHead, key: bytes, at: int, rule: AnySystem, before: Any, entry: Any, after: Any
    ) -> None:
        """Add a row after the last. `before` is the head's state, or its starting state if it has none."""
        if len(head.keys) >= timeline_pages.PAGE * _SIZE:
            self.pages.turn(head)
        head.count += 1
        head.last = key
        head.keys += key
        _encode_into(entry, head.entries, -1)
        self._changed_heads[head.subject] = head
        if entry is not None:
            if head.origin is None:
                head.origin = before
            head.state, head.at = after, at
            if type(entry) is not bytes and (forecast := rule.forecast(entry)):
                self._stats.count(forecast, at, 1)

    def put(self, place: Place, rule: AnySystem, at: int, entry: Any) -> None:
        """Rewrite the row at a place, or insert one there. Follow it with `step_past` if a state changes."""
        head, page = place.head, place.page
        if place.has_row:
            page.entries[place.row] = encode(entry)
        else:
            fix_page_numbers(head)
            page.entries.insert(place.row, encode(entry))
            page.keys = page.keys[: place.row * _SIZE] + place.key + page.keys[place.row * _SIZE :]
            head.count += 1
            place.has_row, self._changed_heads[head.subject] = True, head
        self._recount(rule, at, place.entry, entry)
        if not page.is_changed:  # A copy of the head's own page is never flagged, so it is always saved.
            self._save(head, page)

    def remove(self, place: Place, rule: AnySystem, at: int) -> None:
        """Take out the row at a place. Follow it with `step_past`."""
        head, page = place.head, place.page
        self._recount(rule, at, place.entry, None)
        fix_page_numbers(head)
        del page.entries[place.row]
        page.keys = page.keys[: place.row * _SIZE] + page.keys[(place.row + 1) * _SIZE :]
        head.count -= 1
        place.has_row, self._changed_heads[head.subject] = False, head
        self._save(head, page)
        if place.key == head.last:
            earlier = page.keys or (self.pages.get(head, place.slot - 1).keys if place.slot else b"")
            head.last = earlier[-_SIZE:]

    def step_past(self, place: Place, state: Any, at: int | None) -> bytes | None:
        """Move a place to the next row, and return that row's key.

        `state` is the state after the current row. If no row follows, `state` becomes the head's state.
        """
        page = place.page
        if len(page.entries) > 2 * timeline_pages.PAGE and place.has_row:
            self._split(place, state, at)
        elif place.has_row:
            place.row += 1
        place.state, place.at = state, at
        place.has_row, place.entry = True, None  # The next row's entry is decoded when it is reached.
        if place.row == len(page.entries) and page.field is not None:
            page = self._enter_next_page(place)
        start = place.row * _SIZE
        key = place.key = page.keys[start : start + _SIZE]
        bookmarks, subject = self._bookmarks, place.head.subject
        if not key:
            bookmarks.pop(subject, None)
            self._end_on(place.head, state, at)
            return None
        if len(bookmarks) < _MOST_BOOKMARKS or subject in bookmarks:
            bookmarks[subject] = place
        return key

    def forget_bookmarks(self) -> None:
        self._bookmarks.clear()

    def set_origin(self, head: AnyHead, state: Any) -> None:
        head.origin, self._changed_heads[head.subject] = state, head

    def clear(self, head: AnyHead, since: bytes) -> int:
        """Empty the entries of the rows from a key on, and keep their keys. Returns the number of rows."""
        if since > head.last:
            return 0
        place = self.place(head, since)
        for slot, page in self._pages_from(head, place.slot):
            kept = place.page.entries[: place.row] if slot == place.slot else []
            cleared = self._rows_in(page)[len(kept) :]
            for key, entry in cleared:
                at = keys.unpack(key)[0]
                self._recount(self._rulebook.at(at), at, entry, None)
            page.entries = kept + [encode(None)] * len(cleared)
            if slot > place.slot:
                page.state, page.at = place.state, place.at
            self._save(head, page)
        self._bookmarks.pop(head.subject, None)
        self._end_on(head, place.state, place.at)
        return head.count - place.index

    def drop_before(self, place: Place) -> None:
        """Permanently remove the rows before a place. The state after those rows stays, as a checkpoint."""
        head, page = place.head, place.page
        head.sealed_rows = page.index = place.index
        page.state, page.at = place.state, place.at
        page.keys, page.entries = page.keys[place.row * _SIZE :], page.entries[place.row :]
        self.pages.save(head, page)
        is_spent = not page.keys and page.field is not None
        self.pages.remove(head, range(place.slot + is_spent))
        self._bookmarks.pop(head.subject, None)
        self._changed_heads[head.subject] = head

    def _split(self, place: Place, state: Any, at: int | None) -> None:
        """Cut a long page beside a place's row, where the state is known, and move the place past the row."""
        page, is_last = place.page, place.row + 1 == len(place.page.entries)
        cut = place.row if is_last else place.row + 1
        first = OpenPage(page.state, page.at, page.keys[: cut * _SIZE], page.entries[:cut], page.index)
        page.state, page.at = (place.state, place.at) if is_last else (state, at)
        page.keys, page.entries, page.index = page.keys[cut * _SIZE :], page.entries[cut:], page.index + cut
        self.pages.save(place.head, page)
        self.pages.insert(place.head, place.slot, first)
        self._changed_heads[place.head.subject] = place.head
        place.slot, place.row = place.slot + 1, int(is_last)

    def _enter_next_page(self, place: Place) -> OpenPage:
        head, checkpoint = place.head, (place.state, place.at, place.index)
        if place.page.keys:
            place.slot += 1
        else:
            self.pages.remove(head, range(place.slot, place.slot + 1))
            self._changed_heads[head.subject] = head
        page = place.page = self.pages.get(head, place.slot)
        place.row = 0
        if (page.state, page.at, page.index) != checkpoint:
            page.state, page.at, page.index = checkpoint
            self._save(head, page)
        return page

    def _end_on(self, head: AnyHead, state: Any, at: int | None) -> None:
        head.state, head.at = state, at
        head.origin = None if state is None else head.origin
        self._changed_heads[head.subject] = head

    def _save(self, head: AnyHead, page: OpenPage) -> None:
        self.pages.save(head, page)
        if page.field is None:
            self._changed_heads[head.subject] = head

    def _recount(self, rule: AnySystem, at: int, old: Any, new: Any) -> None:
        """Take back the forecast of a row's old entry, and count that of its new entry."""
        if old is not None and type(old) is not bytes and (forecast := rule.forecast(old)):
            self._stats.count(forecast, at, -1)
        if new is not None and type(new) is not bytes and (forecast := rule.forecast(new)):
            self._stats.count(forecast, at, 1)

    def _fold(self, head: AnyHead, page: OpenPage, rows: int) -> tuple[Any, int | None]:
        """Return the state after a page's first `rows` rows, and the time of the last row that counts."""
        state, at = page.state, page.at
        for key, entry in zip(
            keys.split(page.keys), map(self._decode_entry, page.entries[:rows]), strict=False
        ):
            if entry is not None:
                at = keys.unpack(key)[0]
                state = applied(self._rulebook.at(at), state or head.origin, entry, at)
        return state, at

    def _pages_from(self, head: AnyHead, first: int, stride: int = 4) -> Iterator[tuple[int, OpenPage]]:
        end, read_until = len(page_numbers(head)) + 1, first
        for slot in range(first, end):
            if slot == read_until:
                read_until, stride = min(end, slot + stride), min(2 * stride, 256)
                self.pages.fetch((head, ahead) for ahead in range(slot, read_until))
            yield slot, self.pages.get(head, slot)

    def _rows_in(self, page: OpenPage) -> list[tuple[bytes, Any]]:
        return list(zip(keys.split(page.keys), map(self._decode_entry, page.entries), strict=True))
