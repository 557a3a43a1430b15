"""Results, and what became of them."""

from gradewire.events.outputs import Grade
from gradewire.events.results import Match, Result
from gradewire.events.times import format_date, midnight
from gradewire.queries import limits
from gradewire.queries.answers import (
    Paged,
    ResultChange,
    ResultDetail,
    ResultSummary,
)
from gradewire.queries.errors import NotFound
from gradewire.queries.participation import as_rated
from gradewire.queries.privacy import Privacy
from gradewire.queries.result_status import ResultStatus, brief_status_of
from gradewire.queries.view import PoolView


class Results:
    def __init__(self, view: PoolView, privacy: Privacy) -> None:
        self._view = view
        self._privacy = privacy

    def page(self, limit: int = 50, before: int | None = None) -> Paged[ResultSummary]:
        """The latest to arrive first. A page of results with very many players is short.

        In a sealed pool, the pages end where a whole scan finds no result.
        """
        end = self._view.status.arrivals if before is None else min(before, self._view.status.arrivals)
        reached = max(0, end - limits.SCANNED_ROWS)
        results: dict[int, Result] = {}  # By arrival number.
        players = 0
        for arrival, event in self._view.slots(end, reached, read_ahead=False):
            if isinstance(event, Result):
                players += self._players_to_read(event)
                if len(results) == limit or (results and players > limits.RESULTS_PAGE_PLAYERS):
                    reached = arrival + 1
                    break
                results[arrival] = event
        pool = self._view.pool_state
        if not results and pool.meta.removed_until is not None:
            reached = 0
        self._view.lookup([result.id for result in results.values() if result.voided])
        self._view.fetch_players({player for result in results.values() for player in result.players})
        statuses = (brief_status_of(pool, result, arrival) for arrival, result in results.items())
        return Paged(list(map(self._summary, statuses)), reached or None)

    def _players_to_read(self, result: Result) -> int:
        """A measure of what it costs to list a result. A void's reason is stored with earlier revisions."""
        if not (result.voided and result.revision):
            return len(result.players)
        ((_, record),) = self._view.lookup([result.id])
        return sum(len(revision.players) for revision in (result, *record.earlier))

    def detail(self, id_: str) -> ResultDetail:
        stored_id = self._privacy.ids.stored(id_)
        found = None if stored_id is None else self._view.result_status(stored_id)
        if found is None:
            raise no_such_result(self._view, id_)
        return ResultDetail(
            **dict(self._summary(found)),
            earlier=[self._privacy.event(result) for result in found.earlier],
            refusal=self._privacy.typed(found.refusal),
            changes=self._changes(found.result) if found.result else [],
        )

    def changes(self, ids: list[str]) -> dict[str, list[ResultChange]]:
        """What each of these results did by itself, whatever came after it. By id."""
        results = [event for event, _ in self._view.lookup(ids) if isinstance(event, Result)]
        self._view.fetch_players(player for result in results for player in result.players)
        return {
            result.id: [
                ResultChange(player=grade.player, previous=grade.previous, grade=grade.grade)
                for grade in self._changes(result)
            ]
            for result in results
        }

    def sides_left_out(self, id_: str) -> int:
        """How many sides of a match an exclusion or a merge keeps out of its rating."""
        ((match, _),) = self._view.lookup([self._privacy.ids.stored(id_) or id_])
        return len(match.sides) - len(as_rated(self._view, match).sides) if isinstance(match, Match) else 0

    def of_the_latest_day(self) -> str | None:
        """The id of the last result of the latest day of play, in whatever order results arrived.

        One that is still running comes first, unless it was left open on an earlier day.
        """
        running = [event for event in self._view.running() if isinstance(event, Result)]
        candidates = reversed([*self._view.latest_results(), *running])
        chosen = max(candidates, key=lambda one: (midnight(one.at), not one.final, one.at), default=None)
        return self._privacy.ids.shown([chosen.id])[0] if chosen else None

    def _summary(self, found: ResultStatus) -> ResultSummary:
        result = None if found.result is None else self._privacy.event(found.result)
        (id_,) = self._privacy.ids.shown([found.id])
        return ResultSummary(id=id_, status=found.status, reason=self._privacy.reason(found), result=result)

    def _changes(self, result: Result) -> list[Grade]:
        if result.final or result.voided:
            return self._privacy.grades(self._view.changes(result.id))
        self._view.fetch_players(result.players)
        players = self._view.players(dict.fromkeys(map(self._view.identity, result.players)))
        grades = filter(None, (player.current for player in players))
        return self._privacy.grades([grade for grade in grades if grade.details.get("running") == result.id])


def no_such_result(view: PoolView, id_: str) -> NotFound:
    until = view.pool_state.meta.removed_until
    sealed = "" if until is None else f"; those before {format_date(until)} are sealed, and not kept here"
    return NotFound(f"pool {view.name} has no result {id_!r}{sealed}")
