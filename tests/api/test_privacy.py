import pytest

from tests.api.served import TRUSTED, player
from tests.support.rig import game, session, void

SECRET = "zed's"
PRIVATE = {"type": "player", "player": SECRET, "name": "Zed Hidden", "private": True}
PUBLISH = {"type": "publish", "until": "2026-02-01"}


def assert_only_the_token_shows(pool, word, path, **params):
    assert word in pool.ask(path, TRUSTED, **params).text.lower()
    assert word not in str(pool.get(path, **params)).lower()


@pytest.fixture(scope="module")
def games(new_pool):
    pool = new_pool()
    pool.send(
        player("ann", 1500),
        player(SECRET, 1600),
        game("won", SECRET, "ann", rating_a=1234),
        game("apart", SECRET + "2", "loner"),
        game("voided", "ann", SECRET),
        PUBLISH,
        PRIVATE,
        {"type": "merge", "player": SECRET + "2", "into": SECRET},
        game("won", SECRET, "ann", 0.5, revision=1),
        void("voided", reason="Zed used an engine"),
        game("unrated", "ann", SECRET, rated=False, reason="Zed came late"),
        game("refused", SECRET, SECRET),
        game("bystanders", "x", "y"),
        void("bystanders", reason="Played by Zed on x's account"),
        game("friendly", "x", "y", rated=False, reason="zed's coaching game"),
        game("mistake", "x", "y"),
        void("mistake", reason="Entered twice"),
        PUBLISH,
    )
    return pool


@pytest.mark.parametrize(
    ("path", "params"),
    [
        ("/leaderboard", {}),
        ("/leaderboard", {"status": "all", "played_since": "2020-01-01"}),
        ("/leaderboard", {"around": "ann"}),
        ("/players", {"q": "hidden"}),
        ("/players", {"player": ["ann", SECRET]}),
        ("/players/ann/history", {}),
        ("/players/loner/history", {}),
        ("/results", {}),
        *((f"/results/{id_}", {}) for id_ in ("won", "apart", "voided", "unrated", "refused")),
        ("/results/bystanders", {}),
        ("/results/friendly", {}),
        ("/lists/latest", {"edition": 1}),
        ("/lists/latest/differences", {}),
    ],
)
def test_a_private_player_stays_hidden_after_their_games_are_corrected(games, path, params):
    assert_only_the_token_shows(games, "zed", path, **params)


def test_a_typed_reason_needs_a_token_whatever_it_says(games):
    assert games.get("/results/mistake", TRUSTED)["reason"] == "Entered twice"
    assert games.get("/results/mistake")["reason"] == "the reason is shown only with a token"
    assert games.get("/results/friendly")["reason"] == "it was sent as unrated"


def test_a_private_players_weight_and_attributes_and_any_source_are_cut_from_a_game(pool):
    terms = {"weight": {SECRET: 0.5, "ann": 2}, "attributes": {"note": "Zed was late"}}
    pool.send(PRIVATE, game("g", SECRET, "ann", **terms), game("h", "ann", "bob", source="zed.csv"))
    assert_only_the_token_shows(pool, "zed", "/results")
    assert pool.get("/results/g")["result"]["weight"] == {"ann": 2}


def test_a_text_attribute_needs_a_token_once_the_pool_has_a_private_player(pool):
    attributes = {"arbiter": "Zed Hidden", "board": 19}
    pool.send(game("g", "ann", "bob", attributes=attributes))
    assert pool.get("/results/g")["result"]["attributes"] == attributes
    pool.send(PRIVATE)
    assert pool.get("/results/g")["result"]["attributes"] == {"board": 19}
    assert_only_the_token_shows(pool, "zed", "/results")


def test_a_private_players_rating_is_cut_from_their_games(games):
    assert_only_the_token_shows(games, "rating_a", "/results/won")


@pytest.mark.parametrize(
    "path",
    [
        "/players/{}",
        "/players/{}2",
        "/players/{}/history",
        "/players/{}/partnerships",
        "/leaderboard?around={}",
    ],
)
def test_a_private_player_is_answered_for_as_one_who_does_not_exist(games, api, path):
    private, unknown = (api.get(games.path + path.format(id_)) for id_ in (SECRET, "amy's"))
    assert private.status_code == 404
    assert private.text.replace("zed", "amy") == unknown.text


