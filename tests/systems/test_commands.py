import json
import re
import shlex

import pytest
from click.testing import CliRunner
from pytest import approx

from gradewire.cli.main import main
from gradewire.systems import SYSTEMS, make_system
from tests.support.published import AVERAGE_FOR_2000
from tests.support.rig import game, session
from tests.systems.test_docs import DOCS
from tests.systems.test_engine import pool_and_results

SHOWN = re.findall(r"^\$ gradewire (.*)\n((?:[^$`].*\n)+)", (DOCS / "systems/README.md").read_text(), re.M)


def gradewire(line, **options):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False, **options)


def rows(line, **options):
    result = gradewire(f"{line} --format json", **options)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture
def file_of(tmp_path):
    def write(*events):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.jsonl"
        path.write_text("".join(json.dumps({"pool": "league"} | event) + "\n" for event in events))
        return path

    return write


def test_the_index_shows_what_the_commands_print():
    assert len(SHOWN) == 3
    assert [(line, gradewire(line).output) for line, _ in SHOWN] == SHOWN


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_defaults_that_are_listed_are_the_defaults(system):
    listed = rows(f"systems {system}")
    defaults = {row["setting"]: row["default"] for row in listed}
    assert make_system(system, defaults).settings == make_system(system, {}).settings
    assert all(row["meaning"] for row in listed)


def test_the_overview_has_each_system_and_its_defaults():
    overview = gradewire("systems").stdout
    assert re.findall(r"^([\w-]+): \w", overview, re.M) == list(SYSTEMS)
    assert "real_gap_from=2025-10-01" in overview


def test_convert_takes_several_grades_and_warns_of_a_formula_that_holds_on_average():
    assert [row["converted"] for row in rows("convert bcf-to-fide 175 -5")] == [2000, 560]
    assert "on average only" in gradewire("convert ecf-old-adult-to-ecf-2009 100").stderr
    assert len(rows("convert")) == 12


def test_needed_gives_all_47_scores_of_the_2001_table():
    for games, averages in AVERAGE_FOR_2000.items():
        for score, average in averages.items():
            assert rows(f"needed --system fide-2001 --against {average} --games {games}")[0]["score"] == score


@pytest.mark.parametrize(
    ("flags", "score", "reachable"),
    [
        ("--system fide-2001 --against 2225 --games 9", 2, True),
        ("--system fide --against 2400 --games 5", 0.5, True),  # A first zero would be dropped.
        ("--system fide --player 2000 --against 2200 --games 9", 2.5, True),
        ("--system fide --player 2000 --against 2000 --games 2 --target 2040 --played 10", 2, True),
        ("--system fide --player 2000 --against 2000 --games 2 --target 2040", 2, False),
        ("--system ngs --player 50 --against 54", 46, True),
        ("--system ngs --player 50 --target 60", 100, False),
    ],
)
def test_needed_finds_the_least_score_or_says_that_there_is_none(flags, score, reachable):
    [row] = rows(f"needed {flags}")
    assert (row["score"], row["reachable"]) == (score, reachable)
    assert ("out of reach" not in gradewire(f"needed {flags}").stdout) == reachable


@pytest.mark.parametrize("system", SYSTEMS)
def test_what_if_gives_the_grade_that_the_results_then_give(system, file_of):
    league, results = pool_and_results(system)
    starts = [
        {"type": "player", "player": one.id, "grade": one.current.grade, "played": one.current.played or None}
        for one in league.view.players()
    ]
    path, day = file_of({"type": "pool", "system": system}, *starts, *results), "2026-02-02"
    if league.kind == "games":
        flags = "--against b --against c --games 3 --score 1 --score 0.5 --score 0"
        played = [("b", 1), ("c", 0.5), ("b", 0)]
        ahead = [game(f"x{n}", "a", *one, day, event="Next") for n, one in enumerate(played)]
    else:
        flags = "--partner c --score 61 --against " + " --against ".join("bdefghijkl")
        ahead = [session("x", {"ac": 61} | dict.fromkeys(["bd", "ef", "gh", "ij", "kl"], 48), day)]
    league.send(*results, *ahead)
    assert rows(f"what-if {path} --player a --on {day} {flags}")[0]["grade"] == approx(league["a"].grade)


@pytest.mark.parametrize(("side", "change"), [("", 16), ("--side home", 11.52), ("--side away", 20.48)])
def test_the_side_decides_who_has_the_advantage(side, change):
    [row] = rows(f"what-if --set advantage=100 --player 1500 --against 1500 --score 1 {side}")
    assert row["change"] == approx(change, abs=0.005)


def test_a_player_is_found_by_name_and_an_id_comes_before_a_grade(file_of):
    path = file_of({"type": "player", "player": "1500", "name": "Ann Example", "grade": 1700})
    for who in "1500", "'ann example'":
        assert (
            "1500 (1700), in a game against 1500"
            in gradewire(f"what-if {path} --player {who} --against 1500.0").stderr
        )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("what-if --player ann --against 1500", "'ann' is not a grade"),
        ("what-if --player 1500", "give --against"),
        ("what-if --against 1500 --against 1600 --games 1", "no fewer --games"),
        ("what-if --against 1500 --games 3 --score 3.5", "give 0 to 3, in steps of 0.5"),
        ("what-if --against 1500 --score nan", "cannot happen"),
        ("what-if --against 1500 --games 3 --score 1 --score 1", "one score for each of the 3 games"),
        ("what-if --system ngs --score 101", "a percentage from 0 to 100"),
        ("what-if --against 1500 --boards 24", "--boards does not apply to elo"),
        ("what-if --against 1500 --set kay=1", "its settings are start, k"),
        ("needed --against 1500 --target inf", "give a grade within"),
        ("needed --pool blitz --system fide", "has its own system"),
        ("needed FILE --player ann --against ann", "'ann' cannot be in two seats"),
        ("needed FILE --player ann --against 1234567", "has no player '1234567'"),
        ("needed FILE --player ann --against cy", "'cy' is excluded"),
        ("needed FILE --player ann --against bob --played 3", "--played is for a bare grade"),
        ("needed FILE --against bob --on 2025-12-31", "before the pool's date, 2026-01-01"),
        ("convert uscf 1500", "the conversions are bcf-to-fide"),
        ("systems trueskill", "the systems are elo, glicko2"),
    ],
)
def test_a_wrong_question_is_refused_with_the_cause(line, cause, file_of):
    path = file_of(game("g1", "ann", "bob"), {"type": "exclude", "player": "cy"})
    result = gradewire(line.replace("FILE", str(path)))
    assert (result.exit_code > 0, result.stdout) == (True, "")
    assert cause in result.stderr
