"""The `elo` settings that tuning varies, and an estimate of the random noise in an Elo rating."""

from collections.abc import Mapping, Sequence
from typing import Any

from gradewire.events.results import Result
from gradewire.rules import Tuning
from gradewire.systems.curves import POINTS_PER_LOG_ODDS
from gradewire.systems.display import Details
from gradewire.systems.elo.settings import EloSettings
from gradewire.systems.tuning import Knob, game_knobs

_BANDS = {"new_factor": "under_games", "top_factor": "from_rating"}
"""The search tries two bands, for newcomers and for the top. Each has a factor on K, and a limit."""


class EloTuning(Tuning):
    always_searched = True
    settings: EloSettings

    def __init__(self, settings: EloSettings) -> None:
        super().__init__(settings)
        self.advantage = float(settings.advantage)
        self.lowest_grade = settings.floor
        self.whole_grades = settings.rounding or settings.precision == 0

    def knobs(self, results: Sequence[Result]) -> dict[str, Knob]:
        settings = self.settings
        return {
            "k": Knob(settings.k[-1].k if isinstance(settings.k, tuple) else settings.k),
            **game_knobs(results, settings.advantage, settings.margin_scale),
            "new_factor": Knob(1),
            "under_games": Knob(30, whole=True),
            "top_factor": Knob(1),
            "from_rating": Knob(settings.start + 300, stride=200, whole=True),
        }

    def settings_for(self, values: Mapping[str, float]) -> dict[str, Any]:
        settings: dict[str, Any] = dict(values)
        k, bands = settings["k"], []
        for factor, limit in _BANDS.items():
            band = {"k": Knob(k * settings.pop(factor)).at(0), limit: settings.pop(limit)}
            if band["k"] != k:
                bands.append(band)
        return settings | {"k": [*bands, {"k": k}] if bands else k}

    def luck_variance(self, details: Details) -> float:
        return luck_variance_of_k(details)


def luck_variance_of_k(details: Details) -> float:
    """Once an Elo rating has settled, its variance is in proportion to its K."""
    return float((details.get("k") or 0) * POINTS_PER_LOG_ODDS / 2)
