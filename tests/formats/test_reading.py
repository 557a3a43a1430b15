import errno
import gzip
import io
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from gradewire.ingest.formats import reading
from gradewire.ingest.formats.items import FileError, IncompleteFile, ReadOptions
from tests.formats.making import GAMES_CSV, GAMES_JSONL, PGN, TEXTS, pgn, workbook
from tests.formats.outcome import Outcome, clean, read

OPTIONS = ReadOptions(pool="club")
SAVINGS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "windows line ends": lambda text: text.replace("\n", "\r\n").encode(),
    "old mac line ends": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "empty lines around": lambda text: f"\n\n{text}\n \n".encode(),
    "dos end of file": lambda text: f"{text}\x1a".encode(),
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "latin-1": lambda text: text.encode("latin-1"),
}


def read_paths(*paths, options=OPTIONS):
    return [Outcome(one, list(one)) for one in reading.read(paths, options)]


@pytest.mark.parametrize("name", TEXTS)
def test_the_format_is_told_from_the_content_and_not_the_name(name):
    suffix = name.partition(".")[2]
    assert clean(TEXTS[name], "misleading.xlsx").reading.format == {"xml": "usebio"}.get(suffix, suffix)


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", TEXTS)
def test_every_format_gives_the_same_events_however_it_was_saved(name, saving):
    assert clean(SAVINGS[saving](TEXTS[name])).events == clean(TEXTS[name]).events


def test_other_scripts_are_told_and_a_flag_names_any_encoding():
    russian = "date,white,black,result\n2026-01-13,Иванов Сергей,Петрова Мария,1\n"
    assert clean(russian.encode("cp1251")).results == [("Иванов Сергей", "Петрова Мария", 1)]
    polish = GAMES_CSV.replace("José Peña", "Łukasz")
    assert clean(polish.encode("cp1250"), encoding="cp1250").events == clean(polish).events


@pytest.mark.parametrize("encoding", ["klingon", "zip", "unicode_escape"])
def test_an_unknown_encoding_names_the_flag(encoding):
    assert read(GAMES_CSV, encoding=encoding).items[-1].needs == "encoding"


def test_a_folder_gives_its_result_files_in_order_and_passes_over_the_rest(tmp_path):
    (tmp_path / "2026").mkdir()
    (tmp_path / "2026/b.PGN.gz").write_bytes(gzip.compress(PGN.encode()))
    for name in ("a.csv", "photo.jpg", ".hidden.csv", "~$open.xlsx"):
        (tmp_path / name).write_bytes(GAMES_CSV.encode())
    assert [Path(one.reading.name).name for one in read_paths(tmp_path)] == ["b.PGN.gz", "a.csv"]


def test_a_missing_file_or_an_empty_folder_does_not_stop_the_others(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.csv").write_bytes(GAMES_CSV.encode())
    missing, empty, good = read_paths(tmp_path / "gone.csv", tmp_path / "empty", tmp_path / "a.csv")
    assert "cannot be read" in missing.fault
    assert "the folder has no files" in empty.fault
    assert len(good.games) == 3


def test_the_files_of_one_command_share_the_first_spelling_of_a_name(tmp_path):
    (tmp_path / "1.pgn").write_text(pgn("Lee,  Ann"))
    (tmp_path / "2.pgn").write_text(pgn("LEE,ANN ", Round=2))
    assert [one.games[0]["player_a"] for one in read_paths(tmp_path)] == ["Lee, Ann", "Lee, Ann"]


def test_a_dash_reads_standard_input_even_when_packed(monkeypatch):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(gzip.compress(GAMES_CSV.encode()))))
    (outcome,) = read_paths("-")
    assert outcome.events == clean(GAMES_CSV).events
    assert outcome.reading.name == "standard input"


def lock(monkeypatch, tries):
    """Fail to open files as Windows does while another program holds them."""
    real, left = Path.open, iter(range(tries))

    def open_(path, *arguments):
        if next(left, None) is not None:
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path, *arguments)

    monkeypatch.setattr(Path, "open", open_)


def test_a_locked_file_is_waited_for(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_bytes(GAMES_CSV.encode())
    lock(monkeypatch, tries=1)
    assert len(read_paths(tmp_path)[0].games) == 3


def test_a_file_that_stays_locked_is_incomplete(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_bytes(GAMES_CSV.encode())
    lock(monkeypatch, tries=1000)
    (outcome,) = read_paths(tmp_path, options=ReadOptions(pool="club", lock_seconds=0))
    assert outcome.items == [IncompleteFile(0, "another program has the file locked: close it there")]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "the workbook is damaged"),
        (b"%PDF-1.7", "a PDF"),
        (b"\x28\xb5\x2f\xfd\x00", "zstd"),
        (b"Dear all\nthe results are attached\n", "the format is none of"),
        (b"<html><body></body></html>", "not USEBIO"),
    ],
)
def test_a_file_of_another_kind_is_named_for_what_it_is(content, advice):
    assert advice in read(content).fault


@pytest.mark.parametrize("name", [name for name in TEXTS if "json" not in name])
def test_a_file_that_names_no_pool_asks_for_the_flag(name):
    assert read(TEXTS[name], pool=None).items[-1].needs == "pool"


def test_a_file_with_nothing_in_it_says_so():
    assert read("").items == [IncompleteFile(0, "the file is empty")]
    assert read("white,black,result\n").doubts == ["the file holds no results and no players"]
    assert "no headings" in read(workbook(Empty=[])).fault


def test_json_events_keep_their_own_pool_and_take_the_flag_for_none():
    events = clean(GAMES_JSONL.replace('"pool": "club", ', "", 1), pool="other").events
    assert [event["pool"] for event in events] == ["other", "club"]


@pytest.mark.parametrize("line", ['{"type": "pool", "system": "elo"}', '{"type": "pool", "pool": null}'])
def test_the_word_pool_elsewhere_in_an_event_does_not_keep_the_flag_out(line):
    assert clean(f"{line}\n").events[0]["pool"] == "club"


@pytest.mark.parametrize("name", [name for name in TEXTS if "json" not in name])
def test_a_fallback_pool_serves_a_file_that_names_none(name):
    assert clean(TEXTS[name], pool=None, fallback_pool="club").events == clean(TEXTS[name]).events


@pytest.mark.parametrize(
    "grades", ["pool,player,grade\nown,A,1500\n", '[{"pool": "own", "player": "A", "grade": 1500}]']
)
def test_the_flag_moves_grades_to_another_pool_and_the_fallback_does_not(grades):
    assert clean(grades, pool="other").events[0]["pool"] == "other"
    assert clean(grades, pool=None, fallback_pool="other").events[0]["pool"] == "own"


def test_a_line_that_is_not_an_event_is_reported_and_the_others_go_in():
    outcome = read(GAMES_JSONL.replace("\n", "\noops\n[1]\n", 1))
    assert outcome.ids == ["g1", "g2"]
    assert [type(item) for item in outcome.items[1:3]] == [FileError, FileError]
    assert outcome.faults == ["2: not JSON: Expecting value", "3: an event must be a JSON object"]


def test_exported_grades_are_starting_grades():
    export = '[{"pool": "old", "player": "007", "grade": 1516.5, "played": 3, "status": "provisional"}]'
    assert clean(export).players == {"007": {"grade": 1516.5, "played": 3}}
