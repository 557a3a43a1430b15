"""A player or an officer finds what they came for, in a person's words."""

import csv
import io
import re

import pytest
from openpyxl import load_workbook
from playwright.sync_api import expect

from gradewire.web.pages.desk.change_forms import CHANGE_FORMS
from tests.api.served import player
from tests.pages.browsing import PHONE, address, cells, game, session, sign_in

pytestmark = pytest.mark.needs("chromium")

NOT_FOR_PEOPLE = re.compile(
    r'gradewire [a-z]|\s--[a-z]|\[a-z|\{"|\[\{|\bNone\b|Jan 1000|\b1000-01|\b\d{16}\b'
)


@pytest.fixture
def page(new_page):
    return new_page(**PHONE, color_scheme="dark")


def test_a_final_table_is_searched_and_a_player_has_their_places_and_their_exclusion(page, pool):
    seasons = [{"type": "season", "at": f"2026-01-{day}", "keep": 0} for day in (10, 20)]
    people = [player("1", 1500, name="Ann Lee"), player("shy", 1900, name="Shy Lee", private=True)]
    games = [game("a", "1", "bob", 0), game("b", "1", "bob", day=15), game("c", "shy", "cy")]
    pool.send(*people, *games, *seasons, {"type": "exclude", "player": "1", "since": "2026-01-21"})
    page.goto(address(pool, "season", season=1))
    page.get_by_label("Find a player").fill("lee")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert [row[:2] for row in cells(page.locator(".board"))] == [["3", "Ann Lee"]]
    page.get_by_role("link", name="Ann Lee").tap()
    expect(page.locator("[data-key=excluded]")).to_contain_text("results since 21 Jan 2026 do not count")
    assert [row[:2] for row in cells(page.locator("[data-key=seasons]"))] == [
        ["Season 2 to 20 Jan 2026", "1st"],
        ["Season 1 to 10 Jan 2026", "3rd"],
    ]


def test_every_edition_downloads_under_its_date_with_grades_as_published(page, pool):
    def publish(month):
        return {"type": "publish", "until": f"2026-{month:02}-01"}

    people = [player("ann", 1600), player("bob", 1500, name="=Bob")]
    pool.send({"type": "pool", "title": "=North"}, *people, game("g", "ann", "bob"), publish(2))
    pool.send(game("g", "ann", "bob", 0, revision=1), publish(2), publish(3))
    sign_in(page)
    page.goto(address(pool, "list", until="2026-02-01", edition=1))
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").tap()
    assert download.value.suggested_filename == f"{pool.name}-list-2026-02-01-edition-1.csv"
    title, _, *rows = csv.reader(io.StringIO(download.value.path().read_text()))
    assert title == ["'=North: the list of 1 Feb 2026, edition 1"]
    assert [row[:5] for row in rows] == [["1", "ann", "", "", "1612"], ["2", "bob", "'=Bob", "", "1488"]]
    book = page.request.get(address(pool, "download", until="2026-02-01")).body()
    title, _, ann, _ = load_workbook(io.BytesIO(book)).active.values
    assert (title[0], ann[4]) == ("=North: the list of 1 Feb 2026, edition 2", 1580)
    assert "{" not in page.request.get(address(pool, "download", format="csv")).text()
    assert page.request.get(address(pool, "download", until="2026-02-01", edition=3)).status == 404


def test_a_second_edition_lists_only_the_grades_that_changed(page, pool):
    people = [player(name, 150) for name in "abcd"]
    games = [game(f"{a}{b}{n}", a, b, 0.5) for a, b in ("ab", "cd") for n in range(10)]
    publish = {"type": "publish", "until": "2026-06-01"}
    pool.send({"type": "pool", "system": "ecf", "settings": {"period_months": 1}}, *people, *games, publish)
    pool.send(game("ab0", "a", "b", 1, revision=1), game("more", "c", "d", 0.5), publish)
    page.goto(address(pool, "list"))
    assert sorted(row[0] for row in cells(page.locator(".moves"))) == ["a", "b"]
    expect(page.locator("#differences footer")).to_have_text("2 grades changed.")


def test_an_idle_player_is_told_why_they_have_no_rank_and_a_drawn_match_reads_as_a_draw(page, pool):
    drawn = [{"players": side, "place": 1} for side in (["a", "b"], ["c", "d"])]
    pool.send({"type": "pool", "inactive_days": 7}, game("g", "idle", "a"))
    pool.send({"id": "m", "sides": drawn, "played_at": "2026-03-01"})
    page.goto(address(pool, q="idle"))
    expect(page.locator("#board footer")).to_contain_text("A player with no rank has had no result")
    page.goto(address(pool, "player", id="c"))
    expect(page.locator(".changes summary")).to_contain_text("Drew with d")
    expect(page.locator(".working")).to_contain_text("Drew, in a side rated 1500")


def test_a_bridge_rank_is_out_of_the_same_number_on_every_page(page, pool):
    old = session("old", ("gone1", "gone2", 60), ("gone3", "gone4", 40), played_at="2019-01-01")
    pool.send(old, session("s", ("a", "b", 60), ("c", "d", 40), ("e", "f", 50)), kind="sessions")
    for path, words in [
        (address(pool), "6 players with a rank"),
        (address(pool, q="c"), "Ranks are among all 6"),
        (address(pool, "player", id="c"), "5 of 6"),
    ]:
        page.goto(path)
        expect(page.get_by_role("main")).to_contain_text(words)


def test_a_scorer_sees_the_rejected_records_of_all_their_pools(page, new_pool, new_token):
    pools = [new_pool() for _ in range(3)]
    for pool in pools:
        pool.send(game("g", "ann", "ann"))
    sign_in(page, new_token("scorer", *pools[:2]))
    page.goto("/rejected")
    assert [pool.name in page.inner_text("main") for pool in pools] == [True, True, False]


def test_no_page_shows_a_command_a_pattern_json_or_a_placeholder_date(page, new_pool):
    pool, empty = new_pool(), new_pool()
    empty.send({"type": "pool", "system": "ecf"})
    pool.send({"type": "pool", "settings": {"k": [{"k": 40, "under_games": 10}, {"k": 20}]}, "keep_days": 9})
    pool.send(game("g", "ann", "bob"), game("g", "ann", "bob", 0, revision=2**52 + 1), game("x", "a", "a"))
    pool.send({"type": "exclude", "player": "bob"}, game("later", "cy", "di", day=12))
    sign_in(page)
    pages = ["", "lists", "log", "desk", "improved", "health", "add", "desk/setup"]
    paths = [address(one, name) for one in (pool, empty) for name in pages]
    paths += [address(pool, "result", id="g"), address(pool, "player", id="bob"), "/sent?pool=No+Pool"]
    paths += [f"/rejected?pool={pool.name}", address(empty, "download", official="true")]
    for path in paths:
        page.goto(path)
        assert NOT_FOR_PEOPLE.findall(page.text_content("main")) == [], path

    pool.send(game("much later", "cy", "di", day=30))
    key = page.locator("[name=key]").first.input_value()
    wrong = {"confirm": "No Pool", "id": "none", "entry": "99", "player": "nobody", "into": "nobody"}
    far = {
        "player": "ann",
        "by": "5",
        "at": "2027-12-01",
        "until": "2027-12-01",
        "keep": "1",
        "setting.k": "5",
    }
    for action in CHANGE_FORMS:
        for fields in wrong, far:
            page.set_content(
                page.request.post(address(pool, f"desk/{action}"), form=fields | {"key": key}).text()
            )
            assert NOT_FOR_PEOPLE.findall(page.text_content("main")) == [], action
