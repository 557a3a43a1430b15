"""Deleting and erasing in a running service, and its backup, restore and copy."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis as redis_py

from gradewire.kafka.routing import FORWARDED, Origin
from gradewire.kafka.tokens import TokenTopic, hash_token
from gradewire.ops.backup import saving
from gradewire.ops.local.process import free_port
from gradewire.settings import Home
from tests.cli.running import EVENING
from tests.ops import format_dump
from tests.ops.commands import gradewire, json_from
from tests.ops.secured import make_topics
from tests.support.rig import game, session
from tests.support.service import made_up_games, made_up_history, plain_elo

PERSONAL = (b"zelda", b"zimmer", b"doomed")


def standings(service):
    """Each pool's grades, and every edition of every list."""

    def brief(grades):
        return [(one.player, one.status, one.grade, one.played) for one in grades if one]

    views = [view for view in map(service.view, service.reader.pools()) if view.status.exists]
    grades = {view.name: sorted(brief(player.current for player in view.players())) for view in views}
    return grades | {
        (view.name, edition.until, edition.edition): brief(view.list_rows(edition))
        for view in views
        for edition in view.editions()
    }


def personal_words_in_redis(service):
    with redis_py.from_url(service.settings.redis) as client:
        readers = {b"hash": client.hgetall, b"set": client.smembers}
        keys = client.keys(f"{service.settings.prefix}:*")
        values = [readers.get(client.type(key), lambda key: client.zrange(key, 0, -1))(key) for key in keys]
    return [word for word in PERSONAL if word in repr(values).lower().encode()]


@pytest.mark.real_kafka
def test_what_is_deleted_or_erased_stays_so_after_a_restore_and_is_not_copied(service, second, tmp_path):
    """It starts from what release 1 stored."""
    dump, env = format_dump.load(format_dump.FOLDER / "1.json.gz"), service.env()
    format_dump.restore_tables(dump, service.settings.redis, service.settings.prefix)
    make_topics(service.admin, service.settings.prefix, partitions=1)
    format_dump.restore_topics(dump, service)
    service.start_worker()
    secret = gradewire(env, "token", "add", "north", "--role", "scorer", "--pool", "ecf").stdout.strip()
    named = [
        {"type": "player", "player": "zelda", "name": "Zelda Zimmer", "club": "Zimmer's"},
        {"type": "merge", "player": "zelda", "into": "a"},
    ]
    service.send([event | {"pool": "ecf"} for event in named] + [game("x", "doomed", "a", pool="elo")])
    service.send(made_up_history("site", "weng-lin", seed=3))
    service.drain()
    before = standings(service)

    gradewire(env, "erase", "ecf", "Zelda Zimmer", "--yes")
    gradewire(env, "delete", "elo", "--yes")
    after = standings(service)
    assert [row[1:] for row in after["ecf"] if row[0].startswith("erased-")] == [before["ecf"][0][1:]]
    assert before["ecf"][0][0] == "a"
    assert [row for row in after["ecf"] if not row[0].startswith("erased-")] == before["ecf"][1:]
    assert "elo" not in after
    assert not [key for key in service.published_grades() if key.startswith("elo/") or key == "ecf/a"]
    last_version = service.updates()["elo/a"][-1].version

    untyped = {name: value for name, value in session("s1", EVENING).items() if name != "type"}
    service.send([{"type": "player", "player": "a", "name": "Al"} | {"pool": "elo"}], "sessions")
    service.send([untyped | {"pool": "elo"}], "sessions")
    service.drain()
    again = tmp_path / "again.jsonl"
    again.write_text(json.dumps(session("s2", EVENING, pool="elo")))
    assert json_from(env, "send", again)["counts"] == {"rated": 1}
    assert service.published_grades()["elo/a"]["version"] > last_version
    assert service.published_grades() == service.stored_grades()
    after = standings(service)
    assert len(after["elo"]) == 12

    with redis_py.from_url(service.settings.redis) as client:
        client.flushall()
    service.drain()
    assert (standings(service), personal_words_in_redis(service)) == (after, [])
    for pool in "ecf", "elo":
        gradewire(env, "verify", pool)
        assert not [one for one in PERSONAL if one in gradewire(env, "export", pool, "--events").stdout_bytes]

    gradewire(env, "copy", second.settings.prefix, "--partitions", 2)
    second.start_worker()
    second.drain()
    assert (standings(second), second.read(second.topics.rejected)) == (after, [])
    old, new = service.published_grades(), second.published_grades()
    assert (new, new.keys()) == (second.stored_grades(), old.keys())
    assert all(new[key]["version"] > old[key]["version"] for key in old)
    assert len(second.read(second.topics.lists)) == sum(isinstance(name, tuple) for name in after) > 5
    everything = repr([second.read(topic) for topic in second.topics]).lower().encode()
    assert [word for word in PERSONAL if word in everything] == []
    assert second.reader.home("elo").kind == "sessions"
    with TokenTopic(second.settings) as tokens:
        assert [(token.name, token.hash) for token in tokens.read()] == [("north", hash_token(secret))]
    assert "already has events" in gradewire(env, "copy", second.settings.prefix, status=1).stderr


