"""The producer and the mappings in examples/. The page for sites runs the SQL consumer."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import gradewire

pytestmark = pytest.mark.real_kafka

EXAMPLES = Path(__file__).parents[2] / "examples"
AT = "2026-01-05T19:00:00Z"
SECONDS = 1_767_639_600


def mapped(topic, name, code=0):
    topic.mapping = EXAMPLES / "mappings" / f"{name}.toml"
    return topic.dry_run(code=code)


def grades(events):
    return {grade.player: grade.grade for grade in gradewire.rate(events)}


def test_the_producer_sends_a_game_that_is_rated(service, prefix):
    command = [sys.executable, EXAMPLES / "send_game.py", prefix, "g1", "ann", "bob", "1-0"]
    subprocess.run(command, env=service.env(), check=True)
    service.drain()
    assert service.view(prefix).player("ann").current.grade == 1516


@pytest.mark.parametrize("envelope", [False, True])
def test_debezium_changes_add_correct_and_void_games(topic, envelope):
    def row(id_, result, revision=0):
        players = {"white_id": "ann", "black_id": f"opponent-{id_}"}
        return {
            "id": id_,
            "speed": "blitz",
            "result": result,
            "revision": revision,
            "finished_at": SECONDS * 10**6,
        } | players

    changes = [
        ("c", None, row(1, None)),
        ("u", row(1, None), row(1, "white")),
        ("r", None, row(2, "draw")),
        ("u", row(1, "white"), row(1, "black", revision=1)),
        ("u", row(2, "draw"), row(2, "white", revision=1)),
        ("d", row(2, "white", revision=1), None),
    ]
    records = [{"op": op, "before": before, "after": after} for op, before, after in changes]
    topic.write(*({"schema": {}, "payload": one} if envelope else one for one in records), None)
    events, _ = mapped(topic, "debezium-change")
    assert grades(events) == {"opponent-1": 1516, "ann": 1484}
    assert gradewire.rate(events)[0].at.timestamp() == SECONDS


def test_a_debezium_outbox_is_read_before_and_after_the_event_router(topic):
    game = {"speed": "blitz", "white": "ann", "black": "bob", "score": 1, "ended": SECONDS * 1000}
    topic.write(
        {"op": "c", "after": {"type": "GameFinished", "aggregateid": "g1", "payload": json.dumps(game)}}
    )
    topic.write({"op": "d", "after": None})
    topic.write(json.dumps(game), key="g2", headers={"eventType": "GameFinished"})
    topic.write(game, key="g3", headers={"eventType": "GameFinished"})
    topic.write(game, key="g4", headers={"eventType": "GameStarted"})
    topic.write("{", key="g5", headers={"eventType": "GameFinished"})
    topic.write(game, key=b"\xff", headers={"eventType": "GameFinished"})
    events, told = mapped(topic, "debezium-outbox", code=1)
    event = {
        "type": "game",
        "pool": "blitz",
        "played_at": SECONDS * 1000,
        "player_a": "ann",
        "player_b": "bob",
    }
    assert events == [event | {"id": id_, "score": 1} for id_ in ("g1", "g2", "g3")]
    assert "offset 5: pool: the text given to from_json is not JSON" in told[0]
    assert "offset 6: id: the key is not text in UTF-8" in told[1]


def test_binary_cloudevents_carry_a_handicap_weights_and_attributes(topic):
    def headers(id_, what):
        return {"ce_type": f"com.example.game.{what}", "ce_subject": id_, "ce_time": AT, "ce_source": "/eu"}

    game = {"mode": "go", "board": 19, "black": {"id": "ann", "weight": 0.5}, "white": {"id": "bot-7"}}
    for id_ in "g1", "g2":
        topic.write(game | {"winner": "black", "handicap_points": 200}, headers=headers(id_, "finished"))
    topic.write({"mode": "go"}, headers=headers("g2", "annulled"))
    events, _ = mapped(topic, "cloudevents")
    assert (events[0]["played_at"], events[0]["attributes"]) == (AT, {"board": 19, "server": "/eu"})
    surprise = 1 - 1 / (1 + 10 ** (-200 / 400))
    assert grades(events) == pytest.approx({"ann": 1500 + 16 * surprise, "bot-7": 1500 - 32 * surprise})


def test_lichess_games_are_rated_only_if_they_ended_with_a_result(topic):
    players = {
        side: {"user": {"name": id_.title(), "id": id_}} for side, id_ in (("white", "ann"), ("black", "bob"))
    }
    game = {"rated": True, "perf": "kingOfTheHill", "lastMoveAt": SECONDS * 1000, "players": players}
    topic.write(
        game | {"id": "won", "status": "outoftime", "winner": "black"},
        game | {"id": "drawn", "status": "stalemate"},
        game | {"id": "aborted", "status": "aborted"},
        game | {"id": "casual", "status": "draw", "rated": False},
        game | {"id": "computer", "status": "draw", "players": players | {"black": {"aiLevel": 3}}},
        game | {"id": "renamed", "status": "mate", "victor": "white"},
    )
    events, told = mapped(topic, "lichess", code=1)
    assert [(one["id"], one["score"]) for one in events] == [("won", 0), ("drawn", 0.5)]
    assert {(one["pool"], one["player_a"], one["player_b"]) for one in events} == {
        ("king-of-the-hill", "ann", "bob")
    }
    assert told[0].endswith("score: the mapping has no value for 'mate'")
