"""The latest rejected records."""

from fastapi import APIRouter
from starlette.responses import Response

from gradewire.kafka.rejected import newest_rejections
from gradewire.web.pages.desk.forms import SignedIn

_REJECTIONS = 100

router = APIRouter()


@router.get("/rejected")
async def rejected(visit: SignedIn, pool: str = "") -> Response:
    """A token for some pools is shown one of them at a time."""
    only = pool.strip() or next(iter(visit.rights.pools), "")
    visit.rights.require("reader", only, "see rejected records")
    rejections = await newest_rejections(visit.context.settings, _REJECTIONS, only or None)
    return visit.page("desk/rejected", rejections=rejections, most=_REJECTIONS, only=only)
