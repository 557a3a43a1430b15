"""The settings of the bridge grading rule, and its three presets."""

from typing import Annotated, Any, Literal

from pydantic import Field, create_model

from gradewire.events.fields import NUMBER
from gradewire.rules import SystemSettings
from gradewire.systems.base import PERCENT_FOR_AN_IMP
from gradewire.systems.fields import Precision

MOST_WINDOW_BOARDS = 10_000

_Percentage = Annotated[float, Field(ge=0, le=100), NUMBER]
_Boards = Annotated[int, Field(ge=0, le=MOST_WINDOW_BOARDS), NUMBER]
_Factor = Annotated[float, Field(gt=0, le=100), NUMBER]


class NgsSettings(SystemSettings):
    start: _Percentage = 50
    """The grade of a newcomer and of a guest. Shrinkage and fading pull toward it."""
    average: _Percentage = 50
    """The par of a pair that is as strong as its field."""
    value: Literal["par", "field"] = "par"
    """A session's value: own + gain × (score − par), or by the field alone with no partner term."""
    gain: _Factor = 2
    """The factor on the score over par."""
    partnership_gain: _Factor = 1
    """The same factor for a partnership's own grade."""
    weigh_field: bool = False
    """Weigh the other pairs by their boards in the field strength."""
    window: Annotated[int, Field(ge=1, le=MOST_WINDOW_BOARDS), NUMBER] = 2000
    """A board with k later boards weighs this less k."""
    shrinkage: _Boards = 300
    """With n boards in the window, the grade keeps n / (n + shrinkage) of its distance from start."""
    fill: bool = False
    """Give the window's unused weight to start."""
    fade_years: Annotated[int, Field(ge=1, le=100), NUMBER] | None = 3
    """Sessions older than this drop out. Null keeps them."""
    official_boards: _Boards = 150
    """A grade is official from this many boards in the window."""
    mature_boards: _Boards | None = None
    """An official grade is Evolving under this many boards, and then Mature."""
    novice_boards: _Boards = 0
    """A mature player does not move when their partner has fewer boards than this."""
    grade_with_guest: bool = True
    """Grade a player whose partner is a guest."""
    min_tables: Annotated[float, Field(ge=0, le=1000), NUMBER] = 0
    """A session with fewer tables is not graded."""
    min_identified: Annotated[float, Field(ge=0, le=1), NUMBER] = 0
    """A session is not graded unless this share of its players are not guests."""
    cross_imp_percent: _Factor = PERCENT_FOR_AN_IMP
    """The percentage that one cross-IMP a board is worth."""
    butler_percent: _Factor = PERCENT_FOR_AN_IMP
    """The percentage that one Butler IMP a board is worth."""
    band_start: _Percentage = 39
    """Where the second band, Three, begins."""
    band_step: Annotated[float, Field(ge=0.01, le=100), NUMBER] = 2
    """The width of a band."""
    precision: Precision | None = None
    """The decimal places to which session values and grades are kept. Null keeps them exactly."""


def _preset(name: str, **defaults: object) -> type[NgsSettings]:
    fields: dict[str, Any] = {}
    for setting, default in defaults.items():
        usual = NgsSettings.model_fields[setting]
        fields[setting] = (usual.rebuild_annotation(), Field(default, description=usual.description))
    return create_model(name, __base__=NgsSettings, **fields)


PerformanceGradeSettings = _preset("PerformanceGradeSettings", value="field", weigh_field=True)

NgsEbuSettings = _preset(
    "NgsEbuSettings",
    start=42,
    shrinkage=0,
    fill=True,
    official_boards=300,
    mature_boards=1000,
    novice_boards=150,
    grade_with_guest=False,
    min_tables=3,
    min_identified=2 / 3,
)
