"""What a search varies in `weng-lin`, and how much luck its ratings hold."""

from math import log, sqrt

from gradewire.systems.display import Details
from gradewire.systems.tuning import Tuning
from gradewire.systems.weng_lin.settings import WengLinSettings


class WengLinTuning(Tuning):
    doubled = ("beta", "tau", "sigma")
    why_no_regrade = "its gaps depend on each player's sigma, and not on their grades alone"
    settings: WengLinSettings

    def __init__(self, settings: WengLinSettings) -> None:
        super().__init__(settings)
        self.grade_per_gap = settings.scale * sqrt(2) * settings.beta * log(10) / 400
        self.established_deviation = settings.sigma / 4

    def luck_variance(self, details: Details) -> float:
        """Half of sigma's square. The other half allows for a change of strength."""
        return float((details["sigma"] * self.settings.scale) ** 2 / 2)
