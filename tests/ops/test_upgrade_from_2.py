"""An upgrade from release 2 itself: with its Redis, from Kafka alone, and from its backup."""

import signal
from dataclasses import replace

import pytest
from redis import Redis

from gradewire.events.times import parse_time
from tests.api.served import TOKEN, TRUSTED, served
from tests.ops import format_dump
from tests.ops.commands import gradewire
from tests.ops.releases import published, run_old, start_new_worker, start_old_worker
from tests.support.checker import Findings, check_redis_is_a_copy
from tests.support.rig import game, void
from tests.support.service import eventually, made_up_games, made_up_history, plain_elo, rigged

pytestmark = [pytest.mark.real_kafka, pytest.mark.needs("git", "tar")]

THEN_IGNORED = {"weight": 3, "advantage": 400, "attributes": {"board": 19}, "playedAt": "2001-01-01"}
SLOW_CORRECTIONS = (
    "from gradewire import limits; limits.ROWS_AT_ONCE = limits.SLICE_ROWS = limits.IDLE_SLICE_ROWS = 2"
)


def send_at(service, time, *events):
    service.send([event | {"pool": "sealed"} for event in events], timestamp=parse_time(time) // 1000)


def history(pool, system, seed):
    """Return a made-up history without `precision`, under which two rules now rate differently."""
    events = made_up_history(pool, system, seed)
    for event in events:
        if "settings" in event:
            event["settings"] = {
                name: value for name, value in event["settings"].items() if name != "precision"
            }
    return events


def fill(service):
    """Sealed, erased and deleted pools, lists, and fields that release 2 ignored."""
    service.send([one | THEN_IGNORED for one in made_up_games(100)])
    service.send([{"type": "pool", "pool": "blitz", "id": "decay", "settings": {"decay": {"per_week": 5}}}])
    service.send([*history("fide", "fide", seed=1), *history("erased", "weng-lin", seed=2)])
    service.send(history("ngs", "ngs", seed=1), "sessions")
    service.send([{"type": "erase", "pool": "erased", "player": "a"}])
    service.send([*made_up_games(20, ["deleted"]), {"type": "delete", "pool": "deleted"}])
    # Release 2 did not move the seal on this day, and so rated the late game.
    old = [game(f"old{day}", "a", "b", day=f"2026-01-{day:02}") for day in range(1, 10)]
    early = game("early", "a", "b", day="2026-01-10")
    send_at(service, "2026-01-09T23:59:58Z", {"type": "pool", "keep_days": 7}, *old, early)
    send_at(service, "2026-01-10T00:00:05Z", game("next", "a", "b", day="2026-01-10T00:00:05Z"))
    send_at(service, "2026-01-10T00:00:06Z", game("late", "c", "d", day="2026-01-02T12:00:00Z"))
    service.drain()
    assert "sealed/c" in service.published_grades()


def figures(service):
    """Return every pool's answers, except the sealed pool's histories, which shrink as its seal moves."""
    answers = format_dump.answers(service)
    del answers["sealed"]["history"]
    return answers


def assert_it_goes_on(service, old_versions):
    service.send([*made_up_games(2, ["blitz", "deleted"], start=100), void("g0", pool="blitz")])
    service.drain()
    updates = service.updates()
    for key in plain_elo(made_up_games(1)):
        in_order = [
            one.version for one in service.read(service.topics.provisional) if one.key.decode() == key
        ]
        assert (in_order, updates[key][-1].version > old_versions[key]) == (sorted(in_order), True)
    expected = plain_elo(made_up_games(101)[1:])
    grades = service.published_grades()
    assert {key: grades[key]["grade"] for key in expected} == pytest.approx(
        {key: history[-1] for key, history in expected.items()}
    )
    assert grades == service.stored_grades()


def versions(service):
    return {key: records[-1].version for key, records in service.updates().items()}


@pytest.mark.parametrize("has_redis", [True, False], ids=["with its Redis", "from Kafka alone"])
def test_everything_opens_though_the_upgrade_is_killed_and_nothing_is_published_again(
    service, redis, has_redis
):
    old_worker = start_old_worker(service, 2)
    fill(service)
    old_worker.stop()
    answers, grades, records, before = (
        figures(service),
        service.stored_grades(),
        published(service),
        versions(service),
    )
    if not has_redis:
        Redis.from_url(redis.url).flushall()

    for order in "die copy 3", "die mark 2":
        assert start_new_worker(service, rigged(order), wait=False).wait_exit() == -signal.SIGKILL
    start_new_worker(service)
    service.drain()
    assert (figures(service), service.stored_grades(), published(service)) == (answers, grades, records)
    assert "holds list notices from an earlier release" in service.logs()
    check_redis_is_a_copy(service, findings := Findings())
    assert findings.problems == []
    assert "upgrade it" in run_old(service, 2, "export", "blitz").stderr
    exported = gradewire(service.env(), "export", "blitz", "--events")
    assert (exported.stderr, "weight" in exported.stdout) == ("", False)

    service.expire_input()
    Redis.from_url(redis.url).flushall()
    service.drain()
    assert (figures(service), service.stored_grades()) == (answers, grades)
    assert_it_goes_on(service, before)


@pytest.mark.parametrize("has_redis", [True, False], ids=["with its Redis", "from Kafka alone"])
def test_a_correction_that_release_2_left_unfinished_is_finished_and_its_list_published(
    service, redis, has_redis
):
    games, old_worker = made_up_games(2_000), start_old_worker(service, 2, SLOW_CORRECTIONS)
    service.send(
        [*games, void("g0", pool="blitz"), {"type": "publish", "pool": "blitz", "until": "2021-01-01"}]
    )
    eventually(
        lambda: service.reader.pool("blitz") and service.view("blitz").pool_state.meta.due_lists, service.logs
    )
    old_worker.kill()
    assert service.read(service.topics.lists) == []
    if not has_redis:
        Redis.from_url(redis.url).flushall()

    start_new_worker(service)
    service.drain()
    grades = service.published_grades()
    assert grades == service.stored_grades()
    assert {key: grade["grade"] for key, grade in grades.items()} == pytest.approx(
        {key: history[-1] for key, history in plain_elo(games[1:]).items()}
    )
    assert [notice.json["players"] for notice in service.read(service.topics.lists)] == [40]
    assert service.read(service.topics.rejected) == []


def test_a_backup_that_release_2_made_restores_with_higher_versions(service, second, tmp_path):
    old_worker, file = start_old_worker(service, 2), tmp_path / "backup.jsonl.gz"
    fill(service)
    old_worker.stop()
    assert run_old(service, 2, "backup", file).returncode == 0
    gradewire(second.env(), "restore", file)
    second.start_worker()
    second.drain()
    old, new = figures(service), figures(second)
    del old["deleted"], old["sealed"]
    assert [row[0] for row in new.pop("sealed")["grades"]] == ["a", "b"]  # The backup lacks the late game.
    assert new == old
    assert min(versions(second).values()) > max(versions(service).values())


def test_whoever_is_private_by_a_merge_or_was_erased_leaves_the_public_leaderboard(service):
    old_worker = start_old_worker(service, 2)
    events = [game(f"g-{id_}", id_, "ann") for id_ in ("old", "new", "own", "zed")]
    events += [{"type": "player", "player": id_, "private": True} for id_ in ("old", "own")]
    events += [{"type": "merge", "player": "old", "into": "new"}, {"type": "erase", "player": "zed"}]
    service.send([event | {"pool": "club"} for event in events])
    service.drain()
    old_worker.stop()
    start_new_worker(service)
    service.send([game("next", "own", "ann", pool="club")])
    service.drain()
    with served(replace(service.settings, token=TOKEN)) as api:
        public, whole = (
            {
                row["player"]
                for row in api.get("/v1/pools/club/leaderboard?status=all", headers=one).json()["items"]
            }
            for one in ({}, TRUSTED)
        )
    assert (public, whole) == ({"ann"}, {"ann", "new", "own", "erased-1"})


@pytest.mark.parametrize("has_redis", [True, False], ids=["with its Redis", "from Kafka alone"])
def test_a_pool_whose_uncertainty_was_frozen_is_rated_again_and_keeps_its_list(service, redis, has_redis):
    def send(suffix):
        for system in "glicko2", "weng-lin":
            setup = {"type": "pool", "pool": system + suffix, "system": system, "settings": {"precision": 0}}
            publish = {"type": "publish", "pool": system + suffix, "until": "2021-01-01"}
            service.send([setup, *made_up_games(600, [system + suffix], players=4), publish])
        service.drain()

    def grades(pool):
        return {one.id: (one.current.grade, one.current.details) for one in service.view(pool).players()}

    def listed():
        views = map(service.view, ("glicko2", "weng-lin"))
        return [[(row.grade, row.details) for row in view.list_rows(view.editions()[0])] for view in views]

    old_worker = start_old_worker(service, 2)
    send("")
    old_worker.stop()
    lists, frozen = listed(), {pool: grades(pool) for pool in ("glicko2", "weng-lin")}
    if not has_redis:
        Redis.from_url(redis.url).flushall()
    start_new_worker(service)
    send("-new")
    for pool, before in frozen.items():
        assert before != grades(pool) == grades(f"{pool}-new")
    assert (listed(), service.published_grades()) == (lists, service.stored_grades())


def test_players_whom_release_2_put_in_a_club_are_ranked_within_it(service):
    old_worker = start_old_worker(service, 2)
    clubs = {"ann": "North", "bob": "South", "cy": "north"}
    members = [{"type": "player", "player": id_, "club": club} for id_, club in clubs.items()]
    service.send([event | {"pool": "clubs"} for event in (*members, game("g1", "ann", "cy"))])
    service.drain()
    old_worker.stop()
    start_new_worker(service)
    with served(service.settings) as api:
        rows = api.get("/v1/pools/clubs/leaderboard?status=all&club=NORTH").json()["items"]
    assert [(row["player"], row["club_rank"]) for row in rows] == [("ann", 1), ("cy", 2)]
