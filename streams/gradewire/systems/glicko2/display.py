"""Glicko-2's working, in words."""

from collections.abc import Iterator

from gradewire.events.outputs import Grade
from gradewire.rules import Display
from gradewire.systems.display import Details, describe_game, describe_weight
from gradewire.systems.phrases import addition, fixed, number, with_sign


class Glicko2Display(Display):
    about = "Each rating has a deviation. The less certain a rating is, the further a game moves it."
    mark_heading = "Deviation"
    idle_cause = "decay"

    def mark(self, details: Details) -> str:
        return f"±{fixed(details['deviation'], 0)}"

    def toward_official(self, grade: Grade) -> tuple[int, int]:
        return grade.played, self.settings.official_games

    def working(self, row: Grade) -> Iterator[str]:
        details = row.details
        if "expected" not in details:
            return
        opponent = f"{number(details['opponent_grade'])} ± {number(details['opponent_deviation'])}"
        yield describe_game(details, opponent)
        if (weight := details.get("weight", 1)) != 1:
            yield describe_weight(weight)
        yield (
            f"The deviation went from {number(details['deviation_before'])} to "
            f"{number(details['deviation'])}, with volatility {number(details['volatility'], 5)}."
        )
        if row.previous is None:
            return
        if "floor" in details:
            yield f"The rating stops at the floor of {number(details['floor'])}."
            return
        if not weight:
            yield f"The rating stays at {number(row.grade)}."
            return
        change = row.grade - row.previous
        surprise = details.get("counted_as", details["score"]) - details["expected"]
        if abs(surprise) > 1e-9:
            product = f"{number(change / surprise / weight)} × {with_sign(surprise, 5)}"
            product += "" if weight == 1 else f" × {number(weight, 4)}"
            yield f"The deviations act as a K: {product} = {with_sign(change)}."
        yield f"{addition(row.previous, change)}."
