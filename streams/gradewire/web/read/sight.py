"""What a viewer may see of a pool. Nothing else looks at `private`, `hidden` or `hide_provisional`."""

import ast
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from gradewire.analysis.health.models import Report
from gradewire.engine.profiles import line_of
from gradewire.engine.tables import Board
from gradewire.events.outputs import Grade, Status
from gradewire.events.results import Result, players_of, to_event
from gradewire.queries.view import Player, PoolView
from gradewire.web.read.answers import Among

WITHHELD = "the reason concerns a private player"
CROWD = 20

_QUOTED = re.compile(r"""(?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*" """, re.VERBOSE)
_PAIR = re.compile(r"pairs\.\d+ \((.*)\) ", re.DOTALL)


class Sight:
    """The holder of the token is `trusted`, and sees everything."""

    def __init__(self, view: PoolView, trusted: bool) -> None:
        self._view = view
        self.trusted = trusted
        self.sees_pool = trusted or not view.config.hidden
        self.sees_provisional = trusted or not view.config.hide_provisional

    def among(self, wanted: Among) -> Among:
        return wanted if self.sees_provisional else "official"

    def boards(self, wanted: Among) -> list[Board]:
        """The boards that together hold the players who are ranked."""
        official = self.among(wanted) == "official"
        both: list[Board] = ["official", "official.private"] if official else ["all", "all.private"]
        return both if self.trusted else both[:1]

    def unseen_board(self) -> Board | None:
        """The board with every graded player whom the viewer may not see."""
        return None if self.trusted else "all.private"

    def unseen(self, ids: Iterable[str]) -> set[str]:
        """Those who are private, or are merged into someone who is."""
        if self.trusted:
            return set()
        ids = set(ids)
        self._view.pool_state.players.fetch(ids)
        return set(filter(self._is_private, ids))

    def players(self, ids: Collection[str]) -> list[Player]:
        unseen = self.unseen(ids)
        return self._view.players(id_ for id_ in ids if id_ not in unseen)

    def grade_json(self, player: Player, wanted: Among = "all") -> bytes | None:
        return player.official_json if self.among(wanted) == "official" else player.current_json

    def published(self, player: Player) -> list[tuple[Status, bytes]]:
        """What the grade topics hold for a player."""
        both: dict[Status, bytes | None] = {
            "official": player.official_json,
            "provisional": player.provisional_json,
        }
        return [(status, grade) for status, grade in both.items() if grade and self.sees_status(status)]

    def sees_status(self, status: Status) -> bool:
        return self.sees_provisional or status == "official"

    def grades(self, grades: list[Grade]) -> list[Grade]:
        unseen = self.unseen(grade.player for grade in grades)
        return [grade for grade in grades if grade.player not in unseen and self.sees_status(grade.status)]

    def event(self, result: Result) -> dict[str, Any]:
        """A result as an event, with a null for each private player."""
        event = to_event(result, self._view.name)
        if not (unseen := self.unseen(players_of(result))):
            return event
        for side in "ab":
            if event.get(f"player_{side}") in unseen:
                event[f"player_{side}"] = None
                event.pop(f"rating_{side}", None)
        for pair in event.get("pairs", ()):
            pair["players"] = [None if player in unseen else player for player in pair["players"]]
        if "exempt" in event:
            event["exempt"] = [player for player in event["exempt"] if player not in unseen]
        event.pop("reason", None)
        return event

    def reason(self, text: str | None, results: Iterable[Result]) -> str | None:
        """A reason is free text, so it is withheld whole if it or its result has a private player."""
        if text is None:
            return None
        named = [*_ids_in(text), *(player for result in results for player in players_of(result))]
        return WITHHELD if self.unseen(named) else text

    def refusal(self, text: str | None, results: Iterable[Result]) -> str | None:
        """A refusal may end by quoting the record, which could hold anything."""
        return self.reason(text if self.trusted or text is None else text.partition(" (got ")[0], results)

    def report(self, report: Report) -> Report:
        """A kept report may name someone who has gone private since. Deciles of a few give grades away."""
        if self.trusted:
            return report
        public = {
            "groups": [group.model_copy(update={"names": []}) for group in report.groups],
            "distribution": [row for row in report.distribution if row.players >= CROWD],
            "histogram": report.histogram if report.players >= CROWD else [],
        }
        return report.model_copy(update=public)

    def _is_private(self, player: str) -> bool:
        roster = self._view.pool_state.players
        return any(
            head and head.profile and head.profile.private
            for head in map(roster.find, line_of(roster, player))
        )


def _ids_in(reason: str) -> list[str]:
    """Whatever may be an id in a refusal, which quotes players or names a pair in brackets."""
    found = []
    for quoted in _QUOTED.findall(reason):
        with suppress(ValueError, SyntaxError):
            found.append(ast.literal_eval(quoted))
    for names in _PAIR.findall(reason):
        found.append(names)
        for join in re.finditer("(?= and )", names):
            found += names[: join.start()], names[join.start() + len(" and ") :]
    return [text.encode(errors="replace").decode() for text in found]
