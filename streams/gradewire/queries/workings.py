"""The arithmetic behind each step of a player's grade, in sentences."""

from typing import NamedTuple

from gradewire.events.outputs import Grade
from gradewire.events.results import Match, Result
from gradewire.events.times import DAY, to_datetime, to_micros
from gradewire.queries import timeline
from gradewire.queries.moves import grade_before_running
from gradewire.queries.participation import as_rated
from gradewire.queries.privacy import Privacy
from gradewire.queries.view import PoolView
from gradewire.systems.phrases import count

_FADED_DAYS_NAMED = 3


class SinceLatestRow(NamedTuple):
    idle: list[str]
    """How time alone has moved the grade."""
    running: Grade | None
    """The current grade, if a running session moves it. Its `previous` is from the session's start."""
    working: list[str]
    """Of the running session."""


class Workings:
    def __init__(self, view: PoolView, privacy: Privacy) -> None:
        self._view = view
        self._privacy = privacy

    def of_row(self, row: Grade, earlier: Grade | None = None) -> list[str]:
        """By the settings that were in force at the row's time. `earlier` is the row before it."""
        rule = self._view.rule_at(to_micros(row.at)) if row.at else self._view.rule
        if self._is_tied(row):
            row = row.model_copy(update={"details": row.details | {"tied": True}})
        idle = []
        if earlier is not None and row.previous is not None and row.at:
            idle = self.while_idle(earlier, row.previous, to_micros(row.at))
        return idle + rule.display.explain(row, self._view.status.listed_until)

    def while_idle(self, row: Grade, grade: float, until: int) -> list[str]:
        """How time alone took a player from a row of their history to a later grade. Often it is empty."""
        view, display = self._view, self._view.rule_at(until).display
        sentences = display.explain_idle_change(row.grade, grade)
        if not sentences or row.at is None:
            return sentences
        for stored in timeline.rows_numbered(view.pool_state, view.head(row.player), [row.version]):
            days = list(dict.fromkeys(display.faded_days(stored.after, stored.at, until)))
            named = [self._session_of(row.player, day) for day in days[:_FADED_DAYS_NAMED]]
            if others := len(days) - len(named):
                named.append(f"those of {count(others, 'more day')}")
            sentences += [f"Faded: {'; '.join(named)}."] if named else []
        return sentences

    def since_latest_row(self, current: Grade) -> SinceLatestRow:
        """What leads from the newest row of a player's history to the grade that the viewer is shown."""
        view, running, idle = self._view, None, []
        grade, until = current.grade, view.date
        if (before := grade_before_running(view, current)) is not None and current.at:
            grade, until = before, to_micros(current.at)
            running = current.model_copy(update={"previous": before})
        is_frozen = view.rule.calendar is not None and current.status == "official"
        for row in [] if is_frozen else self._privacy.visible(view.history(current.player, 1)):
            idle = self.while_idle(row, grade, until)
        return SinceLatestRow(idle, running, self.of_row(running) if running else [])

    def _session_of(self, player: str, day: int) -> str:
        """Names the player's session of a day by its date, and by its title if that is still kept."""
        pool_state, head, date = self._view.pool_state, self._view.head(player), to_datetime(day)
        first, last = (timeline.rows_before(pool_state, head, time) for time in (day, day + DAY))
        rows = timeline.latest_rows(pool_state, head, before=last + 1, after=first)
        events = self._view.events_at([row.arrival for row in reversed(rows) if row.arrival is not None])
        titles = ", ".join(event.event for event in events if isinstance(event, Result) and event.event)
        return f"the session of {date.day} {date:%b %Y}" + (f" ({titles})" if titles else "")

    def _is_tied(self, row: Grade) -> bool:
        """A rule's details give a side's place in a match, but not whether another side shares it."""
        if row.cause.type != "match" or row.cause.id is None:
            return False
        ((match, _),) = self._view.lookup([self._privacy.ids.stored(row.cause.id) or row.cause.id])
        return (
            isinstance(match, Match)
            and as_rated(self._view, match).places.count(row.details.get("place")) > 1
        )
