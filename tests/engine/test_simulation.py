"""After any history, with batches ending anywhere and the cache lost at any time, it equals the loop."""

import json
import os
from itertools import groupby
from operator import attrgetter, itemgetter
from random import Random

import pytest

from gradewire.engine import list_draft, lists
from gradewire.engine.jobs import closing, scheduler
from gradewire.engine.seasons import PLACE_CHARS, final_standing
from gradewire.engine.state import journal, timeline_pages, worklist
from gradewire.engine.state.prediction_stats import PredictionStats
from gradewire.engine.state.search import search_entries
from gradewire.events.times import EARLIEST, SECOND, parse_time
from gradewire.queries.verify import verify
from gradewire.systems import DEFAULT_SYSTEM, SYSTEMS, system_type
from tests.support.histories import history
from tests.support.plain_loop import RESULTS, PlainLoop
from tests.support.rig import NOW, Rig

EXAMPLES = int(os.environ.get("GRADEWIRE_TEST_HISTORIES", "25"))


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    """So that short histories cross many pages."""
    monkeypatch.setattr(timeline_pages, "PAGE", 2)
    monkeypatch.setattr(worklist, "_MARKS_A_FIRST_READ", 2)
    monkeypatch.setattr(worklist, "_MARKS_A_READ", 5)
    monkeypatch.setattr(journal, "PAGE", 4)
    monkeypatch.setattr(list_draft, "PAGE", 3)
    monkeypatch.setattr(lists, "PAGE", 2)
    monkeypatch.setattr(closing, "PLAYERS_A_STEP", 2)
    for name in "ROWS_AT_ONCE", "BUSY_ROWS", "ROWS_FOR_A_RECORD":
        monkeypatch.setattr(
            scheduler, name, getattr(scheduler, name)
        )  # Histories set it, and this puts it back.


def seeded(count):
    """A source of chance for each history. A failure's captured output ends with its seed."""
    for seed in range(count):
        print("seed", seed)
        yield Random(seed)


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_engine_equals_a_plain_loop(system):
    for random in seeded(EXAMPLES):
        simulate(system, history(random, system), random)


def test_a_second_pool_with_the_same_ids_and_players_changes_nothing_in_the_first():
    for random in seeded(EXAMPLES):
        first, second = history(random, "elo"), history(random, "fide")
        turns = [iter(first)] * len(first) + [(event | {"pool": "q"} for event in second)] * len(second)
        events = [next(pool) for pool in random.sample(turns, len(turns))]
        rig, loop = Rig(cache_bytes=random.choice([0, 1e9])), PlainLoop("elo")
        for start in range(0, len(events), 7):
            rig.send(*events[start : start + 7])
        for event in first:
            loop.take(event)
        for topic in rig.topics.values():
            for key in [key for key in topic if key.startswith("q/")]:
                del topic[key]
        assert_topics_agree(rig, loop)
        assert_tables_agree(rig, loop)


