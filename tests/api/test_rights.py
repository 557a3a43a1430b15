"""Named tokens: what each role may do, and where."""

import json
import time
from dataclasses import replace
from types import SimpleNamespace

import httpx
import pytest
from itsdangerous import URLSafeSerializer
from starlette.exceptions import HTTPException

from gradewire.errors import KafkaAway
from gradewire.kafka.tokens import TokenTopic, hash_token
from gradewire.rights import ADMIN, Rights, TokenError
from gradewire.store import tickets
from gradewire.web import writing
from gradewire.web.auth import gate, guesses, known_tokens
from tests.api.served import TOKEN, TRUSTED, bearer, player, served
from tests.support.rig import game
from tests.support.service import eventually

pytestmark = pytest.mark.real_kafka

GAMES = "date,white,black,result\n2026-01-05,Ann,Bob,1-0\n"


def post(pool, headers, *events):
    events = [{"pool": pool.name} | event for event in events]
    return pool.api.post("/v1/events?wait=true", json=events, headers=headers)


def upload(pool, headers, text, **query):
    return pool.api.post("/v1/files", params={"pool": pool.name} | query, content=text, headers=headers)


def test_a_reader_sees_what_its_own_pools_hide_and_writes_nothing(new_pool, new_token, api):
    mine, other = new_pool(), new_pool()
    for pool in mine, other:
        pool.send({"type": "pool", "hidden": True}, player("ann", 1600, private=True))
    reader = bearer(new_token("reader", mine))
    assert list(mine.ranks(headers=reader)) == ["ann"]
    assert other.ask("", reader).status_code == 404
    listed = {one["pool"] for one in api.get("/v1/pools?limit=1000", headers=reader).json()["items"]}
    assert listed & {mine.name, other.name} == {mine.name}
    assert post(mine, reader, game("g1", "ann", "bob")).status_code == 403
    assert upload(mine, reader, GAMES).status_code == 403


def test_a_scorer_sends_and_corrects_results_and_nothing_else(pool, new_token):
    scorer = bearer(new_token("scorer", pool))
    pool.send({"type": "exclude", "id": "ban", "player": "cheat"})
    corrections = game("g1", "a", "b"), game("g1", "a", "b", 0, revision=1), {"type": "void", "id": "g1"}
    assert post(pool, scorer, *corrections).status_code == 200
    before = pool.service.ends()
    for event in (
        {"type": "void", "id": "ban"},
        {"type": "pool", "hidden": True},
        player("a", 3000),
        {"type": "merge", "player": "a", "into": "b"},
        {"type": "exclude", "player": "a"},
        {"type": "publish", "until": "2026-02-01"},
        {"type": "tick", "at": "2026-02-01"},
    ):
        assert post(pool, scorer, game("g2", "a", "b"), event).status_code == 403, event
        assert upload(pool, scorer, json.dumps({"pool": pool.name} | event)).status_code == 403, event
    assert upload(pool, scorer, "player,grade\nAnn,2800\n").status_code == 403
    assert upload(pool, scorer, GAMES, system="glicko2").status_code == 403
    assert upload(pool, scorer, GAMES, settings='{"k": 99}').status_code == 403
    assert pool.service.ends() == before
    assert upload(pool, scorer, GAMES, system="elo").json()["files"][0]["counts"] == {"rated": 1}


@pytest.mark.parametrize("role", ["scorer", "officer"])
def test_one_event_for_another_pool_stops_the_whole_request(new_pool, new_token, role):
    mine, other = new_pool(), new_pool()
    other.send(game("theirs", "a", "b"))
    token, before = bearer(new_token(role, mine)), mine.service.ends()
    own = [game(f"g{n}", "a", "b") | {"pool": mine.name} for n in range(2_500)]
    events = [*own, {"type": "void", "pool": other.name, "id": "theirs"}]
    sheet = f"pool,date,white,black,result\n{mine.name},2026-01-05,A,B,1-0\n{other.name},2026-01-05,A,B,1-0\n"
    for answer in (
        post(mine, token, *events),
        upload(mine, token, "\n".join(map(json.dumps, events))),
        upload(mine, token, sheet),
        upload(other, token, GAMES, dry_run=True),
    ):
        assert (answer.status_code, other.name in answer.json()["detail"]) == (403, True)
    assert mine.service.ends() == before


