"""A pool's subjects: a cache of their heads, and the list of all that there are."""

from collections.abc import Collection, Iterator
from itertools import islice

from gradewire.engine.state.rows import Rows, decoder, encode
from gradewire.engine.state.schema import AnyHead, Head, Meta
from gradewire.engine.state.search import search_entries
from gradewire.engine.tables import Request
from gradewire.systems.base import AnySystem, Subject

_PAGE = 128
_HEADS_A_READ = 4096


def field_of(subject: Subject) -> bytes:
    return b"p" + subject.encode() if isinstance(subject, str) else b"q" + encode(subject)


class Players:
    def __init__(self, rows: Rows, meta: Meta, rule: AnySystem, writing: bool) -> None:
        self._rows = rows
        self._writing = writing  # A reader may meet subjects who are newer than its `meta`.
        self._meta = meta
        self._names: dict[int, list[Subject]] = {}
        self._dirty_pages: set[int] = set()
        self.heads: dict[Subject, AnyHead] = {}
        self.dirty: dict[Subject, AnyHead] = {}
        self.head_bytes = _weight(1_000)
        """About how much memory each takes."""
        self.use(rule)

    def use(self, rule: AnySystem) -> None:
        self._decode = decoder(Head[rule.state_type]).decode  # type: ignore[name-defined]

    def find(self, subject: Subject) -> AnyHead | None:
        head = self.heads.get(subject)
        if head is not None or self.is_all_cached():
            return head
        if value := self._rows.get("heads", field_of(subject)):
            head = self.heads[subject] = self._decode(value)
        return head

    def head(self, subject: Subject) -> AnyHead:
        """A subject's head, which is made if there is none."""
        return self.heads.get(subject) or self.find(subject) or self._enrol(subject)

    def change(self, subject: Subject) -> AnyHead:
        head = self.dirty[subject] = self.head(subject)
        return head

    def root(self, player: str) -> AnyHead:
        """The head that holds a player's results: their own, or the one that they are merged into."""
        head = self.head(player)
        while head.into is not None:
            head = self.head(head.into)
        return head

    def is_all_cached(self) -> bool:
        """If so, a subject who is not in `heads` is new."""
        return self._writing and len(self.heads) >= self._meta.subjects

    def needs(self, subjects: set[Subject]) -> list[Request]:
        lacking = () if self.is_all_cached() else subjects.difference(self.heads)
        return self._rows.request("heads", map(field_of, lacking))

    def fetch(self, subjects: Collection[Subject]) -> None:
        if not self.is_all_cached():
            self._rows.fetch("heads", (field_of(one) for one in subjects if one not in self.heads))

    def everyone(self, most: int | None = None) -> Iterator[AnyHead]:
        """With `most`, an even sample of about that many."""
        count = self._meta.subjects
        numbers = range(0, -(-count // _PAGE), max(1, -(-count // most)) if most else 1)
        self._rows.fetch("pool", (_names_field(number) for number in numbers if number not in self._names))
        subjects = (subject for number in numbers for subject in list(self._page(number)))
        while some := list(islice(subjects, _HEADS_A_READ)):
            self.fetch(some)
            yield from map(self.head, some)

    def flush(self) -> None:
        if self.dirty:
            rows = self._rows.changes.rows["heads"]
            rows.update(zip(map(field_of, self.dirty), map(encode, self.dirty.values()), strict=True))
            sample = list(islice(rows.values(), 16))
            self.head_bytes = _weight(sum(len(row or b"") for row in sample) // len(sample))
            self.dirty.clear()
        last = self._meta.subjects // _PAGE
        for number in self._dirty_pages:
            self._rows.save("pool", _names_field(number), self._names[number])
        self._dirty_pages.clear()
        self._names = {last: self._names[last]} if last in self._names else {}

    def evict(self, count: int) -> None:
        """Drop the heads that were read longest ago. Only between batches."""
        self.heads = dict(islice(self.heads.items(), count, None))

    def _enrol(self, subject: Subject) -> AnyHead:
        head: AnyHead = Head(subject)
        self.heads[subject] = self.dirty[subject] = head
        number, filled = divmod(self._meta.subjects, _PAGE)
        if not filled:
            self._names[number] = []
        self._page(number).append(subject)
        self._dirty_pages.add(number)
        self._meta.subjects += 1
        if isinstance(subject, str):
            self._rows.changes.boards["names"].update(dict.fromkeys(search_entries(subject, None), 0.0))
        else:
            for player, partner in subject, subject[::-1]:
                self.change(player).partners += (partner,)
        return head

    def _page(self, number: int) -> list[Subject]:
        if number not in self._names:
            self._names[number] = self._rows.load("pool", _names_field(number), list[Subject], [])
        return self._names[number]


def _weight(stored_bytes: int) -> int:
    return 300 + 2 * stored_bytes


def _names_field(number: int) -> bytes:
    return b"subjects/%d" % number
