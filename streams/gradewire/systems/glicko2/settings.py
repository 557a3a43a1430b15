"""The settings of `glicko2`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from gradewire.events.fields import NUMBER, Advantage, Figure, Played
from gradewire.rules import SystemSettings
from gradewire.systems.decay import Decay
from gradewire.systems.fields import Precision
from gradewire.systems.margins import MarginScale

LEAST_VOLATILITY = 1e-6

Deviation = Annotated[float, Field(ge=1, le=2000), NUMBER]
Volatility = Annotated[float, Field(ge=LEAST_VOLATILITY, le=1), NUMBER]
_Periods = Annotated[float, Field(ge=0, le=100), NUMBER]


class Glicko2Settings(SystemSettings):
    start: Figure = 1500
    """A newcomer's rating."""
    deviation: Deviation = 350
    """A newcomer's deviation."""
    volatility: Volatility = 0.06
    """A newcomer's volatility."""
    tau: Annotated[float, Field(ge=0.01, le=2), NUMBER] = 0.5
    """How fast a volatility may change."""
    min_deviation: Deviation = 45
    """The lowest deviation."""
    max_deviation: Deviation = 350
    """The highest deviation."""
    max_volatility: Volatility = 0.1
    """The highest volatility."""
    periods_per_day: _Periods = 0.21436
    """The rating periods by which a deviation grows in an idle day."""
    periods_per_game: _Periods = 0
    """The rating periods by which it grows in a game. With 1, each game is one of Glickman's periods."""
    official_deviation: Deviation = 110
    """A rating is official while its deviation is under this."""
    official_games: Played = 0
    """An official rating also needs this many games."""
    floor: Figure | None = None
    """The lowest rating that a result can leave."""
    decay: Decay | None = None
    """What an idle player loses each week: after_days, per_week and above. Null turns it off."""
    advantage: Advantage = 0
    """Points added to player A inside the expectation, unless the game is neutral."""
    margin_scale: MarginScale | None = None
    """The winning margin that counts as a score of 0.75. Null ignores margins."""
    precision: Precision | None = None
    """The decimal places of a rating after each game. A deviation keeps at least 2, and a volatility 6."""

    @model_validator(mode="after")
    def _starts_within_its_bounds(self) -> Self:
        if not self.min_deviation <= self.deviation <= self.max_deviation:
            raise ValueError("deviation must be from min_deviation to max_deviation")
        if self.volatility > self.max_volatility:
            raise ValueError("volatility must be at most max_volatility")
        return self
