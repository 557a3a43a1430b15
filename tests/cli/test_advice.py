"""Follows the flags that `rate` prints, and checks the grades that they give."""

import shlex

import pytest

from gradewire.cli import confirming
from tests.cli.running import games, write
from tests.formats.making import workbook

WIN = {"Kit": 1516, "Lou": 1484}
LOSS = {"Kit": 1484, "Lou": 1516}
DRAW = {"Kit": 1500, "Lou": 1500}
DOUBLES = {"Kit": 1516, "Lou": 1516, "Max": 1484, "Ned": 1484}
SECOND_GAME_LOST = WIN | {"Max": 1484, "Ned": 1516}
THREE = {"Kit": 1516, "Lou": 1500, "Max": 1484}

# Each has headings, rows and the true grades. Every row gets the same date.
ASKED = {
    "unknown sides": ("heim,gast,ausgang", "Kit,Lou,0:2", LOSS),
    "unknown sides, a winner and goals": (
        "local,visita,ganó,visita_goles,local_goles",
        "Kit,Lou,Kit,0,2 Max,Ned,-,1,1",
        WIN | {"Max": 1500, "Ned": 1500},
    ),
    "two numbers": ("player 1,player 2,mål 1,mål 2", "Kit,Lou,10,4 Max,Ned,1,10", SECOND_GAME_LOST),
    "no result at all": ("vencedor,derrotado", "Kit,Lou", WIN),
    "doubles by colour": (
        "green_1,green_2,gold_1,gold_2,green_score,gold_score",
        "Kit,Lou,Max,Ned,10,3",
        DOUBLES,
    ),
    "one side's score is known": (
        "home,away,home score,gjester",
        "Kit,Lou,12,7 Max,Ned,1,10",
        SECOND_GAME_LOST,
    ),
    "partners with no side": ("player 1,player 2,score,partner x,partner y", "Kit,Max,2-0,Lou,Ned", DOUBLES),
    "teams in a cell": ("team 1,team 2,score", "Kit/Lou,Max/Ned,2-0", DOUBLES),
    "teams and their players": ("team 1,team 2,score,name 1,name 2", "Ely,Rye,3-1,Kit,Lou", WIN),
    "scores under Home 1": ("home,away,home 1,away 1,home 2,away 2,winner", "Kit,Lou,4,6,5,7,Lou", LOSS),
    "a winner under another heading": ("player 1,player 2,champ,score", "Kit,Lou,Lou,3-1", LOSS),
    "W and L beside a winner's score": ("player,opponent,win/loss,score", "Kit,Lou,L,3-1", LOSS),
    "a flag for one side": (
        "player 1,player 2,score,p1 won",
        "Kit,Lou,3-1,true Max,Ned,3-1,false",
        SECOND_GAME_LOST,
    ),
    "letters for results": ("player,opponent,result", "Kit,Lou,V Max,Ned,D", SECOND_GAME_LOST),
    "letters for players": (
        "match id,team,player,result",
        "m,x,Max,P m,x,Ned,P m,y,Kit,G m,y,Lou,G",
        DOUBLES,
    ),
    "a tie-break": (
        "player 1,player 2,set 1,set 2,tb",
        "Kit,Lou,6-1,6-1, Max,Ned,6-1,1-6,4-10",
        SECOND_GAME_LOST,
    ),
    "a shoot-out": ("home,away,score,pens", "Kit,Lou,2-1, Max,Ned,1-1,3-4", SECOND_GAME_LOST),
    "level scores": ("winner,loser,pf,pa", "Kit,Lou,9,9 Max,Ned,11,2", DRAW | {"Max": 1516, "Ned": 1484}),
    "colours": ("player,opponent,colour,result", "Kit,Lou,black,0-1", WIN),
    "a casual game": ("white,black,result,type", "Kit,Lou,1,Rated Max,Ned,1,Casual", WIN),
    "an unplayed game": ("home,away,score,played", "Kit,Lou,2-0,yes Max,Ned,0-0,no", WIN),
    "a friendly": ("home,away,score,friendly", "Kit,Lou,2-0,no Max,Ned,2-0,yes", WIN),
    "reserves": (
        "match id,team,player,result,played",
        "m,x,Kit,win,yes m,x,Max,win,no m,y,Lou,loss,yes",
        WIN,
    ),
    "golf": ("match,name,score,par", "1,Lou,80,72 1,Kit,75,72", WIN),
    "the winner has the fewest": (
        "match id,player,points,is winner",
        "m,Kit,3,yes m,Lou,20,no m,Max,41,no",
        THREE,
    ),
    "the winner has the fewest, in a row": (
        "player 1,score 1,player 2,score 2,player 3,score 3,winner",
        "Max,41,Lou,20,Kit,3,Kit",
        THREE,
    ),
    "a mark for the winner": ("match id,player,points,crown", "m,Kit,9,1 m,Lou,9,0 m,Max,2,0", THREE),
    "four players and one winner": (
        "player 1,player 2,player 3,player 4,winner",
        "Kit,Lou,Max,Ned,Kit",
        dict.fromkeys(DOUBLES, 1494.67) | {"Kit": 1516},
    ),
    "shared places": ("match id,player,place", "m,Kit,1 m,Lou,1 m,Max,2 m,Ned,2", DOUBLES),
    "classes": ("race,class,name,pos", "1,x,Kit,1 1,x,Lou,2 1,y,Ned,1 1,y,Max,2", SECOND_GAME_LOST),
    "unknown placings": ("partie,joueur,rang", "7,Lou,2 7,Kit,1 7,Max,3", THREE),
    "a dot for thousands": ("player 1,player 2,score 1,score 2", "Kit,Lou,1.200,950", WIN),
    "a game from both sides": ("player 1,player 2,score", "Kit,Lou,3-1 Lou,Kit,1-3", WIN),
    "only the winner is known": ("who won,who lost", "Kit,Lou", WIN),
    "unknown doubles": (
        "spieler a1,spieler a2,spieler b1,spieler b2,tore a,tore b",
        "Kit,Lou,Max,Ned,10,6",
        DOUBLES,
    ),
    "unknown sets": ("jugador,rival,manga 1,manga 2,manga 3", "Kit,Lou,6-3,5-7,4-6", LOSS),
    "the winning side's number": ("player 1,player 2,score,victor side", "Kit,Lou,3-1,2", LOSS),
    "who lost": (
        "black,white,outcome,black lost",
        "Kit,Lou,Resignation,true Max,Ned,Timeout,true",
        LOSS | {"Max": 1484, "Ned": 1516},
    ),
    "what counts": ("white,black,result,counts for rating", "Kit,Lou,1-0,yes Max,Ned,1-0,no", WIN),
    "a winner against the places": (
        "match id,player,place,winner",
        "m,Kit,2,yes m,Lou,1,no m,Max,3,no",
        THREE,
    ),
    "a winner beside kills": ("match id,team,player,kills,team won", "1,red,Kit,3,1 1,blue,Lou,9,0", WIN),
    "two doubts": ("heim,gast,ausgang,friendly", "Kit,Lou,2:0,no Max,Ned,2:0,yes", WIN),
}
UNASKED = {
    "annulled": ("black,white,winner,annulled", "Kit,Lou,Kit,false Max,Ned,Max,true", WIN),
    "go": ("black,white,result", "Kit,Lou,B+R Max,Ned,W+0.5", SECOND_GAME_LOST),
    "w and l": ("w_player1,w_player2,l_player1,l_player2,score", "Kit,Lou,Max,Ned,15-21", DOUBLES),
    "thousands": ("player 1,player 2,score 1,score 2", 'Kit,Lou,"1,200",950', WIN),
    "thousands in a result": ("player 1,player 2,score", 'Kit,Lou,"1,200-950"', WIN),
    "thousands in points": ("match id,player,points", 'm,Kit,"31,200" m,Lou,950 m,Max,700', THREE),
    "decimals": ("player 1,player 2,score 1,score 2", 'Kit,Lou,"9,875","10,5"', LOSS),
    "a winner on a tie": ("match id,player,score,winner", "m,Lou,40,no m,Kit,40,yes m,Max,22,no", THREE),
    "only the winner is marked": ("match id,player,score,winner", "m,Lou,40, m,Kit,40,yes m,Max,22,", THREE),
    "play-offs": ("home,away,score,playoff", "Kit,Lou,2-0,0", WIN),
    "a column that agrees": ("player 1,player 2,champ,score", "Kit,Lou,Kit,3-1", WIN),
}


