"""The working must add up: a reader who follows its lines gets the grade that is shown."""

import random
import re
from itertools import pairwise

import pytest
from msgspec import structs
from pytest import approx

from gradewire.events.outputs import Grade
from gradewire.events.results import Game, Session
from gradewire.events.times import DAY, parse_time, to_datetime
from gradewire.systems import SYSTEMS, make_system, system_type
from gradewire.systems.base import MATCH_SYSTEMS, Start
from gradewire.systems.changes import GradeChange
from gradewire.systems.display import Display
from gradewire.systems.loop import DatedChange, GivenGrades, RatingLoop
from gradewire.systems.rulebook import Rulebook
from tests.support.rules import MONDAY, match, pair

NUMBER = r"[+−]?\d+(?:\.\d+)?"
STEP = re.compile(
    rf"(?P<sum>[(−]*\d[\d.() +−×/]*) = (?P<result>{NUMBER})"
    rf"|rounds to (?P<rounded>{NUMBER})"
    rf"|(?:stops at(?: the floor of)?|set to) (?P<set>{NUMBER})"
    rf"|(?:stays at|left the grade at|given grade of) (?P<same>{NUMBER})"
    rf"|(?:is now|yet, so) (?P<stated>{NUMBER})(?=\.(?!\d)| only)"
)

DECAY = {"decay": {"after_days": 1, "per_week": 0.5}}
SETTINGS = {
    "elo": [{"rounding": True, "floor": 1450}, {"precision": 1, "advantage": 30, "margin_scale": 2}, DECAY],
    "glicko2": [{"precision": 0, "advantage": 30, "margin_scale": 2}, DECAY | {"floor": 1900}],
    "weng-lin": [{"precision": 1, "scale": 40, "offset": 1000}, DECAY | {"floor": 5}],
    "elo-season": [{"rounding": True, "rating_games": 6}],
    "fide": [{"period_months": 6, "highest_first_rating": 1900}],
    "ecf": [{"lowest": 110, "ungraded_as": 120}],
    "ngs": [{"window": 100, "precision": 1}, {"shrinkage": 0, "average": 52}],
    "ngs-ebu": [{"min_tables": 0, "min_identified": 0}],
}
SCALES = {"ecf": (90, 200), "weng-lin": (0, 30), "elo": (1440, 1900), "fide": (1400, 2500)}


def explained(display, row, earlier, listed_until=None):
    idle = display.explain_idle_change(earlier.grade, row.previous) if earlier else []
    return idle + display.explain(row, listed_until)


def value(text):
    return eval(text.replace("−", "-").replace("×", "*"))


def follow(sentences, figure):
    """Check each sum as it is printed, and give the figure that the last one leaves."""
    for step in STEP.finditer("\n".join(sentences)):
        found = value(step["result"] or step["rounded"] or step["set"] or step["same"] or step["stated"])
        if step["sum"]:
            # Figures are printed to two places, so a product may be a little out in the last of them.
            assert value(step["sum"]) == approx(found, abs=0.031, rel=2e-5), step[0]
        elif step["rounded"]:
            assert found == approx(figure, abs=0.505), step[0]
        elif step["same"]:
            assert found == approx(figure, abs=0.006), step[0]
        figure = found
    return figure


def histories(system, settings, results, given, horizon):
    """Each subject's rows, oldest first, as the service gives them."""
    loop, rows = RatingLoop(Rulebook(system, settings), given), {}
    for rule, cause, subjects, before, entries in loop.run(results, horizon):
        for subject, state, entry in zip(subjects, before, entries, strict=False):
            if entry is not None and not isinstance(entries, str):
                after = rule.read(loop.states[subject], cause.at)
                row = Grade(
                    pool="p",
                    player=str(subject),
                    system=system,
                    status="official" if after.official else "provisional",
                    grade=after.grade,
                    previous=rule.read(state, cause.at).grade,
                    played=after.played,
                    at=to_datetime(cause.at),
                    version=1,
                    cause={"type": cause.type, "id": cause.id},
                    details=after.details,
                )
                rows.setdefault(subject, []).append(row)
    return rows


def random_result(chance, system, at):
    a, b, c, d, e, f = chance.sample("abcdef", 6)
    if make_system(system, {}).kind == "sessions":
        pairs = [f"{a} {b}", f"{c} {d}", chance.choice([f"{e} {f}", f"{e} -"])]
        boards = chance.choice([12, 24, 150])
        return Session("s", at, tuple(pair(two, chance.uniform(30, 70), boards) for two in pairs))
    if system in MATCH_SYSTEMS and chance.random() < 0.5:
        order = chance.choice([f"{a} {b} > {c} {d}", f"{a} > {b} = {c} > {d} > {e}", f"{a} {b} = {c} {d}"])
        return structs.replace(match(order), at=at)
    return Game("g", at, a, b, chance.choice([0.0, 0.5, 1.0]), margin=chance.choice([None, 1.0, 3.0]))


