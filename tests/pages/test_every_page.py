"""What holds on every page: names stay text, privacy, a phone's width, the keyboard, and errors."""

from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from gradewire.events.times import format_date, parse_time
from gradewire.ops.local.process import free_port
from gradewire.systems import SYSTEMS, make_system, system_type
from tests.api.served import player, served
from tests.pages.browsing import address, game, names, session, sign_in, three_tables
from tests.support.service import made_up_games

pytestmark = pytest.mark.needs("chromium")

MARKUP = "\"'><img src=x onerror=alert(1)></title>{{7*7}}"
ODD_IDS = ["..", "a/b?c=%2F&d#e", " +\u202e☃\n", "W" * 256, MARKUP]
PUBLISH = {"type": "publish", "until": "2026-07-01"}


def pages_of(pool, player_id, result_id):
    plain = [
        address(pool, page) for page in ("", "results", "lists", "list", "health", "share", "wall", "embed")
    ]
    return [*plain, address(pool, "player", id=player_id), address(pool, "result", id=result_id)]


def test_names_stay_text_and_no_page_outgrows_a_phone_or_asks_another_host(new_page, new_pool, api):
    chess, bridge = new_pool(), new_pool()
    people = [player(id_, 55, played=2000, club=id_) for id_ in ODD_IDS]
    opening = [{"type": "pool", "title": MARKUP + "W" * 200}, *people]
    games = [game(id_, id_, "ann", event=id_) for id_ in ODD_IDS]
    pairs = [(id_, f"x{n}", 48 + n) for n, id_ in enumerate(ODD_IDS)]
    chess.send(*opening, *games, PUBLISH)
    bridge.send(*opening, session("s", *pairs, ("y", "z", 50), event=ODD_IDS[3]), PUBLISH, kind="sessions")
    page = new_page(viewport={"width": 340, "height": 700})
    hosts = set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).netloc))

    for path in ["/", *pages_of(chess, MARKUP, ODD_IDS[3]), *pages_of(bridge, ODD_IDS[3], "s")]:
        assert page.goto(path).status == 200, path
        seen = page.evaluate("[document.querySelectorAll('[onerror]').length, document.body.scrollWidth]")
        assert seen == [0, 340], path
        assert MARKUP in page.text_content("body"), path
    assert hosts == {api.base_url.netloc.decode()}

    page.goto(address(chess, status="official"))
    for link in names(page).evaluate_all("links => links.map(link => [link.href, link.textContent])"):
        page.goto(link[0])
        assert page.text_content("h1") == link[1]
        page.get_by_role("link", name="See the game").click()
        expect(page.locator(".facts dd")).to_have_text([link[1]])


def test_a_private_player_shows_only_after_signing_in_and_never_on_the_wall(page, new_pool, api):
    chess, bridge = new_pool(), new_pool()
    people = [player("bob", 55, played=2000), player("id-7", 60, played=2000, name="Shy", private=True)]
    chess.send(*people, game("r", "id-7", "bob"), PUBLISH, game("r", "id-7", "bob", 0, revision=1), PUBLISH)
    tables = three_tables("r")
    tables["pairs"][0]["players"][0] = "id-7"
    bridge.send(*people, tables, tables | {"revision": 1, "event": "Again"}, PUBLISH, kind="sessions")
    sign_in(page)

    for pool in chess, bridge:
        paths = [*pages_of(pool, "bob", "r"), address(pool, q="sh")]
        for path in ["/", *paths]:
            html = api.get(path).raise_for_status().text
            assert ("Shy" in html, "id-7" in html) == (False, False), path
        assert api.get(address(pool, "player", id="id-7")).status_code == 404
        shown = {path for path in paths if "Shy" in page.request.get(path).text()}
        assert shown >= {address(pool), address(pool, "result", id="r"), address(pool, "player", id="bob")}
        assert shown.isdisjoint({address(pool, "wall"), address(pool, "embed")})


