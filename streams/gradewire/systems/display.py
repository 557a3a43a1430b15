"""How a system's grades are shown and explained, on the pages and in the commands alike."""

from collections.abc import Iterator, Mapping
from typing import Any

from gradewire.events.outputs import Grade
from gradewire.systems.phrases import addition, fixed, number, outcome

Details = Mapping[str, Any]
"""The `details` of a grade."""


class Display:
    """The default presentation. A system's subclass overrides whatever does not suit it."""

    about = ""
    """The rule in a sentence or two."""
    noun = "Rating"
    unit = "game"
    """What `played` counts."""
    places = 0
    change_places = 1
    least_range = 40.0
    """A chart spans at least this much, so that a small move looks small."""
    mark_heading: str | None = None
    """The column heading for the text that `mark` returns."""
    idle_cause = "the passing of time"
    """What changes a grade while its player does not play."""
    dormant_note: str | None = None
    """Says why a player is dormant, in a system that has dormant players: see `is_dormant`."""

    def __init__(self, title: str, settings: Any, starting_grade: float) -> None:
        self.title = title
        self.settings = settings
        self.starting_grade = starting_grade

    def grade(self, value: float) -> str:
        return fixed(value, self.places)

    def mark(self, details: Details) -> str | None:
        """Return the text to show beside a grade, such as its band or its deviation."""
        return None

    def is_dormant(self, details: Details) -> bool:
        """Return whether none of the player's results counts any more, which leaves the starting grade."""
        return False

    def progress(self, grade: Grade) -> tuple[int, int] | None:
        """Return the games or boards that a provisional grade has, and how many it needs to be official."""
        if grade.status != "provisional" or (counts := self.toward_official(grade)) is None:
            return None
        return counts if counts[0] < counts[1] else None

    def toward_official(self, grade: Grade) -> tuple[int, int] | None:
        """Return the counts for `progress`, or None if being official does not depend on a count."""
        return None

    def explain(self, row: Grade, listed_until: int | None = None) -> list[str]:
        """Return sentences that show how one row of a history got from `previous` to its grade.

        `listed_until` is the date of the pool's newest published list.
        """
        sentences = self._explain_change(row)
        if (why := row.details.get("provisional")) and not self.is_listed(row, listed_until):
            sentences.append(f"Provisional: {why}.")
        return sentences

    def explain_idle_change(self, before: float, after: float) -> list[str]:
        """Return a sentence if a grade has changed with no result, between two rows or since the last."""
        if number(before) == number(after):
            return []
        return [f"With no result, {self.idle_cause} moved the grade: {addition(before, after - before)}."]

    def faded_days(self, state: Any, since: int, until: int) -> list[int]:
        """Return the days, as midnights, whose results stopped counting between `since` and `until`."""
        return []

    def is_listed(self, row: Grade, listed_until: int | None) -> bool:
        """Return whether the list that this row was waiting for has since been published."""
        return False

    def _explain_change(self, row: Grade) -> list[str]:
        cause = row.cause.type
        if cause == "player":
            return [f"The grade was set to {number(row.grade)}."]
        if cause in ("adjust", "season") and row.previous is not None:
            what = "An adjustment" if cause == "adjust" else "A new season"
            if row.grade == row.previous:
                return [f"{what} left the grade at {number(row.grade)}."]
            toward = f" toward {number(self.starting_grade)}" if cause == "season" else ""
            return [f"{what} moved the grade{toward}: {addition(row.previous, row.grade - row.previous)}."]
        if row.at is None:
            return [f"A starting grade of {number(row.grade)}."]
        return list(self.working(row)) or [f"The grade is {number(row.grade)}."]

    def working(self, row: Grade) -> Iterator[str]:
        """Yield the sentences for a result or the end of a period. By default they list the row's figures."""
        if row.previous is not None:
            yield f"From {number(row.previous)} to {number(row.grade)}."
        figures = [
            f"{name.replace('_', ' ')} {number(value)}"
            for name, value in row.details.items()
            if isinstance(value, int | float)
        ]
        if figures:
            yield f"{', '.join(figures).capitalize()}."


def describe_advantage(details: Details) -> str:
    """Return the end of a sentence about a result's advantage, or "" if there was none."""
    if not (advantage := details.get("advantage")):
        return ""
    return f", with {'an advantage' if advantage > 0 else 'a disadvantage'} of {number(abs(advantage))}"


def describe_weight(weight: float) -> str:
    return f"The result has a weight of {number(weight, 4)}."


def describe_game(details: Details, opponent: str) -> str:
    """Return the opening sentences for a game, in a system that rates after every game."""
    text = f"{outcome(details['score'])} an opponent rated {opponent}{describe_advantage(details)}"
    if "counted_as" in details:
        text += f", by a margin that counts as a score of {number(details['counted_as'], 3)}"
    return f"{text}. The expected score was {number(details['expected'], 4)}."