@pytest.mark.real_kafka
def test_a_backup_that_is_taken_under_load_restores_each_pool_as_it_was_at_some_moment(
    service, second, tmp_path
):
    games, file = made_up_games(6_000, ("blitz", "rapid")), tmp_path / "backup.jsonl.gz"
    service.start_worker()
    producer = service.producer()
    service.send(games[:1_000], producer=producer)
    service.drain()
    with ThreadPoolExecutor() as threads:
        parts = [games[at : at + 20] for at in range(1_000, 6_000, 20)]
        sending = threads.submit(lambda: [service.send(part, producer=producer) for part in parts])
        counts = {row["pool"]: row["events"] for row in json_from(service.env(), "backup", file)}
        sending.result()
    assert min(counts.values()) >= 500
    assert file.stat().st_mode & 0o077 == 0

    second.start_worker()  # This is the case when restoring into `gradewire up`.
    gradewire(second.env(), "restore", file)
    second.drain()
    taken = [one for pool in counts for one in [one for one in games if one["pool"] == pool][: counts[pool]]]
    grades = {key: grade["grade"] for key, grade in second.published_grades().items()}
    assert grades == pytest.approx({key: history[-1] for key, history in plain_elo(taken).items()})


def grades_after_restoring(second, file):
    gradewire(second.env(), "restore", file)
    second.start_worker()
    second.drain()
    return {key: grade["grade"] for key, grade in second.published_grades().items()}


@pytest.mark.real_kafka
def test_a_record_that_is_on_its_way_to_its_pools_home_counts_once(service, second, tmp_path):
    worker, file = service.start_worker(), tmp_path / "backup"
    service.send([game("g1", "ann", "bob", pool="p")])
    service.drain()
    home = service.reader.home("p").partition
    elsewhere = (home + 1) % service.settings.partitions
    adjust = {"type": "adjust", "pool": "p", "player": "ann", "at": "2030-01-01"}

    def forward(event, offset):
        origin = Origin(Home("games", elsewhere), offset, 2_000_000_000_000)
        service.send([event], partition=home, headers=[(FORWARDED, bytes(origin))])

    # A sender has forwarded two strays. The pool has had the first, and no worker has read their partition.
    strays = [adjust | {"by": 100}, adjust | {"by": 20}, adjust | {"by": 3}]
    forward(strays[0], 0)
    service.drain()
    worker.stop()
    forward(strays[1], 1)
    service.send(strays, partition=elsewhere)
    assert json_from(service.env(), "backup", file) == [{"pool": "p", "events": 4}]
    assert grades_after_restoring(second, file)["p/ann"] == 1516 + 123


@pytest.mark.real_kafka
def test_a_backup_says_which_records_an_open_transaction_keeps_from_it(service, tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "_TRANSACTION_SECONDS", 0)
    make_topics(service.admin, service.settings.prefix, partitions=1)
    sender = service.producer(transactional_id=service.settings.prefix)
    sender.init_transactions()
    sender.begin_transaction()
    service.send(made_up_games(1), producer=sender)
    service.send(made_up_games(2, start=1))
    assert saving.back_up(service.settings, tmp_path / "backup", print).gaps == [
        f"offsets 0 to 3 of partition 0 of {service.topics.games} wait for an open transaction"
    ]
    sender.commit_transaction()


