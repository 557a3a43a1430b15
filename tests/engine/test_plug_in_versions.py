"""A worker that lacks a pool's plug-in, or has another version of it."""

import pytest

from gradewire.errors import RuleUnavailable
from gradewire.queries.verify import verify
from gradewire.systems import system_type
from tests.support.plug_ins import LINEAR, edited
from tests.support.rig import Rig, game, void

POOL = {"type": "pool", "system": "linear"}
GAMES = [game(f"g{n}", *("ab", "bc", "ca")[n % 3], n % 2, f"2026-01-{n + 1:02}") for n in range(30)]
FORECAST = "    def forecast(self, entry):\n        return Forecast(round(entry.change), 1, 0, True)"
WITH_FORECASTS = edited(
    "import GameSystem", "import Forecast, GameSystem",
    "    def add(", f"{FORECAST}\n\n    def add(",
)  # fmt: skip
DOUBLED = edited("self.settings.k * (", "2 * self.settings.k * (")
RESHAPED = (
    WITH_FORECASTS.replace("    grade: float\n", "    label: str\n    grade: float\n")
    .replace("return State(", 'return State("new", ')
    .replace("self.settings.k * (", "2 * self.settings.k * (")
)


def rated(*events):
    rig = Rig()
    rig.send(*events)
    return rig


def take_over(rig):
    """As a worker that has just started does, with no new record."""
    rig.restart()
    rig.engine.resume([rig.pool])
    rig.finish()


def test_a_pool_waits_for_its_plug_in_while_the_others_go_on_and_then_resumes_by_itself(plug_ins):
    plug_ins.install()
    later = [*GAMES[20:], void("g3"), {"type": "player", "player": "a", "grade": 1600}]
    expected, rig = rated(POOL, *GAMES[:20], *later).grades, rated(POOL, *GAMES[:20])
    before = rig.grades
    plug_ins.uninstall()
    take_over(rig)
    assert "uses the plug-in linear, which cannot be used here" in rig.view.status.set_aside
    outcomes = rig.send(*later, game("other", "x", "y", pool="q")).outcomes
    assert (outcomes, rig.refusals) == (["waiting"] * len(later) + ["rated"], [])
    assert {one.id: round(one.current.grade, 2) for one in rig.view.players()} == before
    with pytest.raises(RuleUnavailable, match="If it is a plug-in, install its package"):
        rig.view.history("a")
    plug_ins.install()
    take_over(rig)
    assert ({player: rig.grades[player] for player in "abc"}, rig.view.status.set_aside) == (expected, None)
    assert verify(rig.view).differences == []


def test_a_pool_that_lacks_its_plug_in_can_be_deleted_with_the_events_that_wait(plug_ins):
    plug_ins.install()
    rig = rated(POOL, *GAMES[:20])
    plug_ins.uninstall()
    take_over(rig)
    rig.send(*GAMES[20:], {"type": "delete"}, game("new", "x", "y"))
    assert rig.grades == {"x": 1516, "y": 1484}


def test_an_edited_rule_rates_the_whole_pool_again_even_if_its_states_have_another_shape(plug_ins):
    plug_ins.install(WITH_FORECASTS)
    rig = rated(POOL, *GAMES[:20], {"type": "season", "at": "2026-01-10", "keep": 0.5})
    plug_ins.install(RESHAPED)
    with pytest.raises(RuleUnavailable, match="was rated by version"):
        rig.view.history("a")
    rig.restart()
    rig.send(*GAMES[20:])
    fresh = rated(POOL, *GAMES, {"type": "season", "at": "2026-01-10", "keep": 0.5})
    assert (rig.grades, verify(rig.view).differences) == (fresh.grades, [])
    counters = [{name: n for name, n in one.table.tally("p").items() if n} for one in (rig, fresh)]
    assert counters[0] == counters[1] != {}


def test_in_a_sealed_pool_an_edited_rule_must_say_that_it_continues_the_old_one(plug_ins):
    plug_ins.install(LINEAR)
    old, rig = system_type("linear").fingerprint, rated(POOL | {"keep_days": 5}, *GAMES[:20])
    before = rig.grades
    plug_ins.install(DOUBLED)
    take_over(rig)
    rig.send(*GAMES[20:])
    assert (rig.grades, f"rated by version {old}" in rig.view.status.set_aside) == (before, True)
    plug_ins.install(f"{DOUBLED}\n    continues = ({old!r},)\n")
    take_over(rig)
    assert (rig.view.status.set_aside, rig.current["a"]["played"]) == (None, 20)
    assert verify(rig.view).differences == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (("    change: float", "    change: int"), "cannot be stored"),
        (("state.played + 1", "object()"), "cannot be stored"),
        (("return Entry(change), Entry(-change)", "return [Entry(change)]"), "1 entries for 2 states"),
        (('{"k": self.settings.k}', '{"k": state.played and object()}'), "not JSON"),
    ],
)
def test_a_plug_ins_mistake_sets_only_its_own_pool_aside(plug_ins, changes, cause):
    plug_ins.install(edited(*changes))
    rig = rated(POOL, *GAMES[:2], game("other", "x", "y", pool="q"))
    assert (cause in rig.view.status.set_aside, rig.grades["q/x"]) == (True, 1516)
