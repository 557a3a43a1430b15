"""What every kind of change has in common."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from gradewire.events.fields import Id, Kind
from gradewire.ingest.formats.players import fold
from gradewire.ingest.formats.summary import some_of
from gradewire.queries.descriptions import name_and_id
from gradewire.queries.view import Player, PoolView

EventFields = dict[str, Any]

PlayerRef = Annotated[
    Id,
    Field(description="An id, or a name that only one player has.", json_schema_extra={"format": "player"}),
]

NAMES_LISTED = 8


class ChangeError(ValueError):
    """The change cannot be made, and nothing has been sent."""

    def __init__(self, problem: str, command_hint: str = "") -> None:
        super().__init__(problem + command_hint)
        self.problem = problem
        """The message without its advice on flags and commands. Pages show this version."""


class ChangePlan(NamedTuple):
    events: list[EventFields]
    """The events to send. One with no `pool` goes to the changed pool, and one with no `id` gets a new id."""
    summary: list[str]
    """Sentences that say what the events will do."""
    notes: Sequence[str] = ()
    """Consequences that the requester might not expect."""

    def with_ids(self, key: str) -> "ChangePlan":
        """Derive the missing ids from a key, so that sending the plan is idempotent."""
        events = [{"id": f"{event['type']}-{key}-{n}"} | event for n, event in enumerate(self.events, 1)]
        return self._replace(events=events)


class BaseChange(BaseModel):
    """A request for one change to one pool."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=True)

    is_for_scorers: ClassVar[bool] = False
    """Whether a scorer may request this change, provided that it affects only results."""

    @property
    def label(self) -> str:
        """The change's type, which is also its name in the pool's log."""
        return str(type(self).model_fields["type"].default)

    def plan(self, view: PoolView) -> ChangePlan:
        """Return the events that make this change to the pool. Raises `ChangeError`."""
        raise NotImplementedError

    def dated(self, view: PoolView) -> Self:
        """Return the change with any default date filled in, so that it means the same when confirmed."""
        return self

    def plan_for_new_pool(self, pool: str, kind: Kind) -> ChangePlan | None:
        """Return the plan for a pool that does not exist yet, or None if this change needs the pool."""
        return None

    def events_to_check(self, view: PoolView, plan: ChangePlan) -> list[EventFields]:
        """Return the plan's events that must be checked against a scorer's rights."""
        return plan.events


def given_fields(**fields: object) -> EventFields:
    return {name: value for name, value in fields.items() if value is not None}


def find_player(view: PoolView, text: str, command_hint: str = "") -> Player:
    """Find a player by id, or else by one of their `spellings`. Raises `ChangeError`."""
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
    suggestion = f"; try {some_of(labels, NAMES_LISTED)}" if near else ""
    raise ChangeError(f"pool {view.name} has {problem} {text!r}{suggestion}", command_hint)


def spellings(player: Player) -> set[str]:
    """Return the ways in which a person may type a player, folded: the id, the name, and "Name (id)"."""
    return {fold(player.id), fold(player.profile.name or player.id), fold(name_and_id(player))}
