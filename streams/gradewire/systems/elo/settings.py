"""The settings of `elo`."""

from typing import Annotated

from pydantic import Field, TypeAdapter, field_validator

from gradewire.events.fields import NUMBER, Advantage, Figure, Played
from gradewire.rules import SystemSettings
from gradewire.systems.curves import Curve
from gradewire.systems.decay import Decay
from gradewire.systems.fields import Precision
from gradewire.systems.margins import MarginScale

K = Annotated[float, Field(gt=0, le=10_000), NUMBER]


class KBand(SystemSettings):
    k: K
    from_rating: Figure | None = None
    """The band is for players rated at least this before the game."""
    under_games: Played | None = None
    """The band is for players with fewer games than this before the game."""


KBands = Annotated[tuple[KBand, ...], Field(min_length=1, max_length=20)]


class EloSettings(SystemSettings):
    start: Figure = 1500
    """A newcomer's rating."""
    k: K | KBands = (KBand(k=16, from_rating=2400), KBand(k=32))
    """One K for everyone, or bands with k and from_rating or under_games. The first that fits counts."""
    curve: Curve = "logistic"
    """How a gap becomes an expected score: logistic, normal, fide-table or ratio."""
    advantage: Advantage = 0
    """Points added to player A inside the expectation, unless the game is neutral."""
    margin_scale: MarginScale | None = None
    """The winning margin that counts as a score of 0.75. Null ignores margins."""
    rounding: bool = False
    """Round each change to a whole number, halves up."""
    precision: Precision | None = None
    """The decimal places to which a rating is kept after each result. Null keeps it exactly."""
    floor: Figure | None = None
    """The lowest rating that a game can leave."""
    decay: Decay | None = None
    """What an idle player loses each week: after_days, per_week and above. Null turns it off."""
    official_games: Played = 20
    """A rating is official from this many games."""
    unequal_sides: bool = False
    """Accept a match whose sides have different numbers of players."""

    @field_validator("k", mode="before")
    @classmethod
    def _has_a_k_for_everyone(cls, k: object) -> object:
        """Validate `k` as either a number or bands, so that a refusal names one fault and not two."""
        if not isinstance(k, list | tuple):
            return _NUMBER.validate_python(k)
        bands = _BANDS.validate_python(k)
        if bands[-1].from_rating is not None or bands[-1].under_games is not None:
            raise ValueError('the last band is for everyone else: give it only k, as in {"k": 32}')
        return bands


_NUMBER: TypeAdapter[float] = TypeAdapter(K)
_BANDS: TypeAdapter[tuple[KBand, ...]] = TypeAdapter(KBands)
