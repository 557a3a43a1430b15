"""The working of Elo by periods, in words."""

from collections.abc import Iterator

from gradewire.events.outputs import Grade
from gradewire.systems.display import Details
from gradewire.systems.fide_tables import dp
from gradewire.systems.periods import ListDisplay, describe_last_game
from gradewire.systems.phrases import addition, count, number, plus, rounding_to, with_sign
from gradewire.systems.rounding import half_away, half_up


class PeriodEloDisplay(ListDisplay):
    def toward_official(self, grade: Grade) -> tuple[int, int] | None:
        first = grade.details.get("first_rating")
        return (first["games"], first["games"] + first["games_needed"]) if first else None

    def working(self, row: Grade) -> Iterator[str]:
        details = row.details
        if last := details.get("last_game"):
            yield describe_last_game(last, last["opponent_rating"])
        first = details.get("first_rating")
        if details.get("rating_before") is not None and "k" in details:
            yield from self._change_of_rating(details)
        elif first and first["games"]:
            yield (
                f"Toward a first rating: {number(first['score'])} from {count(first['games'], 'game')} "
                f"against an average of {number(first['opponents_average'])}."
            )
            yield from self.first_rating(first, details)
            if first.get("score_needed"):
                more = count(first["games_needed"], "more game")
                yield f"It needs {number(first['score_needed'])} from {more}."
        elif first:
            yield f"No game counts toward a first rating yet, so {number(row.grade)} only stands in for one."
        else:
            yield f"The rating stays at {number(row.grade)}."

    def _change_of_rating(self, details: Details) -> Iterator[str]:
        before, exact = details["rating_before"], details["change"]
        change = half_away(exact) if self.settings.rounding else exact
        yield (
            f"For the list of {details['list']}: {count(details['games'], 'game')} from {number(before)}, "
            f"{_k_times_surplus(details)}{rounding_to(exact, change)}."
        )
        yield f"{addition(before, change)}."

    def first_rating(self, first: Details, details: Details) -> Iterator[str]:
        """Yield the sentences that lead from the totals in `first` to a first rating."""
        raise NotImplementedError

    def _by_table(self, average: float, fraction: float) -> str:
        lead = dp(fraction)
        return (
            f"For a score of {number(half_up(fraction, 2))} a game, FIDE's table gives {with_sign(lead)}: "
            f"{addition(average, lead)}{self._rounding(average + lead)}."
        )

    def _rounding(self, exact: float) -> str:
        return rounding_to(exact, half_up(exact)) if self.settings.rounding else ""


class FideDisplay(PeriodEloDisplay):
    about = "FIDE's regulations from March 2024. A period's changes are added up for the next list."

    def first_rating(self, first: Details, details: Details) -> Iterator[str]:
        rules, average = self.settings, first["opponents_average"]
        games, score = first["games"] + rules.added_draws, first["score"] + rules.added_draws / 2
        if rules.added_draws:
            total = (
                f"{first['games']} × {number(average)} + {rules.added_draws} × {number(rules.added_rating)}"
            )
            average = (first["games"] * average + rules.added_draws * rules.added_rating) / games
            yield (
                f"With {count(rules.added_draws, 'draw')} against {number(rules.added_rating)} added, it is "
                f"{number(score)} from {games} against ({total}) / {games} = {number(average)}."
            )
        yield self._by_table(average, score / games)
        if average + dp(score / games) > rules.highest_first_rating:
            yield f"A first rating stops at {number(rules.highest_first_rating)}."


class Fide2001Display(PeriodEloDisplay):
    about = "FIDE's regulations of 2001, with partial ratings on the way to a full one."

    def first_rating(self, first: Details, details: Details) -> Iterator[str]:
        average, bonus = first["opponents_average"], self.settings.half_point_bonus
        half_points_over = round(2 * first["score"] - first["games"])
        if half_points_over < 0:
            yield self._by_table(average, first["score"] / first["games"])
            return
        exact = average + bonus * half_points_over
        yield (
            f"That is {count(half_points_over, 'half point')} over 50%: {number(average)} + "
            f"{half_points_over} × {number(bonus)} = {number(exact)}{self._rounding(exact)}."
        )


class EloSeasonDisplay(PeriodEloDisplay):
    about = "Ratings stand still for a season, and its changes are added up for the next list."

    def first_rating(self, first: Details, details: Details) -> Iterator[str]:
        start, partial, change = self.settings.unrated_as, first["partial_rating"], details.get("change", 0)
        if "k" in details:
            yield f"This season: {_k_times_surplus(details)}."
        has_earlier_seasons = first["games"] > details.get("games", 0)
        earlier = partial - start - change if has_earlier_seasons else 0
        exact = start + change + earlier
        terms = f"{number(start)} {plus(change)}" + (f" {plus(earlier)}" if has_earlier_seasons else "")
        what = "With the changes of earlier seasons, the" if has_earlier_seasons else "The"
        yield f"{what} partial rating is {terms} = {number(exact)}{rounding_to(exact, partial)}."


def _k_times_surplus(details: Details) -> str:
    surplus = f"{number(details['score'])} − {number(details['expected'], 4)}"
    return f"K {number(details['k'], 4)} × ({surplus}) = {with_sign(details['change'])}"
