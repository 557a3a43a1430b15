"""A player's page."""

from typing import NamedTuple

from fastapi import APIRouter
from starlette.responses import RedirectResponse, Response

from gradewire.events.outputs import Grade
from gradewire.queries.answers import HistoryRow
from gradewire.queries.pool import VisiblePool
from gradewire.queries.ranking import parse_rows
from gradewire.web.pages.chart import Chart, chart
from gradewire.web.pages.moves import by_play, last_played
from gradewire.web.pages.request import Before, Values, Visit
from gradewire.web.pages.templating import pool_url
from gradewire.web.pages.wording import scale_of

_CHARTED_CHANGES = 300
_CHANGES_A_PAGE = 20
_PARTNERSHIPS = 100
_NEIGHBOURS = 7

router = APIRouter()


class Progress(NamedTuple):
    done: int
    needed: int


@router.get("/pools/{name}/player")
def player(visit: Visit, name: str, id: str, before: Before = None) -> Response:
    def look(pool: VisiblePool) -> Values:
        if pool.names([id]) and (own := pool.view.identity(id)) != id:
            return {"merged_into": own}
        return _player(pool, id, before)

    values = visit.read(name, look)
    if "merged_into" in values:
        return RedirectResponse(pool_url(name, "player", id=values["merged_into"]))
    return visit.page("player", before=before, **values)


def _player(pool: VisiblePool, id_: str, before: int | None) -> Values:
    (player,) = by_play(pool, parse_rows([pool.ranking.player(id_)]))
    charted = pool.results.history(id_, _CHARTED_CHANGES)
    history = pool.results.history(id_, _CHANGES_A_PAGE, before)
    partnerships = pool.results.partnerships(id_, _PARTNERSHIPS).items
    others = [row.result.opponent or row.result.partner for row in history.items if row.result]
    return {
        "player": player,
        "last_played": last_played(pool, [player]).get(id_),
        "official": next(iter(parse_rows(pool.ranking.players([id_], "official"))), None),
        "progress": _progress(player, pool),
        "chart": _chart(charted.items, player),
        "chart_is_whole": charted.next is None,
        "history": history,
        "partnerships": sorted(partnerships, key=lambda partnership: -partnership.played),
        "neighbours": parse_rows(pool.ranking.around(id_, player.ranked_among, _NEIGHBOURS).items),
        "names": pool.names(others + [one for partnership in partnerships for one in partnership.players]),
    }


def _chart(newest_first: list[HistoryRow], now: Grade) -> Chart | None:
    """From the grade before the first change to the grade now, which time or a running session may move."""
    rows = newest_first[::-1]
    grades = [(row.at, row.grade) for row in rows if row.at]
    if rows and rows[0].at and rows[0].previous is not None:
        grades.insert(0, (rows[0].at, rows[0].previous))
    if grades and now.at and now.grade != grades[-1][1]:
        grades.append((max(now.at, grades[-1][0]), now.grade))
    return chart(grades, scale_of(now.system).least_range)


def _progress(grade: Grade, pool: VisiblePool) -> Progress | None:
    """Toward a first official grade, in a system where that takes a number of games or boards."""
    details, settings = grade.details, pool.view.rule.settings.model_dump()
    if first := details.get("first_rating"):
        progress = Progress(first["games"], first["games"] + first["games_needed"])
    elif "official_boards" in settings:
        progress = Progress(details["window_boards"], min(settings["official_boards"], settings["window"]))
    else:
        progress = Progress(grade.played, settings.get("official_games", 0))
    return progress if grade.status == "provisional" and progress.done < progress.needed else None
