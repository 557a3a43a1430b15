"""A scorer can do nothing that an officer cannot undo."""

import json

import pytest

from gradewire import limits
from gradewire.ingest.permissions import HIGHEST_SCORER_REVISION
from tests.api.served import TRUSTED, bearer
from tests.api.test_rights import post, upload
from tests.support.rig import game

pytestmark = pytest.mark.real_kafka


@pytest.fixture
def scorer(pool, new_token):
    return bearer(new_token("scorer", pool))


def change(pool, headers, **fields):
    return pool.api.post(f"{pool.path}/changes", json=fields, headers=headers)


def undo_entry(pool, place=0):
    entry = pool.items("/log", TRUSTED)[place]
    assert entry["can_undo"]
    change(pool, TRUSTED, type="undo-entry", entry=entry["entry"]).raise_for_status()


def grades(pool):
    return {row["player"]: row["grade"] for row in pool.items("/leaderboard", TRUSTED, status="all")}


def test_an_officer_undoes_fifty_voids_that_gave_no_revision(pool, scorer):
    pool.send(*(game(f"g{n}", "ann", f"p{n % 5}", n % 2, revision=n % 3) for n in range(50)))
    before = grades(pool)
    post(pool, scorer, *({"type": "void", "id": f"g{n}"} for n in range(50))).raise_for_status()
    assert grades(pool) == {}
    undo_entry(pool)
    assert grades(pool) == before != {}


def test_a_void_with_no_revision_covers_the_revision_before_it_in_its_request(pool, scorer):
    post(pool, scorer, game("g1", "ann", "bob", revision=7), {"type": "void", "id": "g1"}).raise_for_status()
    assert pool.get("/results/g1")["status"] == "voided"


def test_no_way_in_lets_a_scorer_void_for_good_or_ahead_of_a_result(pool, scorer):
    pool.send(game("g1", "ann", "bob"))
    before = pool.service.ends()
    answers = [
        post(pool, scorer, {"type": "void", "id": "next-week"}),
        post(pool, scorer, {"type": "void", "id": "next-week", "revision": 0}),
        post(pool, scorer, {"type": "void", "id": "g1", "revision": limits.REVISION}),
        post(pool, scorer, game("g1", "ann", "bob", 0, revision=limits.REVISION)),
        upload(pool, scorer, json.dumps({"type": "void", "id": "g1"})),
        upload(pool, scorer, json.dumps(game("g1", "ann", "bob", 0, revision=limits.REVISION))),
        change(pool, scorer, type="void", ids=["g1"], for_good=True),
    ]
    assert [answer.status_code for answer in answers] == [403] * len(answers)
    assert pool.service.ends() == before


def test_an_officer_undoes_a_scorers_highest_revision_and_a_flood_of_revisions(pool, scorer):
    pool.send(game("g1", "ann", "bob", 0.5), game("g1", "ann", "bob", 1, revision=1))
    before = grades(pool)
    flood = [game("g1", "ann", f"p{n}", 0, revision=HIGHEST_SCORER_REVISION - n) for n in reversed(range(30))]
    post(pool, scorer, *flood).raise_for_status()
    assert grades(pool)["ann"] == 1484
    undo_entry(pool)
    assert grades(pool) == before


def test_a_backdated_rating_does_not_set_an_established_players_grade(pool, scorer):
    pool.send(game("g1", "ann", "bob", played_at="2026-01-05", rating_a=1600))
    before = grades(pool)
    backdated = game("g0", "ann", "cy", played_at="2020-01-01", rating_a=2900)
    post(pool, scorer, backdated | {"played_at": "2026-02-01", "rated": False}).raise_for_status()
    for event in backdated | {"id": "other", "rated": False}, backdated | {"revision": 1}:
        for answer in post(pool, scorer, event), upload(pool, scorer, json.dumps(event)):
            assert (answer.status_code, "starting grade of 'ann'" in answer.text) == (403, True)
    assert grades(pool) == before
    assert post(pool, TRUSTED, backdated | {"revision": 1}).status_code == 200


def test_a_scorer_brings_a_newcomers_rating_in_any_order_and_corrects_their_first_game(pool, scorer):
    for event in (
        game("g2", "ann", "bob", played_at="2026-01-05T20:00", rating_a=1810),
        game("g1", "ann", "cy", played_at="2026-01-05T19:00", rating_a=1800),
        game("g1", "ann", "cy", 0, played_at="2026-01-05T19:00", rating_a=1800, revision=1),
    ):
        post(pool, scorer, event).raise_for_status()
    assert pool.items("/players/ann/history")[-1]["previous"] == 1800


def test_the_log_does_not_offer_to_undo_an_officers_void_for_good(pool):
    pool.send(game("g1", "ann", "bob"))
    post(pool, TRUSTED, {"type": "void", "id": "g1"}).raise_for_status()
    assert [entry["can_undo"] for entry in pool.items("/log", TRUSTED)] == [False]