def sheet(headings, rows, name="sheet.csv"):
    return write(name, f"date,{headings}", *(f"2025-05-06,{row}" for row in rows.split()))


def advice(done):
    return [shlex.split(line) for line in done.stderr.splitlines() if line.startswith("    --")]


@pytest.mark.parametrize("case", ASKED)
def test_a_sheet_in_doubt_gives_nothing_and_its_first_answer_gives_the_true_grades(offline, case):
    headings, rows, grades = ASKED[case]
    asked = offline("rate", sheet(headings, rows), "--format", "json", code=1)
    assert asked.stdout.strip() == "[]"
    first, *others = advice(asked)
    assert offline.grades("rate", "sheet.csv", *first) == grades
    for flags in others:  # Another answer may leave a row unreadable, but is never asked about again.
        assert not advice(offline.any_status("rate", "sheet.csv", *flags))


@pytest.mark.parametrize("case", UNASKED)
def test_a_sheet_that_says_enough_is_read_unasked(offline, case):
    headings, rows, grades = UNASKED[case]
    assert offline.grades("rate", sheet(headings, rows)) == grades


def test_a_sheet_with_its_newest_day_first_is_rated_in_the_order_that_the_sender_gives(offline):
    file = write(
        "s.csv", "date,winner,loser", "2025-05-09,Lou,Kit", "2025-05-09,Kit,Lou", "2025-05-02,Max,Ned"
    )
    answers = advice(offline("rate", file, code=1))
    assert [offline.grades("rate", file, *flags)["Lou"] for flags in answers] == [1501.47, 1498.53]


