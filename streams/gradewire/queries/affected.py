"""Whose results a correction touched, whose grades it really moved, and what it could not give back."""

from datetime import datetime

from gradewire.engine.affected import affected_through, grade_after
from gradewire.engine.profiles import set_grade_keys
from gradewire.engine.refunds import noted_refunds, standing_refunds
from gradewire.engine.state import keys
from gradewire.engine.state.pool import affected_field
from gradewire.engine.state.schema import AffectedRows, StoredEvent, StoredInstruction
from gradewire.events.models import AdjustEvent
from gradewire.events.results import Result
from gradewire.events.times import to_datetime
from gradewire.queries.answers import Answer
from gradewire.queries.view import PoolView

MOST_FORESEEN_ROWS = 100_000

_PLACES = 9  # Drops float noise, so that a grade that did not move has moved by 0.


class AffectedPlayer(Answer):
    player: str
    results: list[str]
    """Their ids, newest first."""
    change: float
    """What those results had added to the player's grade. It is negative where they had cost them."""
    moved: float | None = None
    """How far rating again has really moved the player's grade. Null once that grade is sealed."""
    stuck: float = 0.0
    """The part of `change` that rating again cannot undo, as the player's grade was set at a later date."""
    refund: float = 0.0
    """What this exclusion's refunds have added to the player's grade."""


class Affected(Answer):
    """Whose results a void, an exclusion or a merge touched directly, as things stood when it arrived."""

    players: list[AffectedPlayer]
    """Those whom they had cost the most come first. An excluded or merged player is not among them."""
    complete: bool
    """False if it stops at its limit. It then has the newest results."""
    reached_back_to: datetime | None = None
    """The pool's seal, if it cut an exclusion or a merge short. The earlier results count as they did."""


def affected_by(view: PoolView, ids: list[str]) -> dict[str, Affected]:
    """Whom each voided result, exclusion or merge among these ids affected, by id."""
    arrivals = {
        id_: record.arrival
        for id_, (event, record) in zip(ids, view.lookup(ids), strict=True)
        if event and record.arrival is not None and _has_affected(event)
    }
    rows, found = view.pool_state.rows, dict[str, Affected]()
    rows.fetch("pool", map(affected_field, arrivals.values()))
    for id_, arrival in arrivals.items():
        if stored := rows.load("pool", affected_field(arrival), AffectedRows, None):
            found[id_] = affected = _by_player(view, stored)
            _add_outcome(view, affected, stored, arrival)
    return found


def foreseen(view: PoolView, player: str, since: int | None, most: int = MOST_FORESEEN_ROWS) -> Affected:
    """What excluding or merging a player would touch, if it were done now."""
    return _by_player(view, affected_through(view.pool_state, player, since, most))


def refunds_of(view: PoolView, exclusion: int) -> tuple[list[AdjustEvent], int]:
    """An exclusion's refunds that are still in force, and how many refunds it has ever had."""
    pool = view.pool_state
    return list(standing_refunds(pool, exclusion).values()), len(noted_refunds(pool, exclusion))


def last_set_grade(view: PoolView, player: str) -> int | None:
    """The time of the latest grade that was set for a player, as `--as-of` and a regrade do."""
    pool = view.pool_state
    changes = map(keys.unpack, set_grade_keys(pool, pool.players.find_or_blank(view.identity(player))))
    return max((at for at, arrival in changes if not pool.journal[arrival or 0].voided), default=None)


def _by_player(view: PoolView, stored: AffectedRows) -> Affected:
    ids = list(dict.fromkeys(player for player, _, _ in stored.rows))
    view.fetch_players(ids)
    profiles = filter(None, (view.pool_state.players.find_or_blank(player).profile for player in ids))
    view.pool_state.journal.fetch(arrival for profile in profiles for arrival in profile.events)
    set_at = {player: at for player in ids if (at := last_set_grade(view, player)) is not None}
    doubtful = [result for player, result, _ in stored.rows if player in set_at]
    played_at = {one.id: one.at for one, _ in view.lookup(doubtful) if isinstance(one, Result)}
    players = {player: AffectedPlayer(player=player, results=[], change=0.0) for player in ids}
    for player, result, change in stored.rows:
        players[player].results.append(result)
        players[player].change += change
        if player in set_at and result in played_at and played_at[result] < set_at[player]:
            players[player].stuck += change
    return Affected(
        players=sorted(players.values(), key=lambda one: (one.change, one.player)),
        complete=stored.is_complete,
        reached_back_to=None if stored.sealed_until is None else to_datetime(stored.sealed_until),
    )


def _add_outcome(view: PoolView, affected: Affected, stored: AffectedRows, arrival: int) -> None:
    """Grades are compared at each player's last row before the event, so that later games play no part."""
    pool, players = view.pool_state, {one.player: one for one in affected.players}
    latest = [
        (pool.players.find_or_blank(player), key, grade)
        for player, key, grade in stored.latest
        if key >= pool.first_open_key() and view.identity(player) == player and not pool.missing_rule
    ]
    pool.timelines.fetch((head, key) for head, key, _ in latest)
    for head, key, grade in latest:
        players[str(head.subject)].moved = round(grade_after(pool, head, key) - grade, _PLACES)
    for refund in standing_refunds(pool, arrival).values():
        if refund.player in players:
            players[refund.player].refund += refund.by


def _has_affected(event: StoredEvent) -> bool:
    if isinstance(event, StoredInstruction):
        return event.type in ("exclude", "merge") and not event.voided
    return event.voided
