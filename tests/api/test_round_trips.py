"""What a read costs in round trips to Redis, and that requests which share one get their own answers."""

import asyncio
import json

import pytest

from gradewire.queries.batching import BatchedQueries
from gradewire.queries.errors import NotFound
from gradewire.queries.pool import VisiblePool
from gradewire.queries.service import QueryService
from gradewire.rights import ADMIN, PUBLIC
from gradewire.store.connection import Connection
from gradewire.store.reader import Reader
from tests.api.served import player
from tests.support.rig import game, void


@pytest.fixture(scope="module")
def ladder(new_pool):
    pool = new_pool()
    pool.send(*(player(f"p{n}", 2000 - n, private=n == 3) for n in range(60)))
    return pool


@pytest.fixture
def queries(settings, ladder):
    with Reader(settings) as reader:
        service = QueryService(reader)
        service.read(ladder.name, PUBLIC, lambda pool: None)
        yield service


@pytest.fixture
def trips(queries, monkeypatch):
    made, exchange = [], Connection._exchange
    monkeypatch.setattr(Connection, "_exchange", lambda *call: made.append(call) or exchange(*call))
    return made


@pytest.mark.parametrize(
    "work", [lambda pool: pool.ranking.player("p7"), lambda pool: pool.ranking.page("all", 50, 5)]
)
def test_a_player_with_their_rank_or_a_page_takes_one_round_trip(queries, ladder, trips, work):
    assert queries.read(ladder.name, PUBLIC, work)
    assert len(trips) == 1


async def test_requests_share_a_round_trip_and_each_sees_only_what_its_rights_allow(queries, ladder, trips):
    batched = BatchedQueries(queries)

    async def rank(id_, rights):
        try:
            return json.loads(await batched.read(ladder.name, rights, lambda it: it.ranking.player(id_)))[
                "rank"
            ]
        except NotFound:
            return None

    asked = [rank(id_, rights) for id_ in ("p0", "p3", "p9") for rights in (PUBLIC, ADMIN)]
    assert await asyncio.gather(*asked) == [1, 1, None, 4, 9, 10]
    assert len(trips) == 1


async def test_a_query_that_needs_more_trips_gets_the_same_answer(queries, ladder):
    def work(pool):
        return pool.ranking.search("p1")

    assert await BatchedQueries(queries).read(ladder.name, PUBLIC, work) == queries.read(
        ladder.name, PUBLIC, work
    )


def test_the_home_page_sums_each_pool_up_once_and_a_list_of_names_sums_up_none(
    queries, ladder, api, monkeypatch
):
    summed, summary = [], VisiblePool.summary
    monkeypatch.setattr(VisiblePool, "summary", lambda pool: summed.append(pool.name) or summary(pool))
    assert ladder.name in queries.pool_names(PUBLIC, 1_000)
    assert ladder.name in api.get("/", params={"after": ladder.name[:-1]}).text
    assert summed.count(ladder.name) == 1


def test_a_page_of_pools_has_a_next_only_if_its_viewer_sees_another(queries, new_pool):
    first, second, hidden = pools = [new_pool() for _ in range(3)]
    for number, pool in enumerate(pools):
        pool.name = f"zz{number}"
        pool.send({"type": "pool", "hidden": pool is hidden})
    pages = [queries.pools(PUBLIC, 1, after) for after in ("zz", first.name)]
    assert [(page.items[0].pool, page.next) for page in pages] == [
        (first.name, first.name),
        (second.name, None),
    ]


def test_a_search_of_a_list_gives_its_rows_with_their_ranks(queries, pool):
    pool.send(*(player(f"p{n}", 2000 - n, private=n == 3) for n in range(12)))
    pool.send({"type": "publish", "until": "2026-01-01"})
    found = queries.read(pool.name, PUBLIC, lambda it: it.lists.search("p1", None, None, 2))
    rows = queries.read(pool.name, PUBLIC, lambda it: it.lists.rows().items)
    assert found == [rows[1], rows[9]]
    assert [json.loads(row)["rank"] for row in found] == [2, 10]


def test_a_page_of_results_is_cut_short_by_the_players_that_it_has_to_read(pool, monkeypatch):
    monkeypatch.setattr("gradewire.queries.limits.RESULTS_PAGE_PLAYERS", 6)
    pool.send(*(game(f"g{number}", "a", "b") for number in range(5)))
    pool.send(game("g4", "a", "c", revision=1), game("g4", "a", "d", revision=2))

    def pages():
        return [[item["id"] for item in page] for page in pool.pages("/results")]

    assert pages() == [["g4", "g3", "g2"], ["g1", "g0"]]
    pool.send(void("g4", revision=2))  # The void's reason is stored with the game's earlier revisions.
    assert pages() == [["g4"], ["g3", "g2", "g1"], ["g0"]]
