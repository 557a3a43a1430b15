"""What a page needs to name players."""

from collections.abc import Iterable

from gradewire.queries.pool import VisiblePool
from gradewire.web.pages.request import Values


def people(pool: VisiblePool, ids: Iterable[str | None]) -> Values:
    """`names` has those whom the viewer may see, and `linked` those of them who have a page."""
    names = pool.names(ids)
    return {"names": names, "linked": pool.view.enrolled(names)}
