"""Generates the files in schemas/ from the models and the API: `python -m gradewire.schemas FOLDER`."""

import json
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from gradewire.events.json_schema import RESULT_TYPES, Untitled, definitions, instruction_types
from gradewire.events.models import MODELS
from gradewire.events.outputs import Grade, ListNotice
from gradewire.web.app import openapi

Json = dict[str, Any]

_TEXT = {"type": "string"}
_REJECTED_HEADERS = {
    "error": "Why the record was rejected.",
    "origin.topic": "The topic where it first arrived.",
    "origin.partition": "Its partition there, in decimal digits.",
    "origin.offset": "Its offset there.",
    "origin.timestamp": "Its timestamp there, in milliseconds.",
}


def documents() -> dict[str, str]:
    """Return each file's text, by the file's name."""
    generated = {
        "event.schema.json": _event_schema(),
        "grade.schema.json": _schema_of(Grade),
        "list-notice.schema.json": _schema_of(ListNotice),
        "asyncapi.json": _asyncapi(),
        "openapi.json": openapi(),
    }
    return {name: json.dumps(value, indent=2, ensure_ascii=False) + "\n" for name, value in generated.items()}


def _schema_of(model: type[BaseModel]) -> Json:
    return {"$schema": Untitled.schema_dialect, **model.model_json_schema(schema_generator=Untitled)}


def _event_schema() -> Json:
    return {
        "$schema": Untitled.schema_dialect,
        "title": "Event",
        "description": "One record of the games or sessions topic. The service also checks what a schema "
        "cannot, such as that no player meets themselves.",
        "anyOf": [_ref(f"$defs/{model.__name__}") for model in MODELS.values()],
        "$defs": definitions("$defs"),
    }


def _asyncapi() -> Json:
    instructions = instruction_types()
    grades = ["grade", "tombstone"]
    channels = {
        "games": _channel(
            "games", "Every event of a pool rated by games.", [*RESULT_TYPES["games"], *instructions]
        ),
        "sessions": _channel(
            "sessions",
            "Every event of a pool graded by sessions.",
            [*RESULT_TYPES["sessions"], *instructions],
        ),
        "provisional": _channel("grades.provisional", "Grades that are not official. Compacted.", grades),
        "official": _channel("grades.official", "Official grades. Compacted.", grades),
        "lists": _channel(
            "lists", "The latest notice of each edition of a published list. Compacted.", ["list"]
        ),
        "rejected": _channel("rejected", "Records that could not be used.", ["rejected"]),
    }
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "Gradewire",
            "version": version("gradewire"),
            "description": "Gradewire publishes in transactions: read with isolation.level=read_committed.",
        },
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": {
            name: {
                "action": "receive" if name in RESULT_TYPES else "send",
                "channel": _ref(f"channels/{name}"),
            }
            for name in channels
        },
        "components": {
            "parameters": {"prefix": {"description": "GRADEWIRE_PREFIX.", "default": "gradewire"}},
            "messages": _messages(),
            "schemas": definitions("components/schemas", Grade, ListNotice),
        },
    }


def _channel(topic: str, description: str, messages: list[str]) -> Json:
    return {
        "address": f"{{prefix}}.{topic}",
        "description": description,
        "parameters": {"prefix": _ref("components/parameters/prefix")},
        "messages": {name: _ref(f"components/messages/{name}") for name in messages},
    }


def _messages() -> Json:
    pool, player = _key("The pool's name."), _key("pool/player")
    return {
        **{name: {**_payload(model), **pool} for name, model in MODELS.items()},
        "grade": {**_payload(Grade), **player},
        "list": {**_payload(ListNotice), **_key("pool/until/edition")},
        "tombstone": {
            "summary": "Removes a grade that an official one replaced, or that no longer stands.",
            "headers": _headers({"version": "The player's version, in decimal digits."}),
            "payload": {"type": "null"},
            **player,
        },
        "rejected": {
            "summary": "The key and value as they were received.",
            "contentType": "application/octet-stream",
            "headers": _headers(_REJECTED_HEADERS),
        },
    }


def _payload(model: type[BaseModel]) -> Json:
    return {"summary": model.__doc__, "payload": _ref(f"components/schemas/{model.__name__}")}


def _key(description: str) -> Json:
    return {"bindings": {"kafka": {"key": {**_TEXT, "description": description}}}}


def _headers(descriptions: dict[str, str]) -> Json:
    properties = {name: {**_TEXT, "description": text} for name, text in descriptions.items()}
    return {"type": "object", "properties": properties, "required": list(properties)}


def _ref(place: str) -> Json:
    return {"$ref": f"#/{place}"}


if __name__ == "__main__":
    for file_name, text in documents().items():
        Path(sys.argv[1], file_name).write_text(text, encoding="utf-8")
