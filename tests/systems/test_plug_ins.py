"""A rule in another package gets all that a built-in rule gets."""

import pytest

import gradewire
from gradewire.systems import SYSTEMS, system_type
from gradewire.systems.registry import BUILT_IN
from tests.cli.running import Runner
from tests.support.league import League
from tests.support.plug_ins import LINEAR, edited
from tests.support.rig import game, match, session, void

run = Runner({})
POOL = {"type": "pool", "system": "linear"}
GAME_RULE = LINEAR[LINEAR.index("        change = ") : LINEAR.index("\n    def add")]


def test_the_documented_rule_gets_duplicates_corrections_seasons_lists_and_verify(plug_ins):
    plug_ins.install()
    league = League("linear", k=20)
    league.player("ann", 1700)
    mistake = league.game("bob", "ann", 1, "2026-01-01")
    league.send(league.game("ann", "bob", 1, "2026-01-02"), mistake, mistake, void(mistake["id"]))
    league.player("cy", 1400, effective_at="2026-01-03")
    league.send({"type": "season", "at": "2026-01-10", "keep": 0.5})
    listed = league.publish("2026-02-01")
    assert {player: row.grade for player, row in listed.items()} == {"ann": 1602.5, "bob": 1497.5, "cy": 1450}
    assert [row.grade for row in league.view.history("ann")] == [1602.5, 1705]


def test_a_rule_reads_attributes_and_must_declare_that_it_takes_a_weight(plug_ins):
    plug_ins.install(edited("self.settings.k * (", 'result.attributes.get("stake", 1) * ('))
    for fields, grade in ({}, 1500.5), ({"attributes": {"stake": 10}}, 1505):
        assert gradewire.rate([POOL, game("g", "a", "b", **fields)])[0].grade == grade
    with pytest.raises(ValueError, match="linear cannot count a weight"):
        gradewire.rate([POOL, game("g", "a", "b", weight=2)])


@pytest.mark.parametrize(
    ("base", "result"),
    [
        ("MatchSystem", lambda id_: match(id_, "a b > c d")),
        ("SessionSystem", lambda id_: session(id_, {"ab": 60, "cd": 40})),
    ],
)
def test_a_rule_for_matches_or_sessions_needs_no_more_methods(plug_ins, base, result):
    plug_ins.install(edited("GameSystem", base, GAME_RULE, "        return [Entry(1.0) for _ in before]\n"))
    league = League("linear")
    league.send(result("1"), result("2"), void("1"))
    assert league.grades == dict.fromkeys("abcd", 1501)
    rule, (_, (played,)) = league.view.rule, league.view.loop_input()
    before = [league.view.state(player) for player in "abcd"]
    assert rule.predictions(played, before)[0] == ((0.5, 1) if base == "MatchSystem" else (50, 60))


def test_the_commands_know_an_installed_rule_and_name_the_lack_of_one(plug_ins, tmp_path):
    sheet = tmp_path / "games.csv"
    rows = (f"{n},2026-01-{1 + n // 5:02},p{n % 3},q{n % 4},{'1-0' if n % 5 else '0-1'}" for n in range(120))
    sheet.write_text("\n".join(["id,date,white,black,result", *rows]))
    assert (
        "If it is a plug-in, install its package" in run("rate", sheet, "--system", "linear", code=2).output
    )
    plug_ins.install()
    assert f"linear (plug-in, fingerprint {system_type('linear').fingerprint})" in run("systems").output
    for command in "rate", "backtest", "report":
        assert "'system': 'linear'" in str(run.json(command, sheet, "--system", "linear"))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_module", "No module named 'no_such_module'"),
        ("Linear = 7", "must be a subclass of GameSystem"),
        (edited("def reset", "def set_again"), "it needs the methods reset"),
        (edited('"linear"', '"straight"'), "its `name` must be 'linear'"),
    ],
)
def test_a_plug_in_that_does_not_load_says_why_and_harms_no_other_system(plug_ins, source, cause):
    plug_ins.install(source)
    with pytest.raises(ValueError, match=cause):
        system_type("linear")
    listing = run("systems")
    assert (listing.exit_code, cause in listing.output, list(SYSTEMS)) == (0, True, list(BUILT_IN))


def test_a_plug_in_cannot_take_a_name_that_is_taken(plug_ins):
    plug_ins.install(edited('"linear"', '"elo"'), name="elo", module="rival_elo")
    assert system_type("elo").title == "Elo"
    plug_ins.install()
    plug_ins.install(module="rival_linear")
    with pytest.raises(ValueError, match="both linear_rule:Linear and rival_linear:Linear are installed"):
        system_type("linear")


@pytest.mark.parametrize("command", ["rate", "backtest"])
@pytest.mark.parametrize(
    "mistake",
    [
        ("change = self", "change = 1 / 0 * self"),
        ('{"k": self.settings.k}', '{"k": 1 / (state.played == 0)}'),
    ],
)
def test_a_command_fails_with_the_error_that_a_rule_raised(plug_ins, tmp_path, command, mistake):
    plug_ins.install(edited(*mistake))
    (sheet := tmp_path / "games.csv").write_text("date,white,black,result\n2026-01-05,ann,bob,1-0\n")
    assert "ZeroDivisionError" in run.error(command, sheet, "--system", "linear")


def test_an_edit_anywhere_in_a_rules_top_level_package_changes_its_fingerprint(plug_ins):
    (inner := plug_ins.folder / "mysite" / "rating").mkdir(parents=True)
    (inner / "rule.py").write_text(f"import mysite.curves\n{LINEAR}")
    fingerprints = set()
    for scale in 400, 800:
        (inner.parent / "curves.py").write_text(f"SCALE = {scale}")
        plug_ins.install("from mysite.rating.rule import Linear")
        fingerprints.add(system_type("linear").fingerprint)
    assert len(fingerprints) == 2


def test_an_entry_point_may_have_spaces_and_extras(plug_ins):
    plug_ins.install()
    (declared,) = plug_ins.folder.glob("*/entry_points.txt")
    declared.write_text("[gradewire.systems]\nlinear = linear_rule : Linear [fast]\n")
    assert "linear" in SYSTEMS
