"""Warns of starting grades that match no result's player, or that already include the results being sent."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from gradewire.events.models import PlayerEvent
from gradewire.events.results import Result, Session
from gradewire.events.times import DAY, EARLIEST, LATEST, format_date, midnight, parse_time
from gradewire.ingest.delivery.outgoing import OutgoingEvent, results_of
from gradewire.ingest.delivery.report import FileReport, Receipt
from gradewire.ingest.formats.summary import some_of
from gradewire.queries.view import PoolView

_NAMES_LISTED = 5
_LEAST_UNMATCHED_ALONE = (
    3  # If fewer grades than this are sent with no results, they are probably new members.
)


class _GivenGrade(NamedTuple):
    report: FileReport
    played: int
    counted_until: int | None
    is_dated: bool
    played_before: int | None
    """How much the player had already played in the pool. None if the player had no results there."""


class StartingGradeChecks:
    """Compares one pool's starting grades with its results, across all the files of a command."""

    def __init__(self) -> None:
        self._grades: dict[str, _GivenGrade] = {}
        self._played: Counter[str] = Counter()  # In this command: games, or boards in bridge.
        self._first, self._last = LATEST, EARLIEST
        self._has_seen_results = self._pool_has_results = False

    def needs_the_pool(self, chunk: list[OutgoingEvent]) -> bool:
        """Whether `see` needs a view of the pool for this chunk."""
        return not self._has_seen_results or any(type(one.record.item) is PlayerEvent for one in chunk)

    def see(self, view: PoolView | None, chunk: list[OutgoingEvent]) -> None:
        """Record the grades and results in a chunk that is being sent.

        `view` shows the pool before the chunk.
        """
        grades = [
            (o, item) for o in chunk if type(item := o.record.item) is PlayerEvent and item.grade is not None
        ]
        if grades:
            self._see_grades(view, grades)
        if self._has_seen_results and not self._grades:
            return
        results = [result for _, result in results_of(chunk)]
        if results and not self._has_seen_results:
            self._has_seen_results = True
            if view and not self._grades:
                self._see_stored_grades(view, results, chunk[0].report)
        for result in results:
            if isinstance(result, Session):
                self._played.update(
                    {id_: pair.boards for pair in result.pairs for id_ in pair.players if id_}
                )
            else:
                self._played.update(result.players)
            self._first, self._last = min(self._first, result.at), max(self._last, result.at)

    def finish(self, names: Mapping[str, str]) -> None:
        """Write the warnings, once all the command's files have been seen."""
        matched = {
            id_: grade
            for id_, grade in self._grades.items()
            if id_ in self._played or grade.played_before is not None
        }
        twice = [id_ for id_, grade in matched.items() if self._includes_its_results(id_, grade)]
        if 2 * len(twice) > len(matched):
            day = format_date(midnight(self._last) + DAY)
            text = (
                f"the grades of {_listed(twice, names)} seem to include their results already, which now "
                f"count twice. To show the results and keep the grades, say that the grades hold from {day}"
            )
            matched[twice[0]].report.add(Receipt(0, "warning", text, retry_with={"as_of": day}))
        unmatched = [id_ for id_ in self._grades if id_ not in matched]
        none_matched = self._pool_has_results and not matched and len(unmatched) >= _LEAST_UNMATCHED_ALONE
        if unmatched and (self._played or none_matched):
            text = (
                f"no result meets the grade of {_listed(unmatched, names)}: if they played, check their ids"
            )
            self._grades[unmatched[0]].report.add(Receipt(0, "warning", text))

    def _see_grades(self, view: PoolView | None, grades: list[tuple[OutgoingEvent, PlayerEvent]]) -> None:
        known = view.players(event.player for _, event in grades) if view else []
        before = {one.id: now.played for one in known if one.last_played is not None and (now := one.current)}
        if view and view.status.earliest is not None:
            self._pool_has_results, self._last = True, max(self._last, view.date)
        for outgoing, event in grades:
            self._played.pop(event.player, None)  # `before` already counts these results.
            self._grades[event.player] = _GivenGrade(
                outgoing.report,
                event.played or 0,
                counted_until(outgoing),
                event.effective_at is not None,
                before.get(event.player),
            )

    def _see_stored_grades(self, view: PoolView, results: list[Result], report: FileReport) -> None:
        """Record the starting grades that an earlier command sent for the players of these first results."""
        players = view.players({player for result in results for player in result.players})
        for player in players:
            if player.last_played is None and player.profile.start.played:
                self._grades[player.id] = _GivenGrade(report, player.profile.start.played, None, False, None)
        if not players and view.status.earliest is None and any(one.current for one in view.players(most=10)):
            text = (
                "the pool has starting grades, but none for the players of the first results: check their ids"
            )
            report.add(Receipt(0, "warning", text))

    def _includes_its_results(self, id_: str, grade: _GivenGrade) -> bool:
        """Whether a starting grade seems to include the player's results already.

        The date of the grade's last result decides, if it is known. Otherwise the grade's `played` must be
        within a quarter of the amount played in the results.
        """
        if grade.is_dated:
            return False
        if grade.counted_until is not None and self._played[id_] and grade.counted_until != self._first:
            return self._first < grade.counted_until
        results = self._played[id_] + (grade.played_before or 0)
        return grade.played > 0 and abs(results - grade.played) <= grade.played / 4


def counted_until(outgoing: OutgoingEvent) -> int | None:
    """Return the time of the last result that a grade includes, if its file gives that time."""
    with suppress(ValueError):
        if outgoing.parsed and outgoing.parsed.counted_until:
            return parse_time(outgoing.parsed.counted_until)
    return None


def _listed(ids: list[str], names: Mapping[str, str]) -> str:
    return some_of([repr(names.get(id_, id_)[:60]) for id_ in ids], _NAMES_LISTED)
