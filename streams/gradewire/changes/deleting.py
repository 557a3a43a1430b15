"""Deleting a pool, and erasing a player. Neither can be undone."""

from typing import Literal

from pydantic import Field

from gradewire.changes.base import BaseChange, ChangeError, ChangePlan, PlayerRef, find_player
from gradewire.engine.jobs.erasure import birth_years_count
from gradewire.engine.nameless import is_nameless
from gradewire.events.fields import PoolName
from gradewire.queries.view import PoolView

_STAYS_IN_KAFKA = "Kafka's own log keeps the old records until the service's operator removes them"


class DeleteChange(BaseChange):
    """Removes a pool with its results, grades and lists, and frees its name."""

    type: Literal["delete"] = "delete"
    confirm: PoolName = Field(title="Type its name")
    """The pool's name once more, as it stands in the pool's address."""

    def plan(self, view: PoolView) -> ChangePlan:
        if self.confirm != view.name:
            raise ChangeError(f"to delete the pool, give its name: {view.name}")
        summary = f"Delete pool {view.name} for good, with all its results, grades and lists"
        return ChangePlan([{"type": "delete"}], [summary], [_STAYS_IN_KAFKA])


class EraseChange(BaseChange):
    """Replaces a player, under every id that is merged with theirs, by a nameless id. No grade moves."""

    type: Literal["erase"] = "erase"
    player: PlayerRef

    def plan(self, view: PoolView) -> ChangePlan:
        # One whose results were all voided is no longer a player, but is still named in them.
        given = self.player if view.enrolled([self.player]) else find_player(view, self.player).id
        ids = sorted(id_ for id_ in view.aliases(given) if not is_nameless(id_))
        if not ids:
            raise ChangeError(f"{given} is already a nameless id")
        players = view.players(ids)
        names = dict.fromkeys(one.profile.name for one in players if one.profile.name not in (None, *ids))
        who = ", ".join(ids) + "".join(f" ({name})" for name in names)
        notes = [_STAYS_IN_KAFKA]
        if any(one.profile.start.born for one in players) and birth_years_count(view.pool_state):
            notes.append("the year of birth stays with the nameless id, because grades depend on it")
        events = [{"type": "erase", "player": id_} for id_ in ids]
        return ChangePlan(events, [f"Replace {who} by a nameless id for good"], notes)
