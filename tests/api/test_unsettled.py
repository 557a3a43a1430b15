"""Reading a pool that is being corrected in the background, or has been sealed."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.rig import game, void
from tests.support.service import eventually, made_up_games


def test_a_long_correction_is_shown_and_every_read_is_answered_meanwhile(pool, api):
    games = made_up_games(12_000, [pool.name], players=30)
    pool.send(*games)
    assert pool.get("")["correcting"] is None
    someone = games[0]["player_a"]

    pool.send(void(games[0]["id"]), wait=False)
    with ThreadPoolExecutor(3) as threads:
        correcting = eventually(lambda: pool.get("")["correcting"], "the correction to start")
        paths = [
            f"/pools/{pool.name}",
            f"{pool.path}/players/{someone}/history?limit=500",
            f"{pool.path}/results",
        ]
        answers = list(threads.map(api.get, paths))
    assert 0 <= correcting["progress"] < 1
    assert [answer.status_code for answer in answers] == [200] * 3
    eventually(lambda: pool.get("")["correcting"] is None, "the correction to end")
    assert "A correction is being worked through" not in api.get(f"/pools/{pool.name}").text


def test_a_sealed_pool_says_what_it_no_longer_lists_and_keeps_it_on_the_chart(pool, api):
    old = [game(f"old{month}", "a", "b", 1, f"2020-{month:02}-01") for month in (1, 5, 9)]
    pool.send({"type": "pool", "keep_days": 30}, *old, game("new", "a", "c", 1, "2021-06-01"))
    eventually(lambda: len(pool.items("/results")) == 1, "the old results to be removed")

    assert pool.get("")["sealed_until"] == "2021-05-02T00:00:00Z"
    assert "before 2021-05-02 are sealed" in pool.ask("/results/old1").json()["detail"]
    page = api.get(f"/pools/{pool.name}/player?id=b").text
    assert "from 1484 on 1 Jan 2020" in page
    assert "are sealed. They still count" in page
    assert "A correction last moved" not in page