@pytest.mark.parametrize("system", SYSTEMS)
def test_one_last_batch_with_no_history_gives_the_same_grades_and_lists(system):
    for random in seeded(EXAMPLES // 2):
        events, kind = history(random, system), system_type(system).kind
        rig, loop = Rig(kind), PlainLoop(DEFAULT_SYSTEM[kind])
        rig.load(*events, last=True)
        for event in events:
            loop.take(event)
        assert_topics_agree(rig, loop)
        assert_lists_agree(rig, loop)


@pytest.mark.parametrize("keep_days", [None, 30])
@pytest.mark.parametrize("system", SYSTEMS)
def test_steps_of_any_size_with_live_events_between_them_end_on_the_plain_loop(system, keep_days):
    for random in seeded(EXAMPLES // 2):
        events = history(random, system)
        events[0] |= {"keep_days": random.choice([5, 60, 200])} if keep_days else {}
        rig, loop = run_in_steps(system, events, random)
        assert_topics_agree(rig, loop)
        assert_tables_agree(rig, loop)
        assert_boards_and_verify_agree(rig, loop)
        assert_lists_agree(rig, loop)


@pytest.mark.parametrize("system", ["elo", "ecf", "ngs"])
def test_no_verdict_grade_or_list_depends_on_when_the_background_work_is_done(system):
    for random in seeded(EXAMPLES):
        events = history(random, system)
        events[0] |= {"keep_days": random.choice([1, 5, 60])}
        events += [event | {"played_at": "2031-01-01"} for event in events if event["type"] in RESULTS][:5]
        clocks = clocks_for(events, random)
        one, other = (send_in_steps(system, events, clocks, random) for _ in range(2))
        assert one.refused == other.refused
        assert all_pure(one.current) == all_pure(other.current)
        assert one.view.status.sealed_until == other.view.status.sealed_until
        assert listed(one) == listed(other)


def clocks_for(events, random):
    """A timestamp for each event. Mostly it is within seconds or hours of the latest date so far."""
    if random.random() < 0.3:
        return [NOW] * len(events)
    now, clocks = parse_time("2024-05-01"), []
    for event in events:
        played_at = parse_time(event.get("played_at", "2024-05-01"))
        now = max(
            now + random.choice([0, SECOND, 3 * SECOND]), played_at + random.choice([-2, 0, 3600]) * SECOND
        )
        clocks.append(now)
    return clocks


def set_step_sizes(random):
    scheduler.ROWS_AT_ONCE = random.choice([0, 3, 30, 2000])
    scheduler.BUSY_ROWS = random.choice([1, 2, 7, 40, 400])
    scheduler.ROWS_FOR_A_RECORD = random.choice([1, 6])


def send_in_steps(system, events, clocks, random):
    """With batches of any size, steps of work between them, and the worker replaced at any time."""
    set_step_sizes(random)
    rig = Rig(system_type(system).kind, cache_bytes=random.choice([0, 27_000, 1e9]), pausing=True)
    for rig.now, timed in groupby(zip(events, clocks, strict=True), itemgetter(1)):
        to_send = [event for event, _ in timed]
        while to_send:
            size = random.choice([0, 1, 1, 2, 5, 12])
            some, to_send = to_send[:size], to_send[size:]
            rig.send(*some, store=random.random() < 0.5)
            if random.random() < 0.2:
                rig.restart()
    rig.finish()
    rig.store()
    return rig


def run_in_steps(system, events, random):
    kind, rig = system_type(system).kind, send_in_steps(system, events, clocks_for(events, random), random)
    refusals = rig.refused
    loop = PlainLoop(DEFAULT_SYSTEM[kind])
    for offset, (event, now) in enumerate(rig.log):
        if "sealed by keep_days" not in refusals.get(offset, ""):
            rule = loop.rule(EARLIEST)
            assert loop.take(event) == (offset not in refusals), (event, refusals.get(offset))
            if offset not in refusals and (rule.name, rule.calendar) == attrgetter("name", "calendar")(
                loop.rule(EARLIEST)
            ):
                loop.seal(now)
    assert (rig.view.status.unfinished, rig.table.marks["p"]) == (None, {})
    assert rig.view.pool_state.meta.removed_until == loop.sealed_until
    return rig, loop


def simulate(system, events, random):
    kind = system_type(system).kind
    rig, loop = Rig(kind, cache_bytes=random.choice([0, 27_000, 1e9])), PlainLoop(DEFAULT_SYSTEM[kind])
    while events:
        size = random.choice([1, 1, 2, 5, 12, 100])
        some, events = events[:size], events[size:]
        before = {status: dict(topic) for status, topic in rig.topics.items()}
        first = rig.offset
        rig.load(*some) if random.random() < 0.2 else rig.send(*some, store=random.random() < 0.5)
        verdicts = [offset not in rig.refused for offset in range(first, rig.offset)]
        assert verdicts == [loop.take(event) for event in some]
        if len(some) == 1 and some[0]["type"] != "resend":
            assert_only_changes_were_sent(rig, before)
        if not events or random.random() < 0.3:
            assert_topics_agree(rig, loop)
        if random.random() < 0.3:
            rig.restart()
    rig.store()
    assert_tables_agree(rig, loop)
    assert_boards_and_verify_agree(rig, loop)
    assert_lists_agree(rig, loop)


def pure(grade):
    """Less what describes delivery, and the wording of why it is provisional."""
    if grade is None:
        return None
    details = {
        name: value for name, value in grade["details"].items() if name not in ("provisional", "running")
    }
    return json.loads(json.dumps([grade["status"], grade["grade"], grade["played"], grade["at"], details]))


def all_pure(grades):
    return {player: pure(grade) for player, grade in grades.items()}


def assert_only_changes_were_sent(rig, before):
    delivery = {"version": 0, "previous": 0, "cause": 0}
    for status, player, grade in rig.updates:
        old = before[status].get(player)
        assert (old and old | delivery) != (grade and grade | delivery), (status, player, old, grade)
        before[status][player] = grade


def assert_topics_agree(rig, loop):
    official, provisional = loop.topics()
    assert all_pure(rig.topics["official"]) == all_pure(official)
    assert all_pure(rig.topics["provisional"]) == all_pure(provisional)
    assert all(grade["details"]["provisional"] for grade in rig.topics["provisional"].values())


def assert_tables_agree(rig, loop):
    view, outcome = rig.view, loop.run()
    assert rig.current.keys() <= {player.id for player in view.players()}
    for player in view.players():
        assert (player.current and player.current.model_dump(mode="json")) == rig.current.get(player.id)
    for subject in {player.id for player in view.players()} | set(outcome.history):
        rows = [(row.cause.id, row.grade, row.played) for row in reversed(view.history(subject))]
        survivor = loop.who(subject)
        assert rows == outcome.history[survivor][len(loop.sealed.history[survivor]) :]
    readings = loop.readings(outcome, loop.horizon())
    partnerships = {pair: row["grade"] for pair, row in readings.items() if not isinstance(pair, str)}
    assert {pair: grade.grade for pair, grade in view.partnerships()} == partnerships
    for id_, event in loop.events.items():
        is_forgotten = not loop.stands(event) and view.lookup([str(id_)])[0][0] is None and loop.sealed_until
        if event["type"] in RESULTS and not is_forgotten:  # A voided result behind the seal leaves no trace.
            status = "rated" if id_ in outcome.rated else "unrated" if event.get("final", True) else "running"
            assert view.result_status(id_).status == (status if loop.stands(event) else "voided")
    tally = PredictionStats(rig.kind)
    for forecast, at in outcome.forecasts:
        tally.count(forecast, at, 1)
    assert {name: count for name, count in rig.table.tally("p").items() if count} == tally.flush()


def private_players(rig, loop):
    """Those whom a standing event hides, and perhaps those whom a voided or revised one hid. Nobody else."""
    ids = [player.id for player in rig.view.players()]
    must = {loop.who(id_) for id_ in ids if loop.details(id_).get("private")}
    may = {loop.who(event["player"]) for event, _ in rig.log if event.get("private")}
    private = rig.view.private(ids)
    assert {id_ for id_ in ids if loop.who(id_) in must} <= private
    assert set(map(loop.who, private)) <= may
    return private


def assert_boards_and_verify_agree(rig, loop):
    hidden = private_players(rig, loop)
    inactive = loop.inactive(rig.current)
    for board, grades in (
        ("all", rig.current),
        ("official", rig.topics["official"]),
        ("inactive", rig.current),
    ):
        grades = {one: grade for one, grade in grades.items() if (one in inactive) == (board == "inactive")}
        for suffix, private in ("", False), (".private", True):
            players = [player for player in grades if (player in hidden) == private]
            assert rig.table.boards["p", board + suffix] == {
                player: grades[player]["grade"] for player in players
            }
    for player in rig.view.players():
        entries = {entry for entry in rig.table.boards["p", "names"] if entry.endswith(f"\0{player.id}")}
        assert entries == search_entries(player.id, player.profile)
    tables = zip(rig.view.status.seasons, loop.run().final_tables, strict=True)
    members = [
        (bytes.fromhex(one[:32]), one[PLACE_CHARS:]) for one in sorted(rig.table.boards["p", "seasons"])
    ]
    assert [(*one, final_standing(rig.view.pool_state, *one).grade) for one in members] == [
        (end, *row)
        for end, table in tables
        for row in sorted(table.items(), key=lambda row: (-row[1], row[0]))
    ]
    verified = verify(rig.view)
    assert verified.differences == []
    for board, members in verified.expected.boards.items():
        assert rig.table.boards["p", board] == {one: at for one, at in members.items() if at is not None}


def listed(rig):
    view = rig.view
    return {
        (edition.until, edition.edition): {
            row.player: pure(row.model_dump(mode="json")) for row in view.list_rows(edition)
        }
        for edition in view.editions()
    }


def assert_lists_agree(rig, loop):
    stored = listed(rig)
    assert stored == {
        (until, number + loop.withdrawn.count(until)): all_pure(rows)
        for until, editions in loop.lists.items()
        for number, (_, rows) in enumerate(editions, 1)
    }
    assert len(rig.notices) == len(stored) + 2 * len(loop.withdrawn)
