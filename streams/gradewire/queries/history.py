"""A player's history, with the working of each change, and their partnerships."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from gradewire.events.outputs import Cause, Grade
from gradewire.events.results import Match, Result
from gradewire.events.times import to_datetime, to_micros
from gradewire.queries import limits, timeline
from gradewire.queries.answers import (
    HeadToHead,
    HistoryRow,
    MatchParticipation,
    Paged,
    Participation,
    Partnership,
    UncountedResult,
)
from gradewire.queries.meetings import find_meetings
from gradewire.queries.participation import as_rated, participation
from gradewire.queries.privacy import Privacy
from gradewire.queries.view import PoolView
from gradewire.queries.workings import Workings


class ExplainedRow(NamedTuple):
    row: HistoryRow
    working: list[str]


class UngradedResult(NamedTuple):
    """A result that counts, for a viewer who may not see the provisional grade that it gave."""

    at: datetime | None
    cause: Cause
    result: Participation | None


class HistoryFilter(NamedTuple):
    """Keeps the rows from `since` up to, but not including, `until`, and only those against `opponent`."""

    since: int | None = None
    until: int | None = None
    opponent: str | None = None


class FilteredHistory(NamedTuple):
    rows: Paged[HistoryRow]
    uncounted: list[UncountedResult]
    head_to_head: HeadToHead | None
    """Over the whole period, whichever page this is. None unless the filter names an opponent."""


class Histories:
    def __init__(self, view: PoolView, privacy: Privacy) -> None:
        self._view = view
        self._privacy = privacy

    def filtered(self, player: str, limit: int, before: int | None, wanted: HistoryFilter) -> FilteredHistory:
        """A page of the rows that a filter keeps, newest first. A page may be short."""
        self._privacy.require_player(player)
        view, head = self._view, self._view.head(player)
        after = 0 if wanted.since is None else timeline.rows_before(view.pool_state, head, wanted.since)
        last = (
            head.count if wanted.until is None else timeline.rows_before(view.pool_state, head, wanted.until)
        )
        before = last + 1 if before is None else min(before, last + 1)
        head_to_head = search_stopped_at = None
        if wanted.opponent is None:
            found = timeline.latest_rows(view.pool_state, head, limit + 1, before, after)
        else:
            search = partial(find_meetings, view, self._privacy, player, wanted.opponent, after)
            in_period = search(last + 1)
            meetings = in_period if before > last else search(before)
            found = timeline.rows_numbered(view.pool_state, head, list(meetings.scores)[: limit + 1])
            seal = view.status.sealed_until
            starts_before_seal = seal is not None and (wanted.since is None or wanted.since < seal)
            head_to_head, search_stopped_at = in_period.head_to_head(starts_before_seal), meetings.next
        page = self._page(player, view.history_rows(head, found), limit)
        page = Paged(page.items, page.next or search_stopped_at)
        uncounted = self.uncounted(player, Paged([], page.next or after or None), before)
        return FilteredHistory(page, [one for one in uncounted if self._keeps(wanted, one)], head_to_head)

    def explained(
        self, player: str, limit: int = 50, before: int | None = None
    ) -> Paged[ExplainedRow | UngradedResult]:
        """Newest first, with each row's working. A result whose grade is hidden comes without its figures."""
        self._privacy.require_player(player)
        grades = self._view.history(player, limit + 1, before)
        rows = self._with_results(player, grades[:limit])
        visible = [row for row in rows if self._privacy.sees_status(row.status)]
        explained = {one.row.version: one for one in self.explain(visible)}
        items = [
            explained.get(row.version) or UngradedResult(row.at, row.cause, row.result)
            for row in rows
            if row.version in explained or row.result
        ]
        return Paged(items, _next_before(grades, limit))

    def explain(self, rows: list[HistoryRow]) -> list[ExplainedRow]:
        """A row's working starts from the row before it, if the viewer may see that row."""
        known: dict[int, Grade] = {row.version: row for row in rows}
        explained, workings = [], Workings(self._view, self._privacy)
        for row in rows:
            earlier = known.get(row.version - 1) or next(
                iter(self._view.history(row.player, 1, row.version)), None
            )
            is_visible = earlier is not None and self._privacy.sees_status(earlier.status)
            explained.append(ExplainedRow(row, workings.of_row(row, earlier if is_visible else None)))
        return explained

    def uncounted(self, player: str, page: Paged[Any], before: int | None) -> list[UncountedResult]:
        """The voided and unrated results that fall within a page of the player's history, newest first."""
        view, own = self._view, self._view.aliases(player)
        head = view.pool_state.players.find_or_blank(view.identity(player))
        oldest = None if page.next is None else int(page.next)
        results = timeline.uncounted_results(view.pool_state, head, oldest, before, limits.UNCOUNTED_RESULTS)
        results = [result for result in results if not own.isdisjoint(result.players)]
        view.lookup([result.id for result in results])
        view.fetch_players(one for result in results for one in result.players)
        rows = []
        for result, id_ in zip(results, self._privacy.ids.shown([one.id for one in results]), strict=True):
            found = view.result_status(result.id)
            reason = self._privacy.reason(found) if found else None
            if found and found.status == "rated":
                reason = "it counts for the other players only"
            rows.append(
                UncountedResult(
                    id=id_,
                    type=result.type,
                    at=to_datetime(result.at),
                    status="voided" if result.voided else "unrated",
                    reason=reason,
                    result=participation(result, own, self._shown),
                )
            )
        return rows

    def partnerships(self, player: str, limit: int = 50, offset: int = 0) -> Paged[Partnership]:
        """A player's partnerships, the highest grade first."""
        self._privacy.require_player(player)
        found = self._view.partnerships(player)
        hidden = self._privacy.hidden(one for pair, _ in found for one in pair)
        rows = [
            Partnership(**dict(grade), players=pair)
            for pair, grade in found
            if hidden.isdisjoint(pair) and self._privacy.sees_status(grade.status)
        ]
        page = Paged.of(rows, limit, offset)
        return page.with_items(self._privacy.ids.in_grades(page.items))

    def _page(self, player: str, grades: list[Grade], limit: int) -> Paged[HistoryRow]:
        """`grades` must have `limit + 1` rows, unless the history ends sooner."""
        rows = self._with_results(player, self._privacy.visible(grades[:limit]))
        return Paged(rows, _next_before(grades, limit))

    def _with_results(self, player: str, shown: list[Grade]) -> list[HistoryRow]:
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
        return self._privacy.ids.in_grades(rows)

    def _keeps(self, wanted: HistoryFilter, uncounted: UncountedResult) -> bool:
        at, part = to_micros(uncounted.at), uncounted.result
        if (wanted.since is not None and at < wanted.since) or (
            wanted.until is not None and at >= wanted.until
        ):
            return False
        if wanted.opponent is None:
            return True
        opponents = part.opponents if isinstance(part, MatchParticipation) else [part.opponent]
        return (
            bool(self._privacy.players([wanted.opponent]))
            and self._view.identity(wanted.opponent) in opponents
        )

    def _shown(self, players: Iterable[str | None]) -> Sequence[str | None]:
        ids = list(players)
        self._view.fetch_players(filter(None, ids))
        hidden = self._privacy.hidden(filter(None, ids))
        return [None if id_ is None or id_ in hidden else self._view.identity(id_) for id_ in ids]


def _next_before(grades: list[Grade], limit: int) -> int | None:
    return grades[limit - 1].version if len(grades) > limit else None
