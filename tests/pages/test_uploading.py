"""Signing in, uploading and rejected records."""

import pytest
from playwright.sync_api import expect

from tests.api.served import TOKEN
from tests.pages.browsing import PHONE, cells, figures, form_of, game, names, sign_in, twice_at_once

pytestmark = pytest.mark.needs("chromium")

HEADINGS = "date,white,black,result\n"
GAMES = HEADINGS + "2026-01-05,Ann,Bob,1-0\n2026-01-06,Cy,Di,1-0\n"
SESSION = "date,event,player 1,player 2,percentage,boards\n" + "".join(
    f"2026-01-06,Tuesday pairs,North {name},South {name},{score},24\n"
    for name, score in zip("ABCDEF", (60, 55, 51, 49, 45, 40), strict=True)
)


def preview(page, pool, text):
    page.goto("/upload")
    file = {"name": "round.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("[type=file]").set_input_files(file)
    page.locator("[name=pool]").fill(pool)
    page.get_by_role("button", name="See what it will do").click()
    page.get_by_role("link", name="Choose another file").wait_for()


def confirm(page):
    page.get_by_role("button", name="Confirm and send").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("The file is sent")


def test_a_file_changes_nothing_until_it_is_confirmed_and_can_then_be_corrected(new_page, pool):
    page = new_page(java_script_enabled=False)
    sign_in(page)
    preview(page, pool.name, GAMES + "2026-01-07,Ann,Cy,maybe\n")
    assert figures(page) == {"New results": "2", "Refused": "1"}
    expect(page.locator(".feed")).to_contain_text("Line 4")
    expect(page.locator("main .notice")).to_contain_text("This makes a new pool")
    assert cells(page.locator(".moves"))[0] == ["Ann", "–", "1516", "New"]
    pool.service.drain()
    assert pool.ask("/leaderboard").status_code == 404

    confirm(page)
    assert figures(page) == {"New results": "2", "Refused": "1"}
    preview(page, pool.name, GAMES.replace("Di,1-0", "Di,0-1"))
    assert figures(page) == {"Corrected": "1", "Already there": "1"}
    assert cells(page.locator(".moves")) == [["Cy", "1516", "1484", "−32.0"], ["Di", "1484", "1516", "+32.0"]]
    confirm(page)
    page.get_by_role("link", name=f"See {pool.name}").click()
    expect(names(page)).to_have_count(4)
    assert set(names(page).all_inner_texts()[:2]) == {"Ann", "Di"}


def test_a_dropped_file_that_cannot_be_used_offers_nothing_to_confirm(page):
    sign_in(page)
    page.goto("/upload")
    page.locator("[name=pool]").fill("")
    script = "text => { const d = new DataTransfer(); d.items.add(new File([text], '<b>.csv')); return d; }"
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": page.evaluate_handle(script, GAMES)})
    page.get_by_role("button", name="See what it will do").click()

    expect(page.get_by_role("heading")).to_have_text(["This file cannot be used", "<b>.csv"])
    expect(page.locator(".feed")).to_contain_text("choose a pool")
    expect(page.get_by_role("button", name="Confirm")).to_have_count(0)


def test_an_old_tab_never_brings_corrected_scores_back(new_page, pool):
    old = new_page()
    sign_in(old)
    sent, latest = old.context.new_page(), old.context.new_page()
    for tab in old, sent:
        preview(tab, pool.name, GAMES)
    used = form_of(sent)
    confirm(sent)
    preview(latest, pool.name, GAMES.replace("Di,1-0", "Di,0-1"))
    confirm(latest)
    corrected = pool.service.ends()

    sent.reload()
    expect(sent.get_by_role("heading", level=1)).to_have_text("The file is sent")
    again = sent.request.post("/upload/confirm", form=used)
    assert (again.status, again.url) == (200, sent.url)
    old.get_by_role("button", name="Confirm and send").click()
    expect(old.get_by_role("alert")).to_contain_text("The pool has changed since that preview")
    assert figures(old) == {"Corrected": "1", "Already there": "1"}
    assert pool.service.ends() == corrected


def test_a_session_is_previewed_by_its_title_and_is_refused_under_elo(page, pool):
    sign_in(page)
    preview(page, pool.name, SESSION)
    expect(page.locator(".reading")).to_contain_text("Session: Tuesday pairs on 6 January 2026, 6 pairs")
    page.get_by_text("Read the file another way").click()
    page.get_by_label("System").select_option("elo")
    page.get_by_role("button", name="Read it again").click()
    expect(page.get_by_role("alert")).to_contain_text("Elo does not rate sessions")
    expect(page.get_by_role("button", name="Confirm")).to_have_count(0)


def test_a_file_is_read_again_by_the_forms_choices_and_its_pool_keeps_the_order_of_dates(page, pool):
    sign_in(page)
    preview(page, pool.name, "date,Heim,Gast2,result\n03/04/2026,Ann,Bob,1-0\n")
    page.get_by_role("button", name="“Heim” against “Gast2”").click()
    page.get_by_role("button", name="The month comes first").click()
    confirm(page)
    preview(page, pool.name, HEADINGS + "04/05/2026,Cy,Di,1-0\n")
    expect(page.locator(".reading")).to_contain_text("5 April 2026, month first, as is usual in this pool")
    preview(page, pool.name, HEADINGS + "13/05/2026,Cy,Di,1-0\n")
    expect(page.locator(".reading")).to_contain_text("13 May 2026, day first")


def test_a_file_that_may_be_a_correction_is_asked_about_and_each_answer_is_previewed(new_page, pool):
    page, night = new_page(java_script_enabled=False), GAMES.replace("01-06", "01-05")
    sign_in(page)
    preview(page, pool.name, night)
    confirm(page)
    preview(page, pool.name, night.replace("Di,1-0", "Di,0-1"))
    expect(page.locator(".answers li")).to_contain_text(
        ["Adds 2 results", "Corrects 1 result, keeps 1 result"]
    )
    expect(page.get_by_role("button", name="Confirm")).to_have_count(0)
    page.get_by_role("button", name="These are more results").click()
    assert figures(page) == {"New results": "2"}
    page.get_by_role("button", name="Change the answer").click()
    page.get_by_role("button", name="This replaces round.csv of 5 January 2026").click()
    confirm(page)
    assert figures(page) == {"Corrected": "1", "Already there": "1"}


def test_columns_and_their_cells_are_mapped_by_menus(page, pool):
    text = "date,white,black,result,<i>kind</i>\n2026-01-05,Ann,Bob,1-0,L\n2026-01-06,Cy,Di,1-0,P\n"
    sign_in(page)
    preview(page, pool.name, text)
    expect(page.locator(".reading")).to_contain_text("Not used: <i>kind</i> (L, P)")
    page.get_by_label("Column <i>kind</i>").select_option("Date")
    page.get_by_role("button", name="Confirm and send").click()
    expect(page.get_by_role("alert")).to_contain_text("have the same choice")
    page.get_by_label("Column <i>kind</i>").select_option("Rated (yes or no)")
    page.get_by_role("button", name="Read it with these columns").click()
    page.get_by_text("What the cells of “<i>kind</i>” mean").click()
    page.get_by_label("L means").fill("yes")
    page.get_by_label("P means").fill("no")
    page.get_by_role("button", name="Read it with these columns").click()
    confirm(page)
    assert figures(page) == {"New results": "1", "Unrated": "1"}
    next_month = text.replace("-01-", "-02-").replace("Ann,Bob", "Ann,Cy").replace("Cy,Di", "Bob,Di")
    preview(page, pool.name, next_month)
    assert figures(page) == {"New results": "1", "Unrated": "1"}


def test_a_sign_in_that_ends_before_confirm_says_that_nothing_was_sent(page, pool, api):
    sign_in(page)
    preview(page, pool.name, GAMES)
    (cookie,) = page.context.cookies()
    page.request.post("/sign-out", form={"key": form_of(page)["key"]})
    page.context.add_cookies([cookie])  # As someone who had copied it would.
    page.get_by_role("button", name="Confirm and send").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing was sent")
    pool.service.drain()
    assert pool.ask("/leaderboard").status_code == 404


def test_rejected_records_are_for_those_who_sign_in(page, pool):
    pool.send(game("<i>g</i>", "ann", "ann"))
    page.goto("/rejected")
    for token in "a guess", TOKEN:
        expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
        page.get_by_label("Token").fill(token)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    page.get_by_label("Only this pool").fill(pool.name)
    page.keyboard.press("Enter")
    expect(page.locator(".changes summary")).to_contain_text([f"pool {pool.name} · id <i>g</i>"])
    (cookie,) = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"], TOKEN in cookie["value"]) == (True, "Lax", False)

    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("link", name="Sign in").wait_for()
    page.goto("/rejected")
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")


def test_a_form_from_another_origin_or_without_its_key_sends_nothing(page, pool, api, other_site):
    sign_in(page)
    preview(page, pool.name, GAMES)
    form = form_of(page)
    inputs = "".join(f"<input name='{name}' value='{value}'>" for name, value in form.items())
    page.goto(other_site(f"<form method=post action='{api.base_url}/upload/confirm'>{inputs}<button>Go"))
    page.get_by_role("button").click()
    expect(page.get_by_text("This form was sent from another site.")).to_be_visible()

    assert page.request.post("/upload/confirm", form=form | {"key": "stale"}).status == 403
    assert page.request.post("/upload/confirm", form=form, headers={"Origin": "null"}).status == 403
    assert page.request.post("/upload/confirm", form=form | {"confirmation": "made up"}).status == 409
    pool.service.drain()
    assert pool.ask("/leaderboard").status_code == 404
    assert page.request.post("/upload/confirm", form=form, max_redirects=0).status == 303
    assert pool.ask("/leaderboard").status_code == 200


@pytest.mark.parametrize(
    ("fields", "size", "status", "words"),
    [
        ({"pool": "Not A Pool"}, 0, 422, "small letters"),
        ({"system": "ngs"}, 0, 422, "does not rate games"),
        ({}, 10_000_001, 422, "The limit here is 10 MB"),
    ],
)
def test_an_upload_that_cannot_start_says_why(page, pool, fields, size, status, words):
    sign_in(page)
    file = {"name": "round.csv", "mimeType": "text/csv", "buffer": GAMES.encode().ljust(size)}
    form = {"key": page.locator("[name=key]").input_value(), "pool": pool.name, "file": file} | fields
    answer = page.request.post("/upload", multipart=form)
    assert (answer.status, words in answer.text()) == (status, True)


@pytest.mark.real_kafka
def test_a_colleague_undoes_a_wrong_first_file_and_the_pool_then_takes_the_other_kind(
    new_page, pool, new_token
):
    first, second = new_page(**PHONE), new_page(**PHONE)
    for page in first, second:
        sign_in(page, new_token("scorer", pool))
    preview(first, pool.name, GAMES + "2026-01-07,Ann,Cy,maybe\n")
    assert twice_at_once(first) == [200, 200]
    pool.service.drain()
    second.goto("/rejected")
    expect(second.locator(".rejections li")).to_contain_text(["maybe"])
    expect(second.locator(".rejections li")).to_contain_text(["round.csv:4"])

    second.goto(f"/pools/{pool.name}/log")
    for button in "Undo", "Confirm":
        with second.expect_navigation():
            second.get_by_role("button", name=button).tap()
    expect(second.get_by_role("button", name="Undo number 1")).to_have_count(0)
    preview(second, pool.name, SESSION)
    expect(second.locator("main .notice")).to_contain_text("The pool and its log will be deleted")
    assert pool.get("")["kind"] == "games"
    confirm(second)
    assert (pool.get("")["kind"], pool.get("")["players"]) == ("sessions", 12)
