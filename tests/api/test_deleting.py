"""Deleting and erasing through the API: who may, and what readers then see."""

import pytest

from tests.api.served import TOKEN, TRUSTED, bearer, player, served
from tests.api.test_rights import upload
from tests.cli.running import EVENING
from tests.ops.commands import gradewire
from tests.support.rig import game, session

pytestmark = pytest.mark.real_kafka


def command(pool, token, name, *arguments, status=0):
    api = {"GRADEWIRE_URL": str(pool.api.base_url), "GRADEWIRE_TOKEN": token}
    return gradewire(api, name, pool.name, *arguments, status=status)


def test_only_an_officer_of_the_pool_erases_and_deletes(pool, new_pool, new_token):
    pool.send(player("ann", 1600, name="Ann Lee"), player("bob", 1500))
    officer = new_token("officer", pool)
    for token in new_token("scorer", pool), new_token("officer", new_pool()):
        assert "may not" in command(pool, token, "erase", "ann", "--yes", status=1).stderr
        assert "may not" in command(pool, token, "delete", "--yes", status=1).stderr
        for event in {"type": "delete"}, {"type": "erase", "player": "ann"}:
            answer = pool.api.post("/v1/events", json=event | {"pool": pool.name}, headers=bearer(token))
            assert answer.status_code == 403
    assert "add --yes" in command(pool, officer, "delete", status=2).stderr
    assert "2 players would move" in command(pool, officer, "delete", "--dry-run").stderr
    assert pool.ranks() == {"ann": 1, "bob": 2}

    assert "applied" in command(pool, officer, "erase", "ann lee", "--yes").stdout
    assert (pool.ranks(), pool.ranks(headers=TRUSTED)) == ({"bob": 1}, {"erased-1": 1, "bob": 2})
    assert pool.ask("/players/ann", TRUSTED).status_code == 404
    assert "erasure" in command(pool, officer, "log").stdout

    assert "applied" in command(pool, officer, "delete", "--yes").stdout
    assert pool.ask("", TRUSTED).status_code == 404
    assert pool.name not in [one["pool"] for one in pool.api.get("/v1/pools?limit=500").json()["items"]]


@pytest.mark.parametrize("wait", [True, False])
def test_the_api_takes_a_deleted_pools_name_for_the_other_kind(pool, wait):
    def post(*events):
        addressed = [event | {"pool": pool.name} for event in events]
        answer = pool.api.post("/v1/events", json=addressed, params={"wait": wait}, headers=TRUSTED)
        pool.service.drain()
        return answer.status_code

    pool.send(game("g1", "a", "b"))
    assert post(session("s1", EVENING)) == 422
    assert post({"type": "delete"}) < 300
    assert post(player("a", 55), session("s1", EVENING)) < 300
    assert (pool.get("")["system"], len(pool.ranks(status="all"))) == ("ngs", 12)


def test_the_public_stream_does_not_name_a_private_player_who_is_erased(pool):
    pool.send(player("ann", 1600), player("secret", 1500, private=True))
    with pool.stream() as stream:
        stream.opening()
        erasures = [{"type": "erase", "player": id_} for id_ in ("secret", "ann")]
        pool.send(*erasures)
        pool.send(player("last", 1400, id="last"))
        seen = [event.data for event in stream.until_cause("last", "last")]
    assert {one["player"] for one in seen} == {"ann", "last"}
    assert [one["grade"] for one in seen if one["player"] == "ann"] == [None]


def test_one_command_erases_a_person_from_every_pool_of_the_officers(new_pool, new_token):
    graded, voided, without, _ = pools = [new_pool() for _ in range(4)]
    for pool in pools:
        pool.send(game("g1", "ann", "bob" if pool is without else "z/quixote"))
    voided.send({"type": "void", "id": "g1"})
    api = {"GRADEWIRE_URL": str(graded.api.base_url), "GRADEWIRE_TOKEN": new_token("officer", *pools[:3])}

    gradewire(api, "erase", "--all-pools", "z/quixote", "--yes")

    opponents = [pool.get("/results/g1", TRUSTED)["result"]["player_b"] for pool in pools]
    assert opponents == ["erased-1", "erased-1", "bob", "z/quixote"]
    assert "no pool of yours" in gradewire(api, "erase", "--all-pools", "z/quixote", "--yes", status=1).stderr


def test_the_rejected_page_and_the_log_forget_an_erased_player_and_a_deleted_pool(pool, settings):
    sheet = "date,white,black,result\n2026-01-05,Zelda Quixote,Ann,1-0\n2026-01-05,Ann,Bob,1-0\n"
    upload(pool, TRUSTED, sheet, name="quixote_simul.csv").raise_for_status()
    other, theirs = (one["result"] for one in pool.items("/results"))
    zelda, ann, bob = theirs["player_a"], other["player_a"], other["player_b"]
    pool.send(
        game("bad", zelda, ann, 7), game("misspelt", "Z Quixote", ann, 7), game("unrelated", ann, bob, 7)
    )
    with served(settings) as api:
        api.post("/sign-in", data={"token": TOKEN})

        def shown():
            pages = f"/rejected?pool={pool.name}", f"/pools/{pool.name}/log"
            return " ".join(api.get(page).raise_for_status().text for page in pages).lower()

        assert "quixote_simul.csv" in shown() and "misspelt" in shown()
        pool.send({"type": "erase", "player": zelda}, game("afterwards", "new", ann, 7))
        assert ["quixote" in shown(), "unrelated" in shown(), "afterwards" in shown()] == [False, True, True]

        pool.send({"type": "delete"}, game("g1", "a", "b"), game("of-the-next-pool", "a", "b", 7))
        assert ["unrelated" in shown(), "of-the-next-pool" in shown()] == [False, True]


def test_a_hidden_pool_stays_hidden_when_its_first_entry_is_undone(pool):
    def change(**fields):
        return pool.api.post(f"{pool.path}/changes", json=fields, headers=TRUSTED).raise_for_status().json()

    change(type="pool", hidden=True)
    pool.send(game("g1", "ann", "bob"))
    assert "stays hidden" in change(type="undo-entry", entry=1)["notes"][0]
    assert pool.ask("").status_code == 404
    change(type="pool", hidden=False)
    assert pool.ask("").status_code == 200
