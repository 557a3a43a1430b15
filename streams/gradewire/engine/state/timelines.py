"""Each subject's rows in order of key: one for each of its results, changes of grade and closes.

A row holds an entry: the rule's own, a packed `GradeChange`, or None where a result did not count. A
subject's state is the fold of its entries. A result on time appends a row, and a correction rewrites, inserts
and removes rows in place, one at a time and in order.
"""

from collections.abc import Iterable, Iterator
from struct import pack
from typing import Any

from msgspec import Raw, Struct, msgpack

from gradewire.engine.state import keys, timeline_pages
from gradewire.engine.state.players import Players
from gradewire.engine.state.prediction_stats import PredictionStats
from gradewire.engine.state.rows import Rows, decoder, encode
from gradewire.engine.state.schema import AnyHead, TimelinePage
from gradewire.engine.state.timeline_pages import Page, TimelinePages, fix_page_numbers, page_numbers
from gradewire.systems.base import AnySystem, Subject
from gradewire.systems.changes import GradeChange, apply_change
from gradewire.systems.rulebook import Rulebook

_MOST_BOOKMARKS = 40_000
_SIZE = keys.SIZE

_encode_into = msgpack.Encoder().encode_into
_split_entries = decoder(list[Raw]).decode


class Place(Struct, gc=False):
    """A point in a timeline, just before some key. It is valid until the timeline changes."""

    head: AnyHead
    key: bytes
    slot: int
    page: Page
    row: int  # Within the page.
    state: Any  # What the rows before it come to.
    at: int | None  # The time of the last of those that counts.
    has_row: bool  # With exactly that key.
    entry: Any  # That row's.
    packed_entries: list[Any]

    @property
    def index(self) -> int:
        return self.page.index + self.row


class CountedRow(Struct, gc=False):
    """A row that counts, and the states on either side of it."""

    index: int
    key: bytes
    before: Any
    after: Any


def applied(rule: AnySystem, state: Any, entry: Any, at: int) -> Any:
    if type(entry) is bytes:
        return apply_change(rule, state, decoder(GradeChange).decode(entry), at)
    return rule.add(state, entry)


