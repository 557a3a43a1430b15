"""A second file never overwrites, withdraws or repeats the first on weak evidence: the sender is asked."""

import pytest

from tests.delivery.club import sheet
from tests.formats.making import SESSIONS_CSV, TRF, TWO_BOARDS, four_pairs, pgn, usebio

NIGHT = ("6 Zoe Lou 1-0", "6 Max Ned 0-1", "6 Zoe Max 1-0", "6 Lou Ned 1-0", "6 Ned Zoe 0-1")
NEXT = ("13 Lou Zoe 1-0", "13 Max Ned 1-0", "13 Zoe Max 1-0", "13 Oz Ned 0-1", "13 Oz Lou 1-0")
NUMBERED = "game id,date,white,black,result"
UNDATED = "white,black,result"


def turned(rows, count):
    """With the first rows' winners changed."""
    return [row[:-3] + row[-3:][::-1] for row in rows[:count]] + list(rows[count:])


def undated(rows):
    return sheet(*(row.split(" ", 1)[1] for row in rows), headings=UNDATED)


MORE_RESULTS = {
    "a rematch with the same winner": ["6 Oz Max 1-0", NIGHT[0]],
    "a rematch with the other winner": ["6 Oz Max 1-0", "6 Zoe Lou 0-1"],
    "two rematches": turned(NIGHT[:2], 1),
    "a return leg with one winner changed": turned(NIGHT, 1),
    "a return leg with every winner changed": turned(NIGHT, 5),
    "the same results a week later": [row.replace("6", "13") for row in NIGHT],
}
CORRECTIONS = {
    **{f"{count} winners": turned(NIGHT, count) for count in range(1, 6)},
    "three winners, and the next night": [*turned(NIGHT, 3), *NEXT],
    "a name": [row.replace("Zoe", "Zoë") for row in NIGHT],
    "a name in the first row": ["6 Zoey Lou 1-0", *NIGHT[1:]],
    "the date": [row.replace("6", "7") for row in NIGHT],
    "the date and a winner": turned([row.replace("6", "7") for row in NIGHT], 1),
    "every name": [
        " ".join(f"Mx{cell[::-1]}son" if cell.isalpha() else cell for cell in row.split()) for row in NIGHT
    ],
    "a row too many": NIGHT[1:],
}


@pytest.mark.parametrize("case", MORE_RESULTS)
def test_what_could_be_a_correction_is_asked_about_and_then_added_once(club, case):
    second = sheet(*MORE_RESULTS[case])
    club.send(sheet(*NIGHT))
    assert (club.send(second), len(club.results)) == ({"refused": 1}, 5)
    assert club.answer("more results") == {"rated": len(MORE_RESULTS[case])}
    for again in club.send(second), club.send(second, add=True), club.send(sheet(*NIGHT)):
        assert again.keys() == {"duplicate"}


@pytest.mark.parametrize("case", CORRECTIONS)
def test_what_could_be_more_results_is_asked_about_and_then_replaces_the_earlier_file(club, case):
    second, fresh = sheet(*CORRECTIONS[case]), type(club)()
    club.send(sheet(*NIGHT))
    assert club.send(second)["refused"] == 1
    club.answer("This replaces results.csv of 6 May 2025")
    fresh.send(second)
    assert club.grades == fresh.grades
    assert club.send(second).keys() <= {"duplicate", "warning"}


def test_the_question_says_what_each_answer_would_do(club):
    club.send(sheet(*NIGHT), name="ladder.csv")
    club.send(sheet(*turned(NIGHT[:3], 1), "6 Oz Max 1-0"))
    assert [(answer.options, answer.effect) for answer in club.question.answers] == [
        ({"add": True}, "adds 4 results"),
        (
            {"replaces": "ladder.csv"},
            "adds 1 result, corrects 1 result, withdraws 2 results, keeps 2 results",
        ),
    ]


