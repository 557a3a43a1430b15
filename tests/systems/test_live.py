"""Runs every system on a real worker, Kafka and Redis, and checks a figure from the system's source.

Each pool gets its last result wrongly, then its results again, a correction and a list.
"""

import uuid
from typing import NamedTuple

import pytest

from gradewire.queries.verify import verify
from gradewire.systems import SYSTEMS, system_type
from tests.support.league import against
from tests.support.published import FIRST_RATING, FROM_2054, FROM_2813, results
from tests.support.rig import game, session
from tests.support.service import Service
from tests.systems.test_commands import gradewire, rows


class Case(NamedTuple):
    """Player "a" ends with `figure` as their grade, or as one of its details."""

    system: str
    figure: float
    events: list
    until: str
    settings: dict | None = None
    detail: str | None = None


def player(id_, grade, **more):
    return {"type": "player", "player": id_, "grade": grade} | more


def games(opponents, day, event="Open", **more):
    return [
        game(f"{event} {n}", "a", f"{event} {n}", score, day, rating_b=rating, event=event, **more)
        for n, (rating, score) in enumerate(opponents)
    ]


FIRST_SESSION = [session("s", {"ab": 60, "cd": 40})]
FIELD_OF_52 = [
    *(player(id_, {"a": 55, "b": 61}.get(id_, 52), played=2000) for id_ in "abcdefghijkl"),
    session("s", {"ab": 60} | dict.fromkeys(["cd", "ef", "gh", "ij", "kl"], 48)),
]
NFL_GAME = [player("a", 1715.623187, played=20), *games([(1679.186255, 0)], "2021-01-24")]
GAP_OF_200 = [player("a", 2200), *games([(2000, 1)], "2026-03-01")]
BUSY_MONTH = [
    one for day, _, text in FROM_2054 for one in games(results(text), "2026-09-28", day, event_start=day)
]
CASES = [
    Case("elo", 0.641968, NFL_GAME, "2021-02-01", {"advantage": 65}, "expected"),
    Case("glicko2", 1662.21, [game("g", "a", "b")], "2026-02-01", {"official_deviation": 300}),
    Case("weng-lin", 27.6354, [game("g", "a", "b")], "2026-02-01", {"official_games": 1}, "mu"),
    Case("elo-season", 0.76, GAP_OF_200, "2027-01-01", {"curve": "ratio"}, "expected"),
    Case("fide", 2810, [player("a", 2813), *games(FROM_2813, "2025-11-08")], "2025-12-01"),
    Case("fide", 2146, [player("a", 2054, born=2003), *BUSY_MONTH], "2026-10-01"),
    Case("fide", 1922, games(FIRST_RATING, "2026-01-10"), "2026-02-01"),
    Case("fide-2001", 2253, games(against(2253, 4.5, 9), "2001-05-05"), "2001-07-01"),
    Case("ecf", 190, [player("a", 160), *games(against(140, 30, 30), "2008-10-01")], "2009-06-01"),
    Case("ngs", 51.4815, FIRST_SESSION, "2026-02-01", {"official_boards": 24}),
    Case("performance-grade", 50.7407, FIRST_SESSION, "2026-02-01", {"official_boards": 24}),
    Case("ngs-ebu", 56, FIELD_OF_52, "2026-02-01", detail="par"),
]
POOLS = {f"{case.system}.{case.figure}": case for case in CASES}


def mistaken(result):
    if result["type"] == "game":
        return result | {"score": 1 if result["score"] == 0 else 0}
    return result | {"pairs": [pair | {"score": 100 - pair["score"]} for pair in result["pairs"]]}


def send(service, events_of):
    producer = service.producer()
    for pool, case in POOLS.items():
        events = [event | {"pool": pool} for event in events_of(case)]
        service.send(events, system_type(case.system).kind, producer)
    service.drain()
    return service.stored_grades()


@pytest.fixture(scope="module")
def run(kafka, redis_url, tmp_path_factory):
    def first(case):
        return [*case.events[:-1], mistaken(case.events[-1])]

    with Service(kafka.address, redis_url, uuid.uuid4().hex, tmp_path_factory.mktemp("live")) as service:
        service.start_worker()
        send(service, lambda case: [{"type": "pool", "system": case.system, "settings": case.settings}])
        wrong = send(service, first)
        repeated = send(service, lambda case: [event for event in first(case) if "id" in event])
        send(
            service,
            lambda case: [case.events[-1] | {"revision": 1}, {"type": "publish", "until": case.until}],
        )
        notices = {record.json["pool"]: record.json for record in service.read(service.topics.lists)}
        assert service.read(service.topics.rejected) == []
        yield service, wrong, repeated, service.published_grades(), notices


def test_every_system_has_a_case():
    assert {case.system for case in CASES} == set(SYSTEMS)


@pytest.mark.parametrize("pool", POOLS)
def test_a_system_reaches_its_figure_through_a_duplicate_a_correction_and_a_list(run, pool):
    service, wrong, repeated, published, notices = run
    case, key, view = POOLS[pool], f"{pool}/a", service.view(pool)
    grade = published[key]
    assert repeated[key] == wrong[key]
    assert grade["grade"] != wrong[key]["grade"]
    places = len(str(case.figure).partition(".")[2])
    live = grade["details"][case.detail] if case.detail else grade["grade"]
    assert (round(live, places or 6), grade["status"], grade["system"]) == (
        case.figure,
        "official",
        case.system,
    )
    assert notices[pool]["until"].startswith(case.until)
    assert {row.player: row.grade for row in view.list_rows(view.editions()[0])}["a"] == grade["grade"]
    assert verify(view).differences == []


def test_advice_reads_a_live_pool(run):
    flags = "--pool fide.1922 --player a --against 1922"
    assert rows(f"what-if {flags} --score 1", env=run[0].env())[0]["grade"] == 1942
    assert rows(f"needed {flags} --games 9 --target 2000", env=run[0].env())[0]["score"] == 6.5


@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize("form", ["csv", "json"])
def test_an_export_gives_a_new_pool_the_same_prospects(run, pool, form, tmp_path):
    case, env, path = POOLS[pool], run[0].env(), tmp_path / f"grades.{form}"
    assert gradewire(f"export {pool} --output {path}", env=env).exit_code == 0
    settings = " ".join(f"--set {name}={value}" for name, value in (case.settings or {}).items())
    opponent = 150 if case.system == "ecf" else 2000
    field = f"--against {opponent} --games 3" if system_type(case.system).kind == "games" else "--partner b"
    question = f"what-if --player a --on {case.until} {field}"
    moved = rows(f"{question} {path} --pool new --system {case.system} {settings}")
    assert moved == rows(f"{question} --pool {pool}", env=env)
