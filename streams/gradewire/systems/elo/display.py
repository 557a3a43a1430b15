"""Explains an Elo rating's changes in words."""

from collections.abc import Iterator

from gradewire.events.outputs import Grade
from gradewire.rules import Display
from gradewire.systems.display import Details, describe_advantage, describe_game, describe_weight
from gradewire.systems.elo.settings import EloSettings
from gradewire.systems.phrases import addition, number, placing, rounding_to, with_sign
from gradewire.systems.rounding import half_up


class EloDisplay(Display):
    about = "Each result moves a rating by K × (score − expected score)."
    idle_cause = "decay"
    settings: EloSettings

    def toward_official(self, grade: Grade) -> tuple[int, int]:
        return grade.played, self.settings.official_games

    def working(self, row: Grade) -> Iterator[str]:
        details = row.details
        if "expected" not in details:
            return
        if "place" in details:
            yield from _describe_match(details)
        else:
            yield describe_game(details, number(details["opponent_grade"]))
        score = details.get("counted_as", details["score"])
        weight = details.get("weight", 1)
        exact = details["k"] * (score - details["expected"]) * weight
        change = half_up(exact) if self.settings.rounding else exact
        product = f"K {number(details['k'])} × ({number(score, 4)} − {number(details['expected'], 4)})"
        if weight != 1:
            product += f" × {number(weight, 4)}"
            yield describe_weight(weight)
        yield f"Change = {product} = {with_sign(exact)}{rounding_to(exact, change)}."
        if row.previous is not None:
            rounding = "" if "floor" in details else rounding_to(row.previous + change, row.grade)
            yield f"{addition(row.previous, change)}{rounding}."
        if "floor" in details:
            yield f"The rating stops at the floor of {number(details['floor'])}."


def _describe_match(details: Details) -> Iterator[str]:
    two_sides = details["sides"] == 2
    others = "a side rated" if two_sides else "sides whose mean was"
    yield (
        f"{placing(details['place'], details['sides'], 'tied' in details)}, "
        f"in a side rated {number(details['side_grade'])}, "
        f"against {others} {number(details['opponent_grade'])}{describe_advantage(details)}."
    )
    expected, score = number(details["expected"], 4), number(details["score"], 4)
    if two_sides:
        yield f"The expected score was {expected}."
    else:
        yield f"With each other side as one game, the mean score was {score}, and {expected} was expected."
