"""A result's weight, advantage and attributes, and the settings `decay`, `floor` and `official_games`."""

import pytest
from pytest import approx

import gradewire
from gradewire.events.times import parse_time
from gradewire.rules import Start
from gradewire.systems import SYSTEMS, make_system, system_type
from gradewire.systems.loop import RatingLoop
from gradewire.systems.rulebook import Rulebook
from tests.support.rig import Rig, game, match, session, standing_results, void

LIVE_SYSTEMS = ("elo", "glicko2", "weng-lin")
DECAY = {"after_days": 14, "per_week": 5, "above": 1500}


def pool(system, **settings):
    return {"type": "pool", "system": system, "settings": settings}


def tick(day):
    return {"type": "tick", "id": day, "at": day}


def grades(*events):
    return {grade.player: grade.grade for grade in gradewire.rate(events)}


def test_in_elo_a_weight_multiplies_k_and_an_advantage_adds_to_the_pools():
    assert grades(game("g", "a", "b", weight={"a": 0.5})) == {"a": 1508, "b": 1484}
    assert grades(game("g", "a", "b", weight=2)) == {"a": 1532, "b": 1468}
    expected = 1 / (1 + 10 ** (150 / 400))
    handicap = game("g", "a", "b", advantage=-200)
    assert grades(pool("elo", advantage=50), handicap)["a"] == approx(1500 + 32 * (1 - expected))
    neutral = handicap | {"neutral": True, "advantage": -150}
    assert grades(pool("elo", advantage=50), neutral)["b"] == approx(1500 - 32 * (1 - expected))


@pytest.mark.parametrize("system", LIVE_SYSTEMS)
@pytest.mark.parametrize("weight", [0, 0.5, 2])
def test_a_weight_scales_only_its_players_own_change_and_not_the_count(system, weight):
    start, full = make_system(system, {}).starting_grade, grades(pool(system), game("g", "a", "b"))
    found = {
        one.player: one for one in gradewire.rate([pool(system), game("g", "a", "b", weight={"a": weight})])
    }
    assert found["a"].grade - start == approx(weight * (full["a"] - start))
    assert (found["b"].grade, found["a"].played, found["a"].details["weight"]) == (full["b"], 1, weight)


@pytest.mark.parametrize(
    ("system", "result"),
    [(system, game("g", "a", "b")) for system in LIVE_SYSTEMS]
    + [(system, match("m", order)) for system in ("elo", "weng-lin") for order in ("a > b", "a > b > c")],
)
def test_an_advantage_counts_as_that_many_more_points_in_the_rating_and_the_prediction(system, result):
    start = make_system(system, {}).starting_grade
    stronger = [{"type": "player", "player": "a", "grade": start + 7}, result]
    found, expected = (grades(pool(system), *events) for events in ([result | {"advantage": 7}], stronger))
    assert found == approx(expected | {"a": expected["a"] - 7})

    def predictions(*events):
        rig = Rig()
        rig.send(pool(system), *events)
        given, results = rig.view.loop_input()
        ((rule, one, _, before, _),) = RatingLoop(Rulebook(system, {}), given).run(results)
        return [expected for expected, _ in rule.predictions(one, before)]

    assert predictions(result | {"advantage": 7}) == approx(predictions(*stronger))


@pytest.mark.parametrize(("field", "flag"), [("weight", "takes_weight"), ("advantage", "takes_advantage")])
def test_a_system_that_cannot_count_a_term_refuses_the_result_and_names_those_that_can(field, flag):
    built_in = [name for name in SYSTEMS if not system_type(name).fingerprint]
    *others, last = able = [name for name in built_in if getattr(system_type(name), flag)]
    for system in set(built_in) - set(able):
        rig = Rig(system_type(system).kind)
        result = game("r", "a", "b") if rig.kind == "games" else session("r", {"ab": 60, "cd": 40})
        rig.send(pool(system), result | {field: 2}, result | {"id": "plain", "weight": 1, "advantage": 0})
        (reason,) = rig.refusals
        assert reason.endswith(f"{field}: the systems that can are {', '.join(others)} and {last}")


