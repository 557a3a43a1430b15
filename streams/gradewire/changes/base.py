"""What every kind of change has in common."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from gradewire.events.fields import Id, Kind
from gradewire.ingest.formats.players import fold
from gradewire.queries.descriptions import name_and_id
from gradewire.queries.view import Player, PoolView

EventFields = dict[str, Any]

PlayerRef = Annotated[
    Id,
    Field(description="An id, or a name that only one player has.", json_schema_extra={"format": "player"}),
]

_NAMES_LISTED = 8


class ChangeError(ValueError):
    """The change cannot be made, and nothing has been sent."""

    def __init__(self, problem: str, command_hint: str = "") -> None:
        super().__init__(problem + command_hint)
        self.problem = problem
        """The message without its advice on flags and commands, for a page."""


class ChangePlan(NamedTuple):
    events: list[EventFields]
    """Without their pool, unless it is a shadow of the changed pool. One with no id is given a new one."""
    summary: list[str]
    """What they will do, in sentences."""
    notes: Sequence[str] = ()
    """What whoever asked might not expect."""

    def with_ids(self, key: str) -> "ChangePlan":
        """Derive the missing ids from a key, so that the plan counts once however often it is sent."""
        events = [{"id": f"{event['type']}-{key}-{n}"} | event for n, event in enumerate(self.events, 1)]
        return self._replace(events=events)


class BaseChange(BaseModel):
    """A request for one change to one pool."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=True)

    is_for_scorers: ClassVar[bool] = False
    """Whether a scorer may ask for it, as far as it concerns only results."""

    @property
    def label(self) -> str:
        """Its type, which also names it in the pool's log."""
        return str(type(self).model_fields["type"].default)

    def plan(self, view: PoolView) -> ChangePlan:
        """Raises `ChangeError`."""
        raise NotImplementedError

    def dated(self, view: PoolView) -> Self:
        """The change with any default date filled in, so that it means the same when it is confirmed."""
        return self

    def plan_for_new_pool(self, pool: str, kind: Kind) -> ChangePlan | None:
        """For a pool that is not there yet. None if this change needs one that is."""
        return None

    def events_to_check(self, view: PoolView, plan: ChangePlan) -> list[EventFields]:
        """The events of a plan that a scorer needs the right to send."""
        return plan.events


def given_fields(**fields: object) -> EventFields:
    return {name: value for name, value in fields.items() if value is not None}


def find_player(view: PoolView, text: str, command_hint: str = "") -> Player:
    """By id, or else by one of the player's `spellings`. Raises `ChangeError`."""
    if player := view.player(text):
        return player
    spelled = [(one, spellings(one)) for one in view.players()]
    wanted = fold(text)
    found = [one for one, names in spelled if wanted in names]
    if len(found) == 1:
        return found[0]
    near = found or [one for one, names in spelled if any(wanted in name for name in names)]
    labels = [name_and_id(one) for one in near]
    problem = f"{len(found)} players called" if found else "no player"
    suggestion = f"; try {some_of(labels)}" if near else ""
    raise ChangeError(f"pool {view.name} has {problem} {text!r}{suggestion}", command_hint)


def spellings(player: Player) -> set[str]:
    """The ways in which a person may type a player, folded: the id, the name, and "Name (id)"."""
    return {fold(player.id), fold(player.profile.name or player.id), fold(name_and_id(player))}


def some_of(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else ""
    return ", ".join(names[:_NAMES_LISTED]) + more
