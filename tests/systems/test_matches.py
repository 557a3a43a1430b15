"""Matches under `elo` and `weng-lin`, rule by rule."""

import json
import random
from itertools import combinations, permutations
from math import exp
from statistics import fmean

import pytest
from openskill.models import PlackettLuce
from pytest import approx

from gradewire.events.parse import Refusal, check, check_with_models, parse
from gradewire.events.results import to_event
from gradewire.systems import SYSTEMS, make_system, system_type
from gradewire.systems.base import MATCH_SYSTEMS, Start
from gradewire.systems.curves import CURVES
from gradewire.systems.elo.field import expected_scores
from gradewire.systems.matches import MatchSystem
from gradewire.systems.matchmaking import chances, fairest_split
from gradewire.systems.weng_lin.plackett_luce import surprises
from gradewire.upgrades.events import as_understood
from tests.support.rules import MONDAY, Table, match


def skill(mu, sigma):
    return Start(state={"mu": mu, "sigma": sigma})


def figures(table, players, *names):
    return [round(table.read(player).details[name], 4) for player in players for name in names]


def parsed(*sides, **fields):
    """The quick readers must agree with the models."""
    event = {"id": "m", "pool": "p", "sides": list(sides)} | fields
    record = check_with_models(event, "games", MONDAY)
    assert check(event, "games", MONDAY) == parse(json.dumps(event).encode(), "games", MONDAY) == record
    return record.item


def side(players, **fields):
    return {"players": list(players)} | fields


# The event


def test_an_event_with_sides_is_a_match_and_reads_back_as_it_was_sent():
    sides = [side("ab", points=3), side("cd", points=7.5), side("ef", points=3), side("gh", points=-1)]
    result = parsed(*sides)
    assert result.places == [2, 1, 2, 4]
    assert to_event(result, "p")["sides"] == sides
    more = {
        "played_at": "2026-01-01",
        "sequence": 3,
        "source": "f",
        "event": "Cup",
        "revision": 2,
        "reason": "r",
    }
    assert to_event(parsed(*sides, rated=False, **more), "p").keys() >= more.keys()
    assert parsed(side("a", place=9, points=5), side("b", place=0)).places == [2, 1]
    assert parsed(side("a", place=1), side("b", place=2), player_a="a", player_b="b", score=1).type == "match"


def test_release_1_refused_a_match_and_ignored_the_sides_of_a_game():
    event = {"id": "m", "pool": "p", "sides": [side("a", place=1), side("b", place=2)]}
    with_players = event | {"player_a": "a", "player_b": "b", "score": 1}
    with pytest.raises(ValueError, match=r"^type: 'match' is not one of game, session, void"):
        as_understood(event | {"type": "match"}, "games", 1, "elo")
    untyped, game = (
        parse(json.dumps(as_understood(fields, "games", 1, "elo")).encode(), "games", MONDAY).item
        for fields in (event, with_players)
    )
    assert (untyped.reason.split(";")[0], game.type) == ("player_a is missing", "game")


@pytest.mark.parametrize(
    ("sides", "why"),
    [
        ([side("ab", place=1), side("ca", place=2)], "player 'a' is listed twice in the match"),
        ([side("a", place=1), side("b", points=2)], "sides.1 has no place"),
        ([side("a", points=1), side("b", place=2, points=2)], "sides.0 has no place"),
        ([side("a"), side("b", points=2)], "sides.0 has no points"),
        ([side("a", place=1)], "at least 2"),
        ([side("", place=1), side("b", place=2)], "sides.0.players"),
        ([side([n], place=n) for n in range(1001)], "at most 1,000"),
        ([side(range(101), place=1), side("b", place=2)], "at most 100"),
        ([side(range(100 * n, 100 * n + 100), place=n) for n in range(101)], "the limit is 10,000"),
    ],
)
def test_a_match_that_cannot_be_rated_is_refused_with_the_cause(sides, why):
    refusal = parsed(*sides)
    assert isinstance(refusal, Refusal)
    assert why in refusal.reason


@pytest.mark.parametrize("system", [name for name in SYSTEMS if system_type(name).kind == "games"])
def test_a_system_that_cannot_rate_a_match_names_those_that_can(system):
    rule = make_system(system, {})
    assert isinstance(rule, MatchSystem) == (system in MATCH_SYSTEMS)
    why = f"{system} cannot rate a match: the systems that can are elo and weng-lin"
    assert rule.why_refused(match("a b > c d")) == (None if system in MATCH_SYSTEMS else why)


