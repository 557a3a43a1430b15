import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gradewire import limits
from gradewire.events.models import MODELS, PairScore
from gradewire.events.outputs import Grade
from gradewire.events.parse import Refusal, check, check_all, check_with_models, parse, parse_all
from gradewire.events.results import to_event
from gradewire.events.times import parse_time
from gradewire.upgrades.events import as_understood
from tests.support.rig import NOW, Rig, game, session

GAME = game("g", "a", "b", pool="p")
SESSION = session("s", {"ab": 60, "cd": 40}, pool="p")

_ODD = [None, True, 0, 1, -1, 0.5, 2**70, 1e400, "", "a", "1", "1-0", "½-½", "\ud800", "x" * 257, [], {}]
_ODD += [{"a": 0.5}, {"z": 2}, {"a": True}, {"a": None}, {"a": "\ud800"}, {"a": [1]}, {"a": 2**70}]
_DATES = ["2026-01-05", "2026-01-05T19:00:00+01:00", "2026-01-05 19:00", "0001-01-01T00:00Z", "2999-01-01"]
_DATES += [1767639600, 1767639600.25, 1767639600123, "1767639600123", "20260105", 10**16]
_VALUES = st.sampled_from([*_ODD, *_DATES, *MODELS])
_FIELDS = st.sampled_from(sorted({name for model in MODELS.values() for name in model.model_fields}))
_CHANGES = st.dictionaries(_FIELDS, _VALUES, max_size=3)


def read(event, kind="games"):
    return parse(json.dumps(event).encode(), kind, NOW)


@settings(max_examples=600, derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(sorted(MODELS["game"].model_fields)), _VALUES, max_size=2))
def test_the_quick_reader_agrees_with_the_model(changes):
    event = GAME | changes
    assert read(event) == check(event, "games", NOW) == check_with_models(event, "games", NOW)
    values = [json.dumps(one).encode() for one in (GAME, event)]
    assert parse_all(values, "games", [NOW] * 2, [0] * 2) == [read(GAME), read(event)]
    assert check_all([GAME, event], "games", NOW) == [read(GAME), read(event)]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from(["games", "sessions"]), st.lists(st.tuples(st.sampled_from(list(MODELS)), _CHANGES)))
def test_no_record_stops_the_engine(kind, changes):
    whole = GAME | SESSION | {"player": "a", "into": "b", "until": "2026-02-01", "at": "2026-02-01"}
    events = [whole | {"type": type_, "id": str(n)} | change for n, (type_, change) in enumerate(changes)]
    rig = Rig(kind)
    outcomes = rig.send(*events).outcomes
    assert (len(outcomes), outcomes.count("refused")) == (len(events), len(rig.refusals))


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (None, "the record is empty"),
        (b"\xff\xfe", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[1]", "must be one JSON object"),
        (b" " * (limits.RECORD_BYTES + 1), "the limit is 900,000"),
        (GAME | {"score": float("nan")}, "score: "),
        (GAME | {"score": 2}, "score: "),
        (GAME | {"player_b": "a"}, "'a' is both player_a and player_b"),
        (GAME | {"id": "x" * 257}, "id: "),
        (GAME | {"pool": "Blitz"}, "pool: "),
        (GAME | {"pool": "blitz\n"}, "pool: "),
        (GAME | {"played_at": "5/1/2026"}, "played_at: write an ISO 8601"),
        (GAME | {"played_at": "2040-01-03"}, "over a day after the record was sent"),
        (GAME | {"type": "rubber"}, "type: 'rubber' is not one of game, match, session"),
        ({"pool": "p", "id": "g"}, "player_a is missing"),
        (SESSION | {"boards": None}, "pairs.0 (a and b) has no boards"),
        (SESSION | {"pairs": SESSION["pairs"] * limits.PAIRS}, "at most 5,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_place_and_the_cause(value, reason):
    item = (read(value) if isinstance(value, dict) else parse(value, "games", NOW)).item
    assert isinstance(item, Refusal)
    assert reason in item.reason


@pytest.mark.parametrize(("spelling", "score"), [("1-0", 1), ("0-1", 0), ("1/2-1/2", 0.5), ("½-½", 0.5)])
def test_a_score_may_be_spelled_as_in_chess(spelling, score):
    assert read(GAME | {"score": spelling}).item.score == score


def test_a_result_takes_its_type_from_the_topic_and_its_time_from_the_record():
    bare = {name: value for name, value in SESSION.items() if name not in ("type", "played_at")}
    assert read(bare | {"unknown": 1}, "sessions").item.at == NOW


def test_a_time_with_a_zone_is_turned_to_utc():
    assert read(GAME | {"played_at": "2026-01-05T01:00:00+01:00"}).item.at == parse_time("2026-01-05")


@pytest.mark.parametrize("event", [GAME | {"margin": 2, "event_start": "2025-12-31"}, SESSION])
def test_a_result_written_as_an_event_reads_back_the_same(event):
    record = read(event)
    assert read(to_event(record.item, "p")) == record


def test_the_docs_show_valid_events_and_name_every_field():
    page = (Path(__file__).parents[2] / "docs/events.md").read_text()
    examples = [json.loads(line) for line in page.splitlines() if line.startswith('{"')]
    assert {type(read(event).item) is Refusal for event in examples} == {False}
    models = [*MODELS.values(), PairScore, Grade]
    assert [name for model in models for name in model.model_fields if f"`{name}`" not in page] == []


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (1767639600, "2026-01-05T19:00:00Z"),
        (1767639600.25, "2026-01-05T19:00:00.25Z"),
        (1767639600123, "2026-01-05T19:00:00.123Z"),
        (1767639600123456, "2026-01-05T19:00:00.123456Z"),
        ("1767639600123456", "2026-01-05T19:00:00.123456Z"),
        (10**14, "1973-03-03T09:46:40Z"),
        (10**11, "1973-03-03T09:46:40Z"),
        (-86_400, "1969-12-31"),
        ("1767639600", "2026-01-05T19:00:00Z"),
        ("1701011200123", "2023-11-26T15:06:40.123Z"),
        ("20260105", "2026-01-05"),
    ],
)
def test_a_time_may_be_a_number(given, meant):
    assert read(GAME | {"played_at": given}).item.at == parse_time(meant)
    assert read({"type": "tick", "pool": "p", "at": given}).item.at == parse_time(meant)


