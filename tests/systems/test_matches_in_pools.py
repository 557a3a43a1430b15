"""Matches on the engine, beside games, corrections and changes of system."""

import pytest
from pytest import approx

from gradewire.analysis.errors import AnalysisError
from gradewire.analysis.health.period import RegradeMethod
from gradewire.analysis.health.regrade import Regrader
from gradewire.queries.verify import verify
from gradewire.systems.base import MATCH_SYSTEMS
from tests.support.league import League
from tests.support.rig import Rig, game, match


def test_a_refused_match_says_why_and_the_next_result_is_rated():
    rig = Rig()
    rig.send(
        match("m1", "a b > c"),
        {"type": "pool", "system": "glicko2"},
        match("m2", "a > b"),
        game("g", "a", "b"),
    )
    assert ["unequal_sides" in rig.refusals[0], "elo and weng-lin" in rig.refusals[1]] == [True, True]
    assert rig.grades == {"a": 1662.21, "b": 1337.79}


def test_matches_are_unrated_while_a_pool_has_a_system_that_cannot_rate_them():
    league = League("elo")
    league.send(match("m", "a b > c d"))
    league.send({"type": "pool", "system": "fide"})
    assert league.grades == {}
    assert league.view.result_status("m").status == "unrated"
    league.send({"type": "pool", "system": "elo"})
    assert league.grades == {"a": 1516, "b": 1516, "c": 1484, "d": 1484}


def test_an_exclusion_takes_out_the_players_side_and_the_rest_are_rated_among_themselves():
    league = League("elo")
    league.send(match("doubles", "x a > b c"), match("field", "x d > e f > g h"))
    league.send({"type": "exclude", "id": "cheat", "player": "x"})
    assert league.grades == {"e": 1516, "f": 1516, "g": 1484, "h": 1484}
    league.send({"type": "void", "id": "cheat"})
    assert (league["a"].grade, league["e"].grade) == (1516, approx(1500.18, abs=0.005))


@pytest.mark.parametrize("system", MATCH_SYSTEMS)
@pytest.mark.parametrize(("sides", "size"), [(1000, 1), (2, 100)])
def test_a_match_at_the_limits_is_rated(system, sides, size):
    league = League(system)
    teams = (" ".join(f"p{side}.{seat}" for seat in range(size)) for side in range(sides))
    league.send(match("m", " > ".join(teams)))
    assert {grade["played"] for grade in league.current.values()} == {1}
    assert len(league.current) == sides * size
    assert league["p0.0"].grade > league[f"p{sides - 1}.0"].grade
    assert verify(league.view).differences == []


@pytest.mark.parametrize(("system", "why"), [("elo", "has matches"), ("weng-lin", "has no regrade")])
def test_a_regrade_does_not_pass_over_matches_in_silence(system, why):
    league = League(system)
    league.send(game("g", "a", "b"), match("m", "a b > c d"))
    with pytest.raises(AnalysisError, match=why):
        Regrader(league.view, RegradeMethod())
