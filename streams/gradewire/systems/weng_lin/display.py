"""Weng-Lin's working, in words."""

from collections.abc import Iterator

from gradewire.events.outputs import Grade
from gradewire.rules import Display
from gradewire.systems.display import Details, describe_advantage, describe_weight
from gradewire.systems.phrases import addition, fixed, number, placing, plus, rounding_to, with_sign
from gradewire.systems.weng_lin.settings import WengLinSettings

_WHOLE_FROM = 100  # A scale on which a newcomer's sigma is this many points needs no decimals.


class WengLinDisplay(Display):
    about = (
        "Each player has an estimated skill, mu, and its uncertainty, sigma. The rating is a cautious "
        "estimate, which rises as a player finishes higher than expected and as their sigma falls."
    )
    mark_heading = "Sigma"
    idle_cause = "decay"
    settings: WengLinSettings

    def __init__(self, title: str, settings: WengLinSettings, starting_grade: float) -> None:
        super().__init__(title, settings, starting_grade)
        newcomers_sigma = settings.sigma * settings.scale
        self.least_range = newcomers_sigma / 8
        if newcomers_sigma < _WHOLE_FROM:
            self.places = self.change_places = 2

    def mark(self, details: Details) -> str:
        return f"±{fixed(details['sigma'] * self.settings.scale, self.places)}"

    def toward_official(self, grade: Grade) -> tuple[int, int]:
        return grade.played, self.settings.official_games

    def working(self, row: Grade) -> Iterator[str]:
        details, settings = row.details, self.settings
        if "place" not in details:
            return
        mu, sigma, surprise, c = details["mu"], details["sigma"], details["surprise"], details["c"]
        if row.previous is not None:
            terms = self._terms(details["mu_before"], details["sigma_before"])
            yield f"The rating before was {terms} = {number(row.previous)}."
        yield (
            f"{placing(details['place'], details['sides'], 'tied' in details)}{describe_advantage(details)}. "
            "Against what the sides' skills expected, "
            f"that is a surprise of {with_sign(surprise, 4)}."
        )
        variance = details["sigma_before"] ** 2 + settings.tau**2
        weight = details.get("weight", 1)
        exact = details["mu_before"] + variance / c * surprise * weight
        step = f"{number(variance, 4)} / {number(c, 4)} × {number(surprise, 4)}"
        if weight != 1:
            step += f" × {number(weight, 4)}"
            yield describe_weight(weight)
        rounding = "" if "floor" in details else rounding_to(exact, mu)
        yield (
            "Mu moves by the player's variance, over the match's uncertainty c, times the surprise: "
            f"{number(details['mu_before'], 4)} + {step} = {number(exact, 4)}{rounding}."
        )
        yield f"Sigma went from {number(details['sigma_before'], 4)} to {number(sigma, 4)}."
        if "floor" in details:
            yield f"The rating stops at the floor of {number(row.grade)}, which makes mu {number(mu, 4)}."
            return
        yield f"Rating = {self._terms(mu, sigma)} = {number(row.grade)}."
        if row.previous is not None:
            yield f"{addition(row.previous, row.grade - row.previous)}."

    def _terms(self, mu: float, sigma: float) -> str:
        """The sum that gives a rating."""
        settings = self.settings
        terms = f"{number(mu, 4)} − {number(settings.sigmas)} × {number(sigma, 4)}"
        if settings.scale != 1:
            terms = f"({terms}) × {number(settings.scale, 4)}"
        if settings.offset:
            terms += f" {plus(settings.offset)}"
        return terms
