"""A correction that is too large for its batch."""

import math
from itertools import count, islice

import pytest
from msgspec import structs

from gradewire.engine import agenda, list_draft, lists
from gradewire.engine.jobs import closing, scheduler
from gradewire.engine.jobs.scheduler import Budget
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.rows import Rows
from gradewire.queries.progress import has_finished
from gradewire.queries.verify import verify
from gradewire.systems.elo.rule import Elo
from tests.engine.test_cost import league
from tests.support.rig import Rig, game, void

LEAGUE = list(league("a", 20, 400))


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(scheduler, "ROWS_AT_ONCE", 20)
    monkeypatch.setattr(scheduler, "BUSY_ROWS", 40)


@pytest.fixture
def rig():
    rig = Rig(pausing=True)
    rig.send({"type": "pool", "settings": {"official_games": 1}}, *LEAGUE)
    return rig


def all_at_once(rig):
    plain = Rig()
    plain.send(*(event for event, _ in rig.log))
    return plain


def test_a_small_correction_is_finished_in_its_own_batch(rig):
    rig.send(void("a399"))
    assert (rig.has_work, rig.view.correcting, len(rig.updates)) == (False, None, 2)


def test_a_live_game_is_published_at_once_and_corrected_later(rig):
    rig.send(void("a0"))
    rig.send(game("live", "a0", "a1", day="2021-01-01"))
    assert rig.current["a0"]["cause"]["id"] == "live"
    assert 0 < rig.view.correcting.progress < 0.2
    assert rig.finish() > 10
    assert (rig.grades, rig.view.correcting) == (all_at_once(rig).grades, None)


def test_a_step_changes_few_rows_whatever_the_size_of_the_correction(rig):
    rig.send(void("a0"))
    while rig.has_work:
        assert len(rig.step().changes["p"].rows["pages"]) <= scheduler.BUSY_ROWS


def test_a_correction_gains_on_a_busy_pools_new_results(rig):
    rig.send(void("a0"))
    live = (event | {"id": f"live{n}", "played_at": "2021-01-01"} for n, event in enumerate(LEAGUE * 5))
    for _ in range(20):
        rig.send(*islice(live, 100))
    assert rig.view.correcting is None


def test_the_next_owner_goes_on_with_unfinished_work_though_no_record_comes(rig):
    rig.send(void("a0"))
    rig.restart()
    assert rig.finish() > 10
    assert (rig.grades, rig.view.correcting) == (all_at_once(rig).grades, None)


def test_a_batch_does_bounded_work_however_many_pools_are_being_corrected(rig):
    pools = [f"q{number}" for number in range(30)]
    rig.send(*(event | {"pool": pool} for pool in pools for event in LEAGUE[:60]))
    rig.send(*(void("a0", pool=pool) for pool in pools))
    assert len(rig.engine.pools_with_work) == 30
    assert len(rig.step().changes) <= 2
    rig.finish()
    assert rig.grades == all_at_once(rig).grades


def test_a_large_step_ends_once_a_record_is_waiting(rig, monkeypatch):
    monkeypatch.setattr(scheduler, "_ROWS_BETWEEN_INPUT_CHECKS", 100)
    rig.send(void("a0"))
    rig.engine.run([], Budget.until_input(has_input=lambda: True))
    assert rig.has_work
    rig.engine.run([], Budget.until_input(has_input=lambda: False))
    assert not rig.has_work


def test_many_corrections_share_one_pass(rig):
    rig.send(void("a0"))
    one = rig.finish()
    rig.send(*(void(f"a{number}") for number in range(1, 60, 2)))
    assert rig.finish() <= one + 2


def test_a_stream_of_late_games_does_not_starve_a_correction(rig):
    rig.send(void("a0"))
    offset = rig.offset - 1
    for number in range(60):
        rig.send(game(f"late{number}", "a2", "a3", day="2020-01-02"))
    assert rig.view.correcting is not None
    assert has_finished(rig.view.status, offset)
    assert not has_finished(rig.view.status, rig.offset - 1)