def random_histories(chance, system, settings):
    scale = (44, 62) if make_system(system, {}).kind == "sessions" else SCALES.get(system, (1990, 2400))
    at, results, changes = MONDAY, [], []
    for _ in range(120):
        at += chance.choices([1, 9, 60, 900], [50, 30, 10, 1])[0] * DAY
        if chance.random() < 0.92:
            results.append(result := random_result(chance, system, at))
            if system_type(system).takes_weight:
                result.weight = chance.choice([None, None, None, 0.0, 2.0, {"a": 0.5}])
            if system_type(system).takes_advantage:
                result.advantage = chance.choice([None, None, -3.0])
        else:
            type_, player, change = chance.choice(
                [
                    ("adjust", chance.choice("abcdef"), GradeChange(by=chance.choice([-3, 2.5]))),
                    ("season", None, GradeChange(keep=0.75)),
                    ("player", chance.choice("abc"), Start(float(chance.randint(*scale)))),
                ]
            )
            changes.append(DatedChange(type_, "c", at, player, change))
    starts = {p: (Start(float(chance.randint(*scale)), 40, 2015 if p == "a" else None), None) for p in "abc"}
    return histories(system, settings, results, GivenGrades(starts, changes), at)


@pytest.mark.parametrize(
    ("system", "settings"), [(name, one) for name in SYSTEMS for one in [{}, *SETTINGS.get(name, [])]]
)
def test_a_reader_who_follows_the_lines_gets_each_grade_from_the_one_before(system, settings):
    display, sums = make_system(system, settings).display, 0
    for seed in range(3):
        for rows in random_histories(random.Random(seed), system, settings).values():
            for earlier, row in pairwise([None, *rows]):
                sentences = explained(display, row, earlier)
                start = row.previous if earlier is None else earlier.grade
                assert follow(sentences, start) == approx(row.grade, abs=0.011), sentences
                if abs(start - row.previous) > 0.011:
                    assert follow(sentences[:1], start) == approx(row.previous, abs=0.011), sentences
                assert "None" not in " ".join(sentences)
                sums += " ".join(sentences).count(" = ")
    assert sums > (20 if system == "ngs-ebu" else 500)


def working(system, results, listed_until=None, **starts):
    """Of player a's last row."""
    given = GivenGrades({player: (start, None) for player, start in starts.items()})
    *earlier, row = [None, *histories(system, {}, results, given, None)["a"]]
    return explained(make_system(system, {}).display, row, earlier[-1], listed_until)


def test_an_elo_game_and_a_match_are_worked_from_their_expected_scores():
    assert working("elo", [Game("g", MONDAY, "a", "b", 1.0)], a=Start(1900, 40), b=Start(1700)) == [
        "Beat an opponent rated 1700. The expected score was 0.7597.",
        "Change = K 32 × (1 − 0.7597) = +7.69.",
        "1900 + 7.69 = 1907.69.",
    ]
    first, *_ = working("elo", [match("c d > a b")], a=Start(1600))
    assert first == "Finished 2nd of 2, in a side rated 1550, against a side rated 1500."


def test_a_bridge_working_shows_the_fading_since_the_last_row_and_the_shrinkage():
    evening = (pair("a b", 60), pair("c d", 40))
    assert working("ngs", [Session("s", MONDAY + days * DAY, evening) for days in (0, 1200)]) == [
        "With no result, the fading of old sessions moved the grade: 51.48 − 1.48 = 50.",
        "With a partner of 50 and a field of 50, par was 50%.",
        "Scored 60% (+10) over 24 boards, for a session value of 50 + 2 × (60 − 50) = 70.",
        "The weighted mean over 24 boards is now 70.",
        "The fewer the boards, the nearer a grade stays to 50: 50 + (70 − 50) × 24 / (24 + 300) = 51.48.",
        "Provisional: 24 of 150 boards are recent enough to count.",
    ]


def test_a_first_fide_rating_shows_its_two_draws_and_is_not_provisional_once_it_is_published():
    games = [Game("g", MONDAY, "a", str(number), 0.5, rating_b=2217) for number in range(6)]
    waiting = working("fide", games)
    assert waiting[1:] == [
        "Toward a first rating: 3 from 6 games against an average of 2217.",
        "With 2 draws against 1800 added, it is 4 from 8 against (6 × 2217 + 2 × 1800) / 8 = 2112.75.",
        "For a score of 0.5 a game, FIDE's table gives 0: 2112.75 + 0 = 2112.75, which rounds to 2113.",
        "Provisional: until the list of 2026-02-01.",
    ]
    assert working("fide", games, parse_time("2026-01-01")) == waiting
    assert working("fide", games, parse_time("2026-02-01")) == waiting[:-1]


def test_a_system_with_no_display_of_its_own_has_its_figures_listed():
    (row,) = histories("elo", {}, [Game("g", MONDAY, "a", "b", 1.0)], GivenGrades(), None)["a"]
    row.details = {"ladder_step": 2}
    assert Display("Ladder", None, 0).explain(row) == ["From 1500 to 1516.", "Ladder step 2."]
