"""A damaged, half-written or oversized file gives a message, and never a traceback."""

import gzip
import io
import random
import re
import zipfile

import pytest

from gradewire.events.parse import check, parse
from gradewire.ingest.formats import limits
from gradewire.ingest.formats.items import FileError, ParsedEvent, RawEvent
from tests.formats.making import GAMES_CSV, PBN, PGN, TEXTS, TRF, USEBIO, workbook
from tests.formats.outcome import NOW, clean, read

WORKBOOK = workbook(Results=[row.split(",") for row in ("date,white,black,result", "2026-01-13,A,B,1")])
SAMPLES = {name: text.encode() for name, text in TEXTS.items()}
SAMPLES |= {"games.xlsx": WORKBOOK, "cup.pgn.gz": gzip.compress(PGN.encode(), mtime=0)}
SAMPLES |= {
    "doubles.csv": b"date,round,player 1,player 2,player 3,player 4,winner,score\n"
    b"13/01/2026,QF,A,B,C,D,C & D,6-4 6-2\n",
    "sides.csv": b"id,date,teams,ranks\n1,2026-01-13,a+b|c+d,2|1\n2,2026-01-14,a|b|c,1|DNF|2\n",
    "entrants.csv": b"date,player 1,score 1,player 2,score 2,player 3,score 3\n2026-01-13,A,9,B,4,C,4\n",
    "rows.csv": b"match id,date,player,team,place\n"
    b"m,2026-01-13,A,x,1\nm,2026-01-13,B,x,1\nm,2026-01-13,C,y,2\n",
    "mirrored.csv": b"Round 1 on 2026/01/13\nplayer,opponent,result\nA,B,win\nB,A,loss\nRound 2\nA,C,draw\n",
}
JUNK = [
    *(b"", b" ", b"\n", b"\0", b"\xff", b'"', b"<", b"&#0;", b"{", b"[", b",", b";", b"-", b"?", b"0", b"-1"),
    *(b"1e308", b"-1e308", b"nan", b"9" * 5000, b"0001-01-01T00:00+12:00", b"9999-12-31", b"\\ud800"),
    *("²".encode(), "٣".encode(), "½".encode()),
]


def damaged(data, chance):
    for _ in range(chance.randint(1, 3)):
        lines, words = data.splitlines(keepends=True), list(re.finditer(rb"[\w.]+", data))
        if not words:
            break
        at, word = chance.randrange(len(data)), chance.choice(words)
        row, other = chance.randrange(len(lines)), chance.choice(lines)
        data = chance.choice(
            [
                data[:at],
                data[:at] + chance.randbytes(1) + data[at + 1 :],
                data[:at] + chance.choice(JUNK) + data[at + chance.randrange(20) :],
                data[: word.start()] + chance.choice(JUNK) + data[word.end() :],
                data[: word.start()] + chance.choice(words)[0] + data[word.end() :],
                b"".join(lines[:row] + lines[row + 1 :]),
                b"".join([*lines[:row], other, *lines[row:]]),
            ]
        )
    return data


def repacked(change):
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(WORKBOOK)) as old,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return packed.getvalue()


def assert_answered(data):
    outcome = read(data)
    assert outcome.items
    for item in outcome.items:
        if isinstance(item, ParsedEvent):
            check(item.fields, item.kind, NOW)
        elif isinstance(item, RawEvent):
            parse(item.value, item.kind, NOW)
        elif isinstance(item, FileError):
            assert 0 < len(item.text) < 1000
            assert not re.search("unpack \\(|int\\(\\)|could not convert|Traceback", item.text)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_events_or_messages(name):
    chance = random.Random(name)
    for _ in range(60 if name.endswith("xlsx") else 300):
        assert_answered(damaged(SAMPLES[name], chance))


def test_a_workbook_with_a_damaged_part_gives_events_or_messages():
    chance = random.Random(1)
    for _ in range(60):
        assert_answered(repacked(lambda _, part: damaged(part, chance) if chance.random() < 0.25 else part))


@pytest.mark.parametrize("name", ["pairs.xml", "games.json", "games.xlsx", "cup.pgn.gz"])
def test_a_file_with_an_ending_is_incomplete_wherever_it_is_cut(name):
    data = SAMPLES[name]
    assert [size for size in range(0, len(data) - 1, 23) if not read(data[:size]).incomplete] == []


@pytest.mark.parametrize(
    ("text", "stop"),
    [
        (PBN, "Flo Gran"),
        (PBN, "Names"),
        (TRF, "001    3"),
        (TRF, "Lee, Ann"),
        (TRF, "3 b 1"),
        (PGN, '[Black "Cy'),
        (PGN, "Nc6 1/2"),
        (GAMES_CSV, ",0,3"),
        (TEXTS["sessions.csv"], "47.75"),
        (TEXTS["games.jsonl"], '"cy"'),
    ],
)
def test_a_text_that_stops_in_a_record_is_incomplete(text, stop):
    outcome = read(text[: text.index(stop)])
    assert outcome.incomplete


def test_a_gzip_bomb_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 100_000)
    outcome = read(gzip.compress(PGN.encode() + b" " * 5_000_000))
    assert "unpacks to over the limit of 500 times its size" in outcome.fault


@pytest.mark.parametrize(
    ("part", "limit"),
    [
        ("sheet1", "FREELY_UNPACKED_BYTES"),
        ("sheet1", "WORKBOOK_UNPACKED_BYTES"),
        ("styles", "WORKBOOK_TABLES_BYTES"),
    ],
)
def test_a_workbook_bomb_is_not_unpacked(part, limit, monkeypatch):
    bomb = repacked(lambda name, data: data + b" " * 8_000_000 * (part in name))
    monkeypatch.setattr(limits, limit, 100_000)
    assert "over the limit" in read(bomb).fault


def test_a_workbook_that_declares_entities_is_refused():
    declared = b'<!DOCTYPE worksheet [<!ENTITY a "B">]><worksheet'
    outcome = read(repacked(lambda _, part: part.replace(b"<worksheet", declared)))
    assert (outcome.events, "the workbook is damaged" in outcome.fault) == ([], True)


@pytest.mark.parametrize(
    ("limit", "value", "content"),
    [
        ("DOCUMENT_CHARS", 100, USEBIO),
        ("DOCUMENT_CHARS", 100, PBN),
        ("DOCUMENT_CHARS", 100, TRF),
        ("XML_DEPTH", 3, USEBIO),
        ("XML_ELEMENTS", 20, USEBIO),
        ("TABLES", 1, USEBIO),
        ("LINE_CHARS", 50, GAMES_CSV),
        ("LINE_CHARS", 60, TEXTS["games.jsonl"]),
        ("GROUPED_ROWS", 2, TEXTS["sessions.csv"]),
        ("SHEET_ROWS", 1, WORKBOOK),
        ("WORKBOOK_BYTES", 100, WORKBOOK),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isupper() else "",
)
def test_a_file_over_a_limit_is_told_the_limit(limit, value, content, monkeypatch):
    clean(content)
    monkeypatch.setattr(limits, limit, value)
    assert re.search(f"over the limit of .*{value}", read(content).faults[0])
