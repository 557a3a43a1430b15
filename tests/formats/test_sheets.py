import csv
import datetime
import io

import openpyxl
import pytest

from gradewire.ingest.formats.items import FileWarning
from tests.formats.making import GAMES_CSV, GRADES_CSV, SESSIONS_CSV, workbook
from tests.formats.outcome import clean, read

SHEETS = {"games": GAMES_CSV, "sessions": SESSIONS_CSV, "grades": GRADES_CSV}


def rows_of(text):
    return list(csv.reader(text.splitlines()))


def saved(rows, cell=str, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([map(cell, row) for row in rows])
    return text.getvalue()


def typed(cell):
    for parse in (int, float, datetime.date.fromisoformat):
        try:
            return parse(cell)
        except ValueError:
            pass
    return cell


def dated(pattern):
    return lambda cell: f"{day:{pattern}}" if isinstance(day := typed(cell), datetime.date) else cell


def with_thousands(cell):
    return f"{number:,}" if isinstance(number := typed(cell), int | float) else cell


SAVINGS = {
    "semicolons and decimal commas": lambda rows: saved(rows, lambda c: c.replace(".", ","), delimiter=";"),
    "quoted decimal commas": lambda rows: saved(rows, lambda cell: cell.replace(".", ",")),
    "tabs": lambda rows: saved(rows, delimiter="\t"),
    "bars": lambda rows: saved(rows, delimiter="|"),
    "a separator line": lambda rows: "sep=;\n" + saved(rows, delimiter=";"),
    "all quoted": lambda rows: saved(rows, quoting=csv.QUOTE_ALL),
    "spaces round cells": lambda rows: saved(rows, lambda cell: f" {cell}\xa0"),
    "padded with NULs": lambda rows: saved(rows, lambda c: c + "\0" * (not any(map(str.isdigit, c)))),
    "halves": lambda rows: saved(rows, lambda cell: cell.replace("0.5", "½") if cell == "0.5" else cell),
    "thousands marks": lambda rows: saved(rows, with_thousands),
    "title rows": lambda rows: saved([["Results, winter"], [], ["", ""], *rows]),
    "empty rows": lambda rows: saved([*rows[:2], [], [""] * 7, *rows[2:], [""] * 7]),
    "headings again": lambda rows: saved([*rows[:2], rows[0], *rows[2:]]),
    "a row of totals": lambda rows: saved([*rows, ["Total", "", "", "3"]]),
    "empty columns": lambda rows: saved([["", *row, "", ""] for row in rows]),
    "other order": lambda rows: saved([row[::-1] for row in rows]),
    "notes over two lines": lambda rows: saved([[*row, 'see\n"this", too'] for row in rows]),
    "headings in capitals": lambda rows: saved([[c.upper().replace("_", " ") for c in rows[0]], *rows[1:]]),
    "day first": lambda rows: saved(rows, dated("%d/%m/%Y")),
    "month first": lambda rows: saved(rows, dated("%m/%d/%y")),
    "dotted dates": lambda rows: saved(rows, dated("%d.%m.%Y 00:00")),
    "named months": lambda rows: saved(rows, dated("%A, %d %B %Y")),
    "excel text": lambda rows: workbook(Results=rows),
    "excel values": lambda rows: workbook(
        Notes=[["x"]], Results=[["Title"], [], *([*map(typed, r)] for r in rows)]
    ),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("sheet", SHEETS)
def test_a_sheet_as_people_save_it_gives_the_same_events(sheet, saving):
    assert clean(SAVINGS[saving](rows_of(SHEETS[sheet]))).events == clean(SHEETS[sheet]).events


def test_a_sheet_of_games():
    outcome = clean(GAMES_CSV)
    assert outcome.results[:2] == [("Zoë Müller", "O'Neil, Pat", 1), ("O'Neil, Pat", "José Peña", 0.5)]
    game = outcome.games[1]
    assert (game["played_at"], game["sequence"], game["event"], game["rating_a"]) == (
        "2026-01-14",
        2,
        "Winter Cup",
        1720,
    )


@pytest.mark.parametrize(
    ("headings", "row", "score", "margin"),
    [
        ("home_team,away_team,home_score,away_score", "A,B,1,0", 1, 1),
        ("team1,team2,score1,score2,result1", "A,B,7,10,0", 0, 3),
        ("HomeTeam,AwayTeam,FTR", "A,B,A", 0, None),
        ("home,away,result", "A,B,0-0", 0.5, 0),
        ("player 1,player 2,result", "A,B,3:1", 1, 2),
        ("player 1,player 2,result,margin", "A,B,1-0,12", 1, 12),
        ("white,black,white score,black score", "A,B,1,0", 1, None),
        ("player,opponent,outcome", "A,B,Lost", 0, None),
        ("player_a,player_b,winner", "A,B,b", 0, None),
        ("player_a,player_b,winner", "A,B,draw", 0.5, None),
        ("winner,loser,score", "A,B,6-4 6-2", 1, None),
    ],
)
def test_common_headings_are_known(headings, row, score, margin):
    outcome = clean(f"date,{headings}\n2026-01-13,{row}\n")
    assert (outcome.results, outcome.games[0].get("margin")) == ([("A", "B", score)], margin)


def test_a_time_gives_the_same_event_in_any_spelling():
    for utc, other in [
        ("13T19:30:00Z", "13 20:30+01:00"),
        ("13T00:00:00Z", "13"),
        ("31T19:30:00Z", "31 19:30"),
    ]:
        one, same = (clean(f"date,white,black,result\n2026-01-{time},A,B,1\n") for time in (utc, other))
        assert one.events == same.events


def test_a_flag_maps_other_headings():
    text = "Tag,Heim,Gast,Punkte\n13.1.2026,A,B,1\n"
    assert "the headings do not say who played" in read(text).fault
    columns = {"date": "tag", "player_a": "Heim", "player_b": "Gast", "score": "Punkte"}
    assert clean(text, columns=columns).results == [("A", "B", 1)]
    assert "no heading 'Dag'" in read(text, columns=columns | {"date": "Dag"}).fault
    assert "'home' is not one of" in read(text, columns={"home": "Heim"}).fault


def test_a_name_is_as_first_spelled_and_a_number_has_no_leading_zeros():
    text = "white,black,result\n O'Neil ,007,1\no’neil,7.0,0\n"
    assert clean(text, date="2026-01-13").results == [("O'Neil", "7", 1), ("O'Neil", "7", 0)]


def test_a_column_of_numbers_says_who_the_names_are():
    outcome = clean("date,white,white id,black,black id,result\n2026-01-13,Ann,0501,Bob,,1\n")
    assert (outcome.results, outcome.players) == ([("501", "Bob", 1)], {"501": {"name": "Ann"}})


def test_byes_forfeits_and_unplayed_games_are_not_graded():
    rows = ["Ann,BYE,1", "Ann,,bye", "Ann,Bob,+/-", "Ann,Bob,0-0", "Ann,Bob,"]
    outcome = clean("\n".join(["white,black,result", *rows, ""]), date="2026-01-13")
    assert outcome.reasons == ["bye", "bye", "forfeit", "double forfeit", "unfinished"]
    assert [game["rated"] for game in outcome.games] == [False] * 3


def test_dates_that_could_be_either_way_round_are_asked_about():
    text = "date,white,black,result\n01/01/2026,A,B,1\n03/04/2026,A,B,1\n"
    outcome = read(text)
    assert outcome.fault == "3: '03/04/2026' could be day first or month first"
    assert outcome.events == []
    assert clean(text, day_first=True).games[1]["played_at"] == "2026-04-03"
    assert clean(text, day_first=False).games[1]["played_at"] == "2026-03-04"
    assert clean(text + "04/25/2026,A,B,1\n").games[1]["played_at"] == "2026-03-04"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2026-01-13,A,B,maybe", "'maybe' is not a result"),
        ("2026-01-13,A,B,55.5", "'55.5' is not a result"),
        ("2026-02-30T10:00:00Z,A,B,1", "is not a date"),
        (",A,B,1", "the date is missing"),
        ("2026-01-13,,B,1", "a player is missing"),
        ("2026-01-13,Lee, Ann,B,1", "the row has 5 cells and the headings 4"),
        ('2026-01-13,"A,B,nine', "'nine' is not a result"),
    ],
)
def test_a_bad_row_names_its_line_and_its_cause_and_the_others_go_in(row, cause):
    outcome = read(f"date,white,black,result\n2026-01-12,A,B,1\n{row}\n2026-01-14,A,B,0")
    assert outcome.fault.startswith("3: ")
    assert cause in outcome.fault
    assert (len(outcome.games), outcome.incomplete) == (2, False)