class Timelines:
    def __init__(self, rows: Rows, players: Players, stats: PredictionStats, rulebook: Rulebook) -> None:
        self.pages = TimelinePages(rows, rulebook.base)
        self._changed_heads = players.changed
        self._stats = stats
        # Where a correction goes on in each timeline: a key, its slot, and the state and time before it.
        # They only save searching and folding, so it does not matter which are kept.
        self._bookmarks: dict[Subject, tuple[bytes, int, Any, int | None]] = {}
        self.use(rulebook)

    def use(self, rulebook: Rulebook) -> None:
        entry_type = rulebook.base.entry_type | bytes | None
        self._rulebook = rulebook
        self._decode_entry = decoder(entry_type).decode
        self._decode_entries = decoder(list[entry_type]).decode  # type: ignore[valid-type]
        self._bookmarks.clear()
        self.pages.use(rulebook.base)

    # Reading

    def place(self, head: AnyHead, key: bytes) -> Place:
        bookmark = self._bookmarks.get(head.subject)
        if bookmark and bookmark[0] == key:
            _, slot, state, at = bookmark
            page = self.pages.get(head, slot)
            row = _row_of(page, key)
        elif key > head.last:
            slot, state, at = len(page_numbers(head)), head.state, head.at
            page = self.pages.get(head, slot)
            row = len(page.keys) // _SIZE
        else:
            (slot,) = self.pages.slots_of_keys([(head, key)])
            page = self.pages.get(head, slot)
            row = _row_of(page, key)
            state, at = self._fold(head, page, row)
        packed = _split_entries(_as_array(page))
        has_row = page.keys.startswith(key, row * _SIZE)
        entry = self._decode_entry(packed[row]) if has_row else None
        return Place(head, key, slot, page, row, state, at, has_row, entry, packed)

    def fetch(self, wanted: Iterable[tuple[AnyHead, bytes]]) -> None:
        """Read the pages that `place` and `step_past` will need for these keys, in few round trips."""
        found, unknown = [], []
        for head, key in wanted:
            bookmark = self._bookmarks.get(head.subject)
            if bookmark and bookmark[0] == key:
                found.append((head, key, bookmark[1]))
            elif key <= head.last:
                unknown.append((head, key))
        self.pages.fetch((head, slot) for head, _, slot in found)
        found += [(*one, slot) for one, slot in zip(unknown, self.pages.slots_of_keys(unknown), strict=True)]
        get = self.pages.get
        self.pages.fetch(
            (head, slot + 1) for head, key, slot in found if get(head, slot).keys[-_SIZE:] <= key
        )

    def rows(self, head: AnyHead, since: bytes = keys.BEGINNING) -> Iterator[tuple[bytes, Any]]:
        """Keys and entries, in order. Pages are read as they are reached."""
        first = 0 if since == keys.BEGINNING else self.pages.slots_of_keys([(head, since)])[0]
        for _, page in self._pages_from(head, first):
            yield from (row for row in self._rows_in(page) if row[0] >= since)

    def paged_rows(self, head: AnyHead) -> Iterator[tuple[Page, list[tuple[bytes, Any]]]]:
        return ((page, self._rows_in(page)) for _, page in self._pages_from(head, 0))

    def counted_rows(self, head: AnyHead, start: int, end: int) -> Iterator[CountedRow]:
        """The rows that count, among those with indexes from `start` up to `end`."""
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
        head, page, packed = place.head, place.page, place.packed_entries
        if place.has_row:
            self._count(rule, place.entry, at, -1)
            packed[place.row] = encode(entry)
        else:
            fix_page_numbers(head)
            packed.insert(place.row, encode(entry))
            page.keys = page.keys[: place.row * _SIZE] + place.key + page.keys[place.row * _SIZE :]
            head.count += 1
            place.has_row, self._changed_heads[head.subject] = True, head
        self._count(rule, entry, at, 1)
        page.entries = b"".join(packed)
        self._save(head, place.slot, page)
        self._bookmarks.pop(head.subject, None)

    def remove(self, place: Place, rule: AnySystem, at: int) -> None:
        """Take out the row at a place. Follow it with `step_past`."""
        head, page = place.head, place.page
        self._count(rule, place.entry, at, -1)
        fix_page_numbers(head)
        del place.packed_entries[place.row]
        page.keys = page.keys[: place.row * _SIZE] + page.keys[(place.row + 1) * _SIZE :]
        page.entries = b"".join(place.packed_entries)
        head.count -= 1
        place.has_row, self._changed_heads[head.subject] = False, head
        self._save(head, place.slot, page)
        if place.key == head.last:
            earlier = page.keys or (self.pages.get(head, place.slot - 1).keys if place.slot else b"")
            head.last = earlier[-_SIZE:]

    def step_past(self, place: Place, state: Any, at: int | None) -> bytes | None:
        """Carry the state after a place on to the next row, and give that row's key.

        If there is none, the state becomes the head's.
        """
        head, slot, page, row = place.head, place.slot, place.page, place.row + place.has_row
        if len(page.keys) > 2 * timeline_pages.PAGE * _SIZE and place.has_row:
            slot, page, row = self._split(place, state, at)
        if row * _SIZE == len(page.keys) and slot < len(page_numbers(head)):
            index = page.index + row
            if page.keys:
                slot += 1
            else:
                self.pages.remove(head, range(slot, slot + 1))
                self._changed_heads[head.subject] = head
            page, row = self.pages.get(head, slot), 0
            if (page.state, page.at, page.index) != (state, at, index):
                page.state, page.at, page.index = state, at, index
                self._save(head, slot, page)
        next_key = page.keys[row * _SIZE : (row + 1) * _SIZE]
        self._bookmarks.pop(head.subject, None)
        if not next_key:
            self._end_on(head, state, at)
            return None
        if len(self._bookmarks) < _MOST_BOOKMARKS:
            self._bookmarks[head.subject] = next_key, slot, state, at
        return next_key

    def forget_bookmarks(self) -> None:
        self._bookmarks.clear()

    def set_origin(self, head: AnyHead, state: Any) -> None:
        head.origin, self._changed_heads[head.subject] = state, head

    def clear(self, head: AnyHead, since: bytes) -> int:
        """Make the rows from a key on count for nothing, and keep their keys. Gives how many there were."""
        if since > head.last:
            return 0
        place = self.place(head, since)
        for slot, page in self._pages_from(head, place.slot):
            kept = place.packed_entries[: place.row] if slot == place.slot else []
            cleared = self._rows_in(page)[len(kept) :]
            for key, entry in cleared:
                at = keys.unpack(key)[0]
                self._count(self._rulebook.at(at), entry, at, -1)
            page.entries = b"".join(kept) + encode(None) * len(cleared)
            if slot > place.slot:
                page.state, page.at = place.state, place.at
            self._save(head, slot, page)
        self._bookmarks.pop(head.subject, None)
        self._end_on(head, place.state, place.at)
        return head.count - place.index

    def drop_before(self, place: Place) -> None:
        """Remove the rows before a place for good. The state that they come to stays, as a checkpoint."""
        head, row = place.head, place.row
        head.sealed_rows = place.index
        rest = place.page.keys[row * _SIZE :], b"".join(place.packed_entries[row:])
        is_spent = not rest[0] and place.slot < len(page_numbers(head))
        self.pages.save(head, place.slot, TimelinePage(place.state, place.at, *rest, place.index))
        self.pages.remove(head, range(place.slot + is_spent))
        self._bookmarks.pop(head.subject, None)
        self._changed_heads[head.subject] = head

    def _split(self, place: Place, state: Any, at: int | None) -> tuple[int, Page, int]:
        """Cut a long page beside a place, where the state is known. Gives the point just past its row."""
        page, packed = place.page, place.packed_entries
        is_last = place.row + 1 == len(packed)
        cut, checkpoint = (place.row, (place.state, place.at)) if is_last else (place.row + 1, (state, at))
        first = TimelinePage(
            page.state, page.at, page.keys[: cut * _SIZE], b"".join(packed[:cut]), page.index
        )
        second = TimelinePage(*checkpoint, page.keys[cut * _SIZE :], b"".join(packed[cut:]), page.index + cut)
        self.pages.save(place.head, place.slot, second)
        self.pages.insert(place.head, place.slot, first)
        self._changed_heads[place.head.subject] = place.head
        return place.slot + 1, second, int(is_last)

    def _end_on(self, head: AnyHead, state: Any, at: int | None) -> None:
        head.state, head.at = state, at
        head.origin = None if state is None else head.origin
        self._changed_heads[head.subject] = head

    def _save(self, head: AnyHead, slot: int, page: Page) -> None:
        self.pages.save(head, slot, page)
        if slot == len(page_numbers(head)):
            self._changed_heads[head.subject] = head

    def _count(self, rule: AnySystem, entry: Any, at: int, sign: int) -> None:
        if entry is not None and type(entry) is not bytes and (forecast := rule.forecast(entry)):
            self._stats.count(forecast, at, sign)

    def _fold(self, head: AnyHead, page: Page, rows: int) -> tuple[Any, int | None]:
        """The state after a page's first rows, and the time of the last that counts."""
        state, at = page.state, page.at
        for key, entry in self._rows_in(page)[:rows] if rows else ():
            if entry is not None:
                at = keys.unpack(key)[0]
                state = applied(self._rulebook.at(at), state or head.origin, entry, at)
        return state, at

    def _pages_from(self, head: AnyHead, first: int, stride: int = 4) -> Iterator[tuple[int, Page]]:
        end, read_until = len(page_numbers(head)) + 1, first
        for slot in range(first, end):
            if slot == read_until:
                read_until, stride = min(end, slot + stride), min(2 * stride, 256)
                self.pages.fetch((head, ahead) for ahead in range(slot, read_until))
            yield slot, self.pages.get(head, slot)

    def _rows_in(self, page: Page) -> list[tuple[bytes, Any]]:
        return list(zip(keys.split(page.keys), self._decode_entries(_as_array(page)), strict=True))


def _row_of(page: Page, key: bytes) -> int:
    """How many of a page's rows come before a key."""
    row, misaligned = divmod(page.keys.find(key), _SIZE)
    return sum(other < key for other in keys.split(page.keys)) if misaligned else row


def _as_array(page: Page) -> bytes:
    """A page's entries follow one another as MessagePack, and lack only an array's header."""
    return pack(">BH", 0xDC, len(page.keys) // _SIZE) + page.entries
