"""A second file never overwrites, withdraws or repeats the first on weak evidence."""

import random

import pytest

from tests.delivery.club import Club, sheet
from tests.formats.making import SESSIONS_CSV, pgn

EVENING = ("6 Zoe Lou 1-0", "6 Max Zoe 0-1", "6 Max Lou 1-0")
NUMBERED = "game id,date,white,black,result"
UNDATED = "white,black,result"


@pytest.mark.parametrize("mend", [("6 ", "7 "), ("Zoe", "Zoë")], ids=["date", "name"])
def test_a_mended_file_names_the_earlier_one_and_the_flag_that_replaces_it(club, mend):
    mended = sheet(*(row.replace(*mend) for row in EVENING))
    club.send(sheet(*EVENING))
    club.send(mended)
    (warning,) = [one for one in club.receipts("warning") if one.retry_with]
    assert "an earlier file (3 results, first Zoe beat Lou on 6 May 2025)" in warning.reason
    assert warning.reason.endswith(f"--id {warning.retry_with['id']}")
    club.send(mended, **warning.retry_with)
    assert len(club.results) == 3


def test_within_one_command_the_earlier_file_has_its_name(club):
    club.send(("first.csv", sheet(*EVENING)), ("second.csv", sheet(*EVENING).replace("05-06", "06-06")))
    assert "it looks like first.csv" in club.warning.reason


def test_a_session_with_its_date_mended_names_the_earlier_session(club):
    club.send(SESSIONS_CSV)
    (first,) = club.results
    club.send(SESSIONS_CSV.replace("01-13", "01-14"), ("copy.csv", "date,white,black,result\n"))
    assert club.receipts("warning")[0].retry_with == {"id": first.id}


def test_other_weeks_and_a_growing_file_give_no_warning(club):
    club.send(sheet(*EVENING))
    assert club.send(sheet("13 Zoe Lou 0-1", "13 Lou Max 0-1", "13 Zoe Max 1-0")) == {"rated": 3}
    assert club.send(sheet(*EVENING, *(f"2{row}" for row in EVENING))) == {"duplicate": 3, "rated": 3}


def test_ids_that_start_again_each_week_name_other_games_and_each_week_can_be_corrected(club):
    first = sheet("1 6 A B 1-0", "2 6 C D 1-0", "3 6 A D 1-0", headings=NUMBERED)
    second = sheet("1 13 A B 0-1", "2 13 C A 1-0", headings=NUMBERED)
    club.send(first)
    assert club.send(second) == {"rated": 2, "warning": 1}
    assert club.send(second.replace("C,A,1-0", "C,A,0-1")) == {"duplicate": 1, "replaced": 1}
    assert (club.send(first), len(club.results)) == ({"duplicate": 3}, 5)


def test_a_game_with_its_own_id_may_have_its_date_or_a_player_mended(club):
    club.send(sheet("g1 6 A B 1-0", "g2 6 C D 1-0", headings=NUMBERED))
    assert club.send(sheet("g1 7 A B 1-0", "g2 6 C E 1-0", headings=NUMBERED)) == {"replaced": 2}


def test_a_second_undated_week_under_the_same_name_counts_beside_the_first(club):
    first = sheet("A B 1-0", "C D 1-0", "A D 1-0", "B C 1-0", headings=UNDATED)
    second = sheet("A B 0-1", "D B 1-0", "C A 1-0", headings=UNDATED)
    club.send(first)
    assert club.send(second) == {"rated": 3, "warning": 2}
    assert club.send(second) == {"duplicate": 3, "warning": 1}
    assert club.send(first.replace("B,C,1-0", "B,C,0-1")) == {"duplicate": 3, "replaced": 1, "warning": 1}
    assert len(club.results) == 7


def test_a_rematch_in_that_days_other_file_does_not_overwrite_the_first_game(club):
    later = sheet("6 Ned Oz 1-0", "6 Zoe Lou 0-1", "6 Oz Max 1-0")
    club.send(sheet(*EVENING))
    assert club.send(later) == {"rated": 3, "warning": 1}
    assert club.send(later) == {"duplicate": 3}


def test_downloads_that_overlap_count_each_game_once(club):
    one, two, three = (
        pgn(EndTime=f"20:0{n}:00 PST", moves=f"1. {move}") for n, move in enumerate(["e4", "d4", "c4"])
    )
    club.send(one + two)
    counts = club.send(two + three + three)
    assert (counts["duplicate"], counts["rated"], len(club.results)) == (2, 1, 3)


def test_a_replaced_or_withdrawn_result_is_told_by_its_date_and_players(club):
    club.send(sheet(*EVENING))
    club.send(sheet("6 Zoe Lou 0-1", EVENING[1]))
    assert club.reasons("replaced") == [
        "was Zoe beat Lou on 6 May 2025, and is now Lou beat Zoe on 6 May 2025"
    ]
    assert club.reasons("withdrawn") == ["Max beat Lou on 6 May 2025: no longer in its file"]


