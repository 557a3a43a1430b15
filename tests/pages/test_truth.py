"""Where a figure alone would mislead, the page says why. Scripts are off throughout."""

import re

import pytest
from playwright.sync_api import expect

from tests.api.served import player
from tests.pages.browsing import address, cells, figures, game, match, names, session, three_tables

pytestmark = pytest.mark.needs("chromium")

PHONE = {"width": 360, "height": 700}


@pytest.fixture
def page(new_page):
    return new_page(java_script_enabled=False)


@pytest.mark.parametrize(
    ("correction", "why"),
    [
        ({"type": "void", "id": "g1"}, "a result or another change was voided"),
        ({"type": "exclude", "player": "bob"}, "a player was excluded"),
        (game("late", "ann", "di", day=1), "an earlier result was added, restored or corrected"),
        (game("g1", "ann", "bob", revision=1), "an earlier result was added, restored or corrected"),
    ],
)
def test_a_change_that_is_no_row_of_the_history_is_marked_as_a_correction(page, pool, correction, why):
    pool.send(game("g1", "ann", "bob", 0), game("g2", "ann", "cy", day=6))
    page.goto(address(pool))
    assert "*" not in page.inner_text("#board")
    pool.send(correction)
    page.goto(address(pool))
    expect(page.locator("#board tr[data-key=ann]").get_by_title(why)).to_be_visible()
    page.get_by_role("link", name="ann").first.click()
    expect(page.locator("[data-key=correction]")).to_contain_text(why)


def test_a_players_page_has_the_leaderboards_rank_and_the_official_one(page, pool):
    pool.send(player("new", 1900, played=1), player("top", 1700), player("ann", 1600))
    page.goto(address(pool, "player", id="ann"))
    assert (figures(page)["Rank"], figures(page)["Rank among official ratings"]) == ("3 of 3", "2 of 2")


def test_players_with_no_boards_left_come_last_and_take_no_rank(page, pool):
    old = session("old", ("gone1", "gone2", 60), ("gone3", "gone4", 40), played_at="2019-01-01")
    pool.send(old, session("s", ("a", "b", 60), ("c", "d", 40), ("e", "f", 50)), kind="sessions")
    page.goto(address(pool))
    whole = [row[:2] for row in cells(page.locator("#board"))]
    assert [rank for rank, _ in whole] == ["1", "1", "3", "3", "5", "5", "–", "–", "–", "–"]
    assert all(name.startswith("gone") for _, name in whole[6:])
    for offset in 2, 5, 8:
        page.goto(address(pool, limit=3, offset=offset))
        assert [row[:2] for row in cells(page.locator("#board"))] == whole[offset : offset + 3]
    page.goto(address(pool, "player", id="c"))
    assert figures(page)["Rank"] == "5 of 6"
    page.goto(address(pool, "player", id="gone1"))
    expect(page.locator(".notice")).to_contain_text("no boards recent enough to count, and so has no rank")


def test_on_a_phone_imps_have_their_percentage_beside_par(new_page, pool):
    pool.send(session("s", ("a", "b", 30.33), ("c", "d", -30.33), scoring="cross-imps"), kind="sessions")
    page = new_page(viewport=PHONE)
    page.goto(address(pool, "result", id="s"))
    assert cells(page.locator(".sheet"))[0][2:4] == ["+30.33 58.19%", "50.00%"]


def test_no_link_leads_to_a_missing_player(page, pool, api):
    pool.send(
        {"type": "pool", "hide_provisional": True},
        *(game("g", "voided", "hidden"), {"type": "void", "id": "g"}, game("g2", "hidden", "other")),
        *({"type": "void", "id": "early", "revision": 0}, game("early", "never", "rated")),
    )
    page.goto(address(pool, "results"))
    links = page.locator("#results a[href*=player]").evaluate_all("links => links.map(link => link.href)")
    assert len(set(links)) >= 3
    assert {api.get(link).status_code for link in links} == {200}
    page.get_by_role("link", name="hidden").first.click()
    expect(page.get_by_role("main")).to_contain_text("no official rating yet")


def test_a_club_is_offered_and_found_by_its_words_and_a_name_without_its_apostrophe(page, pool):
    pool.send(
        player("1", 1500, name="Pat O'Brien", club="North Leeds"), player("2", 1400, club="South Leeds")
    )
    page.goto(address(pool, club="leeds"))
    assert page.locator("#clubs option").count() == 2
    page.get_by_role("link", name="North Leeds").click()
    expect(names(page)).to_have_text(["Pat O'Brien"])
    for text in "obrien", "O’Bri", "brien pat":
        page.goto(address(pool, q=text))
        expect(names(page)).to_have_text(["Pat O'Brien"])


