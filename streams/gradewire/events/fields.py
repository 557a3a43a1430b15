"""The field types that the event models share."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, WithJsonSchema

from gradewire import limits
from gradewire.events.times import format_time, parse_time

Kind = Literal["games", "sessions"]
"""The kind of result that a pool rates, which is also the name of the pool's input topic."""

POOL_NAME = "[a-z0-9][a-z0-9._-]{0,63}"

SCORES: dict[object, float] = {
    spelling: score
    for score, spellings in {
        1.0: (1, "1", "1.0", "1-0"),
        0.5: (0.5, "0.5", "1/2", "½", "=", "1/2-1/2", "½-½", "0.5-0.5"),
        0.0: (0, "0", "0.0", "0-1"),
    }.items()
    for spelling in spellings
}


def _score(value: object) -> float:
    if isinstance(value, str):
        value = value.replace(" ", "").replace("–", "-").replace(":", "-")
    if type(value) in (str, int, float) and value in SCORES:
        return SCORES[value]
    raise ValueError('give player A\'s score: 1, 0.5, 0, "1-0", "1/2-1/2" or "0-1"')


def _digits_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give a number")
    return value


# Client generators cannot read one enum that mixes numbers and text.
_SCORE_AS_NUMBER = {"type": "number", "minimum": 0, "maximum": 1, "multipleOf": 0.5}
_SCORE_AS_TEXT = {"type": "string", "enum": [spelling for spelling in SCORES if isinstance(spelling, str)]}
_ISO_TIMES = [{"type": "string", "format": "date-time"}, {"type": "string", "format": "date"}]
_SINCE_1970 = "Seconds since 1970, milliseconds from 10^11 up, or microseconds from 10^14 up."

NUMBER = BeforeValidator(_no_boolean)

PoolName = Annotated[str, Field(pattern=f"^{POOL_NAME}$")]
Id = Annotated[str, Field(min_length=1, max_length=limits.TEXT_CHARS), BeforeValidator(_digits_as_text)]
Text = Annotated[str, Field(max_length=limits.TEXT_CHARS), BeforeValidator(_digits_as_text)]
Reason = Annotated[str, Field(max_length=limits.REASON_CHARS)]
Revision = Annotated[int, Field(ge=0, le=limits.REVISION), NUMBER]
Sequence = Annotated[int, Field(ge=-limits.SEQUENCE, le=limits.SEQUENCE), NUMBER]
Boards = Annotated[int, Field(ge=0, le=limits.BOARDS), NUMBER]
Played = Annotated[int, Field(ge=0, le=limits.PLAYED), NUMBER]
Year = Annotated[int, Field(ge=1000, le=2999), NUMBER]
Figure = Annotated[float, Field(ge=-limits.GRADE, le=limits.GRADE, allow_inf_nan=False), NUMBER]
Advantage = Annotated[float, Field(ge=-limits.ADVANTAGE, le=limits.ADVANTAGE), NUMBER]
Score = Annotated[
    float, PlainValidator(_score), WithJsonSchema({"anyOf": [_SCORE_AS_NUMBER, _SCORE_AS_TEXT]})
]
Time = Annotated[
    int,
    PlainValidator(parse_time),
    PlainSerializer(format_time),
    WithJsonSchema({"anyOf": [*_ISO_TIMES, {"type": "number", "description": _SINCE_1970}]}),
]
