"""Erasing a player and deleting a pool from the browser."""

import pytest
from playwright.sync_api import expect

from tests.api.served import TRUSTED, player
from tests.pages.browsing import address, sign_in
from tests.pages.test_desk import grades, see_and_confirm

pytestmark = [pytest.mark.needs("chromium"), pytest.mark.real_kafka]


def test_an_officer_erases_a_player_and_then_deletes_the_pool(new_page, pool, new_token):
    pool.send(player("ann", 1600, name="Ann Lee"), player("bob", 1500))
    page = new_page()
    sign_in(page, new_token("officer", pool))
    page.goto(address(pool, "desk"))
    page.get_by_role("link", name="Erase a player").click()
    page.locator("[name=player]").fill("Ann Lee")
    see_and_confirm(page)
    assert grades(pool) == {"erased-1": 1600, "bob": 1500}

    page.goto(address(pool, "desk"))
    page.get_by_role("link", name="Delete the pool").click()
    for typed in "another", pool.name:
        page.get_by_label("Type its name").fill(typed)
        page.get_by_role("button", name="See what it will do").click()
        if typed != pool.name:
            expect(page.get_by_text("To delete the pool, give its name")).to_be_visible()
    page.get_by_role("button", name="Confirm").click()
    page.wait_for_url(lambda url: "/pools/" not in url)
    assert pool.ask("", TRUSTED).status_code == 404
