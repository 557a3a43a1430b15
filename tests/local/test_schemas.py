import json
from itertools import islice
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from gradewire.events.times import parse_time
from gradewire.ops.local.demo.story import Story
from gradewire.schemas import documents

FOLDER = Path(__file__).parents[2] / "schemas"
GAME = {"id": "g1", "pool": "blitz", "player_a": "ann", "player_b": "bob", "score": "1-0"}


def load(name):
    return json.loads((FOLDER / name).read_text(encoding="utf-8"))


def references(node):
    if isinstance(node, dict):
        if "$ref" in node:
            yield node["$ref"]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from references(child)


def test_the_schemas_are_not_stale():
    on_disk = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.iterdir()}
    generated = documents()
    stale = [name for name in on_disk | generated if on_disk.get(name) != generated.get(name)]
    assert not stale, "run `make schemas`"


@pytest.mark.parametrize("name", ["event", "grade", "list-notice"])
def test_each_is_a_valid_json_schema(name):
    Draft202012Validator.check_schema(load(f"{name}.schema.json"))


def test_the_event_schema_takes_what_the_demo_sends():
    story = Story(parse_time("2026-06-01"))
    validator = Draft202012Validator(load("event.schema.json"))
    live = [event for beat in islice(story.beats(), 45) for event in beat.events]
    for event in [GAME, *story.history[::40], *live]:
        validator.validate(event)


def test_a_match_needs_no_type_and_is_only_for_the_games_topic():
    sides = [{"players": ["ann"], "place": 1}, {"players": ["bob"], "place": 2}]
    Draft202012Validator(load("event.schema.json")).validate({"id": "m1", "pool": "blitz", "sides": sides})
    channels = load("asyncapi.json")["channels"]
    assert [name for name, channel in channels.items() if "match" in channel["messages"]] == ["games"]


@pytest.mark.parametrize(
    "wrong",
    [{"score": 2}, {"pool": "Blitz"}, {"id": ""}, {"revision": -1}, {"rating_a": 1e9}, {"type": "match"}],
    ids=str,
)
def test_the_event_schema_refuses_a_game_that_the_service_would(wrong):
    assert not Draft202012Validator(load("event.schema.json")).is_valid({**GAME, **wrong})


def test_every_reference_in_the_asyncapi_document_leads_somewhere():
    document = load("asyncapi.json")
    for reference in set(references(document)):
        node = document
        for part in reference.split("/")[1:]:
            assert part in node, reference
            node = node[part]
