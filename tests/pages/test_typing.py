"""A scorer types results in on a phone, and corrects them."""

import pytest
from playwright.sync_api import expect

from tests.api.served import TRUSTED, player
from tests.pages.browsing import (
    PHONE,
    address,
    cells,
    form_of,
    game,
    match,
    sign_in,
    three_tables,
    twice_at_once,
)
from tests.pages.test_desk import grades
from tests.pages.test_uploading import HEADINGS, confirm, preview

pytestmark = [pytest.mark.needs("chromium"), pytest.mark.real_kafka]

MEMBERS = [
    player("1", 1500, name="Ann Lee"),
    player("2", 1500, name="Bob Ode"),
    player("3", 1500, name="Anna Roy"),
]


@pytest.fixture
def phone(new_page, pool, new_token):
    page = new_page(**PHONE)
    sign_in(page, new_token("scorer", pool))
    return page


def results(pool):
    return [one["result"] for one in pool.items("/results", TRUSTED) if one["status"] != "voided"]


def fill(page, *names):
    for field, name in zip(page.locator("[data-players]").all(), names, strict=False):
        field.fill(name)


def type_a_game(page, first, second, outcome="First won"):
    fill(page, first, second)
    page.keyboard.press("Escape")
    page.get_by_label(outcome).check()


def submit(page, button="Record the result"):
    page.keyboard.press("Escape")
    with page.expect_navigation():
        page.get_by_role("button", name=button).tap()


def test_a_game_is_picked_by_a_few_letters_and_a_retry_counts_once_but_a_rematch_counts(phone, pool):
    pool.send(*MEMBERS)
    phone.goto(address(pool))
    phone.get_by_role("link", name="Add", exact=True).tap()
    assert phone.request.get(address(pool, "suggestions", q="bob ode")).json() == []
    phone.get_by_label("First player").press_sequentially("an")
    expect(phone.get_by_role("option")).to_have_text(["Ann Lee (1)", "Anna Roy (3)"])
    phone.get_by_role("option", name="Ann Lee").tap()
    phone.keyboard.type("ode")
    phone.get_by_role("option", name="Bob Ode").tap()
    phone.get_by_label("First won").tap()
    assert twice_at_once(phone) == [200, 200]
    submit(phone)
    expect(phone.get_by_role("status")).to_have_text("Recorded")
    assert cells(phone.locator(".moves")) == [
        ["Ann Lee", "1500", "1516", "+16.0"],
        ["Bob Ode", "1500", "1484", "−16.0"],
    ]
    assert len(results(pool)) == 1

    expect(phone.get_by_label("First player")).to_have_value("")
    type_a_game(phone, "ann lee", "2")
    with phone.expect_navigation():
        phone.get_by_role("button", name="Record the result").dblclick()
    assert len(results(pool)) == 2

    phone.go_back()
    expect(phone.get_by_label("First player")).to_have_value("ann lee")
    submit(phone)
    expect(phone.locator("#recorded")).to_contain_text("counts once")
    phone.go_back()
    phone.get_by_label("Draw").tap()
    submit(phone)
    assert [one["score"] for one in results(pool)] == [0.5, 1, 1]


def test_a_name_that_is_not_exactly_one_players_is_asked_about_even_without_scripts(
    new_page, pool, new_token
):
    pool.send(*MEMBERS)
    page = new_page(**PHONE, java_script_enabled=False)
    sign_in(page, new_token("scorer", pool))
    page.goto(address(pool, "add"))
    type_a_game(page, "Anne Lee", "<b>Zoë</b>  Ek")
    for _ in range(2):
        submit(page)
        expect(page.locator(".choices legend")).to_have_text(
            ["Who is “Anne Lee”?", "Nobody here is called “<b>Zoë</b> Ek”."]
        )
    assert results(pool) == []
    page.get_by_label("Ann Lee (1)").check()
    page.get_by_label("Add <b>Zoë</b> Ek as a new player").check()
    submit(page)
    assert grades(pool) == {"1": 1516, "2": 1500, "3": 1500, "<b>Zoë</b> Ek": 1484}


def test_doubles_and_a_finishing_order_are_offered_where_the_system_rates_them(phone, pool):
    pool.send(*(player(name, 1500) for name in "abcde"))
    phone.goto(address(pool, "add"))
    phone.get_by_role("link", name="Doubles").tap()
    phone.wait_for_url("**type=doubles")
    fill(phone, *"abcd")
    phone.get_by_label("Second won").tap()
    submit(phone)
    phone.get_by_role("link", name="Finishing order").tap()
    phone.wait_for_url("**type=order")
    fill(phone, *"edcb")
    submit(phone, "More rows")
    phone.locator("[name='player.6.1']").fill("a")
    phone.locator("[name='place.6']").fill("4")
    submit(phone)
    sides = [[("".join(side["players"]), side["place"]) for side in one["sides"]] for one in results(pool)]
    assert sides == [[("e", 1), ("d", 2), ("c", 3), ("b", 4), ("a", 4)], [("ab", 2), ("cd", 1)]]

    pool.send({"type": "pool", "system": "fide"})
    phone.goto(address(pool, "add", type="doubles"))
    expect(phone.get_by_label("First player")).to_be_visible()
    expect(phone.get_by_role("link", name="Doubles")).to_have_count(0)


