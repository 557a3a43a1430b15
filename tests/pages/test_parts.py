"""The chart's geometry, score sheets and passes, with no browser."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from gradewire.web.pages.chart import chart
from gradewire.web.pages.sheets import columns, sheets


def pair(players, score, boards=8, field=None, round_=None):
    return {"players": list(players), "score": score, "boards": boards, "field": field, "round": round_}


def lines(scoring, *pairs):
    found = sheets({"scoring": scoring, "final": True, "pairs": pairs}, {})
    return {one.field: [(line.place, line.players[0], line.score) for line in one.lines] for one in found}


def test_a_chart_keeps_its_points_and_labels_inside_the_plot_over_any_span():
    chance = random.Random(1)
    for _ in range(500):
        start, span = datetime(1000, 1, 1, tzinfo=UTC), timedelta(days=10 ** chance.uniform(-3, 5.8))
        start += timedelta(days=chance.uniform(0, 9_000))
        times = sorted([start, start + span, *(start + span * chance.random() for _ in range(5))])
        size = chance.choice([0, 1, 1_000, 1_000_000])
        drawn = chart([(at, chance.uniform(-size, size)) for at in times], 2)
        places = [point.x for point in drawn.points] + [point.y for point in drawn.points]
        assert all(0 <= place <= 100 for place in places + [tick.place for tick in drawn.dates])
        assert 1 <= len(drawn.dates) <= 6
        assert 2 <= len({tick.label for tick in drawn.levels}) == len(drawn.levels) <= 7


def test_fields_are_placed_apart_and_a_pair_that_has_not_played_comes_last():
    pairs = [pair("ab", 0, 0, "NS"), pair("cd", -3, field="NS"), pair([None, None], 2, field="EW")]
    assert lines("butler", *pairs) == {"NS": [(1, "c", -3), (0, "a", 0)], "EW": [(1, None, 2)]}


@pytest.mark.parametrize(("scoring", "score"), [("matchpoints", 55), ("cross-imps", 100)])
def test_a_swiss_pairs_rounds_make_one_line(scoring, score):
    rounds = [pair("ab", 60, 6, "table 1", 1), pair("ba", 40, 2, "table 2", 2)]
    assert lines(scoring, *rounds) == {None: [(1, "a", score)]}


def test_the_wall_cuts_a_long_field_in_two():
    pairs = [pair([f"p{n}"], n) for n in range(9)]
    field = sheets({"scoring": "matchpoints", "final": True, "pairs": pairs}, {})
    assert [[line.place for line in half.lines] for half in columns(field)] == [[1, 2, 3, 4, 5], [6, 7, 8, 9]]