def test_the_order_of_dates_is_asked_for(offline):
    file = write("s.csv", "date,winner,loser", "03/04/2025,Kit,Lou")
    assert advice(offline("rate", file, code=1)) == [["--day-first"], ["--month-first"]]


@pytest.mark.parametrize(
    ("lines", "player", "grade"),
    [
        (["name,club,standard", "Kit,Ely,1800"], "Kit", 1800),
        (["jugador,fuerza", "Kit,1800", "Lou,1700"], "Kit", 1800),
        (
            ["date,players,boards,%,scratch", "2025-05-06,A & B,24,48,60", "2025-05-06,C & D,24,52,40"],
            "A",
            51.48,
        ),
    ],
)
def test_answers_about_grades_and_sessions_are_followed(offline, lines, player, grade):
    flags = advice(offline("rate", write("s.csv", *lines), code=1))[0]
    assert offline.grades("rate", "s.csv", *flags)[player] == grade


def test_a_warning_about_ids_gives_flags_that_use_them(offline):
    warning = offline(
        "rate", sheet("white,black,result,white lic id,black lic id", "Kit,Lou,1,100200C,100300D")
    )
    flags = shlex.split(warning.stderr.splitlines()[0].partition("give ")[2])
    assert offline.grades("rate", "sheet.csv", *flags) == {"100200C": 1516, "100300D": 1484}


def test_a_start_list_is_keyed_by_its_numbers_and_a_rating_of_0_is_none(offline):
    file = write("s.csv", "Nr,Name,Pass,Elo", "1,Kit Ash,700100,1755", "2,Lou Elm,,0")
    assert offline.grades("rate", file, "--column", "number=Pass") == {"700100": 1755}


@pytest.mark.parametrize(
    ("flags", "gain"),
    [
        ("--column advantage=x --value advantage:5=-400", 29.09),
        ("--column weight=x --value weight:5=0.5", 8),
        ("--column weight_a=x --value weight_a:5=0.25", 4),
        ("--column attributes.stones=x", 16),
    ],
)
def test_a_column_can_give_a_results_terms(offline, flags, gain):
    file = sheet("player 1,player 2,x,winner", "Kit,Lou,5,Kit")
    assert "Not used: x (5)." in offline("rate", file).stderr
    assert offline.grades("rate", file, *flags.split())["Kit"] == 1500 + gain


def test_one_bad_weight_refuses_its_row_and_the_other_weights_count(offline):
    file = sheet("player 1,player 2,weight,winner", "Kit,Lou,0.5,Kit Max,Ned,#DIV/0!,Max")
    done = offline("rate", file, code=1)
    assert ("'#DIV/0!' is not a number" in done.stderr, "1508" in done.stdout) == (True, True)