def test_a_pool_can_hide_its_provisional_grades_or_itself_even_from_an_open_page(page, pool, api):
    pool.send({"type": "pool", "hide_provisional": True}, player("ann", 1600), game("g", "ann", "bob"))
    for path in pages_of(pool, "ann", "g"):
        assert "1488" not in api.get(path).text, path  # The newcomer's grade.
    page.clock.install()
    page.goto(address(pool))
    expect(names(page)).to_have_text(["ann"])

    pool.send({"type": "pool", "hidden": True})
    page.clock.run_for(20_000)
    expect(page.get_by_role("heading", level=1)).to_have_text("There is nothing here")
    assert {api.get(path).status_code for path in pages_of(pool, "ann", "g")} == {404}
    assert pool.name not in api.get("/", params={"after": pool.name[:-1]}).text


@pytest.mark.parametrize("system", SYSTEMS)
def test_every_system_has_every_page(pool, api, system):
    kind = system_type(system).kind
    results = (
        [game("r", "ann", "bob"), game("r2", "ann", "cy", 0)] if kind == "games" else [three_tables("r")]
    )
    start = player("bob", 150 if system == "ecf" else 2200 if kind == "games" else 55)
    calendar = make_system(system, {}).calendar
    publish = (
        PUBLISH | {"until": format_date(calendar.end_after(parse_time("2026-01-05")))}
        if calendar
        else PUBLISH
    )
    pool.send({"type": "pool", "system": system}, start, *results, publish, kind=kind)
    for path in [*pages_of(pool, "ann", "r"), address(pool, "player", id="bob")]:
        assert api.get(path).status_code == 200, path


def test_the_keyboard_reaches_a_players_working_from_the_top_of_the_leaderboard(new_page, pool):
    pool.send(game("g1", "ann", "bob"), game("g2", "ann", "cy", day=6))
    page = new_page(color_scheme="dark")

    def tab_to(target):
        target.wait_for()
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.evaluate("node => node === document.activeElement"):
                assert target.evaluate("node => getComputedStyle(node).outlineStyle") == "solid"
                return page.keyboard.press("Enter")
        raise AssertionError(f"Tab never reaches {target}")

    page.goto(address(pool))
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 20, 19)")
    tab_to(page.get_by_role("link", name="Skip to the content"))
    expect(page.get_by_role("main")).to_be_focused()
    tab_to(names(page).first)
    tab_to(page.locator(".changes summary", has_text="bob"))
    expect(page.get_by_text("= +16")).to_be_visible()


def test_the_health_page_has_its_verdict_and_plots(page, pool):
    pool.send(*made_up_games(300, [pool.name], players=30))
    page.goto(address(pool, "health"))
    expect(page.locator(".health-verdict")).to_have_text(pool.get("/health")["findings"][0])
    expect(page.get_by_role("img", name="Players at each grade")).to_be_visible()


def test_an_empty_pool_and_a_wrong_address_get_a_page_that_says_so(pool, api):
    pool.send({"type": "pool", "system": "ngs"}, kind="sessions")
    for path, status, words in [
        (address(pool), 200, "No grades yet"),
        (address(pool, "results"), 200, "No results here"),
        (address(pool, "lists"), 200, "No list has been published"),
        (address(pool, "wall"), 200, "Waiting for the first scores"),
        (address(pool, "player", id="\0"), 404, "Back to the pool"),
        (address(pool, "result"), 422, "“id”"),
        (address(pool, min_grade="nan"), 422, "“min_grade”"),
        (address(pool, "list", until="soon"), 422, "ISO 8601"),
        ("/pools/none/wall", 404, "tries again"),
        ("/nowhere", 404, "No page has this address"),
    ]:
        answer = api.get(path)
        assert (answer.status_code, words in answer.text) == (status, True), path
        assert api.head(path).status_code == status, path
        assert answer.headers["content-security-policy"].startswith("default-src 'none'")


def test_with_redis_away_a_page_tries_again_and_without_a_token_nobody_signs_in(settings):
    port = free_port()
    with served(replace(settings, redis=f"redis://127.0.0.1:{port}", token=None)) as api:
        answer = api.get("/")
        assert (answer.status_code, 'http-equiv="refresh"' in answer.text) == (503, True)
        assert f":{port}" not in answer.text
        answer = api.post("/sign-in", data={"token": ""})
        assert (answer.status_code, "Signing in is off" in answer.text) == (403, True)
        assert api.post("/sign-in", data={"token": "x" * 200_001}).status_code == 413