def test_a_list_sees_the_corrections_before_it_and_none_after_it(rig):
    rig.send(void("a0"), {"type": "publish", "until": "2020-02-01"})
    live, late = game("live", "a0", "a1", day="2021-01-01"), game("late", "a0", "a1", day="2020-01-01")
    batch = rig.send(live, late, late | {"score": 0})
    assert (batch.outcomes, rig.notices, rig.view.correcting.waiting) == (
        ["rated", "waiting", "waiting"],
        [],
        2,
    )
    refusals = []
    while rig.has_work:
        refusals += rig.step().late_refusals
    assert [(one.offset, one.reason[:8]) for one in refusals] == [(len(LEAGUE) + 5, "conflict")]
    listed, plain = (
        [row.grade for row in view.list_rows(*view.editions())] for view in (rig.view, all_at_once(rig).view)
    )
    assert listed == plain


PLAYERS = 40
PUBLISH = {"type": "publish", "until": "2021-06-01"}


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(list_draft, "PAGE", 8)
    monkeypatch.setattr(lists, "PAGE", 4)
    monkeypatch.setattr(agenda, "_PAGE", 4)
    monkeypatch.setattr(closing, "PLAYERS_A_STEP", 4)


def listing_pool(system, **options):
    """A pool in which each player has a game, and most players share their grade with many others."""
    rig = Rig(pausing=True, **options)
    settings = {"official_games": 1} if system == "elo" else {}
    grade = 150 if system == "ecf" else 1500
    starts = [{"type": "player", "player": f"p{n}", "grade": grade, "played": 30} for n in range(4, PLAYERS)]
    games = [game(f"g{n}", f"p{n}", f"p{n + 1}", day="2021-01-01") for n in range(0, PLAYERS, 2)]
    rig.send({"type": "pool", "system": system, "settings": settings}, *starts, *games)
    rig.finish()
    return rig


def outcome(rig):
    """The grades, the notices, and every stored page of a list."""
    pages = {field: row for field, row in rig.table.rows["p", "pool"].items() if field.startswith(b"list/")}
    notices = {(one["until"], one["edition"]): one["differences"] for one in rig.notices}
    return rig.grades, rig.topics["official"].keys(), notices, pages


@pytest.mark.usefixtures("small_pages")
@pytest.mark.parametrize(
    ("system", "events"),
    [
        ("elo", [PUBLISH]),
        ("ecf", [PUBLISH, void("g4"), PUBLISH]),
        ("elo", [PUBLISH, void("g4"), PUBLISH, {"type": "erase", "player": "p5"}]),
        ("elo", [PUBLISH, {"type": "erase", "player": "p8"}]),
    ],
)
def test_a_list_or_a_close_is_exact_after_a_crash_at_any_step(system, events):
    plain = all_at_once(listing_pool(system))
    plain.send(*events)
    for steps_before_crash in count():
        rig = listing_pool(system)
        rig.send(*events)
        for _ in range(steps_before_crash):
            rig.step()
        if not rig.has_work:
            break
        rig.restart()
        rig.finish()
        assert outcome(rig) == outcome(plain)
    assert steps_before_crash >= 3
    rows = [(-row.grade, row.player) for row in rig.view.list_rows(rig.view.editions()[-1])]
    assert (len(rows) > 30, rows, verify(rig.view).differences) == (True, sorted(rows), [])


@pytest.mark.usefixtures("small_pages")
def test_each_step_of_a_close_and_its_list_is_small_and_the_cache_keeps_their_progress():
    rig = listing_pool("ecf", cache_bytes=0)
    rig.send(PUBLISH)
    assert 0 < len(rig.updates) <= 4  # Everyone's day on the agenda has come.
    for _ in range(200):
        read_before = rig.table.fields_read
        changes = rig.step().changes.get("p")
        assert rig.table.fields_read - read_before < PLAYERS or rig.view.status.scans
        assert not changes or sum(field.startswith(b"list/") for field in changes.rows["pool"]) <= 3
    assert (rig.has_work, len(rig.notices)) == (False, 1)


