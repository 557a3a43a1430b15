"""Real workers, commands and an API, with and without a pool's plug-in."""

import os
from dataclasses import replace

import pytest

from tests.api.served import TOKEN, TRUSTED, served
from tests.cli.running import Runner
from tests.ops.commands import wait_for_a_ready_worker
from tests.support.rig import game
from tests.support.service import Service, eventually

pytestmark = pytest.mark.real_kafka

LACK = "uses the plug-in linear, which cannot be used here"
NEEDING_THE_RULE = ("players/ann/history", "predict?player_a=ann&player_b=bob")
PUBLISHED = ("leaderboard", "players/ann")
PAGES = (
    "",
    "pools/own",
    "pools/own/player?id=ann",
    "pools/own/results",
    "pools/own/result?id=g1",
    "pools/own/health",
)


def test_a_pool_waits_for_a_worker_that_has_its_plug_in(
    kafka, redis_url, prefix, tmp_path, plug_ins, monkeypatch
):
    def start_worker(has_plug_in):
        with monkeypatch.context() as patched:
            paths = [os.environ.get("PYTHONPATH", ""), *[str(plug_ins.folder)] * has_plug_in]
            patched.setenv("PYTHONPATH", os.pathsep.join(paths))
            return service.start_worker()

    with Service(kafka.address, redis_url, prefix, tmp_path, partitions=1) as service:
        run, settings = Runner(service.env()), replace(service.settings, token=TOKEN)
        plug_ins.install()
        worker = start_worker(has_plug_in=True)
        run("pool", "own", "--system", "linear")
        service.send([game("g1", "ann", "bob", pool="own", attributes={"board": "<b>19</b>"})])
        service.drain()
        with served(settings) as api:
            paths = [*PAGES, *(f"v1/pools/own/{path}" for path in (*NEEDING_THE_RULE, *PUBLISHED))]
            assert {path: api.get(path).status_code for path in paths} == dict.fromkeys(paths, 200)
            assert "&lt;b&gt;19" in api.get("pools/own/result?id=g1").text
            refused = api.get("v1/pools/own/predict?player_a=ann&player_b=bob&advantage=50")
            assert "linear cannot count an advantage" in refused.json()["detail"]

        worker.stop()
        plug_ins.uninstall()
        worker = start_worker(has_plug_in=False)
        service.send(
            [game("g2", "ann", "bob", day="2026-01-02", pool="own"), game("g", "x", "y", pool="other")]
        )
        service.drain()
        assert run.grades("export", "other") == {"x": 1516, "y": 1484}
        wait_for_a_ready_worker(service.env())
        assert LACK in run("status").output
        assert LACK in run("player", "own", "bob", "--club", "Ely").stderr
        assert LACK in run.error("history", "own", "ann")
        assert LACK in run.error("void", "own", "g1", "--dry-run")
        with served(settings) as api:
            for path in NEEDING_THE_RULE:
                answer = api.get(f"v1/pools/own/{path}")
                assert (answer.status_code, LACK in answer.json()["detail"]) == (503, True)
            assert [api.get(f"v1/pools/own/{path}").status_code for path in PUBLISHED] == [200, 200]
            assert LACK in api.get("v1/pools/own", headers=TRUSTED).json()["set_aside"]
            assert api.get("v1/pools").status_code == api.get("").status_code == 200
            for page in map(api.get, PAGES):
                assert page.status_code == 200 or LACK in page.text, page.url
            handicap = api.get("v1/pools/other/predict?player_a=x&player_b=y&advantage=-32")
            assert handicap.json()["expected"] == 0.5

        worker.stop()
        plug_ins.install()
        start_worker(has_plug_in=True)
        eventually(lambda: not service.view("own").status.set_aside, service.logs)
        service.drain()
        assert run.grades("export", "own") == {"ann": 1530.72, "bob": 1469.28}
        run("verify", "own")
