"""The ECF's regulation: what a game scores, which games make a grade, and its category."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from gradewire.events.times import format_date, month_of, month_start
from gradewire.systems.ecf.settings import EcfSettings
from gradewire.systems.ecf.state import EcfState, GamesAgainst, GradedSeason, OpenSeason
from gradewire.systems.periods import age
from gradewire.systems.rounding import bounded, half_up


class EcfRegulation:
    def __init__(self, settings: EcfSettings) -> None:
        self.rules = settings

    def points(self, opponent: float, met: GamesAgainst) -> float:
        """A win scores the opponent's grade + 50, a draw their grade, and a loss their grade − 50."""
        return met.games * opponent + self.rules.win_points * (2 * met.score - met.games)

    def within_reach(self, own: float | None, opponent: float) -> float:
        """An opponent more than 40 points above or below counts as exactly 40 above or below."""
        if own is None:
            return opponent
        return max(own - self.rules.gap_cap, min(own + self.rules.gap_cap, opponent))

    def game(self, own: float | None, opponent: float | None, score: float) -> dict[str, Any]:
        """The working of one game."""
        details: dict[str, Any] = {"grade": own, "opponent_grade": opponent, "score": score}
        if opponent is None:
            return details | {"not_counted": "the opponent is ungraded until the season ends"}
        counted_as = self.within_reach(own, opponent)
        return details | {
            "counted_as": counted_as,
            "points": self.points(counted_as, GamesAgainst(None, None, 1, score)),
        }

    def season(
        self, season: OpenSeason, own: float | None, against: Iterable[tuple[float, GamesAgainst]]
    ) -> GradedSeason:
        games, points = season.games, season.points
        for opponent, met in against:
            games += met.games
            points += self.points(self.within_reach(own, opponent), met)
        return GradedSeason(season.end, games, points)

    def grade(self, state: EcfState, date: int) -> tuple[float | None, dict[str, Any]]:
        """The mean of the games counted, plus a junior's increment. A negative grade is published as 0."""
        counted = self._counted(state, date)
        games = sum(used for _, used in counted)
        details = self.category_details(state, date) | {"games_counted": games}
        if not games:
            return None, details
        mean = sum(season.points * used / season.games for season, used in counted) / games
        details |= {"seasons": [_working(*part) for part in counted], "mean": half_up(mean, 4)}
        if increment := self.increment(state.born, date):
            details["increment"] = increment
        latest = counted[0][0]
        if latest.starting is not None:
            details["starting_grade"] = latest.starting
        if latest.unanchored:
            details["unanchored"] = {"players": latest.unanchored, "anchor": self.rules.anchor}
        if not latest.settled:
            details["unsettled"] = True
        grade = bounded(half_up(mean + increment))
        return (grade if self.rules.lowest is None else max(grade, float(self.rules.lowest))), details

    def _counted(self, state: EcfState, date: int) -> list[tuple[GradedSeason, int]]:
        """All the latest season's games. If they are under 30, or 20 for a junior, fill from earlier seasons.

        A season that is partly used counts at its average.
        """
        rules = self.rules
        lacking = rules.junior_fill_games if self.is_junior(state.born, date) else rules.fill_games
        counted: list[tuple[GradedSeason, int]] = []
        for season in reversed(_within(state, date, rules.fill_months)):
            used = min(season.games, lacking) if counted or season.end < date else season.games
            if used > 0:
                counted.append((season, used))
            lacking -= used
        return counted

    def category(self, state: EcfState, date: int) -> str | None:
        """The first category with enough games in its months, and enough of them in the last 12."""
        return self._category_or_games_needed(state, date)[0]

    def category_details(self, state: EcfState, date: int) -> dict[str, Any]:
        category, games_needed = self._category_or_games_needed(state, date)
        details: dict[str, Any] = {"category": category, "junior": self.is_junior(state.born, date)}
        if category is None:
            details["games_needed"] = games_needed
        return details

    def _category_or_games_needed(self, state: EcfState, date: int) -> tuple[str | None, int]:
        rules = self.rules
        has_own_table = rules.junior_categories and self.is_junior(state.born, date)
        recent, needed = _games_within(state, date, rules.recent_months), []
        for category in (has_own_table and rules.junior_categories) or rules.categories:
            games = _games_within(state, date, category.months)
            needed.append(max(category.games - games, category.recent_games - recent))
            if needed[-1] <= 0:
                return category.name, 0
        return None, min(needed)

    def is_new(self, born: int | None, grade: float | None, end: int) -> bool:
        """Whether a season's end estimates a starting grade. Juniors count as new players each season."""
        return grade is None or self.is_junior(born, end)

    def is_junior(self, born: int | None, date: int) -> bool:
        years = age(born, date)
        return years is not None and years < self.rules.junior_age

    def increment(self, born: int | None, date: int) -> float:
        years = age(born, date)
        if years is None or years >= self.rules.junior_age:
            return 0
        return next((step.points for step in self.rules.junior_increments if years < step.under_age), 0)


@lru_cache(maxsize=256)  # Every player on a list has the same date.
def _months_before(date: int, months: int) -> int:
    return month_start(month_of(date) - months)


def _within(state: EcfState, date: int, months: int) -> list[GradedSeason]:
    since = _months_before(date, months)
    return [season for season in state.seasons if since < season.end <= date]


def _games_within(state: EcfState, date: int, months: int) -> int:
    since, games = _months_before(date, months), 0
    for season in state.seasons:  # Each reading asks this many times, and a loop is quicker than `sum`.
        if since < season.end <= date:
            games += season.games
    return games


_list_name = lru_cache(maxsize=256)(format_date)


def _working(season: GradedSeason, used: int) -> dict[str, Any]:
    return {
        "list": _list_name(season.end),
        "games": season.games,
        "points": half_up(season.points, 4),
        "games_used": used,
    }
