"""The latest rejected records."""

from contextlib import suppress
from itertools import islice

from anyio import to_thread
from fastapi import APIRouter
from starlette.responses import Response

from gradewire.kafka.rejected import Rejection, fields_of, newest_rejections
from gradewire.queries.rejections import without_the_forgotten
from gradewire.web.pages.desk.forms import SignedIn
from gradewire.web.pages.settings import value_in_words

_REJECTIONS = 100
_FIELDS_SHOWN = 30

router = APIRouter()


@router.get("/rejected")
async def rejected(visit: SignedIn, pool: str = "") -> Response:
    """Those of one pool, or of all that the token covers."""
    only = pool.strip()
    visit.rights.require("reader", only or None, "see rejected records")
    pools = [only] if only else visit.rights.pools
    settings, reader = visit.context.settings, visit.context.queries.reader
    newest = await newest_rejections(settings, _REJECTIONS, *pools)
    rejections = await to_thread.run_sync(without_the_forgotten, reader, settings.topics, newest)
    return visit.page("desk/rejected", rejections=rejections, in_words=_in_words, most=_REJECTIONS, only=only)


def _in_words(rejection: Rejection) -> dict[str, str]:
    """A record's fields, or its text if it has none that can be read."""
    with suppress(RecursionError):
        if fields := fields_of(rejection.value):
            return {name: value_in_words(value) for name, value in islice(fields.items(), _FIELDS_SHOWN)}
    return {"record": rejection.text} if rejection.text else {}
