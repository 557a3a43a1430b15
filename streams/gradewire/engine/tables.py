"""What the engine reads from and hands back. A store keeps it all as opaque bytes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import nsmallest
from typing import Literal, NamedTuple, Protocol, TypeVar, get_args

from gradewire.events.parse import Slice

K = TypeVar("K")
V = TypeVar("V")

Table = Literal["pool", "heads", "pages", "journal", "ids", "waiting"]
"""Each pool has these tables, each from a field to a value."""

DROPPED_TABLES: tuple[Table, ...] = tuple(table for table in get_args(Table) if table != "waiting")
"""When a pool is deleted. The records that wait are for the next pool of its name."""

Board = Literal[
    "all", "official", "all.private", "official.private", "names", "seasons", "inactive", "inactive.private"
]
"""Each pool has these sorted sets. The first four are the leaderboards, and the last two hold those whom
`inactive_days` has taken off them. "names" is for searching, and "seasons" orders the final tables."""

Request = tuple[str, Table, Sequence[bytes]]
"""A pool, one of its tables, and at least one field."""


class Source(Protocol):
    def read(self, requests: Sequence[Request]) -> Sequence[Sequence[bytes | None]]:
        """The value of each field of each request, or None where there is none."""


class Store(Source, Protocol):
    """What the engine itself reads from."""

    def marks_after(self, pool: str, after: bytes, count: int) -> list[bytes]:
        """The first members of a pool's worklist, a set sorted by its bytes, that come after `after`."""


@dataclass
class PoolChanges:
    """One batch's writes to one pool. A None removes the field or member."""

    rows: defaultdict[Table, dict[bytes, bytes | None]] = field(default_factory=lambda: defaultdict(dict))
    boards: defaultdict[Board, dict[str, float | None]] = field(default_factory=lambda: defaultdict(dict))
    tally: dict[str, int] = field(default_factory=dict)  # Amounts to add to the pool's counters.
    marks: dict[bytes, bool] = field(default_factory=dict)  # Added to its worklist, or removed from it.
    drops_tables: bool = False  # First, all that the pool has is removed, but for its "waiting" table.


Update = tuple[bytes, bytes | None, int]
"""A key for a grade topic, the grade as JSON or None for a tombstone, and the version."""

Outcome = Literal[
    "rated", "unrated", "running", "replaced", "applied", "duplicate", "voided", "refused", "waiting", "slice"
]
"""What became of a record. "applied" is for events other than results; "voided", for one that a void
had already cancelled; and "duplicate" covers a revision lower than the one that stands. A record that is
"waiting" gets its effect later, and a "slice" is the worker's own."""


class LateRefusal(NamedTuple):
    """A record that was refused when its wait was over, after its own batch."""

    pool: str
    offset: int
    timestamp: int
    event: bytes  # JSON.
    reason: str


@dataclass
class Batch:
    """Everything that one run of the engine gives."""

    provisional: list[Update] = field(default_factory=list)
    official: list[Update] = field(default_factory=list)
    lists: list[tuple[bytes, bytes]] = field(default_factory=list)  # The pool, and a notice as JSON.
    refused: list[tuple[int, str]] = field(default_factory=list)  # A record's offset, and the reason.
    late_refusals: list[LateRefusal] = field(default_factory=list)
    slices: list[tuple[str, Slice]] = field(default_factory=list)  # For these pools, on this partition.
    outcomes: list[Outcome] = field(default_factory=list)  # One for each record, in order.
    changes: dict[str, PoolChanges] = field(default_factory=dict)
    is_held: bool = False  # Its changes will come with a later batch's, and it has none to store.


class MemoryTable:
    """A store in memory, for rating with no servers."""

    def __init__(self) -> None:
        self.rows: defaultdict[tuple[str, Table], dict[bytes, bytes]] = defaultdict(dict)
        self.boards: defaultdict[tuple[str, Board], dict[str, float]] = defaultdict(dict)
        self.tallies: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.marks: defaultdict[str, set[bytes]] = defaultdict(set)

    def read(self, requests: Sequence[Request]) -> Sequence[Sequence[bytes | None]]:
        return [list(map(self.rows[pool, table].get, fields)) for pool, table, fields in requests]

    def marks_after(self, pool: str, after: bytes, count: int) -> list[bytes]:
        return nsmallest(count, (mark for mark in self.marks[pool] if mark > after))

    def write(self, changes: dict[str, PoolChanges]) -> None:
        for pool, change in changes.items():
            if change.drops_tables:
                self._drop_tables(pool)
            for table, rows in change.rows.items():
                _apply(self.rows[pool, table], rows)
            for board, members in change.boards.items():
                _apply(self.boards[pool, board], members)
            self.tallies[pool].update(change.tally)
            for mark, stands in change.marks.items():
                (self.marks[pool].add if stands else self.marks[pool].discard)(mark)

    def _drop_tables(self, pool: str) -> None:
        for table in DROPPED_TABLES:
            self.rows.pop((pool, table), None)
        for board in get_args(Board):
            self.boards.pop((pool, board), None)
        self.tallies.pop(pool, None)
        self.marks.pop(pool, None)


def _apply(stored: dict[K, V], changed: dict[K, V | None]) -> None:
    for key, value in changed.items():
        if value is None:
            stored.pop(key, None)
        else:
            stored[key] = value