def test_a_private_player_takes_no_rank_and_is_not_counted(games):
    assert (games.ranks(), games.get("")["official_players"]) == ({"ann": 1}, 1)
    assert games.ranks(headers=TRUSTED) == {SECRET: 1, "ann": 2}


def test_a_private_partner_is_shown_as_a_guest(pool):
    scores = {"aZ": 60, "cd": 40}
    pool.send(
        session("s", scores),
        session("host", scores, exempt=["Z"]),
        session("running", scores, final=False),
        PRIVATE | {"player": "Z"},
        session("twice", {"aZ": 60, "cZ": 40}),
        session("too-high", {"aZ": 160, "cd": 40}),
        session("three", {"acZ": 60, "de": 40}),
        kind="sessions",
    )
    for path in "/results", "/players/a/history", "/players/a/partnerships", "/results/s", "/results/running":
        assert_only_the_token_shows(pool, '"z"', path)
        assert "'Z'" not in str(pool.get(path))
    for id_ in "twice", "too-high", "three":
        assert "Z" in pool.get(f"/results/{id_}", TRUSTED)["reason"]
        assert "Z" not in pool.get(f"/results/{id_}")["reason"]
    assert pool.get("/results/s")["result"]["pairs"][0]["players"] == ["a", None]


def test_a_hidden_pool_is_answered_for_as_one_that_does_not_exist(pool, api):
    pool.send(game("g", "a", "b"), {"type": "pool", "hidden": True}, PUBLISH)
    routes = [path for path in api.get("/v1/openapi.json").json()["paths"] if "{pool}" in path]
    assert len(routes) > 10
    asked = {"player": ["a", "b"], "player_a": "a", "player_b": "b", "lineup": '[["a"], ["b"]]'}
    for route in routes:
        path = route.format(pool=pool.name, player="a", id="g", until="latest", season=1)
        answer = api.get(path, params=asked)
        unknown = api.get(path.replace(pool.name, "unknown"), params=asked)
        assert answer.status_code in (401, 404, 405), route
        assert answer.text.replace(pool.name, "unknown") == unknown.text
    assert pool.name not in api.get("/v1/pools?limit=1000").text
    assert pool.name in api.get("/v1/pools?limit=1000", headers=TRUSTED).text
    assert pool.get("/players/a", TRUSTED)["grade"] == 1516


@pytest.mark.parametrize(
    ("path", "params"),
    [
        ("/leaderboard", {"status": "all"}),
        ("/players", {"player": ["old", "new"], "status": "all"}),
        ("/players", {"q": "new"}),
        ("/players/new/history", {}),
        ("/results/g", {}),
    ],
)
def test_a_pool_can_hide_its_provisional_grades(shy, path, params):
    assert_only_the_token_shows(shy, "provisional", path, **params)


def test_a_hidden_provisional_grade_cannot_be_had_by_asking_for_it(shy):
    assert shy.ask("/players/new").status_code == 404
    new, unknown = (shy.get("/predict", player_a="old", player_b=id_)["gap"] for id_ in ("new", "nobody"))
    assert new == unknown
    assert shy.get("/players/old")["status"] == "official"


def test_the_health_of_a_few_players_does_not_give_their_grades_away(shy):
    public, whole = shy.get("/health"), shy.get("/health", TRUSTED)
    assert whole["histogram"]
    assert (public["distribution"], public["histogram"]) == ([], [])


@pytest.fixture(scope="module")
def shy(new_pool):
    pool = new_pool()
    pool.send({"type": "pool", "hide_provisional": True}, player("old", 1500), game("g", "old", "new"))
    return pool


def test_a_dropped_name_is_gone_even_for_the_token(pool):
    pool.send(player("1", 1500, name="Ann Example"), PUBLISH, {"type": "player", "player": "1", "name": None})
    assert pool.items("/players", TRUSTED, q="example") == []
    assert pool.items("/lists/latest", TRUSTED)[0]["name"] is None
