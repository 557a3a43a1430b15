"""A player's history, with the working of each change, and their partnerships."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from gradewire.events.outputs import Grade
from gradewire.events.results import Match, Result
from gradewire.events.times import to_datetime, to_micros
from gradewire.queries import limits, timeline
from gradewire.queries.answers import HistoryRow, Paged, Partnership, UncountedResult
from gradewire.queries.errors import NotFound
from gradewire.queries.participation import as_rated, participation
from gradewire.queries.privacy import Privacy
from gradewire.queries.view import PoolView


class ExplainedRow(NamedTuple):
    row: HistoryRow
    working: list[str]


class Histories:
    def __init__(self, view: PoolView, privacy: Privacy) -> None:
        self._view = view
        self._privacy = privacy

    def page(self, player: str, limit: int = 50, before: int | None = None) -> Paged[HistoryRow]:
        """Newest first. Where provisional grades are hidden a page may be short."""
        return self._page(player, self._grades(player, limit + 1, before), limit)

    def explained(self, player: str, limit: int = 50, before: int | None = None) -> Paged[ExplainedRow]:
        """As `page`. A row's working starts from the row before it, if the viewer may see that."""
        grades = self._grades(player, limit + 1, before)
        earlier = {
            row.version: older for row, older in pairwise(grades) if self._privacy.sees_status(older.status)
        }
        page = self._page(player, grades, limit)
        return page.with_items(
            [ExplainedRow(row, self.working(row, earlier.get(row.version))) for row in page.items]
        )

    def uncounted(self, player: str, page: Paged[Any], before: int | None) -> list[UncountedResult]:
        """Those that fall among the rows of a page of the player's history, newest first."""
        view, own = self._view, self._view.aliases(player)
        head = view.pool_state.players.find_or_blank(view.identity(player))
        oldest = None if page.next is None else int(page.next)
        results = timeline.uncounted_results(view.pool_state, head, oldest, before, limits.UNCOUNTED_RESULTS)
        results = [result for result in results if not own.isdisjoint(result.players)]
        view.lookup([result.id for result in results])
        view.fetch_players(one for result in results for one in result.players)
        rows = []
        for result in results:
            found = view.result_status(result.id)
            reason = found.reason if found else None
            if found and found.status == "rated":
                reason = "it counts for the other players only"
            rows.append(
                UncountedResult(
                    id=result.id,
                    type=result.type,
                    at=to_datetime(result.at),
                    status="voided" if result.voided else "unrated",
                    reason=self._privacy.reason(reason, result.players),
                    result=participation(result, own, self._shown),
                )
            )
        return rows

    def working(self, row: Grade, earlier: Grade | None = None) -> list[str]:
        """The arithmetic of one row, by the settings that were in force at its time."""
        rule = self._view.rule_at(to_micros(row.at)) if row.at else self._view.rule
        return rule.display.explain(row, earlier, self._view.meta.listed_until)

    def partnerships(self, player: str, limit: int = 50, offset: int = 0) -> Paged[Partnership]:
        """Highest first."""
        self._require(player)
        found = self._view.partnerships(player)
        hidden = self._privacy.hidden(one for pair, _ in found for one in pair)
        rows = [
            Partnership(**dict(grade), players=pair)
            for pair, grade in found
            if hidden.isdisjoint(pair) and self._privacy.sees_status(grade.status)
        ]
        return Paged.of(rows, limit, offset)

    def _grades(self, player: str, limit: int, before: int | None) -> list[Grade]:
        self._require(player)
        return self._view.history(player, limit, before)

    def _page(self, player: str, grades: list[Grade], limit: int) -> Paged[HistoryRow]:
        """`grades` has a row more than the limit, unless the history ends there."""
        shown = self._privacy.grades(grades[:limit])
        found = self._view.lookup([row.cause.id for row in shown if row.cause.id is not None])
        results = {event.id: event for event, _ in found if isinstance(event, Result)}
        small = (result.players for result in results.values() if len(result.players) <= limits.OPPONENTS)
        self._view.fetch_players(one for players in small for one in players)
        own = self._view.aliases(player)
        for id_, result in results.items():
            # While an exclusion is worked through, its player still has rows.
            if isinstance(result, Match) and not own.isdisjoint(
                (rated := as_rated(self._view, result)).players
            ):
                results[id_] = rated
        parts = {id_: participation(result, own, self._shown) for id_, result in results.items()}
        rows = [HistoryRow(**dict(row), result=parts.get(row.cause.id or "")) for row in shown]
        return Paged(rows, grades[limit - 1].version if len(grades) > limit else None)

    def _shown(self, players: Iterable[str | None]) -> Sequence[str | None]:
        ids = list(players)
        self._view.fetch_players(filter(None, ids))
        hidden = self._privacy.hidden(filter(None, ids))
        return [None if id_ is None or id_ in hidden else self._view.identity(id_) for id_ in ids]

    def _require(self, player: str) -> None:
        if not self._privacy.players([player]):
            raise NotFound(f"pool {self._view.name} has no player {player!r}")
