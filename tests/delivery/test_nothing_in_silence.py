"""What a sender is told about fields and flags that would not do what they seem to."""

import json

import pytest

from gradewire.ingest.delivery.deliver import deliver
from gradewire.ingest.delivery.pools import UnsuitableSystemError
from gradewire.ingest.delivery.upload import Upload
from gradewire.ingest.formats.reading import read_bytes
from tests.delivery.club import Club
from tests.support.rig import game


@pytest.mark.parametrize("asked", [{"settings": '{"k": 60}'}, {"system": "glicko2"}])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("live.jsonl", json.dumps(game("g2", "ann", "bob", pool="p"))),
        ("live.csv", "pool,date,white,black,result\np,2026-01-05,ann,bob,1-0\n"),
    ],
)
def test_settings_for_one_pool_do_not_reach_the_pool_inside_the_file(name, text, asked):
    club, upload = Club(), Upload(pool="shadow", **asked)
    club.tell(game("g1", "ann", "bob"))
    with pytest.raises(
        UnsuitableSystemError, match="are for pool shadow, but the file sends its events to pool p"
    ):
        deliver([read_bytes(name, text.encode(), upload.read_options())], club.service, upload.send_options())
    assert club.grades == {"ann": (1516, 1), "bob": (1484, 1)}


def test_a_files_extra_fields_are_named_once():
    club = Club()
    lines = (json.dumps(game(f"g{n}", "ann", "bob", server="eu")) for n in range(3))
    assert club.send("\n".join(lines), name="games.jsonl")["rated"] == 3
    assert club.warning.reason.endswith("have no effect: server")
