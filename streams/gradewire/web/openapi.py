"""Completes what FastAPI can tell from the routes."""

import json
from typing import Any

import msgspec
from pydantic import TypeAdapter

from gradewire.changes.kinds import AnyChange
from gradewire.events.json_schema import Untitled, definitions
from gradewire.events.models import MODELS
from gradewire.ingest.delivery.report import DeliveryReport
from gradewire.web import limits
from gradewire.web.auth.keeper import NewToken, TokenName
from gradewire.web.problems import MEDIA_TYPE, Problem

Json = dict[str, Any]

SCHEMAS = "#/components/schemas/"
FOR_TOKENS = "officers"
"""The tag of routes that need a token even for reading."""

_EVENT = {"$ref": f"{SCHEMAS}Event"}
_ONE_OR_MANY = {"anyOf": [_EVENT, {"type": "array", "items": _EVENT, "maxItems": limits.EVENTS}]}
_TOKEN = {"type": "http", "description": "GRADEWIRE_TOKEN, or a named token", "scheme": "bearer"}
_BODIES: Json = {"Change": AnyChange, "NewToken": NewToken, "TokenName": TokenName}
_BYTES = {"type": "string", "format": "binary"}

EVENTS_BODY = {"requestBody": {"required": True, "content": {"application/json": {"schema": _ONE_OR_MANY}}}}
FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {"schema": _BYTES}}}}
FILE_REPORT = {
    "description": "What became of the file's events. Some may have been refused.",
    "content": {"application/json": {"schema": {"$ref": f"{SCHEMAS}Delivery"}}},
}

_ERRORS = {
    "401": "The token is wrong, or is needed.",
    "404": "It does not exist, or it is hidden.",
    "422": "A parameter or an event cannot be used.",
    "429": "Too many wrong tokens have come from this address.",
    "503": "Redis or Kafka is away, or the server is full. Try again.",
}
_WRITE_ERRORS = {
    "400": "The body cannot be read.",
    "403": "The token lacks the right, or writes are off. Nothing was sent.",
    "408": "The body came too slowly.",
    "413": "The body is too large.",
}


def json_body(schema: str) -> Json:
    """For a route that reads its own body."""
    content = {"application/json": {"schema": {"$ref": SCHEMAS + schema}}}
    return {"requestBody": {"required": True, "content": content}}


def completed(document: Json) -> Json:
    schemas = document["components"]["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    schemas |= _without_defaults(definitions("components/schemas", Problem))
    schemas["Event"] = {"anyOf": [{"$ref": SCHEMAS + model.__name__} for model in MODELS.values()]}
    delivery = msgspec.json.schema_components([DeliveryReport], ref_template=SCHEMAS + "{name}")[1]
    schemas["Delivery"] = delivery.pop("DeliveryReport")
    schemas |= delivery
    for name, body in _BODIES.items():
        schema = TypeAdapter(body).json_schema(ref_template=SCHEMAS + "{model}", schema_generator=Untitled)
        schemas |= _without_defaults(schema.pop("$defs", {}) | {name: schema})
    document["components"]["securitySchemes"] = {"token": _TOKEN}
    document["components"]["responses"] = {
        status: {"description": text, "content": {MEDIA_TYPE: {"schema": {"$ref": f"{SCHEMAS}Problem"}}}}
        for status, text in (_ERRORS | _WRITE_ERRORS).items()
    }
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            _complete(path, method, operation)
    return document


def _without_defaults(schemas: Json) -> Json:
    """Move each default of a request's body into its field's description.

    TypeScript's generators make a field with a default required. Python's send every default, and an event
    that names a field is not the same as one that leaves the field out.
    """
    for schema in schemas.values():
        for field in schema.get("properties", {}).values():
            if (default := field.pop("default", None)) is not None:
                field["description"] = (
                    f"{field.get('description', '')} Default: {json.dumps(default)}.".strip()
                )
    return schemas


def _complete(path: str, method: str, operation: Json) -> None:
    statuses = [*_ERRORS] if path.startswith("/v1") else ["503"]
    responses = operation["responses"]
    if path.startswith("/v1"):
        operation["security"] = [{"token": []}]
    if method == "post":
        statuses += _WRITE_ERRORS
    elif "security" in operation:
        if FOR_TOKENS in operation.get("tags", ()):
            statuses.append("403")
        else:
            operation["security"] = [{}, *operation["security"]]
        if "application/json" in responses["200"]["content"]:
            responses["304"] = {"description": "If-None-Match has the ETag of what would be sent."}
    responses |= {status: {"$ref": f"#/components/responses/{status}"} for status in sorted(statuses)}
