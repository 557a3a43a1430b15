"""What a search varies in `glicko2`, and how much luck its ratings hold."""

from collections.abc import Mapping, Sequence
from typing import Any

from gradewire.events.results import Result
from gradewire.rules import Tuning
from gradewire.systems.display import Details
from gradewire.systems.glicko2.settings import Glicko2Settings
from gradewire.systems.tuning import Knob, game_knobs


class Glicko2Tuning(Tuning):
    always_searched = True
    doubled = ("periods_per_day", "deviation", "min_deviation")
    settings: Glicko2Settings

    def __init__(self, settings: Glicko2Settings) -> None:
        super().__init__(settings)
        self.advantage = float(settings.advantage)
        self.lowest_grade = settings.floor
        self.whole_grades = settings.precision == 0

    def knobs(self, results: Sequence[Result]) -> dict[str, Knob]:
        settings = self.settings
        return super().knobs(results) | game_knobs(results, settings.advantage, settings.margin_scale)

    def settings_for(self, values: Mapping[str, float]) -> dict[str, Any]:
        """Raise `max_deviation` too, if a newcomer's deviation would exceed it."""
        if values["deviation"] > self.settings.max_deviation:
            return {**values, "max_deviation": values["deviation"]}
        return dict(values)

    def luck_variance(self, details: Details) -> float:
        """Return half of the deviation squared. The other half is put down to real changes of strength."""
        return float(details["deviation"] ** 2 / 2)