@pytest.mark.real_kafka
def test_after_a_restore_a_newer_pools_versions_rise_and_an_export_has_what_was_voided(
    service, second, tmp_path
):
    games, newer, file = made_up_games(3), made_up_games(3, ("rapid",)), tmp_path / "backup"
    service.start_worker()
    service.send([*games, {"type": "void", "pool": "blitz", "id": games[0]["id"]}])
    service.drain()
    gradewire(service.env(), "backup", file)
    service.send(newer)
    service.drain()

    grades_after_restoring(second, file)
    second.send(games + newer)  # An operator resends events like this, to cover the time since the backup.
    second.drain()
    before, after = service.published_grades(), second.published_grades()
    assert all(after[key]["version"] > before[key]["version"] for key in before)
    exported = map(json.loads, gradewire(second.env(), "export", "blitz", "--events").stdout.splitlines())
    assert [event["id"] for event in exported if event.get("type") == "void"] == [games[0]["id"]]


HEADER = {
    "type": "gradewire-backup",
    "format": 2,
    "prefix": "old",
    "made_at": "2026-01-01T00:00:00Z",
    "tokens": [],
}
LINE = {"pool": "p", "kind": "games", "event": game("g1", "ann", "bob", pool="p")}


def packed(*lines):
    return gzip.compress(b"".join(json.dumps(line).encode() + b"\n" for line in lines))


@pytest.mark.real_kafka
def test_a_restore_that_may_not_create_pools_brings_back_those_that_results_made(service, tmp_path):
    declared = LINE | {"pool": "q", "event": {"type": "pool", "pool": "q"}}
    (file := tmp_path / "backup.gz").write_bytes(packed(HEADER, LINE, declared))
    gradewire(service.env(auto_create_pools=False), "restore", file)
    service.start_worker(auto_create_pools=False)
    service.send([{"type": "delete", "pool": "q"}, game("g2", "cy", "di", pool="q")])
    service.drain()
    assert sorted(service.stored_grades()) == ["p/ann", "p/bob"]
    (rejected,) = service.read(service.topics.rejected)
    assert b"there is no pool 'q'" in rejected.headers["error"]


@pytest.mark.real_kafka
@pytest.mark.parametrize(
    ("key", "row"), [("pools", {"p": "games:0"}), ("{games:1}:state", {"cursor": 7})], ids=["pool", "cursor"]
)
def test_a_prefix_that_has_tables_in_redis_is_not_restored_to(service, tmp_path, key, row):
    (file := tmp_path / "backup.gz").write_bytes(packed(HEADER, LINE))
    with redis_py.from_url(service.settings.redis) as client:
        client.hset(f"{service.settings.prefix}:{key}", mapping=row)
    assert "already has tables in Redis" in gradewire(service.env(), "restore", file, status=1).stderr
    assert service.topics.games not in service.admin.list_topics(timeout=30).topics


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "line 1: this is not a whole Gradewire backup"),
        (json.dumps(HEADER).encode(), "line 1: this is not a whole Gradewire backup"),
        (packed(LINE), "line 1: this is not a whole Gradewire backup"),
        (packed(HEADER, *[LINE] * 500)[:-9], "this is not a whole Gradewire backup"),
        (packed(HEADER | {"format": 4}), "made by a later Gradewire"),
        (
            packed(HEADER, LINE, LINE | {"event": {"pool": "p"}}),
            "line 3: this is not a whole Gradewire backup (id is missing",
        ),
        (packed(HEADER, LINE | {"pool": "q"}), "(the event is for another pool"),
    ],
    ids=["empty", "unpacked", "headless", "cut short", "later", "bad event", "wrong pool"],
)
def test_a_damaged_backup_is_refused_before_kafka_is_asked(content, problem, tmp_path):
    (file := tmp_path / "backup.gz").write_bytes(content)
    assert (
        problem
        in gradewire({"GRADEWIRE_KAFKA": f"127.0.0.1:{free_port()}"}, "restore", file, status=1).stderr
    )
