"""Voiding results, merging two ids, and adjusting a grade."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field

from gradewire.changes.base import (
    BaseChange,
    ChangeError,
    ChangePlan,
    PlayerRef,
    find_player,
    given_fields,
)
from gradewire.engine.checks import SEND_AN_ADJUST
from gradewire.events.fields import Figure, Id, Reason, Time
from gradewire.events.results import Result
from gradewire.events.times import EARLIEST, format_date, to_micros
from gradewire.queries.affected import Affected, foreseen
from gradewire.queries.descriptions import describe_event, name_and_id
from gradewire.queries.view import PoolView

MOST_VOIDS = 100_000

# `send` may take a file's revisions from the clock. This revision is higher than any of those.
_ABOVE_ANY_FILE = 2**52
_DESCRIBED = 20


class VoidChange(BaseChange):
    """Cancels results."""

    is_for_scorers: ClassVar[bool] = True

    type: Literal["void"] = "void"
    ids: Annotated[list[Id], Field(min_length=1, max_length=MOST_VOIDS)]
    reason: Reason | None = None
    for_good: bool = False
    """Cancel every revision, even of an id that has not arrived. It cannot be undone."""

    def plan(self, view: PoolView) -> ChangePlan:
        events, summary = [], list[str]()
        for id_, (stored, _) in zip(self.ids, view.lookup(self.ids), strict=True):
            revision = None
            if not self.for_good:
                if stored is None:
                    raise _unknown_id(view, id_)
                is_from_a_file = isinstance(stored, Result) and stored.source is not None
                revision = max(stored.revision, _ABOVE_ANY_FILE) if is_from_a_file else stored.revision
            events.append(given_fields(type="void", id=id_, revision=revision, reason=self.reason))
            if len(summary) < _DESCRIBED:
                summary.append(f"Void {describe_event(view, stored) if stored else id_}")
        return ChangePlan(events, summary)


def _unknown_id(view: PoolView, id_: str) -> ChangeError:
    problem = f"pool {view.name} has no event {id_!r}"
    if view.status.sealed_until is None:
        return ChangeError(problem, ": --for-good cancels one that is to come")
    sealed = f"the results before {format_date(view.status.sealed_until)} are sealed by keep_days"
    return ChangeError(f"{problem} that is open, and {sealed}: {SEND_AN_ADJUST}")


def seal_notes(affected: Affected) -> list[str]:
    """Return a note if an exclusion or a merge cannot reach the player's sealed results."""
    if affected.reached_back_to is None:
        return []
    return [
        f"it reaches back only to {format_date(to_micros(affected.reached_back_to))}: the player's earlier "
        f"results are sealed by keep_days and count as they did, so to repay those, {SEND_AN_ADJUST}"
    ]


class AdjustChange(BaseChange):
    """Adds to a player's grade. The amount stays the same if an earlier result is corrected."""

    type: Literal["adjust"] = "adjust"
    player: PlayerRef
    by: Figure = Field(title="Add")
    """It may be negative."""
    at: Time | None = Field(None, title="Date")
    """With no date, just after the pool's latest result."""
    reason: Reason | None = None

    def dated(self, view: PoolView) -> Self:
        if self.at is None and view.date == EARLIEST:
            raise ChangeError(f"pool {view.name} has no results yet, so give a date")
        return self if self.at is not None else self.model_copy(update={"at": view.date + 1})

    def plan(self, view: PoolView) -> ChangePlan:
        player = find_player(view, self.player)
        event = self.dated(view).model_dump(mode="json", exclude_none=True) | {"player": player.id}
        return ChangePlan([event], [f"Move the grade of {name_and_id(player)} by {self.by:+g}"])


class MergeChange(BaseChange):
    """Counts one id's results as another's. It is refused if the two have met."""

    type: Literal["merge"] = "merge"
    player: PlayerRef = Field(title="The duplicate")
    into: PlayerRef = Field(title="The player to keep")

    def plan(self, view: PoolView) -> ChangePlan:
        one, other = find_player(view, self.player), find_player(view, self.into)
        if view.identity(one.id) != view.identity(other.id) and (met := view.meetings(one.id, other.id)):
            how = "played each other in" if met[0].type == "game" else "both played in"
            raise ChangeError(
                f"{one.id} and {other.id} {how} {met[0].type} {met[0].id}: "
                "if they are one person, void it first"
            )
        summary = f"Count the results of {name_and_id(one)} as those of {name_and_id(other)}"
        members = view.players(view.aliases(one.id) | view.aliases(other.id))
        notes = [
            f"{name_and_id(member)} is excluded, and that will then cover the results of both"
            for member in members
            if member.profile.excluded_since is not None
        ]
        if view.status.sealed_until is not None:
            notes += seal_notes(foreseen(view, one.id, None, most=1))
        return ChangePlan([{"type": "merge", "player": one.id, "into": other.id}], [summary], sorted(notes))
