"""The chances of proposed line-ups, and the fairest two sides."""

from typing import Annotated, TypeVar

from fastapi import APIRouter, Query
from pydantic import Field, TypeAdapter, ValidationError

from gradewire.events.fields import Id
from gradewire.events.parse import explain
from gradewire.limits import SIDE_PLAYERS, SIDES
from gradewire.queries.errors import BadQuery
from gradewire.queries.limits import LINE_UPS, SPLIT_PLAYERS
from gradewire.queries.matchmaking import LineUp, fairest_line_up, line_ups
from gradewire.web.routes.common import Call, Segment

T = TypeVar("T")

router = APIRouter(prefix="/v1/pools/{pool}")

_Team = Annotated[list[Id], Field(min_length=1, max_length=SIDE_PLAYERS)]
_TEAM: TypeAdapter[list[str]] = TypeAdapter(_Team)
_SIDES: TypeAdapter[list[list[str]]] = TypeAdapter(
    Annotated[list[_Team], Field(min_length=2, max_length=SIDES)]
)


@router.get("/chances")
def chances(
    call: Call,
    pool: Segment,
    lineup: Annotated[
        list[str],
        Query(
            max_length=LINE_UPS, description='Once for each line-up, as JSON: [["ann","bob"],["cy","di"]].'
        ),
    ],
) -> list[LineUp]:
    """Each side's chance of finishing first, in each line-up."""
    proposed = _from_json("lineup", lineup, _SIDES)
    return call.read(pool, lambda it: line_ups(it.view, it.privacy, proposed))


@router.get("/split")
def split(
    call: Call,
    pool: Segment,
    player: Annotated[list[Id], Query(default_factory=list, max_length=SPLIT_PLAYERS)],
    party: Annotated[
        list[str],
        Query(
            default_factory=list,
            max_length=SPLIT_PLAYERS,
            description='Players who must be on the same side, as JSON: ["ann","bob"].',
        ),
    ],
) -> LineUp:
    """The fairest two sides that these players and parties can make."""
    parties = [*_from_json("party", party, _TEAM), *([id_] for id_ in player)]
    return call.read(pool, lambda it: fairest_line_up(it.view, it.privacy, parties))


def _from_json(parameter: str, values: list[str], shape: TypeAdapter[T]) -> list[T]:
    found = []
    for number, value in enumerate(values):
        try:
            found.append(shape.validate_json(value))
        except ValidationError as error:
            raise BadQuery(f"{parameter}.{number}: {explain(error)}") from None
    return found
