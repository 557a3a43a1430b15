"""The names that users may rely on. `make public-names` adds new ones to the list, and never removes any."""

from pathlib import Path

import click

from gradewire.cli.main import main
from gradewire.events.models import MODELS
from gradewire.events.outputs import Grade, ListNotice
from gradewire.settings import Settings
from gradewire.systems import SYSTEMS, system_type
from gradewire.web.app import openapi
from gradewire.worker.metrics import Metrics
from gradewire.worker.pool_gauges import PoolGauges

LIST = Path(__file__).with_suffix(".txt")


def listed():
    return set(LIST.read_text(encoding="utf-8").splitlines()) if LIST.exists() else set()


def offered():
    return {*_commands(), *_routes(), *_topics(), *_metrics(), *_systems()}


def _commands():
    for name in main.list_commands(None):
        yield f"command {name}"
        for option in main.get_command(None, name).params:
            if isinstance(option, click.Option):
                yield from (f"flag {name} {flag}" for flag in option.opts + option.secondary_opts)
                yield from (
                    f"flag {name} {option.opts[0]}={one}" for one in getattr(option.type, "choices", ())
                )
                yield from [f"variable {option.envvar}"] * bool(option.envvar)


def _routes():
    document = openapi()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"route {method.upper()} {path}"
            yield route
            yield from (
                f"{route}?{one['name']}" for one in operation.get("parameters", ()) if one["in"] == "query"
            )
            for status, response in operation["responses"].items():
                schema = response.get("content", {}).get("application/json", {}).get("schema", {})
                if status.startswith("2"):
                    yield from (f"{route} answers {field}" for field in _fields(schema, document))


def _topics():
    yield from (f"topic {topic}" for topic in Settings().topics)
    yield f"group {Settings().group}"
    for name, model in {**MODELS, "grade": Grade, "list": ListNotice}.items():
        schema = model.model_json_schema()
        yield from (f"field {name}.{field}" for field in _fields(schema, schema))


def _metrics():
    for family in [*Metrics().registry.collect(), *PoolGauges(None).collect()]:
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
        target = document
        for part in reference.split("/")[1:]:
            target = target[part]
        yield from _fields(target, document, (*within, reference))
    for inner in [*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items") or {}]:
        yield from _fields(inner, document, within) if inner else ()
    for name, inner in schema.get("properties", {}).items():
        yield name
        yield from (f"{name}.{field}" for field in _fields(inner, document, within))


if __name__ == "__main__":
    LIST.write_text("".join(f"{name}\n" for name in sorted(listed() | offered())), encoding="utf-8")