@pytest.mark.usefixtures("small_pages")
def test_a_close_lets_only_new_results_of_later_seasons_pass():
    rig = listing_pool("ecf")
    rig.send({"type": "tick", "at": "2021-06-01"})
    live, late = game("live", "p0", "p9", day="2021-06-01"), game("late", "p0", "p9", day="2021-05-31")
    assert rig.send(live, late).outcomes == ["rated", "waiting"]
    rig.finish()
    assert (rig.grades, verify(rig.view).differences) == (all_at_once(rig).grades, [])


@pytest.mark.usefixtures("small_pages")
def test_a_draft_leaves_no_page_when_its_list_is_withdrawn_from_a_pool_that_is_set_aside(monkeypatch):
    rig = listing_pool("elo")
    rig.send(PUBLISH)
    while not outcome(rig)[-1]:
        rig.step()
    with monkeypatch.context() as patch:
        patch.setattr(Elo, "read", lambda *_: 1 / 0)
        patch.setattr(scheduler, "BUSY_ROWS", 0)
        patch.setattr(scheduler, "ROWS_FOR_A_RECORD", 0)
        rig.send(game("live", "p0", "p9", day="2021-07-01"))
    assert (rig.view.status.set_aside is None, rig.notices) == (False, [])
    rig.restart()
    rig.send({"type": "withdraw", "until": PUBLISH["until"]})
    rig.finish()
    assert (rig.view.status.set_aside, rig.notices, outcome(rig)[-1]) == (None, [], {})


def test_a_result_that_is_just_late_is_corrected_before_the_rest_of_its_batch(rig):
    late = game("late", "a0", "a1", day="2020-01-20")
    rig.send(
        game("first", "a0", "a2", day="2020-01-21"),
        late,
        *(game(f"next{number}", f"a{number}", f"a{number + 1}", day="2020-01-22") for number in range(19)),
    )
    assert (rig.has_work, rig.grades) == (False, all_at_once(rig).grades)
    assert rig.view.status.corrected_rows < 10


def test_a_change_of_system_holds_only_its_own_pool_back(rig):
    rig.send({"type": "pool", "system": "glicko2"})
    batch = rig.send(game("live", "a0", "a1", day="2021-01-01"), game("g", "x", "y", pool="q"))
    assert batch.outcomes == ["waiting", "rated"]
    rig.finish()
    assert rig.current["a0"]["system"] == "glicko2"
    assert rig.grades == all_at_once(rig).grades


def test_a_new_system_may_come_in_the_step_that_ends_a_correction(rig):
    rig.send(void("a0"), {"type": "publish", "until": "2020-02-01"}, {"type": "pool", "system": "glicko2"})
    rig.engine.run([], Budget.unlimited())
    assert rig.engine.cache.take("p").pool.meta.set_aside is None


def test_in_whole_numbers_a_correction_dies_out():
    costs = []
    for settings in {}, {"precision": 0}:
        rig = Rig(pausing=True)
        rig.send({"type": "pool", "settings": settings}, *league("a", 400, 4000))
        rig.send(void("a800"))
        rig.finish()
        costs.append(rig.view.status.corrected_rows)
    assert costs[1] < costs[0] / 5


