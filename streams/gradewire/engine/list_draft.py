"""The draft of the list that is due next. A large pool's standings are gathered a page in each step."""

from gradewire.engine.lists import PackedStanding, packed, standings_of
from gradewire.engine.state.pool import PoolState

PAGE = 256
"""Subjects."""

_PAGE_COUNT = b"list-draft"


def extend(pool: PoolState, until: int) -> list[PackedStanding] | None:
    """Gather the next page. After the last page, remove the draft and return all its official standings."""
    pages = pool.rows.load("pool", _PAGE_COUNT, int, 0)
    heads = pool.players.listed(pages * PAGE, PAGE)
    official = [standing for standing in standings_of(pool, heads, until) if standing.official]
    if (pages + 1) * PAGE < pool.meta.subjects:
        pool.rows.save("pool", _field(pages), official)
        pool.rows.save("pool", _PAGE_COUNT, pages + 1)
        return None
    rows, fields = packed(official), [_field(page) for page in range(pages)]
    pool.rows.fetch("pool", fields)
    for field in fields:
        rows += pool.rows.load("pool", field, list[PackedStanding], [])
    discard(pool)
    return rows


def discard(pool: PoolState) -> None:
    if pages := pool.rows.load("pool", _PAGE_COUNT, int, 0):
        for field in _PAGE_COUNT, *map(_field, range(pages)):
            pool.rows.put("pool", field, None)


def _field(page: int) -> bytes:
    return b"list-draft/%d" % page
