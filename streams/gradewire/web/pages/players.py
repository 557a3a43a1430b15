"""A player's page."""

from contextlib import suppress
from datetime import datetime

from fastapi import APIRouter
from starlette.responses import RedirectResponse, Response

from gradewire.events.outputs import Grade
from gradewire.events.times import EARLIEST, to_datetime
from gradewire.queries.answers import Ranked
from gradewire.queries.errors import BadQuery, NotFound
from gradewire.queries.history import UngradedResult
from gradewire.queries.moves import latest_moves
from gradewire.queries.pool import VisiblePool
from gradewire.queries.ranking import parse_rows
from gradewire.queries.seasons import seasons_of
from gradewire.queries.workings import Workings
from gradewire.web.pages.chart import Chart, chart
from gradewire.web.pages.people import people
from gradewire.web.pages.request import Before, Values, Visit
from gradewire.web.pages.templating import pool_url

_CHARTED_CHANGES = 300
_CHANGES_A_PAGE = 20
_PARTNERSHIPS = 100
_NEIGHBOURS = 7
_PAST_SEASONS = 12

router = APIRouter()


@router.get("/pools/{name}/player")
def player(visit: Visit, name: str, id: str, before: Before = None) -> Response:
    def look(pool: VisiblePool) -> Values:
        known = people(pool, [id])
        if id not in known["linked"]:
            raise NotFound(f"pool {name} has no player {id!r}")
        if (survivor := pool.view.identity(id)) != id:
            return {"merged_into": survivor}
        if found := pool.active_ranking.reranked(parse_rows(pool.ranking.players([id], "all"))):
            return _record_of(pool, id) | _graded_player(pool, found[0], before)
        return _record_of(pool, id) | {
            "name": known["names"][id],
            "sees_provisional": pool.privacy.sees_provisional,
        }

    values = visit.read(name, look)
    if "merged_into" in values:
        return RedirectResponse(pool_url(name, "player", id=values["merged_into"]))
    return visit.page(
        "player" if "player" in values else "ungraded_player", player_id=id, before=before, **values
    )


def _record_of(pool: VisiblePool, id_: str) -> Values:
    """What is shown of a player with or without a grade: an exclusion, and places in past seasons."""
    exclusions = (one.profile.excluded_since for one in pool.view.players(pool.view.aliases(id_)))
    since = min((time for time in exclusions if time is not None), default=None)
    places = []
    for season in seasons_of(pool.view)[1 : 1 + _PAST_SEASONS]:
        with suppress(BadQuery):  # The place is too far down a table to be counted for this viewer.
            places += [(season, row) for row in pool.final_table(season.season).row_of(id_).items]
    return {
        "is_excluded": since is not None,
        "excluded_since": None if since is None or since == EARLIEST else to_datetime(since),
        "past_places": places,
    }


def _graded_player(pool: VisiblePool, player: Ranked, before: int | None) -> Values:
    id_, display, active = player.player, pool.view.rule.display, pool.active_ranking
    charted = pool.view.history(id_, _CHARTED_CHANGES + 1)
    is_whole = len(charted) <= _CHARTED_CHANGES
    shown = pool.view.sealed_points(id_, official_only=not pool.privacy.sees_provisional)
    earlier = [(to_datetime(at), grade) for at, grade, _ in shown] if is_whole else []
    history = pool.histories.explained(id_, _CHANGES_A_PAGE, before)
    partnerships = pool.histories.partnerships(id_, _PARTNERSHIPS).items
    uncounted = pool.histories.uncounted(id_, history, before)
    parts = [item.result if isinstance(item, UngradedResult) else item.row.result for item in history.items]
    others = [one for part in parts if part for one in part.others]
    others += [one.result.opponent for one in uncounted if one.result.opponent]
    neighbours = parse_rows(pool.ranking.around(id_, "all", _NEIGHBOURS).items) if player.rank else []
    return {
        "player": player,
        "move": latest_moves(pool.view, [player])[id_],
        "official": next(iter(parse_rows(pool.ranking.players([id_], "official"))), None),
        "ranked_players": active.size,
        "progress": display.progress(player),
        "chart": _chart(
            earlier, pool.privacy.grades(charted[:_CHARTED_CHANGES]), player, display.least_range
        ),
        "chart_is_whole": is_whole,
        "has_sealed_rows": bool(pool.view.sealed_points(id_)),
        "history": history,
        "since": Workings(pool.view, pool.privacy).since_latest_row(player) if before is None else None,
        "uncounted": uncounted,
        "is_inactive": any(one.is_inactive for one in pool.view.players([id_])),
        "partnerships": sorted(partnerships, key=lambda partnership: -partnership.played),
        "neighbours": [row for row in active.reranked(neighbours) if row.rank],
        **people(pool, others + [one for partnership in partnerships for one in partnership.players]),
    }


def _chart(
    sealed: list[tuple[datetime, float]], newest_first: list[Grade], now: Grade, least_range: float
) -> Chart | None:
    """From the grade before the first change to the grade now, which time or a running session may move."""
    rows = newest_first[::-1]
    grades = sealed + [(row.at, row.grade) for row in rows if row.at]
    if not sealed and rows and rows[0].at and rows[0].previous is not None:
        grades.insert(0, (rows[0].at, rows[0].previous))
    if grades and now.at and now.grade != grades[-1][1]:
        grades.append((max(now.at, grades[-1][0]), now.grade))
    return chart(grades, least_range)
