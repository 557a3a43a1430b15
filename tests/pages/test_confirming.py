"""A change does what its preview said, once, and says what it did."""

from unittest.mock import patch

import pytest
from playwright.sync_api import expect

from gradewire.errors import KafkaAway, RedisAway
from gradewire.ingest.delivery.kafka_client import KafkaClient
from gradewire.kafka.cluster import KafkaCluster
from gradewire.store.connection import Connection
from tests.api.served import TRUSTED, player
from tests.pages.browsing import PHONE, address, form_of, game, sign_in, twice_at_once
from tests.pages.test_desk import grades, see_and_confirm

pytestmark = [pytest.mark.needs("chromium"), pytest.mark.real_kafka]


@pytest.fixture
def phone(new_page):
    page = new_page(**PHONE)
    sign_in(page)
    return page


def preview(page, pool, action, **fields):
    page.goto(address(pool, f"desk/{action}", **fields))
    page.get_by_role("button", name="See what it will do").click()
    page.get_by_text("Nothing has changed yet").wait_for()


def confirm(page):
    with page.expect_navigation():
        page.get_by_role("button", name="Confirm").click()


def open_settings(page, pool):
    page.goto(address(pool, "desk/setup"))
    page.get_by_text("Settings of Elo").click()


def test_a_repeated_confirmation_is_shown_the_first_outcome_and_back_keeps_what_was_typed(phone, pool):
    pool.send(game("g", "ann", "bob"))
    phone.goto(address(pool, "desk/adjust"))
    phone.get_by_label("Player").fill("ann")
    phone.get_by_label("Add").fill("50")
    phone.get_by_role("button", name="See what it will do").click()
    phone.get_by_role("button", name="Confirm").wait_for()
    phone.go_back()
    expect(phone.get_by_label("Player")).to_have_value("ann")
    expect(phone.get_by_label("Add")).to_have_value("50")
    phone.get_by_role("button", name="See what it will do").click()
    phone.get_by_role("button", name="Confirm").wait_for()

    assert twice_at_once(phone) == [200, 200]
    phone.get_by_role("button", name="Confirm").dblclick()
    expect(phone.get_by_role("status")).to_have_text("The change is made.")
    phone.go_back()
    confirm(phone)
    expect(phone.get_by_role("status")).to_have_text("The change is made.")
    assert grades(pool) == {"ann": 1566, "bob": 1484}


def test_with_kafka_away_the_page_says_whether_the_change_was_sent_and_a_retry_counts_once(phone, pool):
    pool.send(game("g", "ann", "bob"))
    preview(phone, pool, "adjust", player="ann", by=50)
    with patch.object(KafkaClient, "end", side_effect=KafkaAway("away")):
        confirm(phone)
    expect(phone.get_by_role("heading", level=1)).to_have_text("Nothing was sent")

    def send_and_lose_the_answer(cluster, records, send=KafkaCluster.send):
        send(cluster, records)
        raise KafkaAway("away")

    phone.go_back()
    with patch.object(KafkaCluster, "send", send_and_lose_the_answer):
        confirm(phone)
    expect(phone.get_by_role("heading", level=1)).to_have_text("It is not known whether that was sent")
    pool.send(game("later", "cy", "di", day=9))
    phone.go_back()
    confirm(phone)
    expect(phone.get_by_role("status")).to_have_text("The change is made.")
    assert grades(pool)["ann"] == 1566


def test_an_old_preview_of_a_deletion_spares_a_new_pool_of_the_same_name(phone, pool):
    pool.send(game("g", "ann", "bob"))
    preview(phone, pool, "delete", confirm=pool.name)
    pool.send({"type": "delete"})
    pool.send(game("g", "cy", "di"))
    confirm(phone)
    expect(phone.get_by_role("alert")).to_contain_text("nothing was sent")
    assert grades(pool) == {"cy": 1516, "di": 1484}


def test_a_stale_form_leaves_other_peoples_changes_alone(phone, pool):
    pool.send({"type": "pool", "settings": {"k": 24}}, player("ann", 1600, name="Ann"))
    other = phone.context.new_page()
    phone.goto(address(pool, "desk/setup"))
    other.goto(address(pool, "desk/player", player="ann"))
    pool.send(
        {"type": "pool", "hidden": True, "settings": {"k": 10}},
        {"type": "player", "player": "ann", "private": True},
    )
    phone.get_by_label("Title").fill("North")
    other.get_by_label("Club").fill("Deal")
    for tab in phone, other:
        see_and_confirm(tab)
    setup, ann = pool.get("/setup", TRUSTED), pool.get("/setup", TRUSTED, player="ann")
    assert (setup["title"], setup["hidden"], setup["settings"]) == ("North", True, {"k": 10})
    assert (ann["name"], ann["club"], ann["private"]) == ("Ann", "Deal", True)


