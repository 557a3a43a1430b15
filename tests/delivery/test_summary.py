"""The account of how a file was read."""

import json

import pytest

from tests.formats.making import PBN, USEBIO
from tests.support.rig import game


def test_a_sheet_tells_its_columns_encoding_dates_and_first_result(club):
    text = "Datum;Weiß;Schwarz;Ergebnis;Brett\n14/03/2025;Jürgen;Søren;0:1;1\n02/04/2025;Kit;Lou;1:0;2\n"
    club.send(text.encode("cp1252"))
    assert club.report.files[0].reading.lines() == [
        "Columns: date from “Datum”, player_a from “Weiß”, player_b from “Schwarz”, score from “Ergebnis”.",
        "Not used: Brett (1, 2).",
        "Encoding: cp1252, which gives Jürgen; Søren.",
        "Dates: 14 March 2025 to 2 April 2025, day first, as line 2 alone shows.",
        "First result: Søren beat Jürgen on 14 March 2025.",
    ]


def test_a_session_tells_its_title_club_and_date(club):
    club.send(USEBIO, PBN)
    assert [file.reading.lines()[0] for file in club.report.files] == [
        "Session: Club Pairs at Riverside on 6 January 2026, 4 pairs.",
        "Session: Club Pairs at Riverside on 6 January 2026, 3 pairs.",
    ]
    assert (
        club.report.files[1].reading.first_result
        == "Åse Dahl and Bo Lie led 3 pairs with 60.50% on 6 January 2026"
    )


def test_a_refusal_is_in_plain_words(club):
    club.send(
        "date,white,black,result,pool,white elo\n2025-05-06,A,B,1,Blitz League,\n2025-05-06,A,C,1,p,9999999\n"
    )
    assert club.reasons("refused") == [
        "pool: use up to 64 small letters, digits, dots, hyphens and underscores (got 'Blitz League')",
        "rating_a: give a number up to 1,000,000 (got 9999999.0)",
    ]


@pytest.mark.parametrize(
    ("played_at", "warnings"),
    [
        (2026, ["the game is dated 1970-01-01: check the year"]),
        (20260105, ["the game is dated 1970-08-23: check the year"]),
        ("1970-08-23", []),
    ],
)
def test_a_date_that_a_file_gives_as_a_number_gets_a_warning(club, played_at, warnings):
    club.send(json.dumps(game("g1", "ann", "bob", day=played_at, pool="p")), name="games.jsonl")
    assert club.reasons("warning") == warnings