@pytest.mark.parametrize(
    ("rows", "counts"),
    [
        ([*NIGHT, *NEXT], {"duplicate": 10}),
        ([*NIGHT, *NEXT, "20 Zoe Lou 1-0"], {"duplicate": 10, "rated": 1}),
        (["20 Zoe Lou 1-0", "20 Max Ned 0-1"], {"rated": 2}),
        ([*NEXT, "20 Zoe Lou 1-0"], {"duplicate": 5, "rated": 1}),
        ([*turned(NIGHT, 1), *NEXT], {"duplicate": 9, "replaced": 1}),
        ([*NIGHT[1:], *NEXT], {"duplicate": 9, "withdrawn": 1}),
        (["6 Zoey Lou 1-0", *NIGHT[1:], *NEXT], {"duplicate": 9, "replaced": 1}),
    ],
    ids=["the same", "grown", "a new night", "rolled on", "one score", "one row deleted", "one name"],
)
@pytest.mark.parametrize("name", ["results.csv", "results (1).csv"])
def test_an_ordinary_week_is_not_asked_about(club, rows, counts, name):
    club.send(sheet(*NIGHT, *NEXT))
    assert club.send(sheet(*rows), name=name) == counts


def test_an_older_copy_of_a_sheet_withdraws_nothing_unasked(club):
    club.send(sheet(*NIGHT, *NEXT, "20 Zoe Lou 1-0"))
    assert (club.send(sheet(*NIGHT, *NEXT)), len(club.results)) == ({"refused": 1}, 11)


def test_a_seasons_sheet_replaces_the_nights_that_came_under_their_own_names(club):
    club.send(("6.csv", sheet(*NIGHT)), ("13.csv", sheet(*NEXT)))
    assert club.send(sheet(*NIGHT, *turned(NEXT, 1))) == {"duplicate": 9, "replaced": 1}


def test_a_file_that_is_not_the_latest_of_its_name_can_be_replaced(club):
    club.send(sheet(*NIGHT))
    club.send(sheet(*NEXT))
    club.send(sheet(*turned(NIGHT, 2)))
    assert club.answer("of 6 May") == {"duplicate": 3, "replaced": 2}


def test_replacing_a_file_that_the_pool_never_had_sends_nothing(club):
    club.send(sheet(*NIGHT))
    assert club.send(sheet(*NEXT), replaces="result.csv") == {"refused": 1}
    assert club.reasons("refused")[0].endswith("no earlier file 'result.csv'. Its latest are results.csv")


def test_the_files_of_one_command_are_compared_with_each_other(club):
    club.send(("first.csv", sheet(*NIGHT)), ("second.csv", sheet(*NIGHT).replace("05-06", "06-06")))
    assert "in first.csv of 6 May 2025" in club.question.text


def test_undated_nights_are_asked_about_only_under_one_name(club):
    club.send(undated(NIGHT))
    club.send(undated(NEXT))
    assert club.answer("more results")["rated"] == 5
    assert club.send(undated([*NEXT, "6 Zoe Oz 1-0"])) == {"duplicate": 5, "rated": 1, "warning": 1}
    assert club.send(undated([NIGHT[3], NEXT[1], NIGHT[0]]), name="third.csv")["rated"] == 3


def test_a_sheet_that_gains_an_id_counts_once_and_is_then_known_by_it(club):
    club.send(sheet(*NIGHT))
    assert club.send(sheet(*NIGHT, *NEXT), id="ladder") == {"duplicate": 5, "rated": 5}
    assert club.send(sheet(*NIGHT, *NEXT[:2]), id="ladder") == {"duplicate": 7, "withdrawn": 3}


def test_a_second_half_with_an_id_of_its_own_is_more_results(club):
    club.send(sheet(*NIGHT))
    assert club.send(sheet(NIGHT[0], "6 Oz Max 1-0"), id="late") == {"rated": 2}


def test_a_sheet_that_gains_its_players_numbers_is_asked_about(club):
    club.send(sheet("6 Zoe Lou 1-0"))
    club.send(sheet("6 Zoe 11 Lou 12 1-0", headings="date,white,white id,black,black id,result"))
    assert (club.question is not None, len(club.results)) == (True, 1)


def test_ids_that_start_again_each_week_name_other_games_and_each_week_can_be_corrected(club):
    first = sheet("1 6 A B 1-0", "2 6 C D 1-0", "3 6 A D 1-0", headings=NUMBERED)
    second = sheet("1 13 A B 0-1", "2 13 C A 1-0", headings=NUMBERED)
    club.send(first)
    assert club.send(second) == {"rated": 2}
    assert club.send(second.replace("C,A,1-0", "C,A,0-1")) == {"duplicate": 1, "replaced": 1}
    assert (club.send(first), len(club.results)) == ({"duplicate": 3}, 5)


