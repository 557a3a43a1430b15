"""Sheets whose scores, dates or names are easily misread."""

import pytest

from tests.formats.outcome import accepted, clean, read
from tests.formats.test_layouts import dated, sides


def test_place_0_does_not_win():
    outcome = read(dated("race,name,place", "1,A,1", "1,B,0", "1,C,2"))
    assert outcome.events == []
    assert "'0' is not a place" in outcome.faults[0]


def test_level_scores_under_winner_and_loser_are_asked_about_unless_marked_as_a_draw():
    text = dated("winner,win_score,loser,lose_score", "A,2,B,2", "A,3,C,1")
    assert [accepted(text, answer).results[0] for answer in (0, 1)] == [("A", "B", 0.5), ("A", "B", 1)]
    marked = dated("winner,loser,winner score,loser score,draw", "A,B,2,2,yes")
    assert clean(marked).results == [("A", "B", 0.5)]


@pytest.mark.parametrize("heading", ["Strokes", "Gross", "Net", "Score (time)", "Penalty points"])
def test_the_lowest_places_first(heading):
    outcome = read(dated(f"match,name,{heading}", "1,A,80", "1,B,72", "1,C,DNF"))
    assert sides(outcome) == [[(["A"], 2), (["B"], 1), (["C"], 3)]]


@pytest.mark.parametrize(("unit", "score"), [("strokes", 0), ("full-time", 1)])
def test_a_games_heading_says_whether_the_lower_score_wins(unit, score):
    text = dated(f"player 1,player 2,score 1 ({unit}),score 2 ({unit})", "A,B,80,72")
    assert read(text).results == [("A", "B", score)]


def test_1_x_2_is_read_as_a_whole():
    outcome = clean(dated("home,away,result", "A,B,1", "C,D,X", "E,F,2"))
    assert [score for _, _, score in outcome.results] == [1, 0.5, 0]


@pytest.mark.parametrize("win", "23")
def test_results_that_may_be_points_or_sides_are_asked_about(win):
    text = dated("home,away,result", "A,B,1", "C,D,0", f"E,F,{win}")
    scores = [[score for _, _, score in accepted(text, answer).results] for answer in (0, 1)]
    assert scores == [[0.5, 0, 1], [1, 0.5, 0]]


def test_a_date_in_three_columns():
    rows = ["3,4,2025", "3,April,25", "3,13,2025", "3,,2025"]
    outcome = read("Day,Month,Year,white,black,result\n" + "".join(f"{row},A,B,1-0\n" for row in rows))
    assert [game["played_at"] for game in outcome.games] == ["2025-04-03"] * 2
    assert len(outcome.faults) == 2


@pytest.mark.parametrize(
    "headings",
    [
        "White First Name,White Last Name,Black First Name,Black Last Name",
        "first_name_1,last_name_1,first_name_2,last_name_2",
        "First name,Surname,Opponent first name,Opponent surname",
        "First name,Last name,First name,Last name",
    ],
)
def test_names_in_two_columns(headings):
    assert clean(dated(f"{headings},result", "Kit,Ash,Lou,Elm,0-1")).results == [("Kit Ash", "Lou Elm", 0)]


def test_chess_coms_results():
    rows = ["A,B,win,resigned", "C,D,timeout,win", "E,F,repetition,repetition", "G,H,abandoned,win"]
    outcome = clean(dated("white_username,black_username,white_result,black_result", *rows))
    assert ([score for _, _, score in outcome.results], outcome.reasons) == ([1, 0, 0.5, 0], [])


def test_a_column_that_always_names_the_home_side_is_not_taken_for_the_winner():
    rows = ["Ely,Rye,2-0,Ely", "Rye,Ely,0-1,Rye", "Rye,Ely,0-1,Hay"] * 10
    assert len(clean(dated("home,away,score,host", *rows)).games) == 30