def test_settings_are_shown_over_time_and_can_return_or_hold_for_every_result(phone, pool):
    def k_of_each_game():
        return [row["details"]["k"] for row in reversed(pool.items("/players/ann/history"))]

    games = [game(f"g{day}", "ann", "bob", day=day) for day in (5, 15, 25)]
    dated = {"type": "pool", "settings": {"k": 10}, "effective_at": "2026-01-10"}
    pool.send({"type": "pool", "settings": {"k": 24}}, dated, *games)
    k = phone.locator("[name='setting.k']")
    open_settings(phone, pool)
    expect(phone.locator(".dated dd")).to_contain_text(["At first: 24", "From 10 Jan 2026: 10"])
    expect(k).to_have_value("10")
    k.fill("24")
    phone.locator("[name=effective_at]").fill("2026-01-20")
    see_and_confirm(phone)
    assert k_of_each_game() == [24, 10, 24]

    open_settings(phone, pool)
    k.fill("40")
    see_and_confirm(phone)
    assert (k_of_each_game(), pool.get("/setup", TRUSTED)["settings_from"]) == ([40, 40, 40], None)
    see_and_confirm(phone, "Undo")
    assert k_of_each_game() == [24, 10, 24]
    open_settings(phone, pool)
    phone.get_by_label("Use these settings for every result").check()
    see_and_confirm(phone)
    assert k_of_each_game() == [24, 24, 24]

    open_settings(phone, pool)
    for name, text in ("1.k", "50"), ("1.under_games", "1"), ("2.k", "20"):
        phone.locator(f"[name='setting.k.{name}']").fill(text)
    see_and_confirm(phone)
    assert k_of_each_game() == [50, 20, 20]
    expect(phone.locator(".log li").first).to_contain_text("k (k 50, under games 1) and (k 20)")


def test_a_change_that_would_change_nothing_says_so_and_offers_no_confirmation(phone, pool):
    listed = {"type": "publish", "until": "2026-02-01"}
    pool.send(player("ann", 1600), game("g", "ann", "bob"), game("h", "cy", "di"), listed)
    pool.send({"type": "exclude", "player": "cy"}, {"type": "void", "id": "h", "revision": 0})
    for action, fields in [
        ("publish", {"until": "2026-02-01"}),
        ("tick", {"at": "2026-01-01"}),
        ("exclude", {"player": "cy"}),
        ("void", {"id": "h"}),
        ("adjust", {"player": "ann", "by": 0}),
    ]:
        preview(phone, pool, action, **fields)
        expect(phone.get_by_role("status")).to_contain_text("This would change nothing")
        expect(phone.get_by_role("button", name="Confirm")).to_have_count(0)


@pytest.mark.parametrize(
    ("system", "typed", "stored"),
    [
        ("ecf", {"junior_increments.1.points": "8", "junior_increments.2.points": "",
                 "junior_increments.2.under_age": ""},
         {"junior_increments": [{"under_age": 11, "points": 8}]}),
        ("glicko2", {"decay.after_days": "14", "decay.per_week": "5", "decay.above": "1500"},
         {"decay": {"after_days": 14, "per_week": 5, "above": 1500}}),
        ("fide", {"speed": "rapid", "rounding": "false"}, {"speed": "rapid", "rounding": False}),
    ],
)  # fmt: skip
def test_a_setting_with_parts_or_choices_is_edited_without_json(phone, pool, system, typed, stored):
    pool.send({"type": "pool", "system": system})
    phone.goto(address(pool, "desk/setup"))
    assert "This changes nothing" in phone.request.post(phone.url, form=form_of(phone)).text()
    phone.get_by_text("Settings of").click()
    for name, text in typed.items():
        phone.locator(f"[name='setting.{name}']").evaluate("(field, text) => field.value = text", text)
    see_and_confirm(phone)
    assert pool.get("/setup", TRUSTED)["settings"] == stored


def test_with_redis_away_a_form_says_that_nothing_was_sent(phone, pool):
    pool.send(game("g", "ann", "bob"))
    preview(phone, pool, "adjust", player="ann", by=50)
    with patch.object(Connection, "node", side_effect=RedisAway("away")):
        confirm(phone)
    expect(phone.get_by_role("heading", level=1)).to_have_text("Nothing was sent")
    assert grades(pool)["ann"] == 1516
