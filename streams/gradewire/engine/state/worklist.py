"""The rows that a pool's corrections have yet to rate again, as a stored, sorted set of marks.

It is worked off in passes, earliest key first. A pass never turns back: a mark behind it is for the next
pass, so a stream of late results cannot starve it.
"""

from heapq import heappop, heappush

from msgspec import Raw, Struct

from gradewire.engine.state import keys
from gradewire.engine.state.rows import Rows, decoder, encode
from gradewire.engine.state.schema import EventRef, WorklistPosition
from gradewire.engine.tables import Store
from gradewire.systems.base import Subject

_MARKS_A_READ = 1024
_MARKS_A_FIRST_READ = 256  # A small step needs few marks. Each later read doubles, up to `_MARKS_A_READ`.
_MOST_MARK_BYTES = 50_000  # A mark is a key in the changelog, and a key cannot be split.
_KEY_START = 5  # A stored mark is the number of its pass, its key, and then a `Mark`.
_KEY_END = _KEY_START + keys.SIZE

NO_TRAIL, WHOLE_TRAIL = Raw(encode(None)), Raw(encode(True))


class Mark(Struct, array_like=True, gc=False):
    """Says that the event at a key must be rated again.

    A mark with a subject is one step of a trail down that subject's timeline. `trail` is the old state, from
    which the row was last rated. The trail ends at the first row after which the old state and the new state
    agree. A `WHOLE_TRAIL` continues to the subject's last row in any case.
    """

    subject: Subject | None
    cause_type: str
    cause_id: str | None
    trail: Raw


_decode = decoder(Mark).decode


def key_of(packed_mark: bytes) -> bytes:
    return packed_mark[_KEY_START:_KEY_END]


def subject_of(packed_mark: bytes) -> Subject | None:
    mark: Mark = _decode(packed_mark[_KEY_END:])
    return mark.subject


class Worklist:
    def __init__(self, rows: Rows, position: WorklistPosition, store: Store) -> None:
        self._rows = rows
        self._position = position
        self._store = store
        self._start_afresh()

    def add(self, key: bytes, cause: EventRef, subject: Subject | None = None, trail: object = None) -> None:
        position = self._position
        start = self._pass_prefix
        if key <= position.reached:
            start = (position.pass_number + 1).to_bytes(_KEY_START)
            position.earliest_behind = min(key, position.earliest_behind or key)
        position.has_marks = True
        mark = encode((subject, cause.type, cause.id, trail))
        if len(mark) > _MOST_MARK_BYTES:
            mark = encode((subject, cause.type, cause.id, WHOLE_TRAIL))
        heappush(self._heap, start + key + mark)

    def next_key(self) -> bytes | None:
        """Return the next marked key of this pass, or None if the pass is finished."""
        first = self._first()
        return first[_KEY_START:_KEY_END] if first and first[:_KEY_START] == self._pass_prefix else None

    def earliest_key(self) -> bytes | None:
        """Return the earliest marked key of this pass or the next."""
        return min(filter(None, [self.next_key(), self._position.earliest_behind]), default=None)

    def upcoming(self, count: int) -> list[bytes]:
        """Return up to `count` of the next marks, in order and still encoded, for reading ahead."""
        heap, marks = self._heap, list[bytes]()
        while len(marks) < count and self._first():
            read_until = self._read_until
            for _ in range(min(count - len(marks), len(heap))):
                if read_until is not None and heap[0] > read_until:
                    break
                marks.append(heappop(heap))
        for mark in marks:
            heappush(heap, mark)
        return marks

    def take(self, one_subject: bool) -> list[Mark]:
        """Remove and return the marks at the next key. With `one_subject`, only the first subject's marks."""
        heap, stored = self._heap, self._stored
        taken: list[Mark] = []
        first: bytes | None = heap[0]
        start = heap[0][:_KEY_END]
        while first and first[:_KEY_END] == start:
            mark: Mark = _decode(first[_KEY_END:])
            if one_subject and taken and mark.subject != taken[0].subject:
                break
            taken.append(mark)
            heappop(heap)
            if stored and first in stored:
                stored.remove(first)
                self._rows.changes.marks[first] = None
            first = heap[0] if heap and self._read_until is None else self._first()
        position = self._position
        position.reached = start[_KEY_START:]
        if not position.first or position.reached < position.first:  # A rewind lets earlier keys join.
            position.first = position.reached
        return taken

    def rewind(self) -> None:
        """Let marks at any key join this pass."""
        self._position.reached = b""

    def end_pass(self) -> None:
        position = self._position
        position.pass_number += 1
        self._pass_prefix = position.pass_number.to_bytes(_KEY_START)
        position.first, position.reached, position.earliest_behind = b"", b"", None
        position.has_marks = self._first() is not None

    def discard(self) -> None:
        """Forget every mark, in a pool that has never stored one."""
        self._heap.clear()
        self.end_pass()

    def flush(self) -> None:
        self._rows.changes.marks.update((mark, True) for mark in self._heap if mark not in self._stored)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._heap: list[bytes] = []  # New marks, and those that have been read from the store.
        self._stored: set[bytes] = set()  # The marks in the heap that came from the store.
        self._pass_prefix = self._position.pass_number.to_bytes(_KEY_START)
        self._read_until: bytes | None = b"" if self._position.has_marks else None  # None once all are read.
        self._next_read = _MARKS_A_FIRST_READ

    def _first(self) -> bytes | None:
        heap = self._heap
        while self._read_until is not None and (not heap or heap[0] > self._read_until):
            count = min(self._next_read, _MARKS_A_READ)
            marks = self._store.marks_after(self._rows.pool, self._read_until, count)
            self._read_until, self._next_read = marks[-1] if len(marks) == count else None, 2 * count
            self._stored.update(marks)
            for mark in marks:
                heappush(heap, mark)
        return heap[0] if heap else None
