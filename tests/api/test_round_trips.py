"""What a read costs in round trips to Redis, and that requests which share one get their own answers."""

import asyncio
import json

import pytest

from gradewire.queries.batching import BatchedQueries
from gradewire.queries.errors import NotFound
from gradewire.queries.service import QueryService
from gradewire.rights import ADMIN, PUBLIC
from gradewire.store.connection import Connection
from gradewire.store.reader import Reader
from tests.api.served import player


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