@pytest.mark.parametrize(
    ("heading", "cell", "flags", "gain"),
    [
        ("Weight", "0.5", "", 8),
        ("advantage", "-400", "", 29.09),
        ("Weight", "0.5", "--ignore Weight", 16),
        ("Weight", "0.5", "--column weight=Weight", 8),
        ("Weight", "74", "", 16),
        ("Weight", "Heavyweight", "", 16),
        ("Advantage", "Home", "", 16),
    ],
)
def test_a_weight_or_an_advantage_is_read_under_its_own_heading(offline, heading, cell, flags, gain):
    file = sheet(f"player 1,player 2,{heading},winner", f"Kit,Lou,{cell},Kit")
    assert offline.grades("rate", file, *flags.split())["Kit"] == 1500 + gain


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--column percentage=x --column place=y", "would have no effect"),
        ("--column score_a=x", "score_a would have no effect"),
        ("--value rated:U=no", "no column holds that field"),
        ("--ignore z", "there is no heading 'z'"),
        ("--read-as lowest-wins", "lowest-wins would have no effect"),
    ],
)
def test_a_flag_with_no_effect_is_an_error(offline, flags, cause):
    file = sheet("white,black,result,x,y", "Kit,Lou,1-0,5,6")
    assert cause in offline("rate", file, *flags.split(), code=1).stderr


def test_flags_for_one_file_leave_the_others_alone(offline):
    files = write("start.csv", "name,rating,ausgang", "Oz,1800,"), games("1 Max Ned 0-1")
    flags = advice(offline("rate", sheet("heim,gast,ausgang", "Kit,Lou,2:0"), code=1))[0]
    assert offline.grades("rate", *files, "sheet.csv", *flags) == SECOND_GAME_LOST | {"Oz": 1800}
    assert "no effect on any of these files" in offline.error("rate", *files, "--column", "player_a=heim")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (
            ["Rk,Name,Rtg,1.Rd,2.Rd,3.Rd", "1,Kit,1800,2w1,3b1,4w½", "2,Lou,1700,1b0,4w1,3b½"],
            "is a crosstable",
        ),
        (
            ["date,game,player,score", *["2025-05-06,Hex,Kit,4", "2025-05-06,Hex,Lou,2"] * 2],
            "headed match id",
        ),
        (['{"id": "a", "players": {"white": {}, "black": {}}}'] * 3, "download the games as PGN"),
        (["date,white,black,result", *(f"day {n},Kit,Lou,1-0" for n in range(500))], "499 more lines: 3, 4,"),
    ],
)
def test_one_cause_gives_one_message(offline, lines, cause):
    (message,) = [
        line
        for line in offline("rate", write("s.txt", *lines), code=1).stderr.splitlines()
        if "refused: " in line
    ]
    assert cause in message


def test_a_note_beside_a_workbooks_table_spoils_no_row(offline, tmp_path):
    rows = [["date", "winner", "loser"], ["2025-05-06", "Kit", "Lou", "played indoors"]]
    (tmp_path / "s.xlsx").write_bytes(workbook(May=rows))
    assert offline.grades("rate", tmp_path / "s.xlsx") == WIN


def test_a_terminal_asks_and_a_script_is_given_the_flags(offline, monkeypatch):
    files = games("1 Kit Lou 1-0", name="1.csv"), games("1 Kit Lou 0-1", name="2.csv")
    assert advice(offline("rate", *files, code=1)) == [["--add"], ["--replaces", "1.csv"]]
    assert offline.grades("rate", *files, "--add") == {"Kit": 1498.53, "Lou": 1501.47}
    assert offline.grades("rate", *files, "--replaces", "1.csv") == LOSS
    monkeypatch.setattr(confirming, "is_at_a_terminal", lambda: True)
    assert "2.csv: 1 replaced" in offline("rate", *files, input="2\n").stderr
    assert "Nothing was taken" in offline("rate", *files, input="0\n", code=1).stderr


def test_a_workbooks_tab_of_results_is_asked_about_though_its_tab_of_grades_is_known(offline, tmp_path):
    games = [["date", "heim", "gast", "ausgang"], ["2025-05-06", "Kit", "Lou", "2:0"]]
    (tmp_path / "s.xlsx").write_bytes(workbook(Table=[["name", "rating"], ["Kit", "1600"]], May=games))
    flags = advice(offline("rate", tmp_path / "s.xlsx", code=1))[0]
    assert offline.grades("rate", tmp_path / "s.xlsx", *flags) == WIN
