"""A pool's subjects, which are players and partnerships: a cache of their heads, and a list of them all."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice

from gradewire.engine.state.inherited_privacy import InheritedPrivacy
from gradewire.engine.state.rows import Rows, decoder, encode
from gradewire.engine.state.schema import AnyHead, Head, Meta, Profile
from gradewire.engine.state.search import search_entries
from gradewire.engine.steps import chunks
from gradewire.engine.tables import Request
from gradewire.systems.base import AnySystem, Subject

_PAGE = 128
_HEADS_A_READ = 4096

is_nameless = re.compile(r"erased-([0-9]{1,9})").fullmatch
"""Matches the id that an erased player is given."""


def field_of(subject: Subject) -> bytes:
    return b"p" + subject.encode() if isinstance(subject, str) else b"q" + encode(subject)


class Players:
    def __init__(self, rows: Rows, meta: Meta, rule: AnySystem, writing: bool) -> None:
        self._rows = rows
        self._writing = writing  # A reader may meet subjects who are newer than its `meta`.
        self._meta = meta
        self._list_pages: dict[int, list[Subject]] = {}
        self._changed_pages: set[int] = set()
        self.inherited_privacy = InheritedPrivacy(rows)
        self.heads: dict[Subject, AnyHead] = {}
        self.changed: dict[Subject, AnyHead] = {}
        self.head_bytes = _memory_for(stored_bytes=1_000)
        """About how much memory each head takes."""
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

    def find_or_blank(self, subject: Subject) -> AnyHead:
        """Return the subject's head. An unknown subject gets a blank head, which is not added to the pool."""
        return self.find(subject) or self._blank(subject)

    def find_or_add(self, subject: Subject) -> AnyHead:
        return self.heads.get(subject) or self.find(subject) or self._add(subject)

    def for_update(self, subject: Subject) -> AnyHead:
        """Return the head as `find_or_add` does, and mark it as changed so that it is stored."""
        head = self.changed[subject] = self.find_or_add(subject)
        return head

    def merge_chain(self, player: str) -> Iterator[str]:
        """Yield a player's id, then the id that it is merged into, and so on."""
        at: str | None = player
        while at is not None:
            yield at
            head = self.find(at)
            at = head.into if head else None

    def survivor(self, player: str) -> str:
        """Return the id that holds a player's results: the last id in the player's `merge_chain`."""
        while (head := self.find(player)) and head.into is not None:
            player = head.into
        return player

    def with_merged(self, head: AnyHead) -> list[AnyHead]:
        """Return a head, and the heads of all the ids that are merged into it, directly or indirectly."""
        found = [head]
        for member in found:
            if member.merged:
                self.fetch(member.merged)
            found.extend(map(self.find_or_blank, member.merged))
        return found

    def is_private(self, player: str) -> bool:
        """A person is private if they are erased, or if any one of their merged ids is private."""
        survivor = self.survivor(player)
        if is_nameless(player) or is_nameless(survivor):
            return True
        return any(
            one.profile and one.profile.private for one in self.with_merged(self.find_or_blank(survivor))
        )

    def is_all_cached(self) -> bool:
        """Whether every head is in the cache. If so, a subject who is not in `heads` is new."""
        return self._writing and len(self.heads) >= self._meta.subjects

    def requests_for(self, subjects: set[Subject]) -> list[Request]:
        lacking = () if self.is_all_cached() else subjects.difference(self.heads)
        return self._rows.request("heads", map(field_of, lacking))

    def fetch(self, subjects: Collection[Subject]) -> None:
        if not self.is_all_cached():
            self._rows.fetch("heads", (field_of(one) for one in subjects if one not in self.heads))

    def everyone(self, most: int | None = None) -> Iterator[AnyHead]:
        """Iterate over every subject's head, or with `most` over an even sample of about that many."""
        count = self._meta.subjects
        numbers = range(0, -(-count // _PAGE), max(1, -(-count // most)) if most else 1)
        return self._heads_of(self._listed_in(numbers))

    def listed(self, start: int, count: int) -> list[AnyHead]:
        """Return up to `count` heads from position `start`, in the order in which the subjects were added."""
        end = min(start + count, self._meta.subjects)
        subjects = self._listed_in(range(start // _PAGE, -(-end // _PAGE)))
        return list(self._heads_of(islice(subjects, start % _PAGE, start % _PAGE + end - start)))

    def rename(self, subjects: Mapping[Subject, Subject]) -> None:
        """Rename subjects, keeping their places in the list. The new names must not be in use."""
        for old, new in subjects.items():
            head = self.find_or_add(old)
            del self.heads[old]
            self.changed.pop(old, None)
            self._rows.put("heads", field_of(old), None)
            head.subject = new
            self.heads[new] = self.changed[new] = head
        numbers = range(-(-self._meta.subjects // _PAGE))
        for place, subject in enumerate(self._listed_in(numbers)):
            if subject in subjects:
                self._list_page(place // _PAGE)[place % _PAGE] = subjects[subject]
                self._changed_pages.add(place // _PAGE)

    def flush(self) -> None:
        if self.changed:
            rows = self._rows.changes.rows["heads"]
            rows.update(zip(map(field_of, self.changed), map(encode, self.changed.values()), strict=True))
            sample = list(islice(rows.values(), 16))
            self.head_bytes = _memory_for(sum(len(row or b"") for row in sample) // len(sample))
            self.changed.clear()
        for number in self._changed_pages:
            self._rows.save("pool", _list_field(number), self._list_pages[number])
        self._changed_pages.clear()
        last = self._meta.subjects // _PAGE
        self._list_pages = {last: self._list_pages[last]} if last in self._list_pages else {}

    def evict(self, count: int) -> None:
        """Drop the `count` heads that were loaded longest ago. Call this only between batches."""
        self.heads = dict(islice(self.heads.items(), count, None))

    def _listed_in(self, numbers: range) -> Iterator[Subject]:
        self._rows.fetch(
            "pool", (_list_field(number) for number in numbers if number not in self._list_pages)
        )
        return (subject for number in numbers for subject in list(self._list_page(number)))

    def _heads_of(self, subjects: Iterable[Subject]) -> Iterator[AnyHead]:
        for some in chunks(subjects, _HEADS_A_READ):
            self.fetch(some)
            yield from map(self.find_or_blank, some)

    def _blank(self, subject: Subject) -> AnyHead:
        may_inherit = self._meta.deleted_at and self._meta.has_private_players
        if may_inherit and isinstance(subject, str) and subject in self.inherited_privacy:
            return Head(subject, profile=Profile(private=True), hidden=True)
        return Head(subject)

    def _add(self, subject: Subject) -> AnyHead:
        head = self._blank(subject)
        self.heads[subject] = self.changed[subject] = head
        number, filled = divmod(self._meta.subjects, _PAGE)
        if not filled:
            self._list_pages[number] = []
        self._list_page(number).append(subject)
        self._changed_pages.add(number)
        self._meta.subjects += 1
        if isinstance(subject, str):
            self._rows.changes.boards["names"].update(dict.fromkeys(search_entries(subject, None), 0.0))
            if head.hidden:  # The profile now holds the flag, which an event can turn off.
                self.inherited_privacy.remove(subject)
            if is_nameless(subject):  # An export has brought the results of an erased player.
                head.hidden = self._meta.has_private_players = True
        else:
            for player, partner in subject, subject[::-1]:
                self.for_update(player).partners += (partner,)
        return head

    def _list_page(self, number: int) -> list[Subject]:
        if number not in self._list_pages:
            self._list_pages[number] = self._rows.load("pool", _list_field(number), list[Subject], [])
        return self._list_pages[number]


def partnerships_of(head: AnyHead) -> list[tuple[str, str]]:
    player = str(head.subject)
    return [(min(player, partner), max(player, partner)) for partner in head.partners]


def _memory_for(stored_bytes: int) -> int:
    return 300 + 2 * stored_bytes


def _list_field(number: int) -> bytes:
    return b"subjects/%d" % number
