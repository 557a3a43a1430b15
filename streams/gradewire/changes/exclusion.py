"""Excludes a player, and refunds the opponents whose lost points re-rating cannot restore."""

from typing import Literal, NamedTuple

from pydantic import Field

from gradewire.changes.base import BaseChange, ChangePlan, EventFields, PlayerRef, find_player
from gradewire.changes.corrections import seal_notes
from gradewire.events.fields import Reason, Time
from gradewire.events.models import ExcludeEvent
from gradewire.events.times import EARLIEST, format_date, format_time
from gradewire.ingest.formats.ids import digest
from gradewire.queries.affected import (
    Affected,
    AffectedPlayer,
    affected_by,
    foreseen,
    last_set_grade,
    refunds_of,
)
from gradewire.queries.descriptions import name_and_id
from gradewire.queries.view import Player, PoolView
from gradewire.systems.phrases import count, number

_LEAST_REFUND = 1e-6


class _Exclusion(NamedTuple):
    """One of a player's exclusions, or the one that is being planned."""

    id: str
    since: int
    affected: Affected
    refunds_so_far: int = 0  # Includes voided refunds, so that a new refund gets a new id.

    @property
    def unpaid(self) -> list[AffectedPlayer]:
        """The victims who are still owed a refund. A player who gained from the results keeps the gain."""
        return [one for one in self.affected.players if one.stuck < -_LEAST_REFUND and not one.refund]


class ExcludeChange(BaseChange):
    """Unrates a player's results, including any that arrive later."""

    type: Literal["exclude"] = "exclude"
    player: PlayerRef
    since: Time | None = None
    """With no date, all of the player's results are unrated."""
    reason: Reason | None = None
    refund: bool = Field(False, title="Refund the victims whom rating again cannot repay")
    """Each of them gets an adjustment of what the player's results had cost them."""

    def plan(self, view: PoolView) -> ChangePlan:
        player, since = find_player(view, self.player), EARLIEST if self.since is None else self.since
        event = self.model_dump(mode="json", exclude_none=True, exclude={"refund"}) | {"player": player.id}
        which = "all results" if self.since is None else f"the results since {format_date(self.since)}"
        events, summary = [event], [f"Unrate {which} of {name_and_id(player)}, and any that arrive later"]
        earlier, affected = _standing_exclusions(view, player), foreseen(view, player.id, self.since)
        # The same plan gives the same ids, so a request that is sent twice at once refunds once.
        results = sorted({result for one in affected.players for result in one.results})
        new = _Exclusion(f"exclude-{digest(len(player.profile.events), *results)}", since, affected)
        exclusions = [new, *(one for one in earlier if one.since >= since)]
        refunds = [refund for exclusion in exclusions for refund in _refunds(view, exclusion)]
        notes = seal_notes(affected)
        owed = (
            f"{number(sum(refund['by'] for refund in refunds))} points in all to "
            f"{count(len({refund['player'] for refund in refunds}), 'player')}"
        )
        if not self.refund:
            if refunds:
                notes.append(
                    f"rating again cannot give back {owed}, whose grades were set after these results: "
                    "to adjust those grades, exclude the player with a refund"
                )
            return ChangePlan(events, summary, notes)
        if any(one.since <= since for one in earlier):
            events, summary = [], []  # A second exclusion would remain if the first were undone.
        elif new.unpaid:
            event["id"] = new.id
        if refunds:
            summary.append(f"Refund {owed}, whose grades were set after the results of {name_and_id(player)}")
        else:
            notes.append("no victim is owed a refund for the results that the pool still holds")
        if not all(one.affected.complete for one in exclusions):
            notes.append(
                "only the newest results are refunded: undo any earlier exclusion, and exclude again"
            )
        return ChangePlan([*events, *refunds], summary or [f"Keep {name_and_id(player)} excluded"], notes)


def _standing_exclusions(view: PoolView, player: Player) -> list[_Exclusion]:
    exclusions = []
    for arrival, event in view.profile_events(player.id):
        if isinstance(event, ExcludeEvent) and event.id:
            id_, since = event.id, EARLIEST if event.since is None else event.since
            affected = affected_by(view, [id_]).get(id_) or Affected(players=[], complete=False)
            exclusions.append(_Exclusion(id_, since, affected, refunds_of(view, arrival)[1]))
    return exclusions


def _refunds(view: PoolView, exclusion: _Exclusion) -> list[EventFields]:
    """Return an `adjust` event for each unpaid victim.

    Each is dated after the pool's latest result, and no earlier than the victim's last set grade, which would
    overwrite it.
    """
    return [
        {
            "type": "adjust",
            "id": f"refund-{digest(exclusion.id)}-{place}",
            "player": victim.player,
            "by": -victim.stuck,
            "at": format_time(max(view.date + 1, last_set_grade(view, victim.player) or EARLIEST)),
            "reason": "refund for results against an excluded player",
            "refund_of": exclusion.id,
        }
        for place, victim in enumerate(exclusion.unpaid, exclusion.refunds_so_far + 1)
    ]
