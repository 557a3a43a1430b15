"""What every kind of change has in common."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from pydantic import BaseModel, ConfigDict

from gradewire.events.fields import Kind
from gradewire.ingest.formats.players import fold
from gradewire.queries.view import Player, PoolView

EventFields = dict[str, Any]

_NAMES_LISTED = 8


class ChangeError(ValueError):
    """The change cannot be made, and nothing has been sent."""

    def __init__(self, problem: str, command_hint: str = "") -> None:
        super().__init__(problem + command_hint)
        self.problem = problem
        """The message without its advice on flags and commands, for a page."""


class ChangePlan(NamedTuple):
    events: list[EventFields]
    """Without their pool. One with no id is given a new one."""
    summary: list[str]
    """What they will do, in sentences."""
    notes: Sequence[str] = ()
    """What whoever asked might not expect."""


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

    def plan_for_new_pool(self, pool: str, kind: Kind) -> ChangePlan | None:
        """For a pool that is not there yet. None if this change needs one that is."""
        return None

    def is_own_work(self, view: PoolView, token: str | None) -> bool:
        """Whether it only takes back what this token sent, which the token may always do."""
        return False


def given_fields(**fields: object) -> EventFields:
    return {name: value for name, value in fields.items() if value is not None}


def find_player(view: PoolView, text: str, command_hint: str = "") -> Player:
    """By id, or else by an id or a name that differs only in case and spacing. Raises `ChangeError`."""
    if player := view.player(text):
        return player
    spelled = [(one, {fold(one.id), fold(one.profile.name or one.id)}) for one in view.players()]
    wanted = fold(text)
    found = [one for one, names in spelled if wanted in names]
    if len(found) == 1:
        return found[0]
    near = found or [one for one, names in spelled if any(wanted in name for name in names)]
    labels = [f"{one.id} ({one.profile.name})" if one.profile.name else one.id for one in near]
    problem = f"{len(found)} players called" if found else "no player"
    suggestion = f"; try {some_of(labels)}" if near else ""
    raise ChangeError(f"pool {view.name} has {problem} {text!r}{suggestion}", command_hint)


def some_of(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else ""
    return ", ".join(names[:_NAMES_LISTED]) + more
