"""A batch's changes as plain bytes, which is how both the changelog and Redis take them."""

from collections.abc import Mapping

from msgspec import json

from gradewire.engine.tables import Part, PoolChanges

PackedRows = dict[tuple[str, Part], dict[bytes, bytes | None]]
"""For each part of each pool, the changed fields and their values. A None removes the field.

In a board or a worklist, the field is the member and the value is its score.
"""


def pack(changes: Mapping[str, PoolChanges]) -> PackedRows:
    packed: PackedRows = {}
    for pool, change in changes.items():
        packed |= {(pool, table): rows for table, rows in change.rows.items() if rows}
        packed |= {
            (pool, board): _scored(members, pool) for board, members in change.boards.items() if members
        }
        if change.marks:
            packed[pool, "worklist"] = {mark: stands and b"0" for mark, stands in change.marks.items()}
    return packed


def _scored(members: dict[str, float | None], pool: str) -> dict[bytes, bytes | None]:
    numbers = json.encode(list(members.values()))  # As exact as `repr`, and several times quicker.
    scores: dict[bytes, bytes | None]
    scores = dict(zip(map(str.encode, members), numbers[1:-1].split(b","), strict=True))
    if nulls := numbers.count(b"null"):
        removed = [member.encode() for member, score in members.items() if score is None]
        if len(removed) != nulls:  # JSON writes NaN as null too.
            raise ValueError(f"a grade in pool {pool} is not a number")
        scores |= dict.fromkeys(removed)
    return scores