def test_a_match_of_placings_is_corrected_in_place(club):
    race = "race id,date,driver,place\nr1,2025-05-06,A,1\nr1,2025-05-06,B,2\nr1,2025-05-06,C,3\n"
    club.send(race)
    assert club.send(race.replace("B,2", "B,DSQ")) == {"replaced": 1}
    assert club.grades["C"][0] > club.grades["B"][0]


@pytest.mark.parametrize("headings", ["date,white,black,result", NUMBERED, UNDATED, "id,white,black,result"])
def test_whatever_came_before_a_file_sent_twice_changes_nothing_the_second_time(headings):
    chance = random.Random(headings)
    for _ in range(25):
        club = Club()
        for _ in range(4):
            day, rows = chance.choice("67"), []
            for number in range(1, chance.randint(2, 6)):
                white, black = chance.sample("ABC", 2)
                cells = {
                    "id": number,
                    "date": day,
                    "white": white,
                    "black": black,
                    "result": chance.choice("01"),
                }
                rows.append(" ".join(str(cells[name.split()[-1]]) for name in headings.split(",")))
            assert "refused" not in club.send(sheet(*rows, headings=headings))
            assert club.send(sheet(*rows, headings=headings)).keys() <= {"duplicate", "warning"}


def test_ids_that_start_again_on_the_same_day_name_other_games(club):
    club.send(sheet("1 6 A B 1-0", "2 6 C D 1-0", headings=NUMBERED))
    assert club.send(sheet("1 6 D A 1-0", "2 6 B C 1-0", headings=NUMBERED)) == {"rated": 2, "warning": 1}


def test_a_race_of_the_same_day_and_number_with_other_runners_replaces_nothing(club):
    first, second = (
        sheet(
            *(f"6 1 {name} {place}" for place, name in enumerate(names, 1)), headings="date,race,name,place"
        )
        for names in ("ABC", "CDE")
    )
    club.send(first)
    assert club.send(second) == {"rated": 1, "warning": 1}
    assert club.send(second) == club.send(first) == {"duplicate": 1}
    assert club.send(second.replace("E,3", "E,2")) == {"replaced": 1}
    assert club.send(first.replace("B,2", "F,2")) == {"replaced": 1}
    assert sorted("".join(match.players) for match in club.results) == ["AFC", "CDE"]


def test_a_rescored_session_with_no_title_under_another_name_gives_a_warning(club):
    text = "date,players,boards,%\n2025-05-06,A & B,24,60\n2025-05-06,C & D,24,40\n"
    club.send(text, name="monday.csv")
    club.send(text.replace(",60", ",58").replace(",40", ",42"), name="monday (1).csv")
    assert "If it replaces that file" in club.warning.reason


def test_a_game_in_both_players_own_lists_gives_a_warning(club):
    own = "date,player,opponent,result"
    club.send(
        ("zoe.csv", sheet("6 Zoe Lou win", "7 Zoe Max win", headings=own)),
        ("lou.csv", sheet("6 Lou Zoe loss", "8 Lou Max win", headings=own)),
    )
    assert club.warning.reason.startswith("Zoe beat Lou on 6 May 2025: zoe.csv has this from the other side")
    club.send(sheet("7 Max Zoe loss", "8 Max Lou win", headings=own))
    assert club.warning.reason.startswith("Zoe beat Max on 7 May 2025: an earlier file has this")


@pytest.mark.parametrize("result", ["1-0", "0-1"])
def test_a_lone_game_that_uses_its_id_again_on_another_day_replaces_nothing(club, result):
    club.send(sheet("m1 6 A B 1-0", headings=NUMBERED))
    second = sheet(f"m1 13 A B {result}", headings=NUMBERED)
    assert club.send(second) == {"rated": 1, "warning": 1}
    assert (club.send(second), len(club.results)) == ({"duplicate": 1}, 2)


def test_a_days_pairings_with_most_winners_changed_count_beside_the_first(club):
    second = sheet("6 Zoe Lou 0-1", "6 Max Zoe 1-0", "6 Max Lou 1-0")
    club.send(sheet(*EVENING))
    assert club.send(second) == {"rated": 3, "warning": 1}
    assert club.send(second) == club.send(sheet(*EVENING)) == {"duplicate": 3}
    assert len(club.results) == 6


def test_results_that_are_filled_in_later_replace_their_pairings(club):
    club.send(sheet("6 A B *", "6 C D *"))
    assert club.send(sheet("6 A B 1-0", "6 C D 1-0")) == {"replaced": 2}
