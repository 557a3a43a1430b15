"""What a page needs to name players."""

from collections.abc import Iterable

from gradewire.queries.pool import VisiblePool
from gradewire.web.pages.request import Values


def people(pool: VisiblePool, ids: Iterable[str | None]) -> Values:
    """`names` has the players that the viewer may see, and `linked` has those of them who have a page."""
    names = pool.names(ids)
    return {"names": names, "linked": pool.view.enrolled(names)}
