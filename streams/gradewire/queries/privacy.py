"""What a viewer may see of a pool. No other query looks at `private`, `hidden` or `hide_provisional`."""

from collections.abc import Collection, Iterable
from typing import Any

from gradewire.engine.jobs.erasure import erased_a_public_player
from gradewire.engine.tables import Board
from gradewire.events.outputs import Grade, Status
from gradewire.events.reasons import OWN_REASONS, SENT_AS_UNRATED
from gradewire.events.results import Result, to_event
from gradewire.queries.answers import Among
from gradewire.queries.errors import NotFound
from gradewire.queries.public_ids import PublicIds
from gradewire.queries.result_status import ResultStatus
from gradewire.queries.snapshot import Snapshot
from gradewire.queries.view import Player, PoolView
from gradewire.rights import Rights

WITHHELD = "the reason is shown only with a token"

_PRIVATE_BOARDS: tuple[Board, ...] = "all.private", "inactive.private"


def sees_pool(rights: Rights, view: PoolView) -> bool:
    return not view.config.hidden or rights.sees(view.name)


class Privacy:
    def __init__(self, snapshot: Snapshot, rights: Rights) -> None:
        self._snapshot = snapshot
        self.sees_all = rights.sees(snapshot.name)
        self.ids = PublicIds(snapshot, self.sees_all)

    @property
    def sees_provisional(self) -> bool:
        return self.sees_all or not self._snapshot.view.config.hide_provisional

    def sees_status(self, status: Status) -> bool:
        return status == "official" or self.sees_provisional

    def among(self, wanted: Among) -> Among:
        """The leaderboard to show to a viewer who asks for `wanted`."""
        return wanted if self.sees_provisional else "official"

    def boards(self, among: Among) -> list[Board]:
        """The sorted sets that together hold the players whom the viewer may see on a leaderboard."""
        both: list[Board] = (
            ["official", "official.private"] if among == "official" else ["all", "all.private"]
        )
        return both if self.sees_all else both[:1]

    def hidden_players(self) -> set[str]:
        """Every graded player whom the viewer may not see."""
        if self.sees_all:
            return set()
        keys = map(self._snapshot.tables.board_key, _PRIVATE_BOARDS)
        return {
            one.decode()
            for some in self._snapshot.run([("ZRANGE", key, 0, -1) for key in keys])
            for one in some
        }

    def hidden(self, ids: Iterable[str]) -> set[str]:
        """The given ids that the viewer may not see."""
        return set() if self.sees_all else self._snapshot.view.private(ids)

    def hidden_updates(self, updates: Collection[tuple[str, int]]) -> set[tuple[str, int]]:
        """The updates, as (player, version), to withhold because of a deletion or an erasure.

        The tombstones of an erased player who was public are not withheld, so that a client's copy can drop
        the player.
        """
        if self.sees_all:
            return set()
        view = self._snapshot.view
        known = view.enrolled({player for player, _ in updates})
        return {
            (player, version)
            for player, version in updates
            if version <= view.status.deleted_at
            or not (player in known or erased_a_public_player(view.pool_state, version))
        }

    def players(self, ids: Collection[str]) -> list[Player]:
        hidden = self.hidden(ids)
        return self._snapshot.view.players(id_ for id_ in ids if id_ not in hidden)

    def require_player(self, id_: str) -> Player:
        """Raises the same `NotFound` for a private player as for an unknown one."""
        if found := self.players([id_]):
            return found[0]
        raise NotFound(f"pool {self._snapshot.name} has no player {id_!r}")

    def grade_json(self, player: Player, wanted: Among = "all") -> bytes | None:
        return player.official_json if self.among(wanted) == "official" else player.current_json

    def published(self, player: Player) -> list[tuple[Status, bytes]]:
        """What the grade topics hold for a player."""
        both: dict[Status, bytes | None] = {
            "official": player.official_json,
            "provisional": player.provisional_json,
        }
        seen = {status: grade for status, grade in both.items() if grade and self.sees_status(status)}
        return list(zip(seen, self.ids.in_json(list(seen.values())), strict=True))

    def grades(self, grades: list[Grade]) -> list[Grade]:
        """The grades that the viewer may see, with any withheld event id replaced by its stand-in."""
        return self.ids.in_grades(self.visible(grades))

    def visible(self, grades: list[Grade]) -> list[Grade]:
        """Like `grades`, but with the stored event ids. The caller must replace any that are withheld."""
        hidden = self.hidden(grade.player for grade in grades)
        return [grade for grade in grades if grade.player not in hidden and self.sees_status(grade.status)]

    def event(self, result: Result) -> dict[str, Any]:
        """A result as an event, with a null for each private player, and without text that could name one."""
        event = to_event(result, self._snapshot.name)
        if self.sees_all:
            return event
        (event["id"],) = self.ids.shown([result.id])
        event.pop("reason", None)
        event.pop("source", None)
        if "attributes" in event and self._snapshot.view.status.has_private_players:  # Text could name them.
            figures = {name: one for name, one in event["attributes"].items() if not isinstance(one, str)}
            event["attributes"] = figures
        if not (hidden := self.hidden(result.players)):
            return event
        event.pop("attributes", None)
        if isinstance(weights := event.get("weight"), dict):
            event["weight"] = {player: weight for player, weight in weights.items() if player not in hidden}
        for side in "ab":
            if event.get(f"player_{side}") in hidden:
                event[f"player_{side}"] = None
                event.pop(f"rating_{side}", None)
        for group in *event.get("pairs", ()), *event.get("sides", ()):
            group["players"] = [None if player in hidden else player for player in group["players"]]
        if "exempt" in event:
            event["exempt"] = [player for player in event["exempt"] if player not in hidden]
        return event

    def typed(self, text: str | None) -> str | None:
        """Withhold a sender's free text from the public, because such text could name a private player."""
        return text if text is None or self.sees_all else WITHHELD

    def reason(self, found: ResultStatus) -> str | None:
        """Why a result does not count. The public gets only the phrases of the engine and the rules."""
        result = found.result
        if self.sees_all or found.reason in (None, *OWN_REASONS):
            return found.reason
        if found.status != "unrated" or result is None or self.hidden(result.players):
            return WITHHELD
        return SENT_AS_UNRATED if found.reason == result.reason else found.reason