def test_settings_are_in_words(page, pool):
    pool.send({"type": "pool", "settings": {"k": [{"k": 40, "under_games": 10}, {"k": 20}]}})
    page.goto(address(pool))
    page.get_by_text("Settings").click()
    text = " ".join(page.inner_text(".settings").split())
    assert "K 40, under games 10 K 20" in text
    assert "Rounding no Round each change" in text


def test_the_wall_keeps_tonights_session_and_waits_for_its_first_board(page, pool):
    older = [three_tables(f"old{day}", day=day) for day in range(1, 11)]
    pool.send(three_tables("s", day=20, event="Tonight"), *older, kind="sessions")
    pool.send({"type": "tick", "at": "2026-03-01"}, kind="sessions")
    page.goto(address(pool, "wall"))
    expect(page.get_by_role("heading", level=1)).to_have_text("Tonight")

    pool.send(three_tables("next", 50, day=21, final=False), kind="sessions")
    page.reload()
    expect(page.locator(".tag")).to_have_text("Waiting for the first board")
    assert cells(page.locator(".sheet"))[0] == ["", "ann bob", "–"]


def test_a_match_has_its_own_page_and_a_row_in_each_players_history(page, pool):
    pool.send(player("cy", 1500, private=True), match("m", ["ann", "bob"], ["cy", "di"]))
    page.goto(address(pool, "results"))
    page.get_by_role("link", name="beat").click()
    assert cells(page.locator(".sheet")) == [
        ["1", "ann bob", "1516 1516", "+16.0 +16.0"],
        ["2", "Private player di", "– 1484", "– −16.0"],
    ]
    page.get_by_role("link", name="di").click()
    expect(page.locator(".changes summary")).to_have_text(
        "5 Jan 2026 2nd of 2 with Private player −16.0 1484"
    )
    expect(page.locator(".working")).to_contain_text("Against ann, bob.")
    expect(page.locator(".working")).to_contain_text("−16")


def test_a_listed_player_has_their_results_without_the_provisional_figures(page, pool):
    setup = {"type": "pool", "system": "fide", "hide_provisional": True}
    later = game("later", "ann", "bob", played_at="2026-02-03")
    pool.send(setup, player("ann", 2000), player("bob", 2000), game("g", "ann", "bob"))
    pool.send({"type": "publish", "until": "2026-02-01"}, later)
    page.goto(address(pool, "player", id="ann"))
    expect(page.locator(".big")).to_have_text("2010")
    expect(page.locator(".changes summary")).to_have_text(["3 Feb 2026 W bob", "5 Jan 2026 W bob"])
    assert "2019" not in page.content()


def test_the_history_leads_to_the_grade_through_a_faded_session_and_a_running_one(page, pool):
    def steps():
        return [
            float(text.replace("−", "-")) for text in page.locator(".changes summary .num").all_inner_texts()
        ]

    old = three_tables("old", event="Winter pairs", played_at="2023-01-20")
    pool.send(old, three_tables("s", 55), three_tables("now", 70, day=25, final=False), kind="sessions")
    pool.send({"type": "tick", "at": "2026-01-25"}, kind="sessions")
    page.goto(address(pool, "player", id="ann"))
    faded = page.locator("[data-key=faded]")
    expect(faded).to_contain_text("Faded: the session of 20 Jan 2023 (Winter pairs).")
    change, grade, _, earlier, *_ = steps()
    start, end = map(float, re.search(r"([\d.]+) − [\d.]+ = ([\d.]+)\.", faded.inner_text()).groups())
    assert (grade, start) == (float(page.inner_text(".big")), earlier)
    assert end + change == pytest.approx(grade, abs=0.011)

    pool.send(three_tables("now", 70, day=25, revision=1), kind="sessions")
    page.reload()
    assert steps()[:2] == [change, grade]
    expect(page.locator(".working").first).to_contain_text("Faded: the session of 20 Jan 2023")


def test_weng_lins_working_starts_from_the_rating_before(page, pool):
    pool.send({"type": "pool", "system": "weng-lin"}, game("g", "ann", "bob"), game("h", "ann", "cy", day=6))
    now, before = (round(row["grade"], 2) for row in pool.items("/players/ann/history"))
    page.goto(address(pool, "player", id="ann"))
    lines = page.locator(".working").first.locator("p").all_inner_texts()
    assert re.fullmatch(rf"The rating before was .* = {before:g}\.", lines[0])
    assert any(re.fullmatch(rf"{before:g} \+ .* = {now:g}\.", line) for line in lines)
