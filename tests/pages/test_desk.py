"""A grading officer's work from the browser."""

import csv
import io
import re

import pytest
from playwright.sync_api import expect

from tests.api.served import TRUSTED, bearer, player
from tests.pages.browsing import address, cells, game, sign_in, three_tables
from tests.pages.test_uploading import GAMES, confirm, preview
from tests.support.service import eventually

pytestmark = [pytest.mark.needs("chromium"), pytest.mark.real_kafka]


def grades(pool):
    return {row["player"]: round(row["grade"]) for row in pool.items("/leaderboard", TRUSTED, status="all")}


def see_and_confirm(page, button="See what it will do"):
    """Gives the preview's moves."""
    page.get_by_role("button", name=button).first.click()
    page.get_by_role("button", name="Confirm").wait_for()
    moves = cells(page.locator(".moves"))
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("status")).to_have_text("The change is made.")
    return moves


def test_an_officer_makes_a_pool_sets_it_up_and_gives_a_scorer_a_token(new_page, pool, new_token):
    officer, scorer = new_page(java_script_enabled=False), new_page()
    sign_in(officer, new_token("officer", pool, name=f"officer {pool.name}"))
    officer.get_by_role("link", name="New pool").click()
    officer.get_by_label("Name").fill(pool.name)
    officer.get_by_label("Title").fill("<b>North</b>")
    see_and_confirm(officer)
    assert officer.goto(address(pool, "desk/setup")).ok, officer.get_by_role("main").inner_text()
    officer.get_by_text("Settings of Elo").click()
    officer.locator("[name='setting.k']").fill("20")
    officer.get_by_label("Hide the pool").check()
    see_and_confirm(officer)
    summary = pool.get("", TRUSTED)
    assert (summary["title"], summary["hidden"], summary["settings"]["k"]) == ("<b>North</b>", True, 20)

    officer.get_by_role("link", name="Tokens").click()
    officer.get_by_label("Name").fill(f"scorer {pool.name}")
    officer.get_by_label(pool.name, exact=True).check()
    officer.get_by_role("button", name="Make the token").click()
    sign_in(scorer, officer.locator(".secret").input_value())
    preview(scorer, pool.name, GAMES)
    confirm(scorer)
    assert scorer.goto(address(pool, "desk/merge")).status == scorer.goto("/tokens").status == 403
    assert scorer.goto("/rejected?pool=elsewhere").status == 403

    officer.get_by_text("Revoke…").click()
    officer.get_by_role("button", name="Revoke for good").click()
    pool.service.drain()
    eventually(lambda: scorer.goto(address(pool)).status != 200, "the revoked token's sign-in to end")
    expect(scorer.get_by_role("link", name="Sign in")).to_be_visible()

    officer.goto(address(pool, "log"))
    expect(officer.locator(".log li").first).to_contain_text(
        re.compile(f"Added 2 games.*scorer {pool.name} · round.csv", re.S)
    )
    assert [move[3] for move in see_and_confirm(officer, "Undo")] == ["Gone"] * 4
    assert grades(pool) == {}


def test_each_change_shows_who_moves_and_can_be_taken_back(page, pool):
    names = [
        {"type": "player", "player": id_, "name": name} for id_, name in (("1", "Ann Lee"), ("7", "Lee, Ann"))
    ]
    pool.send(game("g1", "1", "bob"), game("g2", "7", "cy"), game("g3", "1", "di", day=6), *names)
    before = grades(pool)
    sign_in(page)
    page.goto(address(pool, "result", id="g1"))
    page.get_by_role("link", name="Void this result").click()
    assert see_and_confirm(page)[0] == ["bob", "1484", "–", "Gone"]
    page.goto(address(pool, "result", id="g1"))
    page.get_by_role("link", name="Restore this result").click()
    see_and_confirm(page)
    assert grades(pool) == before

    page.goto(address(pool, "duplicates"))
    assert see_and_confirm(page, "Merge")[0] == ["Lee, Ann", "1516", "–", "Gone"]
    see_and_confirm(page, "Undo")
    page.goto(address(pool, "player", id="cy"))
    page.get_by_role("link", name="Exclude").click()
    assert len(see_and_confirm(page)) == 2
    see_and_confirm(page, "Undo")
    assert grades(pool) == before

    page.goto(address(pool, "player", id="1"))
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Club").fill("North")
    assert see_and_confirm(page) == []
    assert [pool.get("/players/1")[field] for field in ("name", "club")] == ["Ann Lee", "North"]
    page.goto(address(pool, "desk/merge", player="1", into="bob"))
    page.get_by_role("button", name="See what it will do").click()
    expect(page.get_by_role("alert")).to_contain_text("played each other in game g1")
    page.goto(address(pool, "desk/publish", until="2026-02-01"))
    see_and_confirm(page)
    assert len(pool.items("/lists")) == 1


def test_the_clubs_sheets_leave_private_players_out_and_download(page, pool, new_token, api):
    pool.send(three_tables("s1"), three_tables("s2", top=70, day=20), kind="sessions")
    pool.send({"type": "player", "player": "bob", "private": True}, player("=cy", 50), kind="sessions")
    sign_in(page, new_token("reader", pool))
    page.goto(address(pool, "improved", first="2026-01-10"))
    improved = cells(page.locator("table"))
    assert [improved[0][1], improved[0][2], len(improved)] == ["ann", "24", 11]
    assert float(improved[0][4]) == pytest.approx(pool.get("/players/ann")["grade"], abs=0.01)

    page.goto(address(pool, "handicaps"))
    with page.expect_download() as download:
        page.get_by_role("button", name="Download as CSV").click()
    rows = {row["player"]: row for row in csv.DictReader(io.StringIO(download.value.path().read_text()))}
    assert float(rows["ann"]["handicap"]) == pytest.approx(50 - float(rows["ann"]["grade"]), abs=0.01)
    assert ("'=cy" in rows, "bob" in rows) == (True, False)
    assert "bob" in page.request.get(address(pool, "download", format="csv")).text()
    assert page.request.get(address(pool, "download")).body().startswith(b"PK")
    assert (
        api.get(f"{pool.path}/export", headers=bearer(new_token("reader", name=pool.name))).status_code == 200
    )
    assert api.get(address(pool, "download")).status_code == 303


def test_an_officer_refunds_a_cheats_victim_and_undoes_it(page, pool, new_token):
    pool.send(game("g1", "eve", "ann"), player("ann", 1700, effective_at="2026-03-01"))
    sign_in(page, new_token("officer", pool))
    page.goto(address(pool, "desk/exclude", player="eve"))
    page.get_by_label("Refund the victims").check()
    assert ["ann", "1700", "1716"] in [row[:3] for row in see_and_confirm(page)]
    assert grades(pool) == {"ann": 1716}
    see_and_confirm(page, "Undo")
    assert grades(pool) == {"ann": 1700, "eve": 1516}
