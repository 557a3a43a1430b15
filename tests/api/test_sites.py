"""Seasons, idle players, victims and mistyped years over HTTP, and the examples in docs/sites.md."""

import os
import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from confluent_kafka.admin import NewTopic

from gradewire.cli import confirming
from tests.api.served import TRUSTED, player
from tests.cli.running import Runner
from tests.ops.commands import wait_for_a_ready_worker
from tests.support.rig import game, void
from tests.support.service import eventually

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/sites.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", PAGE, re.S)


@pytest.mark.real_kafka
def test_the_page_for_sites(service, api, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (samples,), (in_memory,) = blocks("json"), blocks("python")
    for name, text in re.findall(r"as `([\w.]+)`:\n\n```\w+\n(.*?)```", PAGE, re.S):
        Path(name).write_text(text, encoding="utf-8")
    Path("examples").symlink_to(ROOT / "examples")
    topic, producer = f"{service.settings.prefix}-site-games", service.producer()
    service.admin.create_topics([NewTopic(topic, 1)])[topic].result()
    for record in samples.splitlines():
        producer.produce(topic, record)
    assert producer.flush(60) == 0
    steps = re.findall(
        r"^\$ (.*)\n([^$\n].*)?", "".join(blocks("console")).replace("site-games", topic), re.M
    )
    assert len(steps) == PAGE.count("\n$ ") > 0
    with ExitStack() as running:
        for command, shown in steps:
            program, *arguments = shlex.split(command)
            if arguments[-1] == "&":
                launcher = ["-m", program] * (program != "python") + arguments[:-1]
                running.callback(service.start_worker(launcher, wait=False).kill)
                eventually(lambda: service.view("blitz").player("cy"), service.logs)
            elif program == "curl":
                assert shown in api.get(arguments[0].removeprefix("$GRADEWIRE_URL")).text, command
            else:
                assert shown in Runner(service.env())(*arguments).output, command

        def table():
            with closing(sqlite3.connect("grades.db")) as db:
                is_made = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'grades'").fetchall()
                return is_made and dict(db.execute("SELECT player, grade FROM grades WHERE pool = 'blitz'"))

        right = {one.id: one.current.grade for one in service.view("blitz").players() if one.current}
        assert right.keys() == {"ann", "bob", "cy"}
        eventually(lambda: table() == right, table)
    assert "all equal" in Runner(service.env())("verify", "blitz").output
    subprocess.run([sys.executable, "-c", in_memory], check=True)


def test_a_final_table_follows_corrections_and_ranks_only_those_who_may_be_seen(pool, api):
    starts = [player(id_, grade) for id_, grade in zip("abcde", (2000, 1800, 1600, 1400, 1900), strict=True)]
    season = {"type": "season", "id": "spring", "at": "2026-04-01", "keep": 0.5}
    games = game("g1", "a", "b"), game("g2", "c", "d"), game("g3", "d", "e", day="2026-04-02")
    pool.send(*starts, *games, season, {"type": "player", "player": "b", "private": True})
    assert [(one["season"], one["id"]) for one in pool.items("/seasons")] == [(2, "spring"), (1, None)]
    assert pool.ranks("/seasons/1", TRUSTED, limit=3) == {"a": 1, "b": 2, "c": 3, "d": 4}
    for limit in 1, 2, 50:
        assert pool.ranks("/seasons/1", limit=limit) == {"a": 1, "c": 2, "d": 3}
    assert (pool.ranks("/seasons/1", player="d"), pool.ranks("/seasons/1", player="b")) == ({"d": 3}, {})
    assert not {"version", "previous", "cause"} & pool.items("/seasons/1")[0].keys()
    assert pool.ranks(this_season=True).keys() == {"d", "e"}
    assert pool.ask("/seasons/2").status_code == 404
    assert "final table of season 1" in api.get(f"/pools/{pool.name}/season").text
    pool.send(void("g2"))
    assert pool.ranks("/seasons/1") == {"a": 1}


def test_an_idle_player_has_a_grade_and_a_page_but_no_rank(pool, api):
    starts = player("a", 2000), player("b", 1900), player("c", 1500), player("d", 1400)
    games = game("g1", "a", "b"), game("g2", "c", "d", day="2026-03-01")
    pool.send({"type": "pool", "inactive_days": 30}, *starts, *games)
    assert (pool.ranks(), pool.get("/players/a")["rank"]) == ({"c": 1, "d": 2}, None)
    assert "off the leaderboard" in api.get(f"/pools/{pool.name}/player?id=a").text
    pool.send(game("g3", "a", "d", day="2026-03-02"))
    assert pool.ranks() == {"a": 1, "c": 2, "d": 3}


def test_a_history_shows_each_result_that_no_longer_counts_once(pool, api):
    others = ["b", "eve", "b", "b", "hid", "b", "b"]
    pool.send(*(game(f"g{n}", "a", other, day=f"2026-01-0{n + 1}") for n, other in enumerate(others)))
    corrections = [void(id_, reason="by hid" if id_ == "g4" else "abandoned") for id_ in ("g0", "g4", "g6")]
    corrections += [{"type": "exclude", "id": "x", "player": "eve"}]
    pool.send({"type": "player", "player": "hid", "private": True})
    sent = api.post(
        "/v1/events?wait=true", json=[one | {"pool": pool.name} for one in corrections], headers=TRUSTED
    )
    (victim,) = sent.json()["results"][-1]["affected"]["players"]
    assert (victim["player"], victim["results"]) == ("a", ["g1"])
    assert pool.get("/events/x", TRUSTED)["affected"]["players"] == [victim]
    assert pool.ask("/events/x").status_code == 401
    for limit in 1, 2, 50:
        pages = [pool.get("/players/a/history", TRUSTED, limit=limit)]
        while pages[-1]["next"]:
            pages.append(api.get(pages[-1]["next"], headers=TRUSTED).json())
        assert [row["cause"]["id"] for page in pages for row in page["items"]] == ["g5", "g3", "g2"]
        assert [(one["id"], one["reason"]) for page in pages for one in page["uncounted"]] == [
            ("g6", "abandoned"),
            ("g4", "by hid"),
            ("g1", "one of its players is excluded"),
            ("g0", "abandoned"),
        ]
        assert "hid" not in pool.ask("/players/a/history").text
    assert "Results that do not count" in api.get(f"/pools/{pool.name}/player?id=a").text


def test_a_mistyped_year_is_noticed_and_cured(pool, api, service, monkeypatch, tmp_path):
    run = Runner(service.env())
    pool.send(game("g", "a", "b"))
    answer = api.post(
        "/v1/events", json={"type": "tick", "pool": pool.name, "at": "2962-01-01"}, headers=TRUSTED
    )
    assert "the tick is dated 2962-01-01" in answer.json()["warnings"][0]["detail"]
    service.drain()
    wait_for_a_ready_worker(service.env())
    assert f"gradewire void {pool.name} unnamed-tick-1" in run("status").output
    run("undo", pool.name, run.json("undo", pool.name)[0]["id"])
    assert pool.get("")["date"].startswith("2026-01-01")

    monkeypatch.setattr(confirming, "is_at_a_terminal", lambda: True)
    (tmp_path / "old.csv").write_text("date,white,black,result\n1026-01-05,a,b,1-0\n")
    assert (
        "check the year" in run("send", tmp_path / "old.csv", "--pool", pool.name, input="n\n", code=1).output
    )
    assert "Send it?" in run("publish", pool.name, "1026-01-01", input="n\n", code=1).output
    assert pool.items("/lists") == []
    run("publish", pool.name, "1026-01-01", input="y\n")
    run("withdraw", pool.name, "1026-01-01", "--reason", "a slip")
    assert (pool.items("/lists"), [one["reason"] for one in pool.items("/withdrawn-lists", TRUSTED)]) == (
        [],
        ["a slip"],
    )
    assert "shown only with a token" in api.get(f"/pools/{pool.name}/lists").text


def test_a_pipe_that_is_sent_from_a_terminal_loses_no_game(pool, service, monkeypatch):
    monkeypatch.setattr(confirming, "is_at_a_terminal", lambda: True)
    reading, writing = os.pipe()
    os.write(writing, b"date,white,black,result\n2026-01-05,a,b,1-0\n")
    os.close(writing)
    with open(reading):
        Runner(service.env())("send", f"/dev/fd/{reading}", "--pool", pool.name)
    assert pool.ranks(status="all") == {"a": 1, "b": 2}
