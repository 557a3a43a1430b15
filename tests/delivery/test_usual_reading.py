"""What a pool remembers of how to read its sheets."""

import json

from gradewire.ingest.delivery import upload
from gradewire.ingest.delivery.upload import Upload, UploadedFile, deliver_upload
from tests.delivery.club import sheet

HEADINGS = "date,heim,gast,ausgang"


def test_a_layout_is_asked_about_once(club):
    club.send(sheet("6 Kit Lou 2:0", headings=HEADINGS))
    club.answer()
    assert club.send(sheet("7 Kit Lou 2:0", headings=HEADINGS.upper().replace("DATE", "date"))) == {
        "rated": 1
    }
    assert club.send(sheet("8 Kit Lou 2:0 x", headings=f"{HEADINGS},ort")) == {"refused": 1}


def test_a_new_mapping_replaces_the_remembered_one_unless_its_file_is_refused(club):
    def mapping(**columns):
        return json.dumps({"columns": {"score": "ausgang", **columns}})

    club.send(sheet("6 Kit Lou 2:0", headings=HEADINGS), mapping=mapping(player_a="heim", player_b="gast"))
    club.send(sheet("7 Max Ned 2:0", headings=HEADINGS), mapping=mapping(player_a="gast", player_b="heim"))
    club.send(sheet("8 Max Ned 2:0", headings=HEADINGS), mapping=mapping(player_a="ort"))
    club.send(sheet("9 Oz Pia 2:0", headings=HEADINGS))
    assert [game.a for game in club.results] == ["Kit", "Ned", "Pia"]


def test_a_stored_mapping_that_makes_no_sense_is_passed_over(club):
    club.send(sheet("6 Kit Lou 1-0"))
    club.tell({"type": "pool", "mappings": {club.report.files[0].reading.sheet.headings_key: "[1"}})
    assert club.send(sheet("7 Kit Lou 1-0")) == {"rated": 1}


def test_an_upload_is_parsed_once_and_a_rehearsal_leaves_its_events_as_they_were(club, monkeypatch):
    parses, read_bytes = [], upload.read_bytes
    monkeypatch.setattr(upload, "read_bytes", lambda *file: parses.append(1) or read_bytes(*file))
    file, other = UploadedFile(sheet("6 Kit Lou 1-0").encode(), Upload(pool="p"), club.service), type(club)()
    other.send(sheet("5 KIT LOU 1-0"))
    deliver_upload(file, other.service)
    deliver_upload(file, club.service)
    assert (len(parses), list(club.grades)) == (1, ["Kit", "Lou"])
