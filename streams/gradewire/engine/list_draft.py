"""Makes a new edition of a list in steps: gather the standings, sort them, compare them, and store them.

Readers find an edition through the index of editions, which is written last. Until then the stored pages are
a draft. One row names the draft, so that its pages can be removed if the edition is never finished.
"""

from msgspec import structs

from gradewire.engine import lists, steps
from gradewire.engine.lists import Difference, PackedRow
from gradewire.engine.rating import NOT_THE_RULES_FAULT, RuleFailed
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import DueList, Edition
from gradewire.engine.steps import Steps

PAGE = 256
"""How many subjects' standings are gathered in one step. Each step costs a few round trips to the store."""

_ROWS_TO_READ_A_STANDING = 2
_DRAFT = b"draft-edition"


def write(pool: PoolState, due: DueList) -> Steps[tuple[Edition, list[Difference]] | None]:
    """Store a new edition's pages, and return the draft and its differences from the latest edition.

    Returns None, and stores nothing, if the list's latest edition is the same.
    """
    rows: list[PackedRow] = yield from steps.sort((yield from _gather(pool, due.until)))
    pages = list(steps.chunks(rows, lists.PAGE))
    index = lists.editions(pool)
    last = next((edition for edition in reversed(index) if edition.until == due.until), None)
    changes = (yield from lists.differences(lists.pages_of(pool, last), pages)) if last else []
    if last and not changes and last.system == pool.config.system:
        return None
    earlier = [*index, *(one.edition for one in lists.withdrawn_editions(pool))]
    number = 1 + max((one.edition for one in earlier if one.until == due.until), default=0)
    draft = Edition(due.until, number, pool.config.system, len(rows), len(changes), 0, due.cause)
    pool.rows.save("pool", _DRAFT, draft)
    for page_number, page in enumerate(pages):
        yield lists.save_page(pool, draft, page_number, page)
    return draft, changes


def publish(pool: PoolState, draft: Edition, version: int) -> Edition:
    """Add a finished draft to the index of editions."""
    edition = structs.replace(draft, version=version)
    lists.add_edition(pool, edition)
    pool.rows.put("pool", _DRAFT, None)
    return edition


def exists(pool: PoolState) -> bool:
    return pool.rows.get("pool", _DRAFT) is not None


def discard(pool: PoolState) -> bool:
    """Remove the pages of an unfinished edition. Returns whether there was one."""
    if draft := pool.rows.load("pool", _DRAFT, Edition, None):
        lists.remove_pages(pool, draft)
        pool.rows.put("pool", _DRAFT, None)
    return draft is not None


def _gather(pool: PoolState, until: int) -> Steps[list[PackedRow]]:
    """Return the official standings at `until`, unsorted.

    A subject who is added between steps has only later results, and so has no standing to miss.
    """
    rows: list[PackedRow] = []
    for start in range(0, pool.meta.subjects, PAGE):
        heads = pool.players.listed(start, PAGE)
        try:
            rows += (lists.packed(one) for one in lists.standings_of(pool, heads, until) if one.official)
        except NOT_THE_RULES_FAULT:
            raise
        except Exception as error:
            raise RuleFailed("the list", until, error) from error
        yield _ROWS_TO_READ_A_STANDING * len(heads)
    return rows