def test_ids_that_start_again_on_the_same_day_are_asked_about(club):
    club.send(sheet("1 6 A B 1-0", "2 6 C D 1-0", headings=NUMBERED))
    club.send(sheet("1 6 D A 1-0", "2 6 B C 1-0", headings=NUMBERED))
    assert (club.answer("more results"), len(club.results)) == ({"rated": 2}, 4)


def test_ids_that_run_on_tell_a_rematch_from_a_repeat(club):
    club.send(sheet("1 6 A B 1-0", "2 6 C D 1-0", headings=NUMBERED))
    assert club.send(sheet("3 6 A B 1-0", headings=NUMBERED)) == {"rated": 1}


def test_a_game_with_an_id_that_nobody_would_use_again_may_have_its_date_or_a_player_corrected(club):
    club.send(sheet("x7Kq2a 6 A B 1-0", "p0Zr9c 6 C D 1-0", headings=NUMBERED))
    assert club.send(sheet("x7Kq2a 7 A B 1-0", "p0Zr9c 6 C E 1-0", headings=NUMBERED)) == {"replaced": 2}


def test_an_id_such_as_final_does_not_overwrite_the_last_tournaments_game(club):
    club.send(sheet("Semi 6 A B 1-0", "Final 6 A C 1-0", headings=NUMBERED), name="may.csv")
    assert club.send(sheet("Semi 27 A B 1-0", "Final 27 A D 0-1", headings=NUMBERED)) == {"refused": 1}
    assert (club.answer("more results"), len(club.results)) == ({"rated": 2}, 4)


def test_a_return_leg_with_the_same_results_is_asked_about_if_its_file_has_another_name(club):
    club.send(sheet(*NIGHT), name="leg1.csv")
    assert club.send(sheet(*NIGHT), name="leg2.csv") == {"refused": 1}
    assert club.answer("more results") == {"rated": 5}
    for name in "leg1.csv", "leg2.csv":
        assert club.send(sheet(*NIGHT), name=name) == {"duplicate": 5}


def test_a_corrected_year_is_not_taken_for_a_day_that_an_export_has_dropped(club):
    club.send(sheet(*NIGHT, *NEXT).replace("2025-05-13,Oz,Lou", "2024-05-13,Oz,Lou"))
    assert club.send(sheet(*NIGHT, *NEXT, "20 Zoe Oz 1-0")) == {"refused": 1}
    club.answer("This replaces")
    assert len(club.results) == 11


def test_a_club_with_fixed_pairings_is_asked_only_in_its_second_week(club):
    weeks = [
        turned([row.replace("6", day) for row in NIGHT], n) for n, day in enumerate(["6", "13", "20", "27"])
    ]
    club.send(sheet(*weeks[0]))
    assert club.send(sheet(*weeks[1])) == {"refused": 1}
    club.answer("more results")
    assert [club.send(sheet(*week)) for week in weeks[2:]] == [{"rated": 5}] * 2


def test_a_named_winner_with_the_worse_score_counts_with_a_warning(club):
    headings = "date,player 1,player 2,score 1,score 2,winner"
    club.send(sheet("6 A B 11 7 A", "6 C D 5 11 C", headings=headings))
    assert "worse score in 1 row, such as '2025-05-06, C, D, 5, 11, C'" in club.warning.reason
    assert club.grades["C"] == (1516, 1)


def test_a_tournament_report_is_corrected_unasked(club):
    club.send(TRF)
    assert club.send(TRF.replace("2 b =", "2 b 1").replace("1 w =", "1 w 0"))["replaced"] == 1


def test_downloads_that_overlap_count_each_game_once(club):
    one, two, three = (
        pgn(EndTime=f"20:0{n}:00 PST", moves=f"1. {move}") for n, move in enumerate(["e4", "d4", "c4"])
    )
    club.send(one + two)
    counts = club.send(two + three + three)
    assert (counts["duplicate"], counts["rated"], len(club.results)) == (2, 1, 3)


