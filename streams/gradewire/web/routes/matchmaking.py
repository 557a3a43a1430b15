"""The chances of proposed line-ups, and the fairest two sides."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field, Json

from gradewire.events.fields import Id
from gradewire.limits import SIDE_PLAYERS, SIDES
from gradewire.queries.limits import LINE_UPS, SPLIT_PLAYERS
from gradewire.queries.matchmaking import LineUp, fairest_line_up, line_ups
from gradewire.web.routes.common import Call, Segment

router = APIRouter(prefix="/v1/pools/{pool}")

_Team = Annotated[list[Id], Field(min_length=1, max_length=SIDE_PLAYERS)]
_Sides = Annotated[list[_Team], Field(min_length=2, max_length=SIDES)]


@router.get("/chances")
def chances(
    call: Call,
    pool: Segment,
    lineup: Annotated[
        list[Json[_Sides]],
        Query(
            max_length=LINE_UPS, description='Once for each line-up, as JSON: [["ann","bob"],["cy","di"]].'
        ),
    ],
) -> list[LineUp]:
    """Each side's chance of finishing first, in each line-up."""
    return call.read(pool, lambda it: line_ups(it.view, it.privacy, lineup))


@router.get("/split")
def split(
    call: Call,
    pool: Segment,
    player: Annotated[list[Id], Query(default_factory=list, max_length=SPLIT_PLAYERS)],
    party: Annotated[
        list[Json[_Team]],
        Query(
            default_factory=list,
            max_length=SPLIT_PLAYERS,
            description='Players who must be on the same side, as JSON: ["ann","bob"].',
        ),
    ],
) -> LineUp:
    """The fairest two sides that these players and parties can make."""
    parties = [*party, *([id_] for id_ in player)]
    return call.read(pool, lambda it: fairest_line_up(it.view, it.privacy, parties))
