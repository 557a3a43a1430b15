"""A worker, the API and the commands on secured servers, with only the rights that the manual lists."""

import json
import os
import sys
from urllib.parse import quote

import httpx
import pytest
from aiokafka import TopicPartition

from gradewire.errors import KafkaAway
from gradewire.kafka.cluster import KafkaCluster
from gradewire.ops.local.process import LOOPBACK, free_port
from gradewire.ops.local.service import Command
from gradewire.settings import Settings
from tests.ops import secured
from tests.ops.commands import gradewire, json_from, wait_for_a_ready_worker
from tests.ops.secured import PASSWORD, plain_password
from tests.support.service import Service, Worker, eventually, made_up_games, plain_elo

pytestmark = [pytest.mark.real_kafka, pytest.mark.needs("openssl")]

TOKEN = "s3cr3t-token-for-writes"


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return secured.Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="module")
def broker(certificates, tmp_path_factory):
    with secured.SecuredKafka(tmp_path_factory.mktemp("secured"), certificates) as broker:
        yield broker


@pytest.fixture
def login(broker, certificates, prefix, tmp_path):
    """Gives the variables with which a user logs in. Every secret is in a file."""

    def secret(text):
        path = tmp_path / f"secret-{len(text)}"
        path.write_text(f"{text}\n", encoding="utf-8")
        return path

    def login(user, protocol, mechanism, redis_url, **others):
        certificate, key = certificates.of(user)
        fields = {"kafka": broker.addresses[protocol], "redis": redis_url, "prefix": prefix}
        fields |= {"redis_password_file": secret(PASSWORD), "redis_sentinel_password_file": secret(PASSWORD)}
        fields |= {"token_file": secret(TOKEN)}
        if protocol.endswith("SSL"):
            fields |= {"kafka_ca": certificates.authority}
        if mechanism:
            fields |= {"kafka_sasl": mechanism, "kafka_username": user}
            fields |= {"kafka_password_file": secret(plain_password() if mechanism == "PLAIN" else PASSWORD)}
        else:
            fields |= {"kafka_cert": certificate, "kafka_key": key}
        if redis_url.startswith("rediss"):
            fields |= {"redis_ca": certificates.authority, "redis_cert": certificate, "redis_key": key}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GRADEWIRE_")}
        return inherited | {
            f"GRADEWIRE_{name.upper()}": str(value) for name, value in (fields | others).items()
        }

    return login


def new_worker(env, folder):
    return Worker([sys.executable, "-m", "gradewire", "worker"], folder / "worker.log", env)


def use_every_command(env, games, folder):
    """Run every command, and return all of their output."""
    conflict = games[0] | {"player_a": "someone else"}
    for name, events in {"games": games, "conflict": [conflict]}.items():
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, events)))
    printed = gradewire(env, "send", folder / "games.jsonl").output
    printed += gradewire(env, "send", folder / "conflict.jsonl", status=1).output
    assert [one["changed"] for one in json_from(env, "rebuild")] == [0] * 3
    exported = {f"blitz/{grade['player']}": grade["grade"] for grade in json_from(env, "export", "blitz")}
    expected = {key: history[-1] for key, history in plain_elo(games).items() if key.startswith("blitz/")}
    assert exported == pytest.approx(expected)
    wait_for_a_ready_worker(env)
    status = json_from(env, "status")
    assert len(status["pools"]) == 3
    assert {unsafe["subject"] for unsafe in status["unsafe"]} == {
        "replication",
        "persistence" if "rater@" not in env["GRADEWIRE_REDIS"] else "unchecked",
    }
    for command in (["verify", "blitz"], ["status"], ["rejected"]):
        printed += gradewire(env, *command).output
    return printed + json.dumps(status)


def use_the_api(env, folder):
    game = {
        "type": "game",
        "id": "posted",
        "pool": "posted",
        "player_a": "ann",
        "player_b": "bob",
        "score": 1,
    }
    with (
        Command("api", f"{LOOPBACK}:{free_port()}", folder, env) as api,
        httpx.Client(base_url=api.url) as http,
    ):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        http.post("/v1/events", json=game, headers=headers, timeout=60).raise_for_status()
        eventually(lambda: http.get("/v1/pools/posted/players/ann").json().get("grade") == 1516, "the grade")
        with http.stream("GET", "/v1/pools/posted/stream", timeout=60) as stream:
            assert any('"bob"' in line for line in stream.iter_lines())
    return api.log.read_text()


@pytest.mark.parametrize(
    ("protocol", "mechanism", "layout"),
    [
        ("SASL_SSL", "SCRAM-SHA-512", secured.cluster),
        ("SASL_SSL", "PLAIN", secured.sentinel),
        ("SSL", None, secured.single),
        ("SASL_PLAINTEXT", "SCRAM-SHA-256", secured.without_tls),
    ],
)
def test_everything_works_with_the_listed_rights_and_shows_no_secret(
    broker, certificates, login, prefix, tmp_path, capfd, protocol, mechanism, layout
):
    broker.grant(prefix)
    secured.make_topics(broker.admin, prefix)
    games = made_up_games(90, ("blitz", "rapid", "bullet"))
    with (
        layout(tmp_path, certificates, prefix) as redis_url,
        new_worker(login("worker", protocol, mechanism, redis_url), tmp_path) as worker,
    ):
        env = login("commands", protocol, mechanism, redis_url)
        printed = use_every_command(env, games, tmp_path) + worker.get("/metrics")[1]
        if layout is secured.cluster:
            printed += use_the_api(env, tmp_path)
    printed += worker.log.read_text() + "".join(capfd.readouterr())
    assert "s3cr3t" not in printed
    assert "Traceback" not in printed


