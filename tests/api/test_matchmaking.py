import json

import pytest
from pytest import approx

from tests.api.served import TRUSTED, player
from tests.support.rig import game, session

GRADES = {"ann": 1600, "bob": 1400, "cy": 1550, "di": 1550, "ed": 1900, "flo": 1000}


@pytest.fixture(scope="module")
def club(new_pool):
    pool = new_pool()
    pool.send(
        *(player(id_, grade) for id_, grade in GRADES.items()),
        player("shy", 2100, private=True),
        {"type": "merge", "player": "annie", "into": "ann"},
    )
    return pool


def line_ups(*proposed):
    return [json.dumps([side.split() for side in sides.split(" v ")]) for sides in proposed]


def test_one_call_gives_the_chances_of_many_line_ups(club):
    doubles, field, new = club.get(
        "/chances", lineup=line_ups("annie bob v cy di", "ed v cy v di", "ed v zoe")
    )
    assert doubles == {
        "sides": [["annie", "bob"], ["cy", "di"]],
        "chances": approx([0.428537, 0.571463], abs=1e-6),
        "newcomers": [],
    }
    assert field["chances"] == approx([0.78945, 0.105275, 0.105275], abs=1e-6)
    assert (new["chances"][0], new["newcomers"]) == (approx(10 / 11), ["zoe"])


def test_a_private_player_counts_as_a_newcomer_unless_the_caller_may_see_them(club):
    asked = line_ups("shy v zoe")
    assert club.get("/chances", lineup=asked)[0] == {
        "sides": [["shy"], ["zoe"]],
        "chances": [0.5, 0.5],
        "newcomers": ["shy", "zoe"],
    }
    assert club.get("/chances", TRUSTED, lineup=asked)[0]["chances"][0] == approx(0.969347, abs=1e-6)


def test_a_split_is_the_fairest_that_keeps_parties_whole(club):
    assert club.get("/split", player=list(GRADES))["sides"] == [["ann", "ed", "flo"], ["bob", "cy", "di"]]
    with_party = club.get("/split", party=['["ann","bob"]'], player=["cy", "di", "ed", "flo"])
    assert with_party["sides"] == [["ann", "bob", "cy"], ["di", "ed", "flo"]]
    assert with_party["chances"][0] == approx(0.547824, abs=1e-6)


@pytest.mark.parametrize(
    ("path", "query", "why"),
    [
        (
            "/chances",
            {"lineup": line_ups("ann v bob", "ann v annie")},
            "lineup.1: player 'ann' is listed twice",
        ),
        ("/chances", {"lineup": line_ups("ann bob v cy")}, "unequal_sides"),
        ("/chances", {"lineup": line_ups("ann")}, "at least 2"),
        ("/chances", {"lineup": "ann,bob"}, "JSON"),
        ("/split", {"player": ["ann", "bob", "cy"]}, "the nearest sides are 1 against 2"),
        ("/split", {"player": ["ann", "ann"]}, "listed twice"),
        ("/split", {"party": ['["ann","bob"]']}, "at least two"),
        ("/split", {"party": [json.dumps(list("abcdefghijklmnop"))], "player": "q"}, "at most 16"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(club, path, query, why):
    response = club.ask(path, **query)
    assert response.status_code == 422
    assert why in response.json()["detail"]


def test_a_system_without_matches_gives_the_chances_of_games_alone(pool):
    pool.send({"type": "pool", "system": "glicko2"}, game("g", "ann", "bob"))
    expected = pool.get("/predict", player_a="ann", player_b="zoe")["expected"]
    assert pool.get("/chances", lineup=line_ups("ann v zoe"))[0]["chances"][0] == expected > 0.5
    assert "only elo and weng-lin" in pool.ask("/split", player=["ann", "bob"]).json()["detail"]


def test_newcomers_count_at_the_starting_grade_in_a_prediction_and_in_par(club, pool):
    assert club.get("/predict", player_a="ed", player_b="zoe")["gap"] == 400
    assert club.get("/predict", player_a="", player_b="")["gap"] == 0
    pool.send(session("s", {"ab": 60, "cd": 40}), kind="sessions")
    assert pool.get("/par", player=["a", "zoe"])[0]["par"] == approx(50.7407, abs=1e-4)
