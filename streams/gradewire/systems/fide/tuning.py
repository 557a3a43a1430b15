"""What a search varies in Elo by periods, and what an unrated player is aiming for."""

from typing import Any

from gradewire.rules import Tuning
from gradewire.systems.display import Details
from gradewire.systems.elo.tuning import luck_variance_of_k


class PeriodEloTuning(Tuning):
    doubled: tuple[str, ...] = ("k", "k_new", "k_top")

    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        self.lowest_grade = settings.floor
        self.whole_grades = settings.rounding

    def luck_variance(self, details: Details) -> float:
        return luck_variance_of_k(details)

    def games_toward_first_rating(self, details: Details) -> int | None:
        return int(details["first_rating"]["games"]) if "first_rating" in details else None


class FideTuning(PeriodEloTuning):
    doubled = ("k", "k_new", "k_junior", "k_top")

    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        self.junior_age = settings.junior_age