@pytest.mark.parametrize(
    "given", [True, float("nan"), 1e400, 10**11 - 1, 10**14 - 1, 17676396 * 10**11, "202601051900"]
)
def test_a_number_that_is_no_usable_time_is_refused(given):
    assert read(GAME | {"played_at": given}).item.reason.startswith("played_at: ")


def test_a_time_as_a_number_gets_the_verdict_that_release_1_gave_it():
    def as_release_1(time):
        return read(as_understood(GAME | {"played_at": time}, "games", 1, "elo")).item

    for time in 1767639600, "1767639600":
        with pytest.raises(ValueError, match=r"^played_at: "):
            as_release_1(time)
    assert as_release_1("1701011200123").at == parse_time("1701-01-12T01:23")


MATCH = {"id": "m", "pool": "p", "sides": [{"players": ["a"], "points": 1}, {"players": ["b"], "points": 2}]}
UNDATED = {name: value for name, value in GAME.items() if name != "played_at"}
PLAYER = {"type": "player", "pool": "p", "player": "a"}


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (UNDATED | {"playedAt": "2026-01-01"}, "playedAt is not a field: did you mean played_at?"),
        (UNDATED | {"played-at": "2026-01-01", "played_at": None}, "did you mean played_at?"),
        (GAME | {"isRated": False}, "did you mean rated?"),
        (GAME | {"revison": 2}, "did you mean revision?"),
        (GAME | {"nuetral": True}, "did you mean neutral?"),
        (GAME | {"ratingA": 1800}, "did you mean rating_a?"),
        (MATCH | {"sides": [side | {"Place": 1} for side in MATCH["sides"]]}, "sides.Place is not a field"),
        (SESSION | {"Final": False}, "did you mean final?"),
        ({"type": "void", "pool": "p", "id": "g", "Revision": 0}, "did you mean revision?"),
        (PLAYER | {"privat": True}, "did you mean private?"),
        (
            PLAYER | {"hidden": True},
            "hidden is a field of pool events, and would do nothing in this player event",
        ),
        ({"type": "pool", "pool": "p", "private": True}, "private is a field of player events"),
        ({"type": "exclude", "pool": "p", "player": "a", "until": "2026-01-01"}, "until is a field of"),
        ({"type": "delete", "pool": "p", "player": "a"}, "player is a field of"),
    ],
)
def test_a_field_that_was_meant_to_have_an_effect_is_refused(event, reason):
    (in_a_batch,) = parse_all([json.dumps(event).encode()], "games", [NOW], [0])
    for record in read(event), check(event, "games", NOW), in_a_batch:
        assert reason in record.item.reason


@pytest.mark.parametrize("event", [GAME, MATCH, SESSION])
def test_a_sites_own_fields_are_allowed_and_named(event):
    own = dict.fromkeys(["_id", "season", "time", "rating", "player_c", "source_id", "event_id", "name"], 1)
    record = read(event | own | {"unset": None})
    assert (record.item, record.extra_fields) == (read(event).item, tuple(own))


def test_a_flat_schema_may_give_null_for_every_other_instructions_field():
    assert read(PLAYER | {"hidden": None, "into": None}).item == read(PLAYER).item


@pytest.mark.parametrize("data", [b"\x04g1\x02p", json.dumps(GAME).encode()], ids=["avro", "json schema"])
def test_a_record_that_is_framed_for_a_registry_is_refused_with_advice(data):
    assert "gradewire relay --registry" in parse(b"\0\0\0\0\7" + data, "games", 0).item.reason
