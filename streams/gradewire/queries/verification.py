"""The whole of `gradewire verify`: a pool's recomputed rows, rankings and counters beside the stored ones."""

from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from gradewire.engine.tables import Board
from gradewire.queries import verify as recomputing
from gradewire.queries.answers import Answer
from gradewire.queries.errors import BadQuery
from gradewire.queries.pool import VisiblePool
from gradewire.queries.view import PoolView
from gradewire.store.reader import PoolTables


class Verification(Answer):
    settled: bool = True
    """False while the pool is being corrected or sealed. Nothing was compared then: ask again later."""
    held_still: bool = True
    """False if results arrived meanwhile, so their players' grades and the rankings were not compared."""
    events: int = 0
    subjects: int = 0
    rows: int = 0
    differences: Sequence[str] = ()


def verify_pool(pool: VisiblePool) -> Verification:
    """Rankings and counters cover the whole pool, so they are compared only if the pool stays unchanged."""
    view, tables = pool.view, pool.snapshot.tables
    if view.status.set_aside:
        raise BadQuery(
            f"pool {pool.name} is not being rated: {view.status.set_aside}. Mend that before you verify it"
        )
    if view.has_background_work:
        return Verification(settled=False)
    rankings = {board: _ranking(tables, board) for board in get_args(Board)}
    tally, now = tables.tally(), PoolView.open(tables, view.name)
    held_still = now is not None and now.status == view.status
    verdict = recomputing.verify(view)
    pool.snapshot.run([])  # Restarts the verification if a correction was stored meanwhile.
    if held_still:
        verdict.differences += _compare(
            rankings, tally if verdict.has_counters else verdict.expected.tally, verdict.expected
        )
    return Verification(
        held_still=held_still and not verdict.moved_on,
        events=verdict.events,
        subjects=verdict.subjects,
        rows=verdict.rows,
        differences=verdict.differences,
    )


def _ranking(tables: PoolTables, board: Board) -> dict[str, float]:
    with tables.client() as client:
        return {
            member.decode(): score
            for member, score in client.zscan_iter(tables.board_key(board), count=5_000)
        }


def _compare(
    rankings: Mapping[Board, Mapping[str, float]], tally: Mapping[str, int], expected: recomputing.Indexes
) -> Iterator[str]:
    for board, stored in rankings.items():
        right = expected.boards.get(board, {})
        for member in sorted(stored.keys() | right.keys()):
            if stored.get(member) != right.get(member):
                yield f"{member!r}: index {board} has {stored.get(member)}, and not {right.get(member)}"
    for name in sorted(tally.keys() | expected.tally.keys()):
        if tally.get(name, 0) != expected.tally.get(name, 0):
            yield f"counter {name} is {tally.get(name, 0)}, and should be {expected.tally.get(name, 0)}"