def test_a_sheet_that_needs_the_pools_order_of_dates_is_checked_as_it_would_be_sent(new_pool, new_token):
    mine, other = new_pool(), new_pool()
    for pool in mine, other:
        pool.send({"type": "pool", "day_first": True})
    scorer, before = bearer(new_token("scorer", mine)), mine.service.ends()
    sheet = "date,white,black,result\n03/04/2026,Ann,Bob,1-0\n"
    assert upload(other, scorer, sheet).status_code == 403
    assert upload(mine, scorer, sheet, system="glicko2").status_code == 403
    assert mine.service.ends() == before
    assert upload(mine, scorer, sheet).json()["files"][0]["counts"] == {"rated": 1}


def test_an_order_of_dates_that_is_set_after_the_check_does_not_change_what_is_sent(
    new_pool, new_token, monkeypatch
):
    mine, check = new_pool(), writing.require_for_file
    mine.send({"type": "pool"})

    def check_and_set_the_order(*arguments):
        check(*arguments)
        mine.send({"type": "pool", "day_first": True})

    monkeypatch.setattr(writing, "require_for_file", check_and_set_the_order)
    sheet = "date,white,black,result\n03/04/2026,Ann,Bob,1-0\n"
    answer = upload(mine, bearer(new_token("scorer", mine)), sheet, system="glicko2")
    assert answer.json()["files"][0]["counts"] == {"refused": 1}
    assert mine.get("")["system"] == "elo"


@pytest.mark.parametrize("row", ["Ann,Bob,1-0", "Ann,Bob,7"])
def test_a_scorer_cannot_set_another_pools_order_of_dates(new_pool, new_token, row):
    mine, other = new_pool(), new_pool()
    other.send({"type": "pool"})
    sheet = f"pool,date,white,black,result\n{mine.name},03/04/2026,{row}\n"
    answer = upload(other, bearer(new_token("scorer", mine)), sheet, day_first=True)
    assert (answer.status_code, other.service.view(other.name).config.day_first) == (403, None)


def test_a_sign_in_ends_with_its_time_and_its_cookie_cannot_be_altered(api, new_token, monkeypatch):
    def sign_in(token):
        with httpx.Client(base_url=api.base_url, trust_env=False) as browser:
            return browser.post("/sign-in", data={"token": token}).cookies[gate.COOKIE]

    def status_with(cookie):
        return api.get("/tokens", headers={"Cookie": f"{gate.COOKIE}={cookie}"}).status_code

    own, readers = sign_in(TOKEN), sign_in(new_token("reader"))
    assert (status_with(own), status_with(readers)) == (200, 403)
    other_signer = URLSafeSerializer("another key", "sign-in")
    ticket, _ = other_signer.loads_unsafe(readers)[1]
    as_admin = other_signer.dumps([ticket, None])
    with_old_signature = f"{as_admin.rpartition('.')[0]}.{readers.rpartition('.')[2]}"
    for altered in as_admin, with_old_signature, own.rpartition(".")[0], own[:-5], "":
        assert status_with(altered) == 303

    for seconds, status in (gate.SIGN_IN_SECONDS - 600, 200), (gate.SIGN_IN_SECONDS + 1, 303):
        later = time.time() + seconds
        monkeypatch.setattr(tickets, "time", SimpleNamespace(time=lambda later=later: later))
        assert status_with(own) == status


def test_a_revoked_token_stops_within_seconds_and_its_stream_ends(pool, new_token, tokens):
    pool.send(game("g1", "a", "b"))
    secret = new_token("reader", pool)
    with pool.stream(bearer(secret)) as stream:
        assert len(stream.opening()) == 2
        tokens.revoke(next(token for token in tokens.read() if token.hash == hash_token(secret)))
        assert stream.rest() == []
    assert pool.ask("", bearer(secret)).status_code == 401


