"""A sheet's ids are hashes of dates and names, so the public must not be able to test a guess against one."""

import re
from html import unescape

import pytest

from tests.api.served import TRUSTED
from tests.api.test_rights import upload
from tests.support.rig import game

SHEET = """date,white,black,result
2026-01-05,Ann,Bob,1-0
2026-01-06,Ann,Zelda Quixote,1-0
2026-01-07,Bob,Zelda Quixote,0-1
2026-02-20,Zelda Quixote,Bob,1-0
"""
HIDING = {"private": {"type": "player", "private": True}, "erased": {"type": "erase"}}


@pytest.fixture(scope="module", params=HIDING)
def club(new_pool, request):
    """Its `ids` are in the sheet's order. The third game is voided."""
    pool = new_pool()
    pool.send({"type": "pool", "monthly_lists": True, "settings": {"official_games": 1}})
    upload(pool, TRUSTED, SHEET).raise_for_status()
    results = pool.items("/results", TRUSTED)[::-1]
    pool.ids, first = [one["id"] for one in results], results[1]["result"]
    pool.ann, pool.secrets = first["player_a"], [*pool.ids[1:], first["source"], "quixote"]
    pool.send({"type": "void", "id": pool.ids[2]}, HIDING[request.param] | {"player": first["player_b"]})
    return pool


def test_no_route_stream_or_page_shows_the_public_such_an_id(club):
    paths = ["", "/leaderboard", "/players?q=ann", "/results", "/lists", "/lists/latest"]
    paths += [f"/players/{club.ann}{more}" for more in ("", "/history", "/history?explain=true")]
    seen = [club.api.get(club.path + path).raise_for_status().text for path in paths]
    with club.stream(snapshot=True) as stream:
        seen += [str(event) for event in stream.opening()]
    pages = [f"/pools/{club.name}{more}" for more in ("", "/wall")]
    for page in pages:
        seen.append(club.api.get(page, follow_redirects=True).raise_for_status().text)
        links = (unescape(link) for link in re.findall(rf'href="(/pools/{club.name}[^"#]*)"', seen[-1]))
        pages += [link for link in dict.fromkeys(links) if link not in pages]
    assert len(pages) > 10
    assert [secret for secret in club.secrets if secret in " ".join(seen).lower()] == []


def test_a_right_guess_is_answered_as_a_wrong_one_is(club):
    right, wrong = club.ask(f"/results/{club.ids[1]}"), club.ask(f"/results/{'0' * 16}")
    assert (right.status_code, right.text.replace(club.ids[1], "0" * 16)) == (404, wrong.text)
    assert club.get(f"/results/{club.ids[1]}", TRUSTED)["status"] == "rated"


def test_a_stand_in_leads_to_the_result_and_other_ids_stay_public(club):
    withheld, public = club.items(f"/players/{club.ann}/history")
    assert public["cause"]["id"] == club.ids[0]
    assert club.get(f"/results/{withheld['cause']['id']}")["result"]["played_at"].startswith("2026-01-06")


def test_a_live_update_carries_the_stand_in(pool):
    pool.send({"type": "player", "player": "zed", "private": True})
    with pool.stream() as stream:
        stream.opening()
        pool.send(game("0123456789abcdef", "ann", "zed", source="file-0123456789abcdef"))
        assert stream.until(lambda data: data["player"] == "ann")[-1].data["cause"]["id"] == "withheld-1"


def test_a_sites_own_id_is_shown_though_it_looks_like_a_hash(pool):
    pool.send({"type": "player", "player": "zed", "private": True}, game("0123456789abcdef", "ann", "zed"))
    assert pool.get("/players/ann")["cause"]["id"] == "0123456789abcdef"


@pytest.mark.parametrize(
    "event",
    [
        game("0123456789abcdef@0a1b2c", "ann", "zed", source="more.csv"),
        {"type": "adjust", "id": "refund-0123456789abcdef-1", "player": "ann", "by": 5, "at": "2026-02-01"},
    ],
)
def test_an_id_that_was_made_from_a_hashed_id_is_withheld_too(pool, event):
    pool.send({"type": "player", "player": "zed", "private": True}, game("g", "ann", "bob"), event)
    assert pool.get("/players/ann")["cause"]["id"] == "withheld-2"
