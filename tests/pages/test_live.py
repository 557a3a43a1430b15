"""Open pages follow what is sent to Kafka."""

import pytest
from playwright.sync_api import expect

from tests.pages.browsing import address, cells, game, names, session, three_tables

pytestmark = pytest.mark.needs("chromium")


def test_a_result_moves_the_open_leaderboard_and_disturbs_neither_focus_nor_typing(page, pool):
    pool.send(game("g1", "ann", "bob"))
    with page.expect_response(lambda response: response.request.resource_type == "fetch"):
        page.goto(address(pool))  # The page looks once more when its stream has opened.
    page.get_by_label("Find a player").fill("half a na")
    names(page).first.focus()
    # With the page's own look every 15 seconds out of the way, only the stream can move it.
    page.evaluate("() => { const set = setTimeout; setTimeout = (f, ms) => set(f, ms < 15000 ? ms : 1e9); }")

    pool.send(game("g2", "cy", "ann", day=6))

    expect(names(page)).to_have_text(["cy", "ann", "bob"])
    assert cells(page.locator("#board"))[0] == ["1", "cy", "1517 ?", "+16.7", "1", "6 Jan 2026"]
    expect(names(page).nth(1)).to_be_focused()
    expect(page.get_by_label("Find a player")).to_have_value("half a na")

    pool.send({"type": "void", "id": "g2"})
    expect(names(page)).to_have_text(["ann", "bob"])


def test_an_open_page_follows_its_player_out_of_the_pool_and_back_and_so_does_the_wall(page, pool):
    pool.send(game("g1", "ann", "bob"), game("g2", "cy", "di"))
    page.goto(address(pool, "player", id="ann"))
    pool.send({"type": "void", "id": "g1", "revision": 0})
    expect(page.get_by_role("main")).to_contain_text("This player has no rating")
    assert "ann" not in page.request.get(address(pool, "wall")).text().split("<main")[1]
    pool.send(game("g3", "ann", "bob", 0))
    expect(page.locator(".big")).to_have_text("1484")


def test_a_paused_page_stays_as_it_is_until_it_is_resumed(page, pool):
    pool.send(game("g1", "ann", "bob"))
    page.clock.install()
    page.goto(address(pool))
    page.get_by_role("button", name="Live").click()
    pool.send(game("g2", "cy", "ann", day=6))
    page.clock.run_for(60_000)
    page.request.get(address(pool))
    expect(names(page)).to_have_text(["ann", "bob"])

    page.get_by_role("button", name="Paused").click()
    expect(names(page)).to_have_text(["cy", "ann", "bob"])


def test_a_page_says_when_it_has_lost_the_line_and_then_catches_up(page, pool):
    pool.send(game("g1", "ann", "bob"))
    page.goto(address(pool, "player", id="ann"))
    page.context.set_offline(True)
    pool.send(game("g2", "ann", "cy", day=6))
    expect(page.locator("#live")).to_have_text("Reconnecting")

    page.context.set_offline(False)
    expect(page.locator(".big")).to_have_text("1531")
    expect(page.locator("#live")).to_have_text("Live")


def test_the_wall_follows_tonights_session_from_its_first_boards_to_its_end(page, pool):
    pool.send(
        three_tables("old", event="Left open", final=False, day=1) | {"exempt": ["ann"]}, kind="sessions"
    )
    pool.send(three_tables("last", event="Last night", day=5), kind="sessions")
    page.goto(address(pool, "wall"))
    expect(page.get_by_role("heading", level=1)).to_have_text("Last night")

    pool.send(three_tables("s", 30, event="Tonight", final=False, boards=6), kind="sessions")
    expect(page.get_by_role("heading", level=1)).to_have_text("Tonight")
    expect(page.locator(".tag")).to_have_text("In play · 6 boards")
    expect(page.locator(".leader th")).to_have_text("cy di")

    pool.send(three_tables("s", 70, event="Tonight", revision=1), kind="sessions")
    expect(page.locator(".tag")).to_have_text("Final")
    expect(page.locator(".leader th")).to_have_text("ann bob")


def test_a_running_sessions_change_is_measured_from_its_start(page, pool):
    first, second = (three_tables("s", top, final=False, revision=n) for n, top in enumerate((70, 60)))
    pool.send(first, kind="sessions")
    pool.send(second, kind="sessions")
    change = f"+{pool.get('/players/ann')['grade'] - 50:.2f}"

    page.goto(address(pool, "wall"))
    assert cells(page.locator(".sheet"))[0] == ["1", "ann bob", "60.00%", "50.00%", f"{change} {change}"]
    page.goto(address(pool, q="ann"))
    assert change in cells(page.locator("#board"))[0]


def test_another_site_can_frame_the_embedded_leaderboard_and_no_ordinary_page(
    new_page, pool, api, other_site
):
    pool.send(game("g1", "ann", "bob"))
    page = new_page(color_scheme="dark")
    page.goto(other_site(f"<iframe src='{api.base_url}{address(pool, 'embed', limit=2)}'></iframe>"))
    frame = page.frame_locator("iframe")
    expect(frame.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")

    pool.send(game("g2", "cy", "ann", day=6))
    expect(names(frame)).to_have_text(["cy", "ann"])
    frame.get_by_role("link", name="cy").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("cy")

    assert "frame-ancestors 'none'" in api.get(address(pool)).headers["content-security-policy"]


def test_a_wall_that_waits_for_its_pool_outlives_the_server_going_away(page, pool):
    page.clock.install()
    assert page.goto(address(pool, "wall")).status == 404
    page.context.set_offline(True)
    with page.expect_event("requestfailed"):
        page.clock.run_for(6_000)
    page.context.set_offline(False)
    pool.send(three_tables("s", event="Tonight"), kind="sessions")
    page.clock.run_for(6_000)
    expect(page.get_by_role("heading", level=1)).to_have_text("Tonight")


def test_the_wall_keeps_its_headings_when_it_scrolls(new_page, pool):
    pool.send(session("s", *((f"a{n}", f"b{n}", 30 + n) for n in range(40))), kind="sessions")
    page = new_page(viewport={"width": 1280, "height": 600})
    page.goto(address(pool, "wall"))
    assert page.locator(".sheets").evaluate("sheets => (sheets.scrollTop = 1e6, sheets.scrollTop)") > 100
    expect(page.get_by_role("columnheader", name="Score").first).to_be_in_viewport()
