"""The types of the settings and stored figures that several systems share."""

from typing import Annotated

from pydantic import Field

from gradewire.events.fields import NUMBER

Precision = Annotated[int, Field(ge=0, le=8), NUMBER]
Fraction = Annotated[float, Field(ge=0, le=1)]
HalfPoints = Annotated[int, Field(ge=0, le=2)]
