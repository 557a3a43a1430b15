"""What must hold for any settings that are accepted and any input within the limits."""

import json

import msgspec
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from gradewire import limits
from gradewire.events.results import Game, Match, MatchSide, Pair, Session
from gradewire.events.times import DAY, EARLIEST, LATEST
from gradewire.systems import make_system, system_type
from gradewire.systems.base import MATCH_SYSTEMS, Start
from tests.support.rules import MONDAY, Table

NAMES = ["elo", "glicko2", "weng-lin", "ngs", "ngs-ebu", "performance-grade"]
PLAYERS = ["a", "b", "c", "d", "e", "f"]

quick = settings(max_examples=20, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


def extremes(schema):
    """The values at the edges of what a setting's schema allows."""
    if "anyOf" in schema:
        return [value for option in schema["anyOf"] for value in extremes(option)]
    if "$ref" in schema:  # Decay is the one setting that is a model.
        return [{"after_days": 0, "per_week": 10_000}, {"after_days": limits.KEEP_DAYS, "per_week": 0.001}]
    least = schema.get("minimum", 5e-324 if "exclusiveMinimum" in schema else None)
    edges = [edge for edge in (least, schema.get("maximum")) if edge is not None]
    return edges or schema.get("enum") or {"boolean": [True, False], "null": [None]}.get(schema["type"], [])


def edge_settings(name):
    properties = system_type(name).settings_type.model_json_schema()["properties"]
    edges = {setting: st.sampled_from(found) for setting, v in properties.items() if (found := extremes(v))}
    return st.fixed_dictionaries({}, optional=edges)


figures = st.sampled_from([-limits.GRADE, 0.0, 55.5, 1500.0, limits.GRADE]).map(float)
positive = st.sampled_from([None, 5e-324, 0.06, 80.0, float(limits.GRADE)])
counts = st.sampled_from([None, 0, 1, 500, limits.PLAYED])
wild_starts = st.builds(
    Start, st.none() | figures, counts, st.none(), st.none() | figures, positive, positive
)
wild_times = st.sampled_from([EARLIEST, -1, 0, MONDAY, MONDAY + 1, MONDAY + 1200 * DAY, LATEST - 1])


@st.composite
def results(draw, name, times):
    seats = draw(st.permutations(PLAYERS))
    if name in MATCH_SYSTEMS and draw(st.booleans()):
        size = draw(st.sampled_from([1, 2, 3]))
        teams = [tuple(seats[first : first + size]) for first in range(0, len(seats), size)]
        return Match("m", draw(times), tuple(MatchSide(team, draw(st.integers(1, 4))) for team in teams))
    if system_type(name).kind == "games":
        return Game(
            "g", draw(times), *seats[:2], draw(st.sampled_from([0.0, 0.5, 1.0])), margin=draw(positive)
        )
    shapes = [(*seats[:2],), (*seats[2:4],), (seats[4], None), (seats[5],), (None, None), (*seats[1:3],)]
    scores, boards = st.sampled_from([0.0, 24.0]), st.sampled_from([0, 1, 24, limits.BOARDS])
    pairs = tuple(Pair(shape, draw(scores), draw(boards)) for shape in shapes)
    return Session("s", draw(times), pairs, draw(st.sampled_from(["matchpoints", "butler"])))


def history(name, times):
    return st.lists(results(name, times), max_size=8).map(lambda found: sorted(found, key=lambda r: r.at))


def assert_storable(value, kind):
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(value), type=kind) == value


@pytest.mark.parametrize("name", NAMES)
@quick
@given(data=st.data())
def test_extreme_settings_and_results_give_finite_grades(name, data):
    starts = data.draw(st.dictionaries(st.sampled_from(PLAYERS), wild_starts))
    chosen = data.draw(edge_settings(name))
    if name == "glicko2":
        chosen["deviation"] = chosen.get("max_deviation", 350)
        chosen["volatility"] = chosen.get("max_volatility", 0.1)
        assume(chosen.get("min_deviation", 45) <= chosen["deviation"])
    table = Table(name, chosen, **starts)
    rule = table.rule
    for result in data.draw(history(name, wild_times)):
        result.weight = data.draw(st.sampled_from([None, 0.0, 5e-324, float(limits.WEIGHT)]))
        if rule.takes_advantage:
            result.advantage = data.draw(st.sampled_from([None, float(limits.ADVANTAGE)]))
        entries = table.rate(result)
        for entry in () if isinstance(entries, str) else entries.values():
            assert_storable(entry, rule.entry_type)
            json.dumps(msgspec.to_builtins(rule.forecast(entry)), allow_nan=False)
    table.states["set"] = rule.reset(table.state("a"), data.draw(wild_starts), table.at)
    for state in table.states.values():
        assert_storable(state, rule.state_type)
        due = rule.due(state, table.at)
        assert due is None or (due > table.at and due % DAY == 0)
        for at in table.at, due or LATEST:
            json.dumps([msgspec.to_builtins(rule.read(state, at)), rule.carry(state)], allow_nan=False)


@pytest.mark.parametrize("name", NAMES)
@quick
@given(data=st.data())
def test_an_export_moves_in_as_the_same_state(name, data):
    table = Table(name, {"min_tables": 0, "min_identified": 0} if name == "ngs-ebu" else {}, a=Start(60, 400))
    for result in data.draw(history(name, st.integers(MONDAY, MONDAY + 900 * DAY))):
        table.rate(result)
    for subject, state in table.states.items():
        reading, carried = table.read(subject), json.loads(json.dumps(table.rule.carry(state)))
        assert table.rule.start(Start(reading.grade, reading.played, state=carried)) == state


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "state",
    [{"unknown": 1}, {"last": {}}, {"last": 7}, {"peak": "high"}, {"deviation": -1}, {"sessions": [[1]]}],
)
def test_a_wrong_state_is_refused_with_its_place(name, state):
    with pytest.raises(ValueError, match=f"^state: {next(iter(state))}"):
        make_system(name, {}).start(Start(50, state=state))
