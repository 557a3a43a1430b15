"""What a search varies in `weng-lin`, and how much luck its ratings hold."""

from collections.abc import Sequence
from math import log, sqrt

from gradewire.events.results import Result
from gradewire.rules import Tuning
from gradewire.systems.display import Details
from gradewire.systems.tuning import Knob
from gradewire.systems.weng_lin.settings import WengLinSettings


class WengLinTuning(Tuning):
    doubled = ("beta", "sigma")
    why_no_regrade = "its gaps depend on each player's sigma, and not on their grades alone"
    settings: WengLinSettings

    def __init__(self, settings: WengLinSettings) -> None:
        super().__init__(settings)
        self.grade_per_gap = settings.scale * sqrt(2) * settings.beta * log(10) / 400
        self.lowest_grade = settings.floor
        self.established_deviation = settings.sigma / 4

    def knobs(self, results: Sequence[Result]) -> dict[str, Knob]:
        """Step tau by adding, because the usual tau is so small that doubling it has no effect."""
        return {"tau": Knob(self.settings.tau, stride=self.settings.sigma / 16)} | super().knobs(results)

    def luck_variance(self, details: Details) -> float:
        """Return half of sigma squared. The other half is put down to real changes of strength."""
        return float((details["sigma"] * self.settings.scale) ** 2 / 2)
