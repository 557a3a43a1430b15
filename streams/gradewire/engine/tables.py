"""The engine's interface to a store, and the types of its output. A store keeps each row as opaque bytes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import nsmallest
from itertools import islice
from typing import Any, Literal, NamedTuple, Protocol, cast, get_args

Table = Literal["pool", "heads", "pages", "journal", "ids", "waiting", "tally"]
"""Each pool has these tables. A table maps fields to values."""

Board = Literal[
    "all", "official", "all.private", "official.private", "names", "seasons", "inactive", "inactive.private"
]
"""Each pool has these sorted sets. The first four are the leaderboards, and the last two hold those whom
`inactive_days` has taken off them. "names" is for searching, and "seasons" orders the final tables."""

Part = Table | Board | Literal["worklist"]
"""Any of the collections in which a pool is stored."""

TABLES: tuple[Table, ...] = get_args(Table)
BOARDS: tuple[Board, ...] = get_args(Board)
PARTS: tuple[Part, ...] = (*TABLES, *BOARDS, "worklist")

Request = tuple[str, Table, Sequence[bytes]]
"""A pool, one of its tables, and at least one field."""


class Source(Protocol):
    def read(self, requests: Sequence[Request]) -> Sequence[Sequence[bytes | None]]:
        """Return the value of each field of each request, or None for a missing field."""


class Store(Source, Protocol):
    """A source that can also read worklists and list fields, as background jobs need."""

    def marks_after(self, pool: str, after: bytes, count: int) -> list[bytes]:
        """Return the first `count` marks after `after` in a pool's worklist, which is sorted by bytes."""

    def some_fields(self, pool: str, part: Part, count: int) -> list[Any]:
        """Return any `count` of a part's fields, or all if it has fewer. A board's members are text."""


@dataclass
class PoolChanges:
    """One batch's writes to one pool. A None removes the field, the member or the mark."""

    rows: defaultdict[Table, dict[bytes, bytes | None]] = field(default_factory=lambda: defaultdict(dict))
    boards: defaultdict[Board, dict[str, float | None]] = field(default_factory=lambda: defaultdict(dict))
    marks: dict[bytes, Literal[True] | None] = field(default_factory=dict)

    def of(self, part: Part) -> dict[Any, Any]:
        """Return the changes to one part. This adds no key, since another thread may be reading the dicts."""
        if part == "worklist":
            return self.marks
        return cast(dict[str, dict[Any, Any]], self.boards if part in BOARDS else self.rows).get(part, {})

    def remove(self, part: Part, fields: list[Any]) -> None:
        by_part = cast(dict[str, dict[Any, Any]], self.boards if part in BOARDS else self.rows)
        (self.marks if part == "worklist" else by_part[part]).update(dict.fromkeys(fields))


Update = tuple[bytes, bytes | None, int]
"""A key for a grade topic, the grade as JSON or None for a tombstone, and the version."""

Outcome = Literal[
    "rated", "unrated", "running", "replaced", "applied", "duplicate", "voided", "refused", "waiting"
]
"""What became of a record. "applied" is for events other than results; "voided", for one that a void
had already cancelled; and "duplicate" covers a revision lower than the one that stands. A record that is
"waiting" gets its effect later."""


class LateRefusal(NamedTuple):
    """A record that was refused after it had waited for a background job."""

    pool: str
    offset: int
    timestamp: int
    event: bytes  # JSON.
    reason: str


@dataclass
class Output:
    """What goes to the topics that users read."""

    provisional: list[Update] = field(default_factory=list)
    official: list[Update] = field(default_factory=list)
    lists: list[tuple[bytes, bytes]] = field(default_factory=list)  # A key, and a notice as JSON.
    refused: list[tuple[int, str]] = field(default_factory=list)  # A record's offset, and the reason.
    late_refusals: list[LateRefusal] = field(default_factory=list)

    def move_to(self, other: "Output") -> None:
        for name, records in vars(self).items():
            if records:
                getattr(other, name).extend(records)
                records.clear()


@dataclass
class Batch(Output):
    """The output and the changed rows from one run of the engine."""

    outcomes: list[Outcome] = field(default_factory=list)  # One for each record, in order.
    changes: dict[str, PoolChanges] = field(default_factory=dict)
    removals: int = 0  # How many erasures and deletions the batch has finished.


class MemoryTable:
    """A store in memory, for rating with no servers."""

    def __init__(self) -> None:
        self.rows: defaultdict[tuple[str, Table], dict[bytes, bytes]] = defaultdict(dict)
        self.boards: defaultdict[tuple[str, Board], dict[str, float]] = defaultdict(dict)
        self.marks: defaultdict[str, dict[bytes, Literal[True]]] = defaultdict(dict)

    def tally(self, pool: str) -> Counter[str]:
        return Counter({name.decode(): int(total) for name, total in self.rows[pool, "tally"].items()})

    def read(self, requests: Sequence[Request]) -> Sequence[Sequence[bytes | None]]:
        return [list(map(self.rows[pool, table].get, fields)) for pool, table, fields in requests]

    def marks_after(self, pool: str, after: bytes, count: int) -> list[bytes]:
        return nsmallest(count, (mark for mark in self.marks[pool] if mark > after))

    def some_fields(self, pool: str, part: Part, count: int) -> list[Any]:
        return list(islice(self._part(pool, part), count))

    def write(self, changes: dict[str, PoolChanges]) -> None:
        for pool, change in changes.items():
            for part in filter(change.of, PARTS):
                stored = self._part(pool, part)
                for name, value in change.of(part).items():
                    if value is None:
                        stored.pop(name, None)
                    else:
                        stored[name] = value

    def _part(self, pool: str, part: Part) -> dict[Any, Any]:
        if part == "worklist":
            return self.marks[pool]
        return cast(dict[Any, dict[Any, Any]], self.boards if part in BOARDS else self.rows)[pool, part]
