"""What a grade's latest result did to it, and the correction that has moved it since."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from gradewire.engine.state.schema import AnyHead
from gradewire.engine.state.timelines import CountedRow
from gradewire.events.outputs import Grade
from gradewire.events.times import to_datetime, to_micros
from gradewire.queries import timeline
from gradewire.queries.view import Player, PoolView

_EARLIER_RESULT = "an earlier result was added, restored or corrected"
_REASONS = {
    "game": _EARLIER_RESULT,
    "match": _EARLIER_RESULT,
    "session": _EARLIER_RESULT,
    "void": "a result or another change was voided",
    "merge": "two ids were merged",
    "exclude": "a player was excluded",
    "pool": "the pool's settings were changed",
    "player": "a player's grade or details were changed",
    "adjust": "an earlier grade was adjusted",
    "season": "a season was started at an earlier date",
}
"""By the type of the event that caused a correction. The public reads them, so they name nobody."""


class ShownCorrection(NamedTuple):
    at: datetime
    reason: str
    change: float


class LatestMove(NamedTuple):
    change: float | None
    """What the player's latest rated result did. None for a player who has no such result."""
    last_played: datetime | None
    correction: ShownCorrection | None


def latest_moves(view: PoolView, grades: Sequence[Grade]) -> dict[str, LatestMove]:
    """For published grades, by player. A running session's change is measured from the session's start."""
    players = {player.id: player for player in view.players(grade.player for grade in grades)}
    return {grade.player: _latest_move(view, players[grade.player], grade) for grade in grades}


def grade_before_running(view: PoolView, grade: Grade) -> float | None:
    """The grade without the player's running session. None if no running session moves this grade."""
    if grade.at is None or "running" not in grade.details:
        return None
    at = to_micros(grade.at)
    return view.rule_at(at).read(view.state(grade.player), at).grade


def _latest_move(view: PoolView, player: Player, grade: Grade) -> LatestMove:
    if (before := grade_before_running(view, grade)) is not None:
        return LatestMove(grade.grade - before, grade.at, None)
    head = view.head(player.id)
    # A listed grade is frozen, so later results and corrections reach only the provisional grade.
    is_frozen = bool(view.rule.calendar and grade.status == "official" and player.provisional_json)
    row = timeline.latest_result(view.pool_state, head, view.status.listed_until if is_frozen else None)
    change = row.change(view.pool_state.rulebook) if row else None if is_frozen else head.last_sealed_change
    played = player.last_played
    correction = None if is_frozen else _correction_since(head, row)
    return LatestMove(change, None if played is None else to_datetime(played), correction)


def _correction_since(head: AnyHead, latest_result: CountedRow | None) -> ShownCorrection | None:
    """A correction is shown until the player's next result. One that a seal has passed is no longer news."""
    stored = head.correction
    if stored is None or (latest_result is None and head.sealed_rows):
        return None
    if latest_result is not None and latest_result.key > stored.last_row:
        return None
    reason = _REASONS.get(stored.cause, "the pool was rated again")
    return ShownCorrection(to_datetime(stored.at), reason, stored.change)
