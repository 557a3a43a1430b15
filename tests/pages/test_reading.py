"""What each page says. Scripts are off throughout."""

import pytest
from playwright.sync_api import expect

from tests.api.served import player
from tests.pages.browsing import address, cells, figures, game, names, three_tables

pytestmark = pytest.mark.needs("chromium")


@pytest.fixture
def page(new_page):
    return new_page(java_script_enabled=False)


def test_a_leaderboard_is_paged_searched_and_filtered(page, pool):
    members = [player(f"p{n:02}", 2000 - n, club="North" if n % 20 else "South") for n in range(60)]
    pool.send(*members, player("new", 2100, played=1, name="Zoë New"))
    page.goto(address(pool))
    expect(names(page).first).to_have_text("Zoë New")
    page.get_by_role("link", name="Official").click()
    page.get_by_role("link", name="Next").click()
    expect(names(page)).to_have_text([f"p{n}" for n in range(50, 60)])
    expect(page.get_by_label("Pages")).to_contain_text("51 to 60 of 60")

    page.get_by_text("Filters").click()
    page.get_by_label("Club").fill("sou")
    page.get_by_label("Highest rating").fill("1990")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#board .rank")).to_have_text(["21", "41"])
    expect(page.locator("#board footer")).to_have_text(
        "2 players found. Ranks are among all 60 official ratings."
    )

    page.get_by_label("Find a player").fill("zoe")
    page.get_by_role("button", name="Search").click()
    expect(page.get_by_role("heading", name="Nobody matches")).to_be_visible()
    page.get_by_role("link", name="Everyone").click()
    expect(names(page)).to_have_text(["Zoë New"])


def test_a_players_page_has_a_chart_progress_and_the_working_of_each_change(page, pool):
    pool.send(game("g1", "ann", "bob"), game("g2", "cy", "ann", 0.5, day=9))
    page.goto(address(pool, "player", id="ann"))

    assert figures(page) == {"Rank": "1 of 3", "Games": "2", "Peak": "1516", "Last played": "9 Jan 2026"}
    expect(
        page.get_by_role("img", name="Rating from 1500 on 5 Jan 2026 to 1515 on 9 Jan 2026")
    ).to_be_visible()
    assert page.locator("progress").evaluate("bar => [bar.value, bar.max]") == [2, 20]
    expect(page.locator(".changes summary")).to_have_text(
        ["9 Jan 2026 D cy −0.7 1515", "5 Jan 2026 W bob +16.0 1516"]
    )
    page.locator(".changes summary").last.click()
    expect(page.get_by_text("32 × (1 − 0.5) = +16")).to_be_visible()


def test_a_newcomer_sees_how_far_a_first_fide_rating_is(page, pool):
    games = game("g1", "new", "ann", 0.5), game("g2", "new", "ann"), game("g3", "new", "other")
    pool.send({"type": "pool", "system": "fide"}, player("ann", 1900), *games)
    page.goto(address(pool, "player", id="new"))
    expect(page.locator(".notice")).to_contain_text("It has 2 of the 5 games that it needs. Not all")


def test_a_merged_id_leads_to_the_player_who_holds_its_results(page, pool):
    pool.send(game("g1", "ann2", "bob"), {"type": "merge", "id": "m", "player": "ann2", "into": "ann"})
    page.goto(address(pool, "result", id="g1"))
    expect(page.locator(".duel")).to_contain_text("1500 → 1516")
    page.get_by_role("link", name="ann2").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("ann")


def test_a_session_shows_each_pairs_score_par_and_change_and_its_earlier_revisions(page, pool):
    pool.send(player("ann", 58, played=2000), three_tables("s", 45), kind="sessions")
    pool.send(three_tables("s", 60, revision=1), kind="sessions")
    ann, bob = (pool.get(f"/players/{id_}/history")["items"][0] for id_ in ("ann", "bob"))
    grades = " ".join(f"{one['grade']:.2f}" for one in (ann, bob))
    changes = " ".join(f"{one['grade'] - one['previous']:+.2f}" for one in (ann, bob))

    page.goto(address(pool, "result", id="s"))
    sheet = cells(page.locator(".sheet").first)
    assert sheet[0] == ["1", "ann bob", "24", "60.00%", "54.00%", "+6.00", "", grades, changes]
    assert [line[0] for line in sheet] == ["1", "2", "2", "2", "2", "6"]
    page.get_by_text("Revision 0").click()
    assert cells(page.locator(".changes .sheet"))[-1] == ["6", "ann bob", "24", "45.00%"]

    page.get_by_role("link", name="ann").first.click()
    assert figures(page)["Band"] == ann["details"]["band"]
    assert cells(page.locator("section", has_text="Partnerships"))[0][:2] == ["bob", "24"]


def test_a_result_that_moved_nobody_says_why(page, pool):
    pool.send(
        game("fixed", "ann", "bob"),
        game("fixed", "ann", "bob", 0, revision=1),
        {"type": "void", "id": "fixed", "reason": "engine use"},
        game("friendly", "ann", "bob", rated=False, reason="a friendly"),
        game("bad", "ann", "ann"),
    )
    for id_, words in [
        ("friendly", "unrated, and moves no rating. It was sent as unrated."),
        ("bad", "shown only with a token"),
    ]:
        page.goto(address(pool, "result", id=id_))
        expect(page.locator(".notice")).to_contain_text(words)
    page.goto(address(pool, "result", id="fixed"))
    expect(page.locator(".notice")).to_have_text(
        "This result is voided, and moves no rating. The reason is shown only with a token."
    )
    expect(page.locator(".was")).to_have_text("Revision 0 said ann 1–0 bob, 5 Jan 2026")


def test_a_list_keeps_its_editions_and_shows_their_differences(page, pool):
    publish = {"type": "publish", "until": "2026-02-01"}
    pool.send(*(player(id_, 1500) for id_ in ("ann", "bob", "cy")), game("g", "ann", "bob"), publish)
    pool.send(game("g", "ann", "bob", 0, revision=1), publish)
    page.goto(address(pool, "lists"))
    assert cells(page.locator("#lists")) == [
        ["1 Feb 2026", "2", "3", "Changes"],
        ["1 Feb 2026", "1", "3", "–"],
    ]

    page.get_by_role("link", name="1 Feb 2026").first.click()
    assert cells(page.locator("#differences")) == [
        ["ann", "1516", "1484", "−32.0"],
        ["bob", "1484", "1516", "+32.0"],
    ]
    page.get_by_label("Find a player").fill("an")
    page.get_by_role("button", name="Search").click()
    assert cells(page.locator(".board")) == [["3", "ann", "1484", "101"]]
    page.get_by_role("link", name="Edition 1").click()
    expect(page.locator(".board tbody th")).to_have_text(["ann", "cy", "bob"])
    expect(page.locator(".notice")).to_contain_text("A later edition replaces this one")
