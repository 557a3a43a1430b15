"""What last moved a current grade: its player's latest result, the passing of time, or a correction."""

from collections.abc import Sequence
from datetime import datetime
from itertools import dropwhile
from typing import NamedTuple

from gradewire.events.outputs import Grade
from gradewire.events.results import Result
from gradewire.events.times import to_datetime, to_micros
from gradewire.queries.view import Player, PoolView

_LATE_RESULT = "a result arrived late, or was corrected"
_CORRECTIONS = {
    "void": "a result or another change was voided",
    "merge": "two ids were merged",
    "exclude": "a player was excluded",
    "pool": "the pool's settings were changed",
    "player": "a player's starting grade or details were changed",
    "adjust": "an earlier grade was adjusted",
    "season": "a season was started at an earlier date",
}
_NOT_CORRECTIONS = ("tick", "publish", "close", "resend")
_ROWS_READ = 4  # Enough to see past a few adjustments that rounded away.


class LatestMove(NamedTuple):
    change: float | None
    """None for a starting grade, and for one that only time has moved since its player last played."""
    last_played: datetime | None
    correction: str | None = None
    """What made the change, where that was not the newest row of the player's history."""


def latest_moves(view: PoolView, grades: Sequence[Grade]) -> dict[str, LatestMove]:
    """For current grades, by player. A running session's move is measured from the session's start."""
    players = {player.id: player for player in view.players(grade.player for grade in grades)}
    grades = [_with_stored_cause(grade, players[grade.player]) for grade in grades]
    view.last_causes(list(players))
    view.lookup([grade.cause.id for grade in grades if grade.cause.id])
    return {grade.player: _latest_move(view, players[grade.player], grade) for grade in grades}


def _with_stored_cause(grade: Grade, player: Player) -> Grade:
    """The public's copy of a grade may have a stand-in for the id of its cause."""
    stored = player.official if grade.status == "official" else player.current
    return grade.model_copy(update={"cause": stored.cause}) if stored else grade


def _latest_move(view: PoolView, player: Player, grade: Grade) -> LatestMove:
    if grade.at and "running" in grade.details:
        at_the_start = view.rule.read(view.state(player.id), to_micros(grade.at)).grade
        return LatestMove(grade.grade - at_the_start, grade.at)
    played = None if player.last_played is None else to_datetime(player.last_played)
    has_aged = view.rule.ages and grade.at is not None and to_micros(grade.at) != player.last_moved
    is_listed = view.rule.calendar is not None and grade.status == "official"
    if grade.previous is None or (has_aged and not view.rule.calendar):
        return LatestMove(None, played)
    change = grade.grade - grade.previous
    if is_listed or not change or not _is_corrected(view, player, grade, has_aged):
        return LatestMove(change, played)
    return LatestMove(change, played, _CORRECTIONS.get(grade.cause.type, _LATE_RESULT))


def _is_corrected(view: PoolView, player: Player, grade: Grade, has_aged: bool) -> bool:
    if has_aged or grade.cause.type in _NOT_CORRECTIONS:
        return False
    (last,) = view.last_causes([player.id])
    if last is None:
        return grade.cause.type != "player"
    if (last.type, last.id) == (grade.cause.type, grade.cause.id):
        ((event, record),) = view.lookup([last.id or ""])
        if not isinstance(event, Result) or not any(revision.final for revision in record.earlier):
            return False
    if row := next(dropwhile(_is_rounded_away, view.history(player.id, _ROWS_READ)), None):
        return row.previous != grade.previous
    return grade.cause.type in ("void", "merge", "exclude")  # Their rows are sealed, or none counts.


def _is_rounded_away(row: Grade) -> bool:
    """Such an adjustment may have published nothing, and so left the row before it as the current grade."""
    return row.cause.type == "adjust" and row.previous == row.grade