@pytest.mark.parametrize("fault", [ZeroDivisionError("division by zero"), None], ids=["raises", "gives NaN"])
def test_a_failing_rule_sets_its_pool_aside_and_no_other(rig, monkeypatch, fault):
    rate = Elo.rate

    def failing(self, result, before):
        if result.id == "bad" and fault:
            raise fault
        entries = rate(self, result, before)
        return [structs.replace(one, grade=math.nan) for one in entries] if result.id == "bad" else entries

    monkeypatch.setattr(Elo, "rate", failing)
    bad, after = game("bad", "a0", "a1", day="2020-01-20"), game("after", "a0", "a2", day="2020-01-21")
    before = rig.grades
    rig.send(bad)
    assert rig.send(after, game("g", "x", "y", pool="q")).outcomes == ["waiting", "rated"]
    assert ("division by zero" if fault else "the grade came out as nan") in rig.view.status.set_aside
    assert (rig.has_work, rig.grades) == (False, before | {"q/x": 1516, "q/y": 1484})

    rig.send(void("bad"))
    rig.finish()
    monkeypatch.setattr(Elo, "rate", rate)
    assert (rig.view.status.set_aside, rig.grades) == (None, all_at_once(rig).grades)
    assert verify(rig.view).differences == []


def test_a_cure_that_waits_behind_a_list_reaches_a_pool_that_is_set_aside(rig, monkeypatch):
    rate = Elo.rate

    def failing(self, result, before):
        entries = rate(self, result, before)
        return [structs.replace(one, grade=math.nan) for one in entries] if result.id == "bad" else entries

    monkeypatch.setattr(Elo, "rate", failing)
    monkeypatch.setattr(scheduler, "BUSY_ROWS", 1)  # So that the failure ends its step.
    bad = game("bad", "a0", "a1", day="2020-01-02")
    rig.send(void("a0"), bad, {"type": "publish", "until": "2020-02-01"}, void("bad"))
    rig.finish()
    assert (rig.view.status.set_aside, rig.view.correcting, len(rig.notices)) == (None, None, 1)
    assert rig.grades == all_at_once(rig).grades


def test_an_idle_step_goes_further_on_pages_that_it_has_opened(rig, monkeypatch):
    monkeypatch.setattr(scheduler, "IDLE_ROWS", 100)
    monkeypatch.setattr(scheduler, "_ROWS_BETWEEN_INPUT_CHECKS", 20)
    rig.send(void("a0"))
    done = [PoolState(Rows("p", rig.table), "games").meta.corrected_rows]
    for is_idle in False, True:
        batch = rig.engine.run([], Budget.until_input(lambda: False, is_idle))
        rig.table.write(batch.changes)
        rig.engine.stored(batch)
        done.append(PoolState(Rows("p", rig.table), "games").meta.corrected_rows)
    assert done[1] - done[0] <= 102
    assert done[2] - done[1] > 200


def test_progress_is_not_negative_when_a_void_overtakes_an_interrupted_close():
    rig = Rig(pausing=True)
    season = [game(f"g{n}", f"a{n}", f"b{n}", day=f"2020-{7 + n:02}-01") for n in range(5)]
    rig.send({"type": "pool", "system": "ecf"}, *season)
    rig.finish()

    def run(*events, rows):
        rig._run(rig._records(events), True, Budget(rows))

    run({"type": "tick", "at": "2021-09-01"}, rows=0)
    while not rig.view.pool_state.meta.worklist.first:  # Until the close has begun to write its rows.
        run(rows=1)
    rig.restart()
    run(void("g0"), rows=0)
    run(rows=1)
    assert rig.view.correcting.reached.year == 2020
    assert rig.view.correcting.progress == 0


def test_no_step_of_a_close_and_its_list_reads_much_of_the_pool(monkeypatch):
    monkeypatch.setattr(agenda, "_PAGE", 16)
    rig = Rig(pausing=True, cache_bytes=0)
    category = {"name": "E", "games": 1, "months": 36, "recent_games": 1}
    games = (game(f"g{number}", f"a{number}", f"b{number}", 1, "2020-01-01") for number in range(400))
    rig.send({"type": "pool", "system": "ecf", "settings": {"categories": [category]}}, *games)
    rig.finish()
    rig.send({"type": "publish", "until": "2020-06-01"})
    while rig.has_work:
        rig.table.fields_read = 0
        rig.step()
        assert rig.table.fields_read < 400
    assert len(rig.notices) == 1
