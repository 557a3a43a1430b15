import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

from tests.cli.running import EVENING, events, games, session, write
from tests.support.rig import game, void
from tests.support.rig import session as session_event

K20 = ("--set", "k=20")


def test_games_are_rated_in_date_order_whatever_their_order_in_the_file(offline):
    file = games("2 A B 1-0", "1 A C 0-1")
    assert offline.grades("rate", file, *K20) == {"C": 1510, "A": 1500.29, "B": 1489.71}


def test_data_goes_to_standard_output_and_the_report_to_standard_error(offline):
    done = offline("rate", games("1 A B 1-0", "1 C D 1-0", "2 E BYE 1-0"), *K20)
    assert [line.split()[:3] for line in done.stdout.splitlines()] == [
        ["Rank", "Player", "Grade"],
        *(["1", "A", "1510"], ["1", "C", "1510"], ["3", "B", "1490"], ["3", "D", "1490"]),
    ]
    assert "games.csv:4: not graded: E had a bye" in done.stderr


def test_a_refused_record_is_named_and_the_rest_is_rated(offline):
    file = events(
        game("1", "A", "B", day="2024-01-01"), game("2", "C", "C"), game("1", "A", "B", 0), pool="p"
    )
    done = offline("rate", file, *K20, "--format", "csv", code=1)
    assert "events.jsonl:2: refused: 'C' is both" in done.stderr
    assert "events.jsonl:3: refused: conflict" in done.stderr
    assert [row["grade"] for row in csv.DictReader(io.StringIO(done.stdout))] == ["1510.0", "1490.0"]


def test_the_output_neither_replaces_results_nor_lands_among_them(offline):
    file = games("1 A B 1-0")
    before = Path(file).read_bytes()
    assert "would overwrite" in offline("rate", file, "-o", f"./{file}", code=2).stderr
    assert "would be read with the folder" in offline("rate", ".", "-o", "grades.xlsx", code=2).stderr
    assert (Path(file).read_bytes(), Path("grades.xlsx").exists()) == (before, False)


def test_standard_input_is_read(offline):
    text = Path(events(game("1", "A", "B"), game("2", "A", "C"), void("1"))).read_text()
    assert offline.grades("rate", "-", *K20, input=text) == {"A": 1510, "C": 1490}


def test_one_file_may_hold_pools_of_both_kinds(offline):
    file = events(session_event("s", EVENING) | {"pool": "club"}, game("g", "A", "B") | {"pool": "blitz"})
    assert {(one["pool"], one["system"]) for one in offline.json("rate", file)} == {
        ("club", "ngs"),
        ("blitz", "elo"),
    }


def test_starting_grades_wait_for_the_results_that_tell_the_pools_kind(offline):
    start = write("start.csv", "player,grade,played", "a,60,2000")
    first, last = (
        offline.grades("rate", *files) for files in ([start, session(EVENING)], ["session.csv", start])
    )
    assert first == last
    assert 60 < first["a"] < 61


def test_a_corrected_file_replaces_the_first_in_one_command(offline):
    first = games("1 A B 1-0", "2 A C 1-0", "3 B C 1-0", name="1.csv")
    second = games("1 A B 1-0", "3 B C 0-1", name="2.csv")
    assert offline.grades("rate", first, second) == offline.grades("rate", second)
    assert "2.csv: 1 replaced, 1 withdrawn, 1 duplicate" in offline("rate", ".").stderr


def test_the_official_list_and_the_grades_at_a_date_can_be_chosen(offline):
    publish = {"type": "publish", "until": "2024-02-01"}
    file = events(game("1", "A", "B", day="2024-01-01"), publish, game("2", "A", "B", day="2024-03-01"))
    flags = ("rate", file, *K20, "--set", "official_games=1")
    assert offline.grades(*flags)["A"] == 1519.42
    assert (
        offline.grades(*flags, "--official")["A"] == offline.grades(*flags, "--at", "2024-03-01")["A"] == 1510
    )


def test_partnerships_are_printed_only_on_request(offline):
    assert len(offline.grades("rate", session(EVENING))) == 12
    assert next(iter(offline.grades("rate", "session.csv", "--partnerships"))) == "a & b"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--set", "kk=3"], "elo has no setting 'kk'; its settings are"),
        (["--set", "k=-1"], "elo settings: k"),
        (["--system", "ngs"], "ngs does not rate games"),
        (["--output", "no/such.csv"], "cannot be written"),
        (["--official"], "no published list"),
    ],
)
def test_a_wrong_flag_gets_a_line_that_says_why(offline, flags, message):
    assert message in offline("rate", games("1 A B 1-0"), *flags, code=1).stderr.splitlines()[-1]


def test_a_missing_file_is_refused(offline):
    assert "nowhere.csv: refused: cannot be read" in offline("rate", "nowhere.csv", code=1).stderr


def test_a_name_stays_text_in_a_terminal_and_in_a_spreadsheet(offline):
    formula, escape = "=1+1", "\x1b[2Jé"
    file = events(game("1", formula, escape))
    assert "\x1b" not in offline("rate", file).stdout
    offline("rate", file, "-o", "out.csv")
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbfrank,")
    assert ",'=1+1," in Path("out.csv").read_text(encoding="utf-8")
    offline("rate", file, "-o", "out.xlsx")
    cells = openpyxl.load_workbook("out.xlsx").active[2]
    assert [(cells[n].value, cells[n].data_type) for n in (1, 4)] == [(formula, "s"), (1516, "n")]


def test_rate_and_send_import_nothing_that_windows_lacks():
    script = f"""
import sys
for name in "fcntl", "termios", "pwd", "grp", "resource", "uvloop", "faust", "numpy", "fastapi":
    sys.modules[name] = None
import gradewire.cli.send, gradewire.cli.connection.through_api
from gradewire.cli.main import main
main(["rate", "{games("1 A B 1-0")}"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, "1516" in done.stdout) == (0, True), done.stderr


@pytest.mark.parametrize("ending", ["csv", "json", "jsonl"])
def test_an_export_gives_a_new_pool_its_system(offline, ending):
    offline("rate", games("1 A B 1-0"), "--system", "glicko2", "-o", "grades.json")
    offline("rate", "games.csv", "--system", "glicko2", "-o", "grades.csv")
    events(*json.loads(Path("grades.json").read_text()), name="grades.jsonl")
    moved = offline.json("rate", f"grades.{ending}", "--pool", "new")
    assert [(one["pool"], one["system"], one["played"]) for one in moved] == [("new", "glicko2", 1)] * 2


def test_an_exported_grade_chooses_the_system_of_its_own_pool_only_and_the_flag_overrules_it(offline):
    grade = {"pool": "moved", "player": "A", "grade": 1600, "system": "glicko2"}
    file = events(grade, game("1", "B", "C") | {"pool": "other"})
    for pool, system in ("moved", "glicko2"), ("other", "elo"):
        assert {one["system"] for one in offline.json("rate", file) if one["pool"] == pool} == {system}
    assert offline.json("rate", events(grade), "--system", "elo")[0]["system"] == "elo"


@pytest.mark.parametrize("ending", ["csv", "xlsx", "json"])
def test_any_id_survives_an_export_and_reading_it_back(offline, ending):
    ids = [" ann", "ann ", "'=1", "=1", "007", "total", " ", "a\r\nb", "a\x01", "_x000D_", '"q"', "\ufeffz"]
    offline(
        "rate", events(*(game(str(n), id_, "bob") for n, id_ in enumerate(ids))), "-o", f"grades.{ending}"
    )
    assert offline.grades("rate", f"grades.{ending}") == offline.grades("rate", "events.jsonl")
