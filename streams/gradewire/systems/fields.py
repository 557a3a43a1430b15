"""The types of the settings and stored figures that several systems share."""

from typing import Annotated

from pydantic import Field

from gradewire import limits
from gradewire.events.fields import NUMBER

TotalAdvantage = Annotated[int | float, Field(ge=-2 * limits.ADVANTAGE, le=2 * limits.ADVANTAGE)]
"""The sum of the pool's advantage and the result's."""
Weight = Annotated[float, Field(ge=0, le=limits.WEIGHT)]
Precision = Annotated[int, Field(ge=0, le=8), NUMBER]
Fraction = Annotated[float, Field(ge=0, le=1)]
HalfPoints = Annotated[int, Field(ge=0, le=2)]
