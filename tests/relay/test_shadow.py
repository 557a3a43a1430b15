"""The recipe of docs/trying-rules.md: copy a pool, feed both, compare them, and switch over."""

from random import Random

import pytest

from tests.cli.running import Runner

pytestmark = pytest.mark.real_kafka

MAPPING = """
[[event]]
id = "id"
pool = "'blitz'"
played_at = "at"
player_a = "a"
player_b = "b"
score = "score"
"""


def games(first, end):
    """The player with the higher number wins four games in five."""
    for number in range(first, end):
        chance = Random(number)
        weaker, stronger = sorted(chance.sample(range(8), 2))
        players = {"a": f"p{stronger}", "b": f"p{weaker}", "score": int(chance.random() < 0.8)}
        yield {"id": f"g{number}", "at": 1767225600 + 3600 * number, **players}


def test_a_shadow_is_copied_fed_compared_and_switched_to(service, topic):
    run = Runner(service.env())
    topic.mapping.write_text(MAPPING)
    run("pool", "blitz", "--set", "k=1")
    topic.write(*games(0, 300))
    topic.wait_for(relay := topic.start_relay(), 300)
    run("player", "blitz", "twin", "--new", "--name", "Twin")
    run("merge", "blitz", "twin", "p0")
    run("void", "blitz", "g7")
    run("shadow", "blitz", "blitz-next", "--system", "glicko2")
    assert run.json("pool", "blitz-next")["hidden"] is True

    topic.write(*games(300, 320))  # These reach only the first pool, until it is copied again.
    topic.wait_for(relay, 320)
    relay.stop()
    topic.mapping.write_text(f'{MAPPING}\n[shadows]\nblitz = "blitz-next"')
    topic.write(*games(320, 400))
    topic.wait_for(topic.start_relay(), 80)
    assert {row["status"]: row["events"] for row in run.json("shadow", "blitz", "blitz-next")}["rated"] == 20

    found = run.json("compare", "blitz", "blitz-next")
    assert (found["better"], found["predictions"]["blitz"]["results"]) == ("blitz-next", 200)
    grades, tried = (run.grades("export", pool) for pool in ("blitz", "blitz-next"))
    assert {one["player"]: round(one["grade"], 2) for one in found["movers"]} == grades != tried
    assert "blitz-next predicts better" in run("compare", "blitz", "blitz-next").stderr
    assert "is not a shadow of blitz-next" in run.error("shadow", "blitz-next", "blitz")

    run("pool", "blitz", "--system", "glicko2")
    assert run.grades("export", "blitz") == tried


def test_the_relay_does_not_make_a_shadow_that_an_erasure_would_miss(service, topic):
    topic.mapping.write_text(f'{MAPPING}\n[shadows]\nblitz = "unmade"')
    topic.write(*games(1000, 1001))
    relay = topic.start_relay()
    assert relay.wait_exit() == 1
    assert "run `gradewire shadow blitz unmade` first" in relay.log.read_text()
    assert "unmade" in Runner(service.env()).error("pool", "unmade")


def test_an_erasure_reaches_the_pools_shadows_and_no_other_pool(service, tmp_path):
    run, file = Runner(service.env()), tmp_path / "games.csv"
    file.write_text("id,date,white,black,result\ng1,2026-01-05,ann,bob,1-0\ng2,2026-01-06,cy,bob,1-0\n")
    run("send", str(file), "--pool", "rapid")
    run("adjust", "rapid", "ann", "--by", "5")
    for shadow in "rapid-next", "reused":
        run("shadow", "rapid", shadow, "--set", "k=10")
    run("delete", "reused", "--yes")
    run("send", str(file), "--pool", "reused")

    assert "shadow pool rapid-next" in run("erase", "rapid", "ann", "--dry-run").stderr
    run("erase", "rapid", "ann", "--yes")
    assert "ann" in run.grades("export", "reused")
    run("erase", "--all-pools", "cy", "--yes")
    assert set(run.grades("export", "rapid-next")) == {"bob", "erased-1", "erased-2"}
    assert [row["status"] for row in run.json("shadow", "rapid", "rapid-next")] == ["duplicate"]
