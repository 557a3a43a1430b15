"""The players who were private in a deleted pool, and so start private in the next pool of its name.

A deletion must remove the ids themselves, so only a short hash of each is kept, until the player returns.
"""

from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2b

from gradewire.engine.state.rows import Rows

FIELDS = [b"inherited-privacy/%d" % number for number in range(256)]
"""The hashes are spread over these rows of the table "pool", by their first byte."""


class InheritedPrivacy:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    def __contains__(self, player: str) -> bool:
        hash_ = self._hash(player)
        return hash_ in self._load(FIELDS[hash_[0]])

    def add(self, players: Iterable[str]) -> None:
        by_field = defaultdict[bytes, set[bytes]](set)
        for hash_ in map(self._hash, players):
            by_field[FIELDS[hash_[0]]].add(hash_)
        self._rows.fetch("pool", by_field)
        for field, hashes in by_field.items():
            self._rows.save("pool", field, sorted(hashes.union(self._load(field))))

    def remove(self, player: str) -> None:
        hash_ = self._hash(player)
        field = FIELDS[hash_[0]]
        self._rows.save("pool", field, [other for other in self._load(field) if other != hash_])

    def _load(self, field: bytes) -> list[bytes]:
        return self._rows.load("pool", field, list[bytes], [])

    def _hash(self, player: str) -> bytes:
        return blake2b(f"{self._rows.pool}/{player}".encode(), digest_size=8).digest()
