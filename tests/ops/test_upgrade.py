"""An upgrade from release 1 itself, which is taken from the project's history."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from confluent_kafka import murmur2
from redis import Redis

from tests.ops import format_dump
from tests.ops.commands import gradewire
from tests.support.service import eventually, made_up_games, made_up_history, rigged

pytestmark = [pytest.mark.real_kafka, pytest.mark.needs("git", "tar")]

RELEASE_1 = "c951a6a"
HISTORIES = {"glicko2": "games", "fide": "games", "ngs": "sessions"}
SMALL_BATCH_LIMIT = "set kafka.batches.BATCH_UNPACKED_BYTES 5000"


@pytest.fixture(scope="module")
def release_1(tmp_path_factory):
    """Python's arguments for its `gradewire` command."""
    folder = tmp_path_factory.mktemp("release-1")
    archive = subprocess.run(
        ["git", "archive", RELEASE_1, "streams"], cwd=Path(__file__).parents[2], capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"left out: this copy lacks commit {RELEASE_1}, which a full clone has")
    subprocess.run(["tar", "x", "-C", folder], input=archive.stdout, check=True)
    first_on_path = f"import sys; sys.path.insert(0, {str(folder / 'streams')!r})"
    return "-c", f"{first_on_path}; from gradewire.cli.main import main; main()"


def new_in_release_2(tag):
    """Each is refused by release 1."""
    sides = [{"players": ["p1", "p2"], "place": 1}, {"players": ["p3", "p4"], "place": 2}]
    return [
        {
            "type": "adjust",
            "id": f"adjust-{tag}",
            "pool": "blitz",
            "player": "p1",
            "by": 5,
            "at": "2020-06-01",
        },
        {"type": "match", "id": f"match-{tag}", "pool": "blitz", "played_at": "2021-01-01", "sides": sides},
        {"type": "pool", "id": f"precision-{tag}", "pool": "blitz", "settings": {"precision": 1}},
        {"type": "pool", "id": f"system-{tag}", "pool": f"teams-{tag}", "system": "weng-lin"},
    ]


def send_both_ways(service, tag):
    """Straight to the pool's home, and by way of the other partition."""
    home = murmur2(b"blitz", 2)
    service.send(new_in_release_2(f"{tag}-home"), partition=home)
    service.send(new_in_release_2(f"{tag}-away"), partition=1 - home)
    service.drain()


def rejected_ids(service):
    return [json.loads(record.value).get("id") for record in service.read(service.topics.rejected)]


def tables(service):
    """Release 1 finished corrections at the end of a batch, so how it announced one depends on the batch."""
    grades = service.stored_grades()
    for grade in grades.values():
        if grade["pool"] in HISTORIES:
            del grade["version"], grade["previous"], grade["cause"]
    return format_dump.answers(service) | grades


def every_record(service):
    return [sorted(service.read(topic), key=lambda record: record[:2]) for topic in service.topics]


def lose_offsets(service):
    group = service.settings.group
    eventually(lambda: service.admin.delete_consumer_groups([group])[group].exception() is None, "no group")


def test_release_1s_store_opens_whole_and_its_log_replays_to_the_same_tables(release_1, service, redis):
    old_worker = service.start_worker((*release_1, "worker"))
    service.send(made_up_games(100), producer=service.producer(compression_type="zstd", linger_ms=100))
    for system, kind in HISTORIES.items():
        service.send(made_up_history(system, system, seed=1), kind)
    service.send([made_up_games(1)[0] | {"id": "time-old-number", "played_at": 1_600_000_000}])
    send_both_ways(service, "old")
    old_worker.stop()
    assert sum("-old-" in str(id_) for id_ in rejected_ids(service)) == 9
    published = service.published_grades()
    from_release_1 = tables(service)

    assert service.start_worker(rigged("die upgrade 2"), wait=False).wait_exit() == -signal.SIGKILL
    worker = service.start_worker(rigged(SMALL_BATCH_LIMIT))
    assert tables(service) == from_release_1
    assert service.published_grades() == published
    old_export = [sys.executable, *release_1, "export", "blitz"]
    assert (
        "upgrade it" in subprocess.run(old_export, env=service.env(), capture_output=True, text=True).stderr
    )

    send_both_ways(service, "new")
    assert [one for one in service.read(service.topics.rejected) if b"-new-" in one.value] == []
    assert service.stored_grades()["blitz/p3"]["played"] == published["blitz/p3"]["played"] + 2
    upgraded, topics = tables(service), every_record(service)
    Redis.from_url(redis.url).flushall()
    service.drain()
    assert tables(service) == upgraded
    assert every_record(service) == topics
    for pool in ("blitz", *HISTORIES):
        gradewire(service.env(), "verify", pool)
    exported = gradewire(service.env(), "export", "blitz", "--events").stdout
    assert ("-old-" in exported, "-new-" in exported) == (False, True)

    worker.stop()
    old_worker = service.start_worker((*release_1, "worker"), wait=False)
    assert old_worker.wait_exit() == 1
    assert "upgrade it" in old_worker.log_tail(1)


def test_refusals_stand_though_the_offsets_and_the_tables_were_lost_before_the_upgrade(
    release_1, service, redis
):
    old_worker = service.start_worker((*release_1, "worker"))
    service.send(made_up_games(20))
    service.drain()
    send_both_ways(service, "old")
    old_worker.stop()
    before = format_dump.answers(service)["blitz"]
    lose_offsets(service)
    Redis.from_url(redis.url).flushall()
    service.start_worker()
    service.drain()
    assert format_dump.answers(service)["blitz"] == before
