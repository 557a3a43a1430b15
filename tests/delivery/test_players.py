"""Who is who across files, and grades that come with their history."""

import json

import pytest

from tests.delivery.club import sheet

MEMBERS = "members.csv", "id,name,rating,games\n7,Kit Ash,1800,40\n8,Lou Bay,1400,40\n"
GAME = "date,white,black,result\n2025-05-06,Kit Ash,Lou Bay,1-0\n"
CURRENT = "players.csv", "player,rating,games\nKit,1385,2\nLou,1615,2\n"
HISTORY = "history.csv", sheet("6 Kit Lou 1-0", "7 Kit Lou 1-0")


def send_in(club, files, apart):
    for command in [[file] for file in files] if apart else [files]:
        club.send(*command)


@pytest.mark.parametrize("apart", [False, True], ids=["one command", "two commands"])
@pytest.mark.parametrize("files", [[MEMBERS, GAME], [GAME, MEMBERS]], ids=["grades first", "games first"])
def test_numbered_starting_grades_meet_games_that_give_only_names(club, files, apart):
    send_in(club, files, apart)
    assert sorted(club.grades.values()) == [(1397.09, 41), (1802.91, 41)]


def test_namesakes_are_not_guessed_between_and_their_unmet_grades_give_a_warning(club):
    club.send(("members.csv", MEMBERS[1] + "9,Kit Ash,1200,40\n"), GAME)
    assert (club.grades["7"], club.grades["9"]) == ((1800, 40), (1200, 40))
    assert any(
        "no result meets the grade of 'Kit Ash', 'Kit Ash'" in text for text in club.reasons("warning")
    )


def test_games_that_meet_none_of_a_pools_starting_grades_give_a_warning(club):
    club.send(("members.csv", "id,rating\n7,1800\n8,1400\n"))
    club.send(GAME)
    assert "none for the players of the first results" in club.warning.reason


@pytest.mark.parametrize("spelling", ['"Ash, Kit"', "Kít Ash", "Kit-Ash"])
def test_nearly_the_same_name_gives_the_merge_command(club, spelling):
    club.send(GAME)
    club.send(f"date,white,black,result\n2025-05-13,{spelling},Lou Bay,0-1\n")
    assert "gradewire" not in club.warning.reason, "pages show the reason, and must show no command"
    assert club.warning.command.startswith("gradewire merge p ")
    assert club.warning.command.endswith("'Kit Ash'")


def test_one_number_with_two_names_names_both_and_an_initial_is_no_other_name(club):
    def games(day, name):
        return f"date,white id,white,black,result\n2025-05-{day},21,{name},Lou,1-0\n"

    club.send(games(10, "Kit Ash"))
    assert club.send(games(11, '"Ash, K."')) == {"rated": 1}
    club.send(games(12, "Eve Ash"))
    assert "21 is 'Eve Ash' here, but was 'Kit Ash' before" in club.warning.reason


def test_a_team_is_one_side_in_either_order_across_files(club):
    club.send("date,team 1,team 2,score\n2025-05-06,Kit & Lou,Max & Ned,10-6\n")
    club.answer("Each team")
    club.send("date,team 1,team 2,score\n2025-05-07,Lou & Kit,Ned & Max,10-6\n")
    assert club.grades == {"Kit & Lou": (1530.53, 2), "Max & Ned": (1469.47, 2)}


@pytest.mark.parametrize("apart", [False, True], ids=["one command", "two commands"])
@pytest.mark.parametrize(
    "files", [[CURRENT, HISTORY], [HISTORY, CURRENT]], ids=["grades first", "games first"]
)
def test_current_grades_with_their_history_warn_and_the_hint_cures_them(club, files, apart):
    send_in(club, files, apart)
    assert "count twice" in club.warning.reason
    assert club.warning.retry_with == {"as_of": "2025-05-08"}
    club.send(CURRENT, **club.warning.retry_with)
    assert club.grades == {"Kit": (1385, 2), "Lou": (1615, 2)}


def test_grades_that_hold_from_a_date_keep_their_history_and_take_later_games(club):
    dated = "players.csv", "player,rating,games,as of\nKit,1385,2,2025-05-08\nLou,1615,2,2025-05-08\n"
    assert club.send(dated, HISTORY) == {"applied": 2, "rated": 2}
    assert [row.cause.type for row in club.view.history("Kit")] == ["player", "game", "game"]
    club.send(sheet("8 Kit Lou 0-1"))
    assert club.grades["Kit"] == (1378.28, 3)


def test_the_flag_dates_grades_in_json_too(club):
    grades = json.dumps([{"player": "Kit", "grade": 1385, "played": 2}])
    club.send(grades, HISTORY, as_of="2025-05-08")
    assert club.grades["Kit"] == (1385, 2)


def test_an_old_export_is_refused_by_the_pool_that_has_its_results(club):
    club.send(HISTORY)
    export = "player,grade,played,at,system\nKit,1516,1,2025-05-06,elo\nLou,1484,1,2025-05-06,elo\n"
    assert club.send(export) == {"refused": 2}
    assert club.receipts("refused")[0].retry_with == {"as_of": "2025-05-07"}
    assert club.grades["Kit"] == (1530.53, 2)