def test_a_game_in_both_players_own_lists_counts_once(club):
    own = "date,player,opponent,result"
    zoe = ("zoe.csv", sheet("6 Zoe Lou win", "7 Zoe Max win", headings=own))
    lou = ("lou.csv", sheet("6 Lou Zoe loss", "8 Lou Max win", headings=own))
    assert club.send(zoe, lou) == {"rated": 3, "duplicate": 1}
    assert club.send(lou, zoe) == {"duplicate": 4}


def test_a_replaced_or_withdrawn_result_is_told_by_its_date_and_players(club):
    club.send(sheet(*NIGHT[:3]))
    club.send(sheet(*turned(NIGHT[:2], 1)), replaces="results.csv")
    assert club.reasons("replaced") == [
        "was Zoe beat Lou on 6 May 2025, and is now Lou beat Zoe on 6 May 2025"
    ]
    assert club.reasons("withdrawn") == ["Zoe beat Max on 6 May 2025: no longer in its file"]


def test_a_match_of_placings_is_corrected_in_place(club):
    race = "race id,date,driver,place\nr1,2025-05-06,A,1\nr1,2025-05-06,B,2\nr1,2025-05-06,C,3\n"
    club.send(race)
    assert club.send(race.replace("B,2", "B,DSQ")) == {"replaced": 1}
    assert club.grades["C"][0] > club.grades["B"][0]


def test_results_that_are_filled_in_later_replace_their_pairings(club):
    club.send(sheet("6 A B *", "6 C D *"))
    assert club.send(sheet("6 A B 1-0", "6 C D 1-0")) == {"replaced": 2}


def session(title, *percentages, first=10):
    return usebio(four_pairs(percentages, first), TWO_BOARDS, EVENT_DESCRIPTION=title)


def test_a_session_whose_title_and_then_scores_are_corrected_counts_once(club):
    club.send(session("Tusday", 60, 55, 45, 40))
    assert club.send(session("Tuesday", 60, 55, 45, 40))["replaced"] == 1
    assert club.send(session("Tuesday", 59, 56, 45, 40))["replaced"] == 1
    assert [(one.event, one.pairs[0].score) for one in club.results] == [("Tuesday", 59)]


@pytest.mark.parametrize("first", [10, 41], ids=["the same pairs", "other pairs"])
def test_a_days_second_session_under_the_same_title_is_asked_about(club, first):
    club.send(session("Tuesday", 60, 55, 45, 40))
    club.send(session("Tuesday", 42, 47, 58, 53, first=first))
    assert (club.answer("more results")["rated"], len(club.results)) == (1, 2)


def test_a_session_with_its_date_corrected_is_asked_about(club):
    club.send(SESSIONS_CSV)
    club.send(SESSIONS_CSV.replace("01-13", "01-14"))
    assert club.answer("This replaces") == {"replaced": 1}


def test_a_session_in_play_is_known_by_its_file(club):
    club.send(session("Tusday", 75, 50, 50, 25), running=True)
    club.send(session("Tuesday", 40, 45, 55, 60), running=True)
    club.send(session("Tuesday pairs", 60, 55, 45, 40), name="final/results.csv")
    assert (club.view.running(), [one.event for one in club.results]) == ([], ["Tuesday pairs"])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            sheet(*NIGHT),
            sheet(*(f"{row} 19:00" for row in NIGHT[:4]), headings="date,white,black,result,time"),
        ),
        (
            sheet(*NIGHT),
            sheet(*(f"{row} Cup" for row in turned(NIGHT, 1)), headings="date,white,black,result,event"),
        ),
        (sheet("1 Oz Pia 1-0", *NIGHT), sheet(*NIGHT, "6 Oz Pia 1-0")),
        (sheet(*NIGHT[:2], *NEXT), sheet(*NEXT, *(row.replace("6", "20") for row in NIGHT[:2]))),
    ],
    ids=["times and a row", "a title and a winner", "the earliest row's date", "the earliest day's date"],
)
def test_a_correction_of_when_or_where_is_not_taken_for_more_results(club, first, second):
    club.send(first)
    club.send(second)
    club.answer("This replaces")
    assert len(club.results) == len(second.splitlines()) - 1
