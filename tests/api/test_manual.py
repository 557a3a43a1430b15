"""docs/api.md has a sample of every route, and the samples show only fields that their routes answer with."""

import json
import re
from pathlib import Path

from gradewire.web.app import openapi
from tests.ops.public_names import offered

PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text(encoding="utf-8")


def test_every_route_has_a_sample_with_its_own_fields():
    samples = re.findall(r"^(GET|POST) (/[^?\n]*).*\n(?:data: )?(.*(?:\n .*)*)", PAGE, re.M)
    names = offered()
    for path, operations in openapi()["paths"].items():
        for method in map(str.upper, operations if path.startswith("/v1") else ()):
            pattern = re.sub(r"{\w+}", "[^/]+", path)
            answers = [text for verb, url, text in samples if verb == method and re.fullmatch(pattern, url)]
            assert answers, f"{method} {path} has no sample"
            prefix = f"route {method} {path} answers "
            real = {name.removeprefix(prefix) for name in names if name.startswith(prefix)}
            for field in (one for text in answers for one in fields(json.loads(text))):
                parent = field.rpartition(".")[0]
                is_free_form = not any(one.startswith(f"{parent}." if parent else "") for one in real)
                assert field in real or is_free_form, f"{method} {path} does not answer with {field}"


def fields(value):
    if isinstance(value, list):
        for item in value:
            yield from fields(item)
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield name
            yield from (f"{name}.{field}" for field in fields(inner))
