"""A form's fields, derived from the pydantic model that checks them."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from gradewire.events.wording import in_plain_words
from gradewire.web.pages.settings import label_of

Given = Mapping[str, str]
"""A form's fields, without the blank ones."""

Schema = Mapping[str, Any]

_INPUTS = {"boolean": "checkbox", "integer": "number", "number": "number"}


class FormField(NamedTuple):
    name: str
    label: str
    input: str = "text"
    """A type of HTML input, or "player", "select" or "fixed", which cannot be edited."""
    hint: str = ""
    required: bool = False
    value: str = ""
    placeholder: str = ""
    choices: tuple[tuple[str, str], ...] = ()
    group: str = ""
    """The heading of the folded section that holds the field."""
    row: str = ""
    """The heading of a row of fields that belong together, within a section."""


def fields_of(model: type[BaseModel], leave_out: Collection[str] = ()) -> list[FormField]:
    schema = model.model_json_schema()
    fields = []
    for name, declared in model.model_fields.items():
        if name != "type" and name not in leave_out:
            field = field_for(name, schema["properties"][name], schema)
            fields.append(
                field._replace(label=declared.title or field.label, required=declared.is_required())
            )
    return fields


def field_for(name: str, schema: Schema, root: Schema) -> FormField:
    """The field for one property of a JSON Schema. `root` holds the definitions that it may refer to."""
    field = FormField(name, label_of(name), hint=schema.get("description", ""))
    shapes = list(shapes_of(schema, root))
    formats = {shape.get("format") for shape in shapes}
    if special := formats & {"date", "player"}:
        return field._replace(input=str(special.pop()))
    if choices := [(str(value), label_of(str(value))) for shape in shapes for value in shape.get("enum", ())]:
        return field._replace(input="select", choices=tuple(choices))
    inputs = (_INPUTS[shape["type"]] for shape in shapes if shape.get("type") in _INPUTS)
    return field._replace(input=next(inputs, "text"))


def shapes_of(schema: Schema, root: Schema) -> Iterator[Schema]:
    """A schema and each of its alternatives, with references followed."""
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    yield schema
    for alternative in schema.get("anyOf", ()):
        yield from shapes_of(alternative, root)


def problem_with(error: ValidationError, labels: Mapping[str, str]) -> str:
    """The first fault, under the label that the form gives its field."""
    first = in_plain_words(error.errors()[0])
    message = "fill this in" if first["type"] == "missing" else first["msg"].removeprefix("Value error, ")
    if not first["loc"]:
        return str(message)
    name = str(first["loc"][0])
    return f"{labels.get(name) or label_of(name)}: {message[:1].lower()}{message[1:]}"
