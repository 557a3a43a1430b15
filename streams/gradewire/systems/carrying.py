"""Checks a state that a `player` event brings in from an export."""

from functools import cache
from typing import Any, TypeVar, get_type_hints

from msgspec import structs
from pydantic import GetPydanticSchema, ValidationError, create_model
from pydantic_core.core_schema import no_info_after_validator_function

from gradewire.events.parse import explain
from gradewire.systems.base import Packed, Start, SystemSettings

M = TypeVar("M", bound=SystemSettings)


def carried(model: type[M], start: Start) -> M:
    """Validate `start.state` against a model whose fields all have defaults. Raises ValueError."""
    try:
        return model.model_validate(start.state or {})
    except ValidationError as error:
        raise ValueError(f"state: {explain(error)}. If another system wrote it, leave it out") from None


@cache
def model_of(packed: type[Packed]) -> type[SystemSettings]:
    """Return a pydantic model that checks a packed class's fields against their annotated bounds."""
    hints = get_type_hints(packed, include_extras=True)
    fields: dict[str, Any] = {
        field.name: (hints[field.name], ... if field.required else field.default)
        for field in structs.fields(packed)
    }
    return create_model(packed.__name__, __base__=SystemSettings, **fields)


BY_NAME = GetPydanticSchema(
    lambda packed, schema: no_info_after_validator_function(
        lambda checked: packed(**dict(checked)), schema(model_of(packed))
    )
)
"""Annotates a packed class inside a model, to read it from a JSON object."""
