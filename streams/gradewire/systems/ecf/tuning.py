"""What a search varies in `ecf`, and what its categories mean to the health report and the regrade."""

from gradewire.rules import Tuning
from gradewire.systems.display import Details
from gradewire.systems.ecf.settings import EcfSettings

_C_OR_BETTER = ("X", "A", "B", "C")


class EcfTuning(Tuning):
    doubled = ("fill_games",)
    whole_grades = True
    settings: EcfSettings

    def __init__(self, settings: EcfSettings) -> None:
        super().__init__(settings)
        self.junior_age = settings.junior_age
        self.categories = tuple(category.name for category in settings.categories)
        self.lowest_grade = settings.lowest

    def luck_variance(self, details: Details) -> float:
        games = details.get("games_counted")
        return float(self.settings.win_points**2 / games) if games else 0.0

    def is_reliable(self, details: Details) -> bool:
        return details["category"] in _C_OR_BETTER
