"""The mapping file, through dry runs."""

import json

import pytest

from tests.cli.running import Runner

MAPPING = """
[[event]]
filter = "kind == 'game' && rated"
id = "game.id"
pool = "speed"
played_at = "ended"
player_a = "players[0]"
player_b = "players[1]"
score = { from = "winner", values = { white = 1, black = 0, null = 0.5 } }
neutral = true

[[event]]
filter = "kind == 'ban'"
type = "'exclude'"
pool = "'blitz'"
player = "user"
"""
GAME = {"kind": "game", "rated": 0, "game": {"id": 7}, "speed": "blitz", "ended": 1704067200000}
GAME |= {"players": ["ann", "bob"], "winner": "black"}


@pytest.fixture
def dry_run(tmp_path):
    def run(*records, mapping=MAPPING, code=0):
        (tmp_path / "map.toml").write_bytes(mapping if isinstance(mapping, bytes) else mapping.encode())
        lines = b"\n".join(one if isinstance(one, bytes) else json.dumps(one).encode() for one in records)
        return Runner({})("relay", "--map", tmp_path / "map.toml", "--dry-run", "-", input=lines, code=code)

    return run


@pytest.mark.parametrize(
    "mapping", [MAPPING, "\ufeff" + MAPPING.replace("\n", "\r\n")], ids=["plain", "windows"]
)
def test_each_record_takes_the_first_table_whose_filter_lets_it_through(dry_run, mapping):
    others = [GAME | {"rated": False}, {"kind": "chat"}, [1], {"kind": "ban", "user": "bob"}]
    done = dry_run(GAME, GAME | {"winner": None}, *others, mapping=mapping)
    game = {"id": 7, "pool": "blitz", "played_at": 1704067200000, "player_a": "ann", "player_b": "bob"}
    game |= {"neutral": True, "type": "game"}
    ban = {"id": "line-6", "type": "exclude", "pool": "blitz", "player": "bob"}
    assert list(map(json.loads, done.stdout.splitlines())) == [
        game | {"score": 0},
        game | {"score": 0.5},
        ban,
    ]
    assert "3 would be relayed, 3 filtered out and 0 rejected" in done.stderr


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (b"\xff{", "the record is not JSON"),
        (b"[" * 100_000, "the record is not JSON"),
        (b'"' + b"x" * 900_000 + b'"', "the record has 900,002 bytes"),
        (GAME | {"winner": "aborted"}, "score: the mapping has no value for 'aborted'"),
        (GAME | {"game": {}}, "id: the mapping finds nothing"),
        (GAME | {"ended": None}, "played_at: the mapping finds nothing"),
        (GAME | {"speed": "Ultra Bullet"}, "pool: "),
        (GAME | {"players": ["ann"]}, "player_b is missing"),
        (GAME | {"players": ["ann", "\ud800"]}, "player_b: "),
    ],
    ids=range(9),
)
def test_a_record_that_gives_no_valid_event_is_rejected_with_its_reason(dry_run, record, reason):
    done = dry_run(GAME, record, code=1)
    assert len(done.stdout.splitlines()) == 1
    assert done.stderr.startswith(f"line 2: {reason}")


@pytest.mark.parametrize(
    ("expression", "draw", "lacking"),
    [
        ("winner", {"winner": None}, {"victor": "white"}),
        ("end.winner", {"end": {"winner": None}}, {"end": None}),
        ("ends[0]", {"ends": [None]}, {"ends": []}),
        ("(payload || @).winner", {"winner": None}, {"payload": None}),
        ("from_json(end).winner", {"end": '{"winner": null}'}, {"end": "{}"}),
    ],
)
def test_a_missing_field_is_not_taken_for_a_null(dry_run, expression, draw, lacking):
    mapping = MAPPING.replace('"winner"', f'"{expression}"')
    game = {name: value for name, value in GAME.items() if name != "winner"}
    done = dry_run(game | draw, game | lacking, mapping=mapping, code=1)
    assert json.loads(done.stdout)["score"] == 0.5
    assert done.stderr.startswith(f"line 2: score: the record has no {expression}")
    assert (
        json.loads(dry_run(game | lacking, mapping=mapping.replace("null", "missing")).stdout)["score"] == 0.5
    )


def test_an_expression_that_fails_on_one_record_rejects_only_that_one(dry_run):
    mapping = MAPPING.replace('"speed"', "\"join('-', ['site', speed])\"")
    done = dry_run(GAME | {"speed": 3}, GAME, mapping=mapping, code=1)
    assert json.loads(done.stdout)["pool"] == "site-blitz"
    assert done.stderr.startswith("line 1: pool: In function join()")


@pytest.mark.parametrize(
    ("mapping", "told"),
    [
        ("", "must hold one or more [[event]] tables"),
        ('filter = "rated"\n' + MAPPING, "nothing else but [shadows]"),
        (MAPPING + '[shadows]\nblitz = "Blitz 2"', "shadows: give each pool's name"),
        (MAPPING + '[shadows]\nblitz = "blitz"', "shadows: a pool can be named only once"),
        ("[[event]\n", "line 1"),
        (MAPPING.encode("utf-16"), "TOML in UTF-8"),
        (MAPPING.replace("played_at", "playedat"), "event 1: no event has a field 'playedat'; try played_at"),
        (MAPPING.replace('"user"', '"user["'), "event 2, player: 'user[' is not JMESPath"),
        (MAPPING.replace('"user"', '"fromjson(user)"'), "event 2, player: there is no function fromjson()"),
        (MAPPING.replace('pool = "speed"', ""), "event 1 has no pool"),
        (MAPPING.replace("values", "choices"), "event 1, score: a table of values takes"),
        (MAPPING.replace('"ended"', "2026-01-01"), "event 1, played_at: give a JMESPath expression"),
    ],
    ids=range(12),
)
def test_a_wrong_mapping_is_refused_with_its_place(dry_run, mapping, told):
    (line,) = dry_run(GAME, mapping=mapping, code=1).stderr.splitlines()
    assert "map.toml" in line
    assert told in line
