"""A file that release 1 took counts once when it is sent again, or is asked about.

release1_files.json has each file's text, with the events that release 1 sent for it. It is never made again.
"""

import json
from pathlib import Path

import pytest

from tests.delivery.club import Club

FILES = json.loads(Path(__file__).with_name("release1_files.json").read_text(encoding="utf-8"))
READ_ALIKE = [
    "games.csv",
    "sessions.csv",
    "grades.csv",
    "pairs.xml",
    "pairs.pbn",
    "open.trf",
    "cup.pgn",
    "undated.csv",
]


def as_release_1_left_it(name):
    club = Club()
    assert "refused" not in club.tell(*FILES[name]["events"])
    return club


@pytest.mark.parametrize("name", FILES)
def test_a_file_sent_again_gives_the_grades_that_it_gives_a_new_pool(name):
    club, fresh, file = as_release_1_left_it(name), Club(), (name, FILES[name]["text"])
    club.send(file)
    while club.question:
        club.answer("This replaces" if "or a correction" in club.question.text else "")
    assert "refused" not in club.report.counts
    if fresh.send(file) and fresh.question:
        fresh.answer()
    assert (club.grades, len(club.results)) == (fresh.grades, len(fresh.results))
    assert club.again().keys() <= {"duplicate", "warning", "not graded"}


@pytest.mark.parametrize("name", READ_ALIKE)
def test_a_file_that_is_read_as_before_changes_nothing(name):
    assert as_release_1_left_it(name).send((name, FILES[name]["text"])).keys() <= {
        "duplicate",
        "warning",
        "not graded",
    }


def test_a_game_that_was_voided_stays_so_when_its_row_becomes_a_match():
    club = as_release_1_left_it("four.csv")
    club.tell({"type": "void", "id": club.results[0].id})
    club.send(FILES["four.csv"]["text"])
    assert club.answer("This replaces") == {"voided": 1, "rated": 1, "withdrawn": 1}


def test_a_system_that_rates_no_matches_keeps_the_games_that_it_has():
    club = as_release_1_left_it("mixing.csv")
    club.tell({"type": "pool", "system": "glicko2"})
    assert club.send(FILES["mixing.csv"]["text"]) == {"refused": 1}
    assert len(club.results) == 2


def test_doubles_leave_the_partners_own_singles_of_that_day_alone(club):
    club.send(
        "date,player 1,player 2,score\n2025-05-06,Kit,Lou,3-1\n2025-05-06,Max,Oz,3-1\n2025-05-06,Ned,Oz,3-1\n"
    )
    assert club.send(FILES["four.csv"]["text"]) == {"rated": 2}
