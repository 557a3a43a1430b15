"""The settings of `weng-lin`."""

from typing import Annotated

from pydantic import Field

from gradewire.events.fields import NUMBER, Figure, Played
from gradewire.rules import SystemSettings
from gradewire.systems.decay import Decay
from gradewire.systems.fields import Precision

_Positive = Annotated[float, Field(ge=0.001, le=10_000), NUMBER]


class WengLinSettings(SystemSettings):
    mu: Figure = 25
    """A newcomer's estimated skill."""
    sigma: _Positive = 25 / 3
    """How uncertain a newcomer's mu is."""
    beta: _Positive = 25 / 6
    """How much a side's form varies from one match to the next."""
    tau: Annotated[float, Field(ge=0, le=10_000), NUMBER] = 25 / 300
    """The uncertainty that is added before each result, so that a rating can follow a player who changes."""
    kappa: Annotated[float, Field(ge=1e-9, le=1), NUMBER] = 0.0001
    """The least share of a player's variance that one result can leave."""
    sigmas: Annotated[float, Field(ge=0, le=10), NUMBER] = 3
    """The grade is (mu − sigmas × sigma) × scale + offset."""
    scale: _Positive = 1
    """See sigmas."""
    offset: Figure = 0
    """See sigmas."""
    official_games: Played = 10
    """A rating is official from this many results."""
    floor: Figure | None = None
    """The lowest rating that a result can leave."""
    decay: Decay | None = None
    """What an idle player loses each week: after_days, per_week and above. Null turns it off."""
    unequal_sides: bool = False
    """Accept a match whose sides have different numbers of players."""
    precision: Precision | None = None
    """The decimal places of mu and sigma, or more if the scale needs them. Null keeps them exactly."""