def test_a_sessions_weight_multiplies_the_weight_of_its_boards():
    first, second = session("1", {"ab": 50, "cd": 50}), session("2", {"ab": 60, "cd": 40}, "2026-01-02")
    newest, earlier = sum(range(1977, 2001)), sum(range(1953, 1977))
    raw = (2 * newest * 70 + earlier * 50) / (2 * newest + earlier)
    assert grades(first, second | {"weight": 2})["a"] == approx(50 + (raw - 50) * 48 / 348)
    assert grades(second, session("3", {"ab": 30, "cd": 70}, "2026-01-03", weight=0)) == grades(second)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"weight": {"nobody": 2}}, "not one of the game's players"),
        ({"weight": -1}, "weight: give a number from 0 to 100"),
        ({"attributes": {"moves": [1]}}, "attributes: each value must be"),
        ({"attributes": {f"n{n}": n for n in range(21)}}, "the limit is 20"),
    ],
)
def test_a_wrong_term_is_refused(fields, reason):
    rig = Rig()
    rig.send(game("g", "a", "b", **fields))
    assert reason in rig.refusals[0]


def test_a_weight_follows_its_player_through_a_merge_and_an_erasure():
    rig = Rig()
    rig.send(game("g", "ann2", "bob", weight={"ann2": 0.5}, attributes={"host": "ann2", "board": 19}))
    rig.send({"type": "merge", "id": "m", "player": "ann2", "into": "ann"})
    assert rig.grades == {"ann": 1508, "bob": 1484}
    rig.send(void("m"), {"type": "erase", "player": "ann2"})
    (stored,) = standing_results(rig.view)
    assert (stored.weight, stored.attributes) == ({"erased-1": 0.5}, {"board": 19})


def test_an_idle_player_loses_points_each_week_down_to_the_bound_and_plays_on_from_there():
    rig = Rig()
    rig.send(pool("elo", decay=DECAY), game("g", "a", "b", day="2026-01-01T20:00"))
    for day, grade in ("01-21", 1516), ("01-22", 1511), ("01-30", 1506), ("06-01", 1500):
        rig.send(tick(f"2026-{day}"))
        assert rig.grades == {"a": grade, "b": 1484}
    assert (rig.current["a"]["at"], rig.current["a"]["details"]["decay"]) == ("2026-02-12T00:00:00Z", 16)
    rig.send(void("2026-06-01"), game("h", "a", "c", 0.5, "2026-01-30"), tick("2026-02-19"))
    assert rig.grades["a"] == approx(1506 + 32 * (0.5 - 1 / (1 + 10 ** (-6 / 400))), abs=0.005)


@pytest.mark.parametrize("system", LIVE_SYSTEMS)
def test_no_loss_is_taken_twice_after_an_adjustment_or_an_export(system):
    settings = pool(system, decay={"after_days": 14, "per_week": 2})
    rig = Rig()
    rig.send(settings, game("g", "a", "b"))
    won = rig.current["a"]["grade"]
    rig.send(tick("2026-01-30"))
    moved_in = {"type": "player", "player": "a", "grade": rig.current["a"]["grade"], "played": 1}
    moved_in["state"] = rig.view.carried("a")
    assert grades(settings, moved_in, tick("2026-02-05"))["a"] == approx(won - 6)
    rig.send({"type": "adjust", "player": "a", "by": 1, "at": "2026-01-30"}, tick("2026-02-05"))
    assert rig.current["a"]["grade"] == approx(won - 6 + 1)


def test_decay_that_is_turned_on_from_a_date_counts_idle_days_from_that_date():
    events = [
        game("g", "a", "b"),
        {"type": "pool", "settings": {"decay": DECAY}, "effective_at": "2026-06-01"},
        {"type": "pool", "settings": {"k": 10}, "effective_at": "2026-06-15"},
    ]
    assert [grades(*events, tick(day))["a"] for day in ("2026-06-21", "2026-06-30")] == [1516, 1506]


@pytest.mark.parametrize(("system", "floor"), [("elo", 1490), ("glicko2", 1490), ("weng-lin", -1)])
def test_neither_a_result_nor_decay_passes_the_floor(system, floor):
    events = [pool(system, floor=floor, decay={"after_days": 0, "per_week": 50}), game("g", "a", "b")]
    assert grades(*events)["b"] == approx(floor)
    assert grades(*events, tick("2027-01-01")) == approx({"a": floor, "b": floor})


def test_a_glicko_rating_can_also_need_some_games_to_be_official():
    rule = make_system("glicko2", {"official_games": 5})
    for played, why in (4, "4 of 5 games"), (5, None):
        reading = rule.read(rule.start(Start(1500, played, deviation=60)), parse_time("2026-01-01"))
        assert (reading.official, reading.details.get("provisional")) == (why is None, why)