def test_a_small_session_is_typed_in_with_a_guest_and_then_corrected(phone, pool):
    names = [f"m{n}" for n in range(11)]
    pool.send(*(player(name, 50) for name in names), kind="sessions")
    phone.goto(address(pool, "add"))
    phone.get_by_label("Boards played").fill("24")
    fill(phone, *names)
    for field, score in zip(phone.get_by_label("Score").all(), (600, 55, 51, 49, 45, 40), strict=True):
        field.fill(str(score))
    submit(phone)
    expect(phone.get_by_role("alert")).to_have_text(
        "Give the score of pair 1 as a percentage, from 0 to 100."
    )
    phone.get_by_label("Score").first.fill("60")
    submit(phone)
    assert len(cells(phone.locator(".moves"))) == 11
    (first,) = results(pool)
    assert (first["pairs"][5]["players"], first["pairs"][0]["boards"]) == (["m10", None], 24)

    phone.get_by_role("link", name="Correct it").tap()
    phone.get_by_role("button", name="Save the correction").wait_for()
    phone.get_by_label("Score").first.fill("58.25")
    submit(phone, "Save the correction")
    first["pairs"][0]["score"] = 58.25
    assert results(pool) == [first | {"revision": 1}]


def test_a_correction_counts_once_and_a_stale_tab_is_told_what_the_result_has_become(phone, pool):
    pool.send(*MEMBERS, game("g", "1", "2", played_at="2026-01-05T19:30:00Z", sequence=3))
    (original,) = results(pool)
    stale = phone.context.new_page()
    for tab in stale, phone:
        tab.goto(address(pool, "result", id="g"))
        tab.get_by_role("link", name="Correct this result").tap()
        expect(tab.get_by_label("First player")).to_have_value("Ann Lee (1)")
    phone.get_by_label("Second won").tap()
    assert twice_at_once(phone) == [200, 200]
    submit(phone, "Save the correction")
    expect(phone.get_by_role("status")).to_contain_text("The result is saved")
    assert results(pool) == [original | {"score": 0, "revision": 1}]

    stale.get_by_label("Draw").tap()
    submit(stale, "Save the correction")
    expect(stale.get_by_role("alert")).to_contain_text(
        "It is now the game of 2026-01-05, Ann Lee 0-1 Bob Ode"
    )
    assert results(pool)[0]["score"] == 0
    submit(stale, "Save the correction")
    assert results(pool) == [original | {"score": 0.5, "revision": 2}]


def test_saving_any_result_unedited_sends_nothing(page, new_pool):
    games, sessions = new_pool(), new_pool()
    by_points = {"id": "points", "sides": [{"players": [name], "points": n} for n, name in enumerate("xyz")]}
    friendly = game("friendly", " a ", "007", margin=2.5, rated=False, reason="forfeit", event="Cup 1.0")
    games.send(friendly, match("teams", ["a", "b"], ["c", "d"]), by_points)
    uneven = three_tables("uneven", exempt=["ann"])
    uneven["pairs"][1] |= {"boards": 21, "field": "Red"}
    sessions.send(uneven, kind="sessions")
    sign_in(page)
    ends = games.service.ends()
    for pool, id_ in (games, "friendly"), (games, "teams"), (games, "points"), (sessions, "uneven"):
        page.goto(address(pool, "correct", id=id_))
        assert "saved=true" in page.request.post(page.url, form=form_of(page)).url, id_
    assert games.service.ends() == ends


def test_a_form_that_cannot_be_used_says_why_and_sends_nothing(phone, pool, new_page, new_token):
    pool.send(*MEMBERS)
    phone.goto(address(pool, "add"))
    type_a_game(phone, "1", "2")
    form, ends = form_of(phone), pool.service.ends()
    for fields, words in [
        ({"player.2.1": "ann lee"}, "Ann lee is entered twice"),
        ({"player.2.1": " "}, "Enter who played whom"),
        ({"score": "2"}, "Choose who won"),
        ({"date": "2999-01-01"}, "is in the future"),
        ({"date": "0026-01-01"}, "year"),
        ({"date": "1026-01-01"}, "year"),
        ({"event": "x" * 300}, "Event: give at most 256 characters"),
        ({"type": "order", "place.1": "first", "place.2": "2"}, "Row 1, place: give a whole number"),
        ({"type": "doubles", "player.1.2": "3"}, "The sides have from 1 to 2 players"),
    ]:
        answer = phone.request.post(phone.url, form=form | fields)
        assert (answer.status, words in answer.text()) == (422, True), fields
    assert pool.service.ends() == ends

    reader = new_page()
    sign_in(reader, new_token("reader", pool))
    assert reader.goto(address(pool, "add")).status == 403
    key = reader.locator("[name=key]").input_value()
    assert reader.request.post(address(pool, "add"), form=form | {"key": key}).status == 403


def test_a_game_both_typed_and_uploaded_is_asked_about_in_either_order(phone, pool):
    pool.send(player("Ann", 1500), player("Bob", 1500))

    def type_the_game():
        phone.goto(address(pool, "add", date="2026-01-05"))
        type_a_game(phone, "Ann", "Bob")
        submit(phone)

    type_the_game()
    preview(phone, pool.name, HEADINGS + "2026-01-05,Ann,Bob,1-0\n2026-01-05,Cy,Di,1-0\n")
    submit(phone, "They are the same results")
    confirm(phone)
    type_the_game()
    expect(phone.locator("main form")).to_contain_text("an uploaded file already has")
    assert len(results(pool)) == 2
    phone.get_by_label("This is another result").check()
    submit(phone)
    assert len(results(pool)) == 3
