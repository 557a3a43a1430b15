"""The terms on which a result was played: its `weight`, and the `attributes` that a site's own rule reads.

Each check returns the value in its canonical form, so that two spellings of the same value compare equal.
"""

from collections.abc import Mapping
from math import isfinite
from typing import Annotated, Any

from pydantic import PlainValidator, WithJsonSchema

from gradewire import limits

StoredWeight = float | dict[str, float] | None
StoredAttributes = dict[str, str | bool | int | float] | None


def checked_weight(value: object) -> StoredWeight:
    """Return the weight to store, or None if everyone has the full weight. Raises ValueError."""
    if value is None:
        return None
    if not isinstance(value, Mapping):
        weight = _one_weight(value)
        return None if weight == 1 else weight
    weights = {str(player): _one_weight(one) for player, one in value.items() if one is not None}
    return {player: weight for player, weight in weights.items() if weight != 1} or None


def _one_weight(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= limits.WEIGHT:
        raise ValueError(f"give a number from 0 to {limits.WEIGHT}, or a map from player to such a number")
    return float(value)


def checked_attributes(value: object) -> StoredAttributes:
    """Return the attributes to store, without any that are null. Raises ValueError."""
    if value is None:
        return None
    if not isinstance(value, Mapping):
        raise ValueError('give a map, such as {"surface": "clay"}')
    attributes = {name: one for name, one in value.items() if one is not None}
    if len(attributes) > limits.ATTRIBUTES:
        raise ValueError(f"there are {len(attributes):,}, and the limit is {limits.ATTRIBUTES}")
    for name, one in attributes.items():
        if not (_is_text(name, limits.ATTRIBUTE_NAME_CHARS) and name):
            raise ValueError(f"each name must have from 1 to {limits.ATTRIBUTE_NAME_CHARS} characters")
        if not (_is_text(one, limits.TEXT_CHARS) or _is_number(one)):
            raise ValueError(
                f"each value must be a number, true, false or text of up to {limits.TEXT_CHARS} characters"
            )
    return attributes or None


def _is_text(value: object, most_characters: int) -> bool:
    """Return whether a value is short enough text, with no unpaired surrogate, which cannot be stored."""
    if type(value) is not str or len(value) > most_characters:
        return False
    return value.encode(errors="replace").decode() == value


def _is_number(value: Any) -> bool:
    return isfinite(value) if type(value) is float else type(value) in (int, bool) and abs(value) < 2**63


_ONE_WEIGHT = {"type": "number", "minimum": 0, "maximum": limits.WEIGHT}
_WEIGHTS = {"type": "object", "additionalProperties": {"anyOf": [_ONE_WEIGHT, {"type": "null"}]}}
_ATTRIBUTES = {
    "type": ["object", "null"],
    "maxProperties": limits.ATTRIBUTES,
    "propertyNames": {"minLength": 1, "maxLength": limits.ATTRIBUTE_NAME_CHARS},
    "additionalProperties": {"type": ["string", "number", "boolean", "null"], "maxLength": limits.TEXT_CHARS},
}

Weight = Annotated[
    StoredWeight,
    PlainValidator(checked_weight),
    WithJsonSchema({"anyOf": [_ONE_WEIGHT, _WEIGHTS, {"type": "null"}]}),
]
Attributes = Annotated[StoredAttributes, PlainValidator(checked_attributes), WithJsonSchema(_ATTRIBUTES)]
