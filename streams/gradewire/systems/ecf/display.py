"""The working of an ECF grade, in words."""

from collections.abc import Iterator

from gradewire.events.outputs import Grade
from gradewire.systems.display import Details
from gradewire.systems.ecf.settings import EcfSettings
from gradewire.systems.periods import ListDisplay, describe_last_game
from gradewire.systems.phrases import addition, count, number, rounding_to
from gradewire.systems.rounding import half_up


class EcfDisplay(ListDisplay):
    about = "The three-digit grade: the mean of the points that a player's games scored, listed each season."
    noun = "Grade"
    change_places = 0
    least_range = 10.0
    mark_heading = "Category"
    settings: EcfSettings

    def mark(self, details: Details) -> str | None:
        category: str | None = details.get("category")
        return category

    def working(self, row: Grade) -> Iterator[str]:
        details = row.details
        if last := details.get("last_game"):
            yield describe_last_game(last, last["opponent_grade"])
        if "starting_grade" in details:
            yield f"The starting grade was estimated as {number(details['starting_grade'])}."
        if "given_grade" in details:
            yield f"The given grade of {number(details['given_grade'])} still holds."
        elif details.get("seasons") and self._published(details) == row.grade:
            yield from self._mean(details)
        else:
            yield f"Until more games count, the grade stays at {number(row.grade)}."
        if details.get("category"):
            yield f"Category {details['category']}."

    def _published(self, details: Details) -> float:
        grade, lowest = half_up(details["mean"] + details.get("increment", 0)), self.settings.lowest
        return grade if lowest is None else max(grade, lowest)

    def _mean(self, details: Details) -> Iterator[str]:
        seasons, games, mean = details["seasons"], details["games_counted"], details["mean"]
        parts = ", and ".join(f"{season['games_used']} to {season['list']}" for season in seasons)
        points = " + ".join(
            f"{season['games_used']} × {number(season['points'] / season['games'])}" for season in seasons
        )
        exact = mean + details.get("increment", 0)
        rounding = rounding_to(exact, half_up(exact))
        sentence = f"The mean of {count(games, 'game')} ({parts}) is ({points}) / {games} = {number(mean)}"
        if "increment" in details:
            yield f"{sentence}."
            yield f"With a junior's increment, {addition(mean, details['increment'])}{rounding}."
        else:
            yield f"{sentence}{rounding}."
        if self._published(details) != half_up(exact):
            yield f"A grade stops at {number(self._published(details))}."
