"""Small events, and what a visitor does and sees."""

from urllib.parse import urlencode

from tests.api.served import TOKEN

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


def game(id_, a, b, score=1, day=5, **fields):
    return {
        "id": id_,
        "player_a": a,
        "player_b": b,
        "score": score,
        "played_at": f"2026-01-{day:02}",
    } | fields


def match(id_, *sides, day=5):
    """The sides finish in the order given."""
    sides = [{"players": players, "place": place} for place, players in enumerate(sides, 1)]
    return {"id": id_, "sides": sides, "played_at": f"2026-01-{day:02}"}


def session(id_, *pairs, day=6, **fields):
    """Each pair is two players and a score."""
    pairs = [{"players": [one, other], "score": score} for one, other, score in pairs]
    return {"id": id_, "pairs": pairs, "boards": 24, "played_at": f"2026-01-{day:02}"} | fields


def three_tables(id_, top=60, **fields):
    """The pair ann and bob score `top`, at the cost of cy and di."""
    others = [(f"x{n}", f"y{n}", 50) for n in range(4)]
    return session(id_, ("ann", "bob", top), ("cy", "di", 100 - top), *others, **fields)


def address(pool, page="", **query):
    return f"/pools/{pool.name}/{page}".rstrip("/") + (f"?{urlencode(query)}" if query else "")


def sign_in(page, token=TOKEN):
    page.goto("/sign-in")
    page.get_by_label("Token").fill(token)
    page.get_by_role("main").get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()


def names(page):
    return page.locator("#board tbody th a")


def cells(table):
    """The text of each cell that is on show, row by row."""
    rows = table.locator("tbody tr").all_inner_texts()
    return [[" ".join(cell.split()) for cell in row.split("\t")] for row in rows]


def figures(page):
    terms, values = (page.locator(f".figures {part}").all_inner_texts() for part in ("dt", "dd"))
    return dict(zip(terms, values, strict=True))


def form_of(page):
    return page.locator("main form").evaluate("form => Object.fromEntries(new FormData(form))")


def twice_at_once(page):
    """Post the page's form twice at the same moment, as the worst double tap would. Gives the statuses."""
    return page.locator("main form").evaluate(
        """form => Promise.all([1, 2].map(async () => {
            const body = new URLSearchParams(new FormData(form));
            const action = form.querySelector(".primary[formaction]")?.formAction ?? form.action;
            return (await fetch(action, {method: "POST", body})).status;
        }))"""
    )
