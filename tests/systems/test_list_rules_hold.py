"""What must hold of the list systems for any settings that are accepted and any input within the limits."""

import json
from itertools import pairwise

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gradewire import limits
from gradewire.events.results import Game
from gradewire.events.times import DAY, EARLIEST, LATEST
from gradewire.systems import make_system
from gradewire.systems.base import Start
from tests.support.rules import MONDAY, Table
from tests.systems.test_rules_hold import assert_storable, edge_settings, quick

NAMES = ["elo-season", "fide", "fide-2001", "ecf"]
PLAYERS = ["a", "b", "c", "d"]

wild_figures = st.sampled_from([-limits.GRADE, 0, 55.5, 2000, 2700, limits.GRADE]).map(float)
wild_times = st.sampled_from([EARLIEST, -1, 0, MONDAY, MONDAY + 90 * DAY, MONDAY + 1200 * DAY, LATEST - 1])
usual_figures = st.sampled_from([150.0, 1405.0, 2005.0, 2400.0])
usual_times = st.integers(0, 60).map(lambda weeks: MONDAY + weeks * 28 * DAY)


def starts(figures):
    played, born = st.sampled_from([None, 0, 29, limits.PLAYED]), st.sampled_from([None, 1000, 2015, 2999])
    return st.builds(Start, figures, played, born, st.none() | figures)


def steps(figures, times):
    """Games, and grades set from a date, in order of time."""
    seats, score = st.permutations(PLAYERS), st.sampled_from([0.0, 0.5, 1.0])
    event = st.fixed_dictionaries(
        {"event": st.sampled_from([None, "Open"]), "event_start": st.none() | times}
    )
    game = st.builds(lambda at, two, s, more: Game("g", at, *two[:2], s, **more), times, seats, score, event)
    games = st.tuples(game, st.sampled_from([1, 9])).map(lambda drawn: (drawn[0].at, [drawn[0]] * drawn[1]))
    reset = st.tuples(times, st.tuples(st.sampled_from(PLAYERS), starts(figures)))
    drawn = st.lists(st.one_of(games, games, games, reset), max_size=10)
    return drawn.map(lambda found: sorted(found, key=lambda step: step[0]))


class Seasons(Table):
    """Closes each period, as the engine does."""

    started = False

    def advance(self, at):
        end = self.rule.calendar.end_after(self.at)
        if self.started and end <= at:
            for player, entry in self.rule.close(end, dict(sorted(self.states.items()))).items():
                assert_storable(entry, self.rule.entry_type)
                self.states[player] = self.rule.add(self.states[player], entry)
        self.at, self.started = at, True

    def play(self, history):
        for at, step in history:
            self.advance(at)
            if isinstance(step, tuple):
                self.states[step[0]] = self.rule.reset(self.state(step[0]), step[1], at)
                assert self.grade(step[0]) == step[1].grade
                continue
            for game in step:
                for entry in self.rate(game).values():
                    assert_storable(entry, self.rule.entry_type)
                    json.dumps(msgspec.to_builtins(self.rule.forecast(entry)), allow_nan=False)


def drawn_pool(name, data, chosen, figures, times):
    known = data.draw(st.dictionaries(st.sampled_from(PLAYERS), starts(st.none() | figures)))
    pool = Seasons(name, chosen, **known)
    pool.play(data.draw(steps(figures, times)))
    return pool


def turns(rule, state, at):
    while (due := rule.due(state, at)) is not None:
        assert due > at
        assert due == rule.calendar.end_after(due - 1)
        yield (at := due)


def assert_readable(rule, state, at):
    assert_storable(state, rule.state_type)
    for moment in at, *list(turns(rule, state, at))[:4], LATEST:
        reading = rule.read(state, moment)
        assert abs(reading.grade) <= limits.GRADE
        assert reading.official or reading.details["provisional"]
        assert len(json.dumps(reading.details, allow_nan=False)) < 50_000


@pytest.mark.parametrize("name", NAMES)
@quick
@given(data=st.data())
def test_extreme_settings_and_results_give_finite_grades(name, data):
    pool = drawn_pool(name, data, data.draw(edge_settings(name)), wild_figures, wild_times)
    for player, state in pool.states.items():
        assert_readable(pool.rule, state, pool.at)
        reading, carried = pool.read(player), json.loads(json.dumps(pool.rule.carry(state)))
        pool.rule.start(Start(reading.grade, reading.played, state=carried))


@pytest.mark.parametrize("name", NAMES)
@quick
@given(data=st.data(), idle_days=st.sampled_from([0, 0, 100, 400, 2000]))
def test_an_export_moves_in_as_the_same_state(name, data, idle_days):
    pool = drawn_pool(name, data, {}, usual_figures, usual_times)
    pool.advance(pool.at + idle_days * DAY)
    for player, state in pool.states.items():
        reading, carried = pool.read(player), json.loads(json.dumps(pool.rule.carry(state)))
        assert pool.rule.start(Start(reading.grade, reading.played, state=carried)) == state


@pytest.mark.parametrize("name", NAMES)
@quick
@given(data=st.data())
def test_a_reading_changes_only_when_it_is_due(name, data):
    pool = drawn_pool(name, data, {}, usual_figures, usual_times)
    rule = pool.rule
    for state in pool.states.values():
        dates = [pool.at, *turns(rule, state, pool.at), LATEST]
        for since, until in pairwise(dates):
            assert rule.read(state, until - 1) == rule.read(state, since)


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    yield path


@pytest.mark.parametrize("name", NAMES)
@quick
@given(data=st.data())
def test_a_tampered_state_is_refused_or_harmless(name, data):
    pool = drawn_pool(name, data, {}, usual_figures, usual_times)
    odd = st.sampled_from([None, 0, -1, 0.3, 1e18, -1e18, 10**12, EARLIEST, LATEST, "x", [], True])
    for player, state in pool.states.items():
        holder = carried = pool.rule.carry(state)
        *path, last = data.draw(st.sampled_from([path for path in leaves(carried) if path]))
        for key in path:
            holder = holder[key]
        holder[last] = data.draw(odd)
        try:
            pool.states[player] = pool.rule.start(Start(state=carried))
        except ValueError as error:
            assert str(error).startswith("state: ")
    pool.play([(pool.at, [Game("g", pool.at, *two, 1.0) for two in ("ab", "cd", "bc")])])
    pool.advance(pool.at + 400 * DAY)
    for state in pool.states.values():
        assert_readable(pool.rule, state, pool.at)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("state", [{"unknown": 1}, {"born": "then"}, {"played": -1}])
def test_a_wrong_state_is_refused_with_its_place(name, state):
    with pytest.raises(ValueError, match=f"^state: {next(iter(state))}"):
        make_system(name, {}).start(Start(50, state=state))


@pytest.mark.parametrize("name", NAMES)
def test_a_grade_set_after_an_export_wins_over_its_state(name):
    pool = Seasons(name, a=Start(2100, 40), b=Start(2100, 40))
    pool.game("a", "b", 1)
    moved = pool.rule.start(Start(2345, 41, state=pool.rule.carry(pool.states["a"])))
    reading = pool.rule.read(moved, MONDAY)
    assert (reading.grade, reading.played) == (2345, 41)
