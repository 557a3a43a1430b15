"""The names that users may rely on. `make public-names` adds new ones to the list, and never removes any."""

from pathlib import Path

import click
import msgspec

import gradewire
from gradewire import conformance, rules
from gradewire.cli.main import main
from gradewire.events.models import MODELS
from gradewire.events.outputs import Grade, ListNotice
from gradewire.events.sender import SENDER_HEADER
from gradewire.kafka.tokens import TokenTopic
from gradewire.ops.admin.status import Status
from gradewire.relay.bookmarks import relays_topic
from gradewire.relay.service import RelayMetrics
from gradewire.settings import Settings
from gradewire.systems import SYSTEMS, system_type
from gradewire.web.app import openapi
from gradewire.web.metrics import ApiMetrics
from gradewire.worker.metrics import Metrics
from gradewire.worker.pool_gauges import PoolGauges

LIST = Path(__file__).with_suffix(".txt")

NOT_PROMISED = ("route POST /v1/files answers files.reading.sheet",)
"""The starts of names that serve only Gradewire's own forms. The manual says that they may change."""


def listed():
    return set(LIST.read_text(encoding="utf-8").splitlines()) if LIST.exists() else set()


def offered():
    names = {*_commands(main), *_status(), *_python(), *_routes(), *_topics(), *_metrics(), *_systems()}
    return {name for name in names if not name.startswith(NOT_PROMISED)}


def _commands(group, parent=""):
    for word in group.list_commands(None):
        name, command = parent + word, group.get_command(None, word)
        yield f"command {name}"
        if isinstance(command, click.Group):
            yield from _commands(command, f"{name} ")
        for option in command.params:
            if isinstance(option, click.Option):
                yield from (f"flag {name} {flag}" for flag in option.opts + option.secondary_opts)
                yield from (
                    f"flag {name} {option.opts[0]}={one}" for one in getattr(option.type, "choices", ())
                )
                yield from [f"variable {option.envvar}"] * bool(option.envvar)


def _status():
    schema = msgspec.json.schema(Status)
    yield from (f"command status prints {field}" for field in _fields(schema, schema))


def _python():
    yield from (f"python gradewire.{name}" for name in gradewire.__all__ if hasattr(gradewire, name))
    for module in rules, conformance:
        yield from (f"python {module.__name__}.{name}" for name in module.__all__)


def _routes():
    document = openapi()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"route {method.upper()} {path}"
            yield route
            yield from (
                f"{route}?{one['name']}" for one in operation.get("parameters", ()) if one["in"] == "query"
            )
            body = _json_schema(operation.get("requestBody", {}))
            yield from (f"{route} takes {field}" for field in _body_fields(body, document))
            for status, response in operation["responses"].items():
                if status.startswith("2"):
                    fields = _fields(_json_schema(response), document)
                    yield from (f"{route} answers {field}" for field in fields)


def _json_schema(body):
    return body.get("content", {}).get("application/json", {}).get("schema", {})


def _body_fields(schema, document):
    """Where a body has several types, each field is under its type, as `merge.into`."""
    schema = _target(schema["$ref"], document) if "$ref" in schema else schema
    for inner in filter(None, _inner_schemas(schema)):
        yield from _body_fields(inner, document)
    if properties := schema.get("properties"):
        type_ = properties.get("type", {}).get("const")
        yield from (f"{type_}.{field}" if type_ else field for field in _fields(schema, document))


def _topics():
    yield from (f"topic {topic}" for topic in Settings().topics)
    yield f"topic {TokenTopic(Settings())._topic}"
    yield f"topic {relays_topic(Settings())}"
    yield f"header {SENDER_HEADER}"
    yield f"group {Settings().group}"
    for name, model in {**MODELS, "grade": Grade, "list": ListNotice}.items():
        schema = model.model_json_schema()
        yield from (f"field {name}.{field}" for field in _fields(schema, schema))


def _metrics():
    sources = Metrics().registry, PoolGauges(None), RelayMetrics().registry, ApiMetrics(None).registry
    for family in (one for source in sources for one in source.collect()):
        yield f"metric {family.name}{'_total' * (family.type == 'counter')}"
        for sample in family.samples:
            yield from (f"metric {sample.name} {k}={v}" for k, v in sample.labels.items() if k != "le")


def _systems():
    for name in SYSTEMS:
        yield f"system {name}"
        schema = system_type(name).settings_type.model_json_schema()
        yield from (f"setting {name}.{field}" for field in _fields(schema, schema))


def _fields(schema, document, within=()):
    """The dotted path of each property under a JSON schema."""
    if (reference := schema.get("$ref")) and reference not in within:
        yield from _fields(_target(reference, document), document, (*within, reference))
    for inner in _inner_schemas(schema):
        yield from _fields(inner, document, within) if inner else ()
    for name, inner in schema.get("properties", {}).items():
        yield name
        yield from (f"{name}.{field}" for field in _fields(inner, document, within))


def _inner_schemas(schema):
    return [*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items") or {}]


def _target(reference, document):
    for part in reference.split("/")[1:]:
        document = document[part]
    return document


if __name__ == "__main__":
    LIST.write_text("".join(f"{name}\n" for name in sorted(listed() | offered())), encoding="utf-8")
