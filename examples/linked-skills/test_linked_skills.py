from math import log

from pytest import approx

import gradewire
from gradewire.conformance import RuleConformance

POINTS = 400 / log(10)


class TestLinkedSkills(RuleConformance):
    system = "linked-skills"
    attributes = ({"surface": "clay"}, {"surface": "grass"}, {})


def ann_after(*games):
    """Ann beats Bob in each game."""
    events = [{"type": "pool", "system": "linked-skills"}]
    for number, fields in enumerate(games):
        win = {"player_a": "ann", "player_b": "bob", "score": 1, "played_at": "2026-01-05"}
        events.append({"id": f"g{number}", **win, **fields})
    return gradewire.rate(events)[0]


def test_a_margin_moves_the_general_skill_and_the_surfaces_offset_by_their_variances():
    ann = ann_after({"margin": 4, "attributes": {"surface": "clay"}})
    step = 0.381 * 4 / (0.75 + 3.69)
    assert ann.grade == approx(1500 + POINTS * 0.195 * step)
    assert ann.details["modes"] == approx({"clay": 1500 + POINTS * (0.195 + 0.18) * step})


def test_with_no_margin_and_no_surface_the_score_moves_the_general_skill():
    ann = ann_after({})
    assert (ann.grade, ann.details["modes"]) == (approx(1500 + POINTS * 0.195 * 0.5 / (1 + 0.39 / 4)), {})


def test_a_win_on_clay_counts_for_less_on_grass():
    clay, grass = ({"attributes": {"surface": surface}} for surface in ("clay", "grass"))
    assert ann_after(clay, clay).details["expected"] > ann_after(clay, grass).details["expected"] > 0.5