@pytest.mark.parametrize("system", MATCH_SYSTEMS)
def test_unequal_sides_are_refused_unless_a_setting_allows_them(system):
    assert "from 1 to 2 players" in Table(system).rate(match("a b > c"))
    assert set(Table(system, {"unequal_sides": True}).rate(match("a b > c"))) == set("abc")


def test_the_side_of_an_excluded_or_twice_listed_player_is_left_out():
    field, themselves = match("a b > c d > e f"), {player: player for player in "abcdef"}
    assert field.counted_as(themselves, {"a"}).players == list("cdef")
    assert field.counted_as(themselves, {"a"}).places == [1, 2]
    assert field.counted_as(themselves | {"d": "c", "f": "x"}, ()).players == list("abex")
    assert field.counted_as(themselves, {"a", "c"}) == "one of its players is excluded"
    assert field.counted_as(themselves | {"c": "a"}, ()) == "two of its players are merged into one"


# Both systems


@pytest.mark.parametrize("system", MATCH_SYSTEMS)
@pytest.mark.parametrize(("order", "score"), [("a > b", 1), ("a = b", 0.5)])
def test_a_match_of_one_against_one_equals_a_game(system, order, score):
    by_match, by_game = (Table(system, a=Start(30), b=Start(21)) for _ in range(2))
    assert by_match.rate(match(order)) == by_game.game("a", "b", score)


@pytest.mark.parametrize("system", MATCH_SYSTEMS)
def test_the_order_in_which_sides_are_listed_changes_nothing(system):
    starts = {player: Start(20.0 + 7 * number) for number, player in enumerate("abcdefgh")}
    listed, backward = Table(system, **starts), Table(system, **starts)
    result = match("e f > a b = g h > c d")
    listed.rate(result)
    result.sides = result.sides[::-1]
    backward.rate(result)
    assert [backward.grade(player) for player in starts] == approx(
        [listed.grade(player) for player in starts]
    )


@pytest.mark.parametrize("system", MATCH_SYSTEMS)
@pytest.mark.parametrize("sides", [5, 12, 1000])
def test_among_equals_a_better_place_gains_more_however_many_tie(system, sides):
    chance = random.Random(sides)
    for places_shared in 1, 2, 3, sides:
        table, result = Table(system), match(" > ".join(map(str, range(sides))))
        places = sorted(chance.randrange(places_shared) for _ in range(sides))
        result.sides = tuple(
            type(one)(one.players, place) for one, place in zip(result.sides, places, strict=True)
        )
        table.rate(result)
        gains = [table.read(str(n)).details.get("mu", table.grade(str(n))) for n in range(sides)]
        for number in range(1, sides):
            tied = places[number - 1] == places[number]
            assert gains[number - 1] == approx(gains[number]) if tied else gains[number - 1] > gains[number]
        assert fmean(gains) == approx(25 if system == "weng-lin" else 1500, abs=1e-3)


# Elo


def test_in_elo_a_side_is_the_mean_of_its_players():
    table = Table("elo", a=Start(1600), b=Start(1400), c=Start(1550), d=Start(1550))
    table.rate(match("a b > c d"))
    grades = [table.grade(player) for player in "abcd"]
    assert grades == approx([1618.2868, 1418.2868, 1531.7132, 1531.7132], abs=5e-5)


def test_in_elo_each_pair_of_sides_counts_as_a_game():
    table = Table("elo", a=Start(1200), b=Start(900), c=Start(1000))
    table.rate(match("a > b > c"))
    assert [table.grade(player) for player in "abc"] == approx([1206.2597, 907.8254, 985.9149], abs=5e-5)


def test_in_elo_each_player_of_a_match_has_their_own_k_rounding_and_floor():
    table = Table("elo", {"rounding": True, "floor": 1500}, a=Start(2500), b=Start(520), c=Start(1510))
    table.states["d"] = table.states["c"]
    table.rate(match("a b > c d"))
    assert [table.grade(player) for player in "abcd"] == [2508, 1500, 1500, 1500]


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("spread", [300, 300_000])
def test_a_large_fields_expected_scores_are_the_means_of_its_games(curve, spread):
    ratings = [random.Random(n).gauss(1500, spread) for n in range(60)]
    plainly = [fmean(CURVES[curve](own - other) for other in ratings if other != own) for own in ratings]
    assert expected_scores(ratings, CURVES[curve]) == approx(plainly, abs=1e-12)


# Weng-Lin

