"""The events' models as JSON Schema, for every document that describes them."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from gradewire.events.models import MODELS

RESULT_TYPES = {"games": ("game", "match"), "sessions": ("session",)}
"""The types of result on each input topic. Only these events may leave out their type."""


class Untitled(GenerateJsonSchema):
    """Generates schemas without field titles, which would only repeat the fields' names."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def instruction_types() -> list[str]:
    return [name for name in MODELS if not any(name in types for types in RESULT_TYPES.values())]


def definitions(place: str, *outputs: type[BaseModel]) -> dict[str, Any]:
    """Return the schemas of every event and of `outputs`. Their references point under `place`."""
    _, schema = models_json_schema(
        [(model, "validation") for model in [*MODELS.values(), *outputs]],
        ref_template=f"#/{place}/{{model}}",
        schema_generator=Untitled,
    )
    found: dict[str, Any] = schema["$defs"]
    for name in instruction_types():
        event = found[MODELS[name].__name__]
        event["required"].insert(0, "type")
        del event["properties"]["type"]["default"]
    return found