@pytest.mark.parametrize(
    "sheet",
    [
        "date,white,black,result\n2026-01-12,A,B,1\n,C,D,0\n",
        "date,1st,2nd,3rd\n2026-01-12,A,B,C\n,C,D,A\n",
        "date,match id,player,place\n2026-01-12,m1,A,1\n,m1,B,2\n",
    ],
)
def test_a_blank_date_meant_as_ditto_is_named_as_the_cause(sheet):
    error = read(sheet).items[-1]
    assert (error.line, error.needs) == (3, None)  # One date for the file would misdate such rows.
    assert "a blank cell does not repeat the date above it" in error.text


@pytest.mark.parametrize(
    ("sheet", "line"),
    [
        ("date,white,black,result\n,A,B,1\n2026-01-12,A,B,1\n,C,D,0\n,A,D,0\n", 4),
        ("date,1st,2nd,3rd\n,A,B,C\n2026-01-12,A,B,C\n,C,D,B\n,A,D,B\n", 4),
        (
            "date,match id,player,place\n,m1,A,1\n,m1,B,2\n2026-01-12,m2,A,1\n,,B,2\n"
            ",m3,C,1\n,m3,D,2\n,m4,A,1\n,m4,D,2\n",
            6,
        ),
    ],
)
def test_the_files_date_fills_a_blank_below_a_date_with_one_warning(sheet, line):
    outcome = read(sheet, date="2026-02-01")
    days = [event["played_at"][5:] for event in outcome.events if "played_at" in event]
    assert days == ["02-01", "01-12", "02-01", "02-01"]
    (warning,) = (item for item in outcome.items if isinstance(item, FileWarning))
    assert warning.line == line
    assert "a blank cell does not repeat the date above it" in warning.text