def test_oauthbearer_logs_in_by_a_token_endpoint_or_a_token_file(broker, login, redis, prefix, tmp_path):
    broker.grant(prefix)
    secured.make_topics(broker.admin, prefix)
    (token := tmp_path / "token").write_text(secured.unsigned_token("commands"))
    (games := tmp_path / "games.jsonl").write_text(json.dumps(made_up_games(1)[0]))
    oauth = {
        "protocol": "SASL_SSL",
        "mechanism": "OAUTHBEARER",
        "kafka_oauth_extensions": "logicalCluster=lkc-1,identityPoolId=pool-2",
        "redis_url": redis.url,
        "redis_password_file": "",
    }
    by_file = login("commands", **oauth, kafka_token_file=token, kafka_username="", kafka_password_file="")
    with secured.token_endpoint() as url:
        by_endpoint = login("worker", **oauth, kafka_oauth_url=url, kafka_oauth_scope="kafka")
        with new_worker(by_endpoint, tmp_path):
            gradewire(by_file, "send", games)
            assert len(json_from(by_file, "export", "blitz")) == 2
        printed = gradewire(by_endpoint | {"GRADEWIRE_KAFKA_USERNAME": "other"}, "status", status=1).output
    assert "--kafka-oauth-url refused the login, with status 401" in printed
    assert "s3cr3t" not in printed


def test_a_missing_right_is_named_and_the_worker_goes_on_once_it_is_granted(
    broker, login, redis, prefix, tmp_path
):
    def says(words):
        eventually(lambda: words in worker.get("/readyz")[1], lambda: f"{words!r}:\n{worker.log_tail()}")

    worker = new_worker(login("worker", "SSL", None, redis.url, redis_password_file=""), tmp_path)
    site = {"kafka_sasl": "PLAIN", "kafka_username": "site", "kafka_password": plain_password()}
    try:
        worker.launch()
        says(f"refused a look at topic {prefix}.")
        broker.grant(prefix, leave_out="TransactionalId")
        says("have an administrator make it")
        secured.make_topics(broker.admin, prefix)
        says("TRANSACTIONAL_ID_AUTHORIZATION_FAILED")
        broker.grant(prefix)
        worker.wait_ready()
        with Service(broker.addresses["SASL_PLAINTEXT"], redis.url, prefix, tmp_path, **site) as as_site:
            as_site.send(made_up_games(1))
            assert len(eventually(as_site.published_grades, "the grades")) == 2
    finally:
        worker.kill()


def test_a_wrong_password_or_authority_is_said_without_the_secret(
    broker, certificates, login, prefix, tmp_path
):
    wrong = {"kafka_password_file": "", "kafka_password": "wrong-s3cr3t"}
    distrusted = {"kafka_ca": certificates.stranger, "redis_ca": certificates.stranger}
    with secured.single(tmp_path, certificates, prefix) as redis_url:
        with_password = redis_url.replace("rater@", f"rater:{quote('wrong/s3cr3t', safe='')}@")
        for env, from_redis in [
            (
                login("commands", "SASL_SSL", "SCRAM-SHA-256", with_password, **wrong),
                "invalid username-password",
            ),
            (login("commands", "SSL", None, redis_url, **distrusted), "certificate verify failed"),
        ]:
            printed = gradewire(env, "status", status=1).output
            assert "TLS or the login failed" in printed
            assert from_redis in printed
            assert "s3cr3t" not in printed


def test_tokens_need_a_topic_and_a_right_of_their_own_that_senders_lack(broker, login, prefix, redis_url):
    broker.grant(prefix)
    commands, site = (
        login(user, "SASL_PLAINTEXT", "SCRAM-SHA-256", redis_url) for user in ("commands", "site")
    )
    add = "token", "add", "north", "--role", "scorer"
    assert (
        eventually(
            lambda: gradewire(commands, "token", "list", "--format", "json", status=None).stdout,
            "the new right",
        )
        == "[]\n"
    )
    assert f"no right to make topic {prefix}.tokens" in gradewire(commands, *add, status=1).output
    broker.allow_tokens(prefix)
    assert eventually(lambda: gradewire(commands, *add, status=None).stdout, "the new right").startswith(
        "gw_"
    )
    refusal = gradewire(site, "token", "add", "mine", "--role", "officer", status=1).output
    assert "no right" in refusal
    assert "TOPIC_AUTHORIZATION_FAILED" in refusal
    worker = Settings(
        kafka=commands["GRADEWIRE_KAFKA"],
        kafka_sasl="SCRAM-SHA-256",
        kafka_username="worker",
        kafka_password=secured.PASSWORD,
    )
    with KafkaCluster(worker) as kafka, pytest.raises(KafkaAway):
        kafka.send({TopicPartition(f"{prefix}.tokens", 0): [(None, b"{}", [])]})