def test_a_token_is_kept_only_as_a_hash_and_needs_nothing_in_redis(pool, new_token, settings, service):
    secret = new_token("reader")
    stored = b"".join(record.value for record in service.read(f"{settings.prefix}.tokens"))
    assert hash_token(secret).encode() in stored
    assert secret[3:].encode() not in stored
    with served(replace(settings, redis=f"{settings.redis.removesuffix('/0')}/9")) as on_an_empty_redis:
        assert on_an_empty_redis.get("/v1/pools", headers=bearer(secret)).json()["items"] == []


def test_a_name_is_taken_until_it_is_revoked(tokens):
    first = tokens.add(Rights("north club", "scorer"))
    with pytest.raises(TokenError, match="already a token called north club"):
        tokens.add(Rights("north club", "officer"))
    tokens.revoke(tokens.find("north club"))
    second = tokens.add(Rights("north club", "reader"))
    assert tokens.find("north club").hash == hash_token(second) != hash_token(first)
    for name, pools in ("Admin", ()), ("a\nb", ()), ("x" * 65, ()), ("fine", ("Not A Pool",)):
        with pytest.raises(TokenError):
            tokens.add(Rights(name, "reader", pools))


def test_with_no_topic_there_are_no_tokens_and_none_is_made_by_reading(settings, service, prefix):
    with TokenTopic(replace(settings, prefix=prefix)) as topic:
        assert topic.read() == []
    assert f"{prefix}.tokens" not in service.admin.list_topics(timeout=30).topics


def test_an_officer_manages_only_weaker_tokens_within_its_own_pools():
    officer = Rights("o", "officer", ("north", "south"))
    assert officer.manages(Rights("s", "scorer", ("north",)))
    assert not officer.manages(Rights("s", "scorer", ("north", "east")))
    assert not officer.manages(Rights("s", "reader"))
    assert not officer.manages(Rights("s", "officer", ("north",)))
    assert not Rights("s", "scorer").manages(Rights("r", "reader", ("north",)))
    assert ADMIN.manages(Rights("o", "officer"))


async def test_guesses_wait_their_turn_and_a_flood_is_refused(monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(round(seconds))

    monkeypatch.setattr(guesses, "asyncio", SimpleNamespace(sleep=sleep))
    limiter = guesses.GuessLimiter()
    for _ in range(100):
        await limiter.wait_turn("192.0.2.1")
        limiter.forgive("192.0.2.1")
    for host in range(guesses.FREE_GUESSES + guesses.LONGEST_WAIT_SECONDS):
        await limiter.wait_turn(f"2001:db8::{host:x}")
    assert waits == [1, 2, 3, 4, 5]
    with pytest.raises(HTTPException, match="429"):
        await limiter.wait_turn("2001:db8::ffff")
    await limiter.wait_turn("192.0.2.1")
    assert len(waits) == 5


def test_wrong_tokens_are_slowed_and_right_ones_still_get_in(settings, new_token, monkeypatch):
    monkeypatch.setattr(guesses, "FREE_GUESSES", 1)
    monkeypatch.setattr(guesses, "LONGEST_WAIT_SECONDS", 0)
    monkeypatch.setattr(guesses, "SECONDS_A_GUESS", 2.0)
    named = bearer(new_token("reader"))
    with served(settings) as api:
        assert api.get("/v1/pools?limit=1", headers=named).status_code == 200
        asked = (bearer("guess"), bearer("another"), TRUSTED, named)
        assert [api.get("/v1/pools?limit=1", headers=one).status_code for one in asked] == [
            401,
            429,
            429,
            200,
        ]
        eventually(lambda: api.get("/v1/pools?limit=1", headers=TRUSTED).is_success, "the wait to end")


async def test_tokens_stop_once_kafka_has_been_away_too_long_to_know(tokens, new_token, monkeypatch):
    token_hash, known = hash_token(new_token("reader")), known_tokens.KnownTokens(tokens)
    assert await known.find(token_hash)

    def away():
        raise KafkaAway("gone")

    monkeypatch.setattr(tokens, "read", away)
    assert await known.find(token_hash, max_age=0)
    monkeypatch.setattr(known_tokens, "TRUSTED_SECONDS", 0)
    with pytest.raises(KafkaAway):
        await known.find(token_hash)