TEAMS = {"a": skill(30, 4), "b": skill(20, 7), "c": skill(27, 3), "d": skill(26, 6)}


@pytest.mark.parametrize(
    ("starts", "order", "mus_and_sigmas"),
    [
        ({}, "a > b", [27.6354, 8.0659, 22.3646, 8.0659]),
        ({}, "a b > c d", [26.9643, 8.178] * 2 + [23.0357, 8.178] * 2),
        (TEAMS, "a b > c d", [30.7477, 3.9642, 22.2893, 6.8022, 26.5793, 2.9883, 24.318, 5.8972]),
        ({}, "a > b > c > d", [27.7953, 8.2636, 26.5529, 8.1796, 24.6894, 8.0841, 20.9624, 8.0841]),
    ],
)
def test_weng_lin_gives_the_worked_figures(starts, order, mus_and_sigmas):
    table = Table("weng-lin", **starts)
    assert figures(table, table.rate(match(order)), "mu", "sigma") == mus_and_sigmas


def test_in_weng_lin_a_draw_between_two_sides_gives_the_worked_figures():
    table = Table("weng-lin", **TEAMS)
    table.rate(match("a b = c d"))
    assert figures(table, "abcd", "mu") == [30.0825, 20.2526, 26.9536, 25.8144]


def test_in_weng_lin_a_tie_is_close_to_the_mean_over_the_orders_that_it_might_have_had():
    odds, places = [exp(log_odds) for log_odds in (0.3, -0.4, 0.5, 0, -0.2, 0.1)], [1, 2, 2, 2, 5, 5]
    orders = [(1, *three, *two) for three in permutations((2, 3, 4)) for two in permutations((5, 6))]
    exact = [fmean(surprises(odds, order)[side][0] for order in orders) for side in range(6)]
    assert [surprise for surprise, _ in surprises(odds, places)] == approx(exact, abs=0.02)


def test_weng_lin_agrees_with_openskill_on_random_matches_without_ties():
    chance, model, table = random.Random(1), PlackettLuce(), Table("weng-lin", {"unequal_sides": True})
    theirs = {str(number): model.rating() for number in range(40)}
    for _ in range(300):
        waiting = chance.sample(list(theirs), 40)
        sides = [[waiting.pop() for _ in range(chance.randint(1, 4))] for _ in range(chance.randint(2, 10))]
        table.rate(match(" > ".join(map(" ".join, sides))))
        for players, ratings in zip(
            sides, model.rate([[theirs[p] for p in one] for one in sides]), strict=True
        ):
            theirs |= dict(zip(players, ratings, strict=True))
    for player, rating in theirs.items():
        ours = table.read(player)
        assert (ours.details["mu"], ours.details["sigma"]) == approx((rating.mu, rating.sigma), abs=1e-9)
        assert ours.grade == approx(rating.ordinal(), abs=1e-8)


def test_a_weng_lin_grade_has_a_scale_and_an_offset_and_is_official_from_ten_results():
    table = Table("weng-lin", {"scale": 40, "offset": 1000, "sigmas": 2}, c=Start(1500, 9, deviation=3))
    assert table.grade("a") == approx(1000 + 40 * (25 - 50 / 3))
    assert (table.grade("c"), table.read("c").details["mu"]) == (1500, 18.5)
    table.rate(match("a > c"))
    assert table.read("a").details["provisional"] == "1 of 10 results"
    assert table.read("c").official


# Matchmaking


@pytest.mark.parametrize("system", MATCH_SYSTEMS)
def test_the_split_is_the_fairest_of_all_that_keep_parties_whole(system):
    chance, rule = random.Random(2), make_system(system, {"unequal_sides": True})
    for _ in range(40):
        parties = [
            [rule.start(Start(chance.uniform(0, 30), deviation=chance.uniform(1, 8))) for _ in range(size)]
            for size in chance.choices([1, 1, 1, 2, 3], k=chance.randint(2, 7))
        ]

        def unfairness(first, parties=parties):
            sides = [
                [p for n, party in enumerate(parties) if (n in first) == on for p in party] for on in (1, 0)
            ]
            return abs(len(sides[0]) - len(sides[1])), abs(chances(rule, sides)[0] - 0.5)

        numbers = range(len(parties))
        best = min(unfairness(first) for size in numbers[1:] for first in combinations(numbers, size))
        chosen = fairest_split(rule, parties)
        assert unfairness([number for number in numbers if chosen[number]]) == approx(best)
