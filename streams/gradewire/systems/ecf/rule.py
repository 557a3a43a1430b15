"""The English Chess Federation's three-digit grade, as it stood in 2009, for standardplay and rapidplay."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from gradewire.events.times import format_date
from gradewire.rules import Forecast, Game, Reading, Start
from gradewire.systems.ecf.closing import SeasonClosing
from gradewire.systems.ecf.display import EcfDisplay
from gradewire.systems.ecf.regulation import EcfRegulation
from gradewire.systems.ecf.settings import EcfSettings
from gradewire.systems.ecf.state import (
    PAST_SEASONS,
    EcfEntry,
    EcfState,
    GamesAgainst,
    GivenGrade,
    GradedSeason,
    OpenSeason,
)
from gradewire.systems.ecf.tuning import EcfTuning
from gradewire.systems.periods import ListSystem, carried_in, same_grade, with_particulars
from gradewire.systems.rounding import bounded, half_up


class ListLine(NamedTuple):
    """A player's line in one list. An ungraded player has a figure, but is not listed."""

    grade: float
    listed: bool
    details: dict[str, Any]


class Ecf(ListSystem[EcfState, EcfEntry]):
    """The English Chess Federation's three-digit grade of 2009."""

    name = "ecf"
    title = "ECF"
    settings_type = EcfSettings
    state_type = EcfState
    entry_type = EcfEntry
    display_type = EcfDisplay
    tuning_type = EcfTuning
    forecast_settings = ("anchor",)
    closes_together = True
    settings: EcfSettings

    def __init__(self, settings: EcfSettings) -> None:
        super().__init__(settings)
        self.regulation = EcfRegulation(settings)
        tables = (*settings.categories, *(settings.junior_categories or ()))
        self._memory_months = max(settings.fill_months, settings.recent_months, *(c.months for c in tables))
        self._remembering_lists: dict[int, list[int]] = {}

    # Rating a game.

    def rate(self, result: Game, before: Sequence[EcfState]) -> tuple[EcfEntry, EcfEntry]:
        at, end = result.at, self.list_after(result.at)
        a, b = (self._grade_in_force(state, at) for state in before)
        id_a, id_b = (
            player if self.regulation.is_new(state.born, grade, end) else None
            for player, state, grade in zip((result.a, result.b), before, (a, b), strict=True)
        )
        return EcfEntry(at, a, b, result.score, id_b, first=True), EcfEntry(at, b, a, 1 - result.score, id_a)

    def add(self, state: EcfState, entry: EcfEntry) -> EcfState:
        if entry.season:
            return self._with_season(state, entry.season)
        state = self._closed(state, entry.at)
        if state.given and state.given.at is None:
            state = self._with_given_grade(state, state.given, self.list_before(entry.at))
        season = state.open or OpenSeason(self.list_after(entry.at), entry.own)
        met = {other[:2]: other for other in season.met}
        key = entry.opponent, entry.grade
        games, score = met[key][2:] if key in met else (0, 0.0)
        met[key] = GamesAgainst(*key, games + 1, score + entry.score)
        season = season._replace(met=tuple(met.values()), last=(entry.grade, entry.score))
        return replace(state, played=state.played + 1, open=season)

    # The end of a season.

    def closing(self, end: int) -> SeasonClosing:
        return SeasonClosing(self.regulation, end)

    def _with_season(self, state: EcfState, season: GradedSeason) -> EcfState:
        kept = [s for s in state.seasons if s.end < season.end < self.list_later(s.end, self._memory_months)]
        state = replace(state, seasons=(*kept[1 - PAST_SEASONS :], season), open=None)
        return replace(state, given=None) if self.regulation.category(state, season.end) else state

    def _season_so_far(self, state: EcfState, season: OpenSeason) -> GradedSeason:
        """Between lists only games against graded opponents count."""
        against = [
            (grade, met) for met in season.met if (grade := self._between_lists(met.grade)) is not None
        ]
        if not against or not self.regulation.is_new(state.born, season.grade, season.end):
            return self.regulation.season(season, season.grade, against)
        points = sum(self.regulation.points(grade, met) for grade, met in against)
        starting = round(bounded(points / sum(met.games for _, met in against)), 4)
        return self.regulation.season(season, starting, against)._replace(starting=starting)

    def _between_lists(self, grade: float | None) -> float | None:
        return self.settings.ungraded_as if grade is None else grade

    def _closed(self, state: EcfState, at: int) -> EcfState:
        """A season that ended without `close`, as in a dry run, stands as it did between lists."""
        if state.open and state.open.end <= at:
            return self._with_season(state, self._season_so_far(state, state.open))
        return state

    # Reading a state.

    def _list_line(self, state: EcfState, date: int) -> ListLine:
        """The player's line in the list of a date, from their graded seasons."""
        given = state.given
        grade, details = self.regulation.grade(state, date)
        if given and (
            given.at is None or date <= given.at or (date < (given.until or date) and not details["category"])
        ):
            return ListLine(given.grade, True, details | {"given_grade": given.grade})
        listed = details["category"] is not None
        if state.seasons and (grade is None or not listed):  # An ungraded player keeps their last figure.
            grade, working = self.regulation.grade(state, state.seasons[-1].end)
            details = working | self.regulation.category_details(state, date)
        if grade is None:
            grade = self.settings.anchor if given is None else given.grade
        return ListLine(float(grade), listed, details)

    def _grade_in_force(self, state: EcfState, at: int) -> float | None:
        """The grade on the list in force, or None for an ungraded player."""
        state = self._closed(state, at)
        if state.open:
            return state.open.grade
        row = self._list_line(state, self.list_before(at))
        return row.grade if row.listed else None

    def read(self, state: EcfState, at: int) -> Reading:
        state = self._closed(state, at)
        if state.open and state.open.met:
            return self._read_open_season(state, state.open)
        since = self.since(state, at)
        if state.open and state.open.grade is not None:  # Set during the season, with no game since.
            details = self.regulation.grade(state, self.list_before(at))[1] | {
                "given_grade": state.open.grade
            }
            return Reading(state.open.grade, state.played, True, details)
        date, last = self.list_before(at), max(self.change_dates(state), default=None)
        grade, listed, details = self._list_line(state, date if last is None else min(date, last))
        if last is None:
            del details["junior"]  # It belongs to a season, and there is none yet.
        if not listed:
            details["provisional"] = "ungraded: too few games for a category"
        return Reading(grade, state.played, listed, details, since)

    def _read_open_season(self, state: EcfState, season: OpenSeason) -> Reading:
        so_far = self._season_so_far(state, season)
        graded = self._with_season(state, so_far)
        grade, details = self.regulation.grade(graded, season.end)
        waiting = sum(met.games for met in season.met if self._between_lists(met.grade) is None)
        whole = self._with_season(state, so_far._replace(games=so_far.games + waiting)) if waiting else graded
        details.pop("games_needed", None)  # The games that wait count towards a category.
        details |= self.regulation.category_details(whole, season.end) | {"games_waiting": waiting}
        if season.last:
            own = season.grade if so_far.starting is None else so_far.starting
            opponent, score = season.last
            details["last_game"] = self.regulation.game(own, self._between_lists(opponent), score)
        details["provisional"] = f"until the list of {format_date(season.end)}"
        if grade is None or not so_far.games:
            grade = self._list_line(state, self.list_before(season.end - 1)).grade
        return Reading(grade, state.played, self._list_line(whole, season.end).listed, details)

    def change_dates(self, state: EcfState) -> Iterator[int]:
        """Every list while the player has games that it looks back on."""
        given = state.given
        ends = [season.end for season in (*state.seasons[-1:], state.open) if season]
        if ends:
            yield from self._lists_that_remember(max(ends))
        if given and given.until is not None and all(given.until > end for end in ends):
            yield given.until

    def _lists_that_remember(self, end: int) -> list[int]:
        """A season's own list, and each later one up to the first that no longer counts its games."""
        if end not in self._remembering_lists:
            dates, last = [end], self.list_later(end, self._memory_months)
            while (date := self.list_after(dates[-1])) <= last:
                dates.append(date)
            self._remembering_lists[end] = dates
        return self._remembering_lists[end]

    def expect(self, gap: float) -> float:
        """The expected percentage is 50 + the difference in grades."""
        return max(0, min(1, 0.5 + self.regulation.within_reach(0, gap) / (2 * self.settings.win_points)))

    def gap(self, first: EcfState, second: EcfState, at: int, neutral: bool) -> float:
        return self._or_anchor(self._grade_in_force(first, at)) - self._or_anchor(
            self._grade_in_force(second, at)
        )

    def forecast(self, entry: EcfEntry) -> Forecast | None:
        if not entry.first:
            return None
        own, opponent = self._or_anchor(entry.own), self._or_anchor(entry.grade)
        established = entry.own is not None and entry.grade is not None
        return Forecast(own - opponent, entry.score, (own + opponent) / 2, established)

    def _or_anchor(self, grade: float | None) -> float:
        return self.settings.anchor if grade is None else grade

    # Grades that come from no game.

    def start(self, start: Start) -> EcfState:
        state = carried_in(EcfState, start)
        if start.grade is None or (start.state and self._gives_grade(state, start.grade)):
            return state
        return EcfState(state.played, state.born, GivenGrade(float(start.grade), games=state.played))

    def _gives_grade(self, state: EcfState, grade: float) -> bool:
        """Whether this is a grade that the state gives. If not, someone has set another since the export."""
        dates = list(self.change_dates(state))
        dates.append(min(dates, default=1) - 1)
        return any(same_grade(self.read(state, date).grade, grade) for date in dates)

    def reset(self, state: EcfState, start: Start, at: int) -> EcfState:
        """Every game so far counts at the set grade, so that none drags it back."""
        assert start.grade is not None
        grade, state = float(start.grade), with_particulars(self._closed(state, at), start)
        mean = grade - self.regulation.increment(state.born, self.list_after(at))
        seasons = tuple(
            GradedSeason(season.end, season.games, season.games * mean) for season in state.seasons
        )
        season = state.open
        if season:
            games = season.games + sum(met.games for met in season.met)
            season = OpenSeason(season.end, grade, games=games, points=games * mean)
        unknown = state.played if not seasons and not season else 0
        state = replace(state, seasons=seasons, open=season)
        return self._with_given_grade(state, GivenGrade(grade, games=unknown), self.list_before(at))

    def adjust(self, state: EcfState, by: float, at: int) -> EcfState:
        """The games so far then count at the new grade. An ungraded player has no grade to move."""
        return super().adjust(state, by, at) if by and self._grade_in_force(state, at) is not None else state

    def rounded(self, grade: float) -> float:
        return half_up(grade)

    def _with_given_grade(self, state: EcfState, given: GivenGrade, date: int) -> EcfState:
        """Put a given grade on the list of a date, with the games that it stands for in the season before."""
        if games := min(given.games, self.settings.fill_games):
            mean = given.grade - self.regulation.increment(state.born, date)
            state = replace(state, seasons=(GradedSeason(date, games, games * mean),))
        months = 1 if self.regulation.category(state, date) else self.settings.fill_months
        return replace(state, given=GivenGrade(given.grade, date, self.list_later(date, months)))