def test_a_blank_date_with_none_above_it_asks_for_the_files_date():
    outcome = read("date,white,black,result\n,A,B,1\n,C,D,0\n")
    assert outcome.faults == [
        f"{line}: the date is missing: fill it in, or give the file a date" for line in (2, 3)
    ]
    assert outcome.items[-1].needs == "date"


def test_line_numbers_hold_after_cells_with_several_lines_in_a_long_file():
    rows = '2026-01-13,A,B,1,"one\ntwo"\n' * 4000
    outcome = read(f"date,white,black,result,notes\n{rows}2026-01-13,A,B,oops,\n")
    assert (len(outcome.games), outcome.fault[:5]) == (4000, "8002:")


def test_a_sheet_of_sessions_has_a_field_for_each_direction():
    outcome = clean(SESSIONS_CSV)
    assert outcome.session["pairs"][2] == {
        "players": ["José", "Flo"],
        "score": 52.25,
        "boards": 22,
        "field": "EW",
    }
    assert "'up' is not a direction" in read(SESSIONS_CSV.replace("22,EW", "22,up", 1)).fault


def test_a_sessions_date_may_stand_on_its_first_row_only():
    rows = [
        "2026-01-13,Ann & Bob,60%,24",
        ",Cy & Guest,40%,24",
        "2026-01-20,Ann & Cy,0.45,24",
        ",Bob & Di,0.55,24",
    ]
    first, second = clean("\n".join(["date,pair,%,boards", *rows, ""])).sessions
    assert [pair["players"] for pair in first["pairs"]] == [["Ann", "Bob"], ["Cy", None]]
    assert [pair["score"] for pair in second["pairs"]] == [45, 55]


def test_a_column_of_imps_sets_the_scoring():
    session = clean("date,names,Butler,boards\n2026-01-13,A & B,12,24\n2026-01-13,C & D,−12,24\n").session
    assert (session["scoring"], session["pairs"][1]["score"]) == ("butler", -12)


def test_a_cell_formatted_as_a_percentage_counts_as_shown():
    book, data = openpyxl.load_workbook(io.BytesIO(workbook(Results=rows_of(SESSIONS_CSV)))), io.BytesIO()
    book.active["E2"].value, book.active["E2"].number_format = 0.605, "0.0%"
    book.save(data)
    assert clean(data.getvalue()).events == clean(SESSIONS_CSV).events


def test_every_tab_of_results_is_read_and_a_tab_of_grades_beside_them_is_not():
    headings, first, *rest = rows_of(GAMES_CSV)
    outcome = read(workbook(January=[headings, first], Table=rows_of(GRADES_CSV), Later=[headings, *rest]))
    assert outcome.events == clean(GAMES_CSV).events
    assert outcome.doubts == ["sheet 'Table' holds players and was not read: send it by itself"]


def test_a_sheet_of_grades_gives_player_details():
    details = {"name": "Zoë Müller", "grade": 1850.5, "played": 45, "born": 2003, "club": "Köln"}
    assert clean(GRADES_CSV).players["101"] == details


def test_a_bad_grade_names_its_column_and_a_repeated_player_gives_a_warning():
    outcome = read("name,rating\nAnn,high\nBob,1500\nbob,1600\n")
    assert outcome.fault == "2: grade: 'high' is not a number"
    assert outcome.doubts == ["'Bob' is on line 3 too: the later row stands"]


def test_the_guard_that_an_export_puts_before_a_formula_is_taken_off():
    assert list(clean("player,grade\n'=Ann,1500\n").players) == ["=Ann"]


@pytest.mark.parametrize("blank", ["", "n/a", "NaN"])
def test_a_row_that_is_wasted_for_want_of_a_grade_gets_a_warning(blank):
    outcome = read(f"player,grade,played,club\nAnn,{blank},30,\nBob,{blank},,\nCy,{blank},0,Ely\n")
    assert list(outcome.players) == ["Ann", "Cy"]
    assert outcome.doubts == [
        "'Ann' has no grade, so these are not used: played",
        "passed over a row with no grade or details for 'Bob'",
    ]


def test_the_ids_in_an_export_are_exact():
    assert list(clean("player,grade,system\n007,1500,elo\nAnn,1500,elo\nann,1500,elo\n").players) == [
        "007",
        "Ann",
        "ann",
    ]
