"""A page of a player's history, as the API answers it and `gradewire history` prints it."""

from gradewire.queries.answers import ExplainedHistoryRow, PlayerHistory
from gradewire.queries.history import HistoryFilter
from gradewire.queries.moves import latest_moves
from gradewire.queries.pool import VisiblePool
from gradewire.queries.workings import Workings
from gradewire.systems.phrases import with_sign


def player_history(
    pool: VisiblePool, player: str, limit: int, before: int | None, wanted: HistoryFilter, explain: bool
) -> tuple[PlayerHistory, int | str | None]:
    """The page, and the `before` of the next page."""
    page, uncounted, head_to_head = pool.histories.filtered(player, limit, before, wanted)
    rows = pool.histories.explain(page.items) if explain else [(row, None) for row in page.items]
    parts = [row.result for row in page.items if row.result] + [one.result for one in uncounted]
    starts_at_the_newest = before is None and wanted == HistoryFilter()
    history = PlayerHistory(
        items=[ExplainedHistoryRow(**dict(row), explanation=working) for row, working in rows],
        uncounted=uncounted,
        names=pool.names(id_ for part in parts for id_ in part.others),
        head_to_head=head_to_head,
        notes=_notes(pool, player) if explain and starts_at_the_newest else [],
    )
    return history, page.next


def _notes(pool: VisiblePool, id_: str) -> list[str]:
    """What has moved the current grade, where the newest row did not."""
    player = pool.view.player(pool.view.identity(id_))
    if player is None or (grade := player.current) is None or not pool.privacy.sees_status(grade.status):
        return []
    notes = Workings(pool.view, pool.privacy).since_latest_row(grade).idle
    if correction := latest_moves(pool.view, [grade])[player.id].correction:
        at, reason, change = correction
        notes.append(f"A correction last moved this grade, by {with_sign(change)} on {at.date()}: {reason}.")
    return notes
