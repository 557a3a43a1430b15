"""The points of a player's chart: the grade with which each day of play ended."""

from gradewire.engine.grades import from_json
from gradewire.events.times import LATEST, midnight, month_of, month_start, parse_time, to_datetime
from gradewire.queries import limits, timeline
from gradewire.queries.answers import ChartPoint
from gradewire.queries.privacy import Privacy
from gradewire.queries.view import PoolView

_PREFETCHED_ROWS = 4_096


def chart_points(view: PoolView, privacy: Privacy, player: str) -> list[ChartPoint]:
    """Oldest first, and at most one for each day in UTC."""
    player = view.identity(privacy.require_player(player).id)
    sealed = view.sealed_points(player, official_only=not privacy.sees_provisional)
    grades = {at: grade for at, grade, _ in sealed} | _open_grades(view, privacy, player)
    points = sorted(grades.items())
    # A grade can also move with no row in the history: by a published list, a running session or idle time.
    if (found := view.player(player)) and (published := privacy.grade_json(found)):
        current = from_json(published)
        if current.at and (not points or current.grade != points[-1][1]):
            points.append((max([parse_time(current.at), *grades]), current.grade))
    last_of_day = {midnight(at): ChartPoint(at=to_datetime(at), grade=grade) for at, grade in points}
    return list(last_of_day.values())[-limits.CHART_POINTS :]


def _open_grades(view: PoolView, privacy: Privacy, player: str) -> dict[int, float]:
    """Grades by time. Each step back is one search of the timeline, however many games the day had."""
    head, grades, before = view.head(player), {}, LATEST
    timeline.fetch_newest_pages(view.pool_state, head, _PREFETCHED_ROWS)
    for step in range(1, limits.CHART_POINTS + 1):
        standing = timeline.standing_before(view.pool_state, head, before)
        if standing is None or standing.at is None:
            break
        if privacy.sees_provisional or (standing.official and not view.rule.calendar):
            grades[standing.at] = standing.grade
        before = midnight(standing.at) if step < limits.CHART_DAYS else month_start(month_of(standing.at))
    return grades
