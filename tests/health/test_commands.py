import csv
import io
import json
import shlex

import pytest
from click.testing import CliRunner

from gradewire.cli.main import main
from tests.health.pools import FROZEN, Club
from tests.support.service import Service


def run(*args, env=None, code=0):
    result = CliRunner().invoke(main, list(map(str, args)), env=env, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def data(*args, env=None):
    return json.loads(run(*args, "--format", "json", env=env).stdout)


@pytest.fixture(scope="module")
def stretched(tmp_path_factory):
    club = Club(players=20, stretch=2.5)
    events = [
        {"type": "pool", "system": "elo", "settings": FROZEN | {"floor": 100}},
        *({"type": "player", "player": p, "grade": grade, "played": 500} for p, grade in club.grades.items()),
        *club.games(1000),
        club.game("=ann", "\x1b[2Jbob", 1, "2021-01-01"),
    ]
    path = tmp_path_factory.mktemp("health") / "league.jsonl"
    path.write_text("".join(f"{json.dumps(event | {'pool': 'league'})}\n" for event in events))
    return path


def test_a_report_says_the_same_in_every_format(stretched, tmp_path):
    stretch = data("report", stretched)["stretch"]
    shown = f"{stretch['value']:.2f} ({stretch['low']:.2f} to {stretch['high']:.2f})"
    text = run("report", stretched).stdout
    figures = dict(csv.reader(io.StringIO(run("report", stretched, "--format", "csv").stdout)))
    run("report", stretched, "-o", tmp_path / "health.html")
    page = (tmp_path / "health.html").read_text()

    assert 1.5 < stretch["low"] < stretch["value"] < stretch["high"]
    assert shown in text and shown in page
    assert "The pool is stretched" in text and "\x1b" not in text
    assert float(figures["stretch.value"]) == stretch["value"]
    assert figures["groups.0.names.1"] == "'=ann"
    assert page.count("<svg") == 4 and "<script" not in page


def test_a_refused_record_gives_the_report_of_the_rest_and_exit_1(stretched, tmp_path):
    (bad := tmp_path / "bad.jsonl").write_text('{"type": "game", "pool": "league"}\n')

    assert "The pool is stretched" in run("report", stretched, bad, code=1).stdout


def test_a_regrade_of_files_writes_events_that_give_its_grades(stretched, tmp_path):
    found = data("regrade", stretched, "--events", tmp_path / "new.jsonl")
    text = run("regrade", stretched).stdout

    grades = {grade["player"]: grade["grade"] for grade in data("rate", stretched, tmp_path / "new.jsonl")}

    assert grades == {row["player"]: row["new"] for row in found["players"]}
    assert f"Adults:  new = {found['adults']['slope']:.3f} x old" in text
    assert f"Stretch before: {found['before']['value']:.2f}" in text


@pytest.mark.parametrize(
    ("args", "code", "why"),
    [
        ("report", 2, "give a file"),
        ("report --pool a --system ecf", 2, "are for files"),
        ("backtest FILE --split 2040-01-01", 1, "too little data"),
        ("backtest FILE --try 'elo k'", 2, "--try takes"),
        ("backtest FILE --try 'elo k=-1'", 1, "greater than 0"),
        ("regrade FILE --apply", 2, "with files, use --events"),
        ("regrade FILE --hold nan", 2, "--hold takes"),
        ("regrade FILE --match other", 1, "nothing to rate in pool other"),
        ("regrade FILE --until 1999-01-01", 1, "too little data"),
    ],
)
def test_a_wrong_request_is_refused_with_its_cause(stretched, args, code, why):
    assert why in run(*shlex.split(args.replace("FILE", shlex.quote(str(stretched)))), code=code).stderr


def test_a_live_pool_is_reported_regraded_restored_and_given_the_winner(
    stretched, kafka, redis_url, prefix, tmp_path
):
    with Service(kafka.address, redis_url, prefix, tmp_path, partitions=1) as service:
        service.start_worker()
        env, pool = service.env(), ("--pool", "league")

        def grades():
            return {grade["player"]: grade["grade"] for grade in data("export", "league", env=env)}

        run("send", stretched, env=env)
        old = grades()
        assert data("report", *pool, env=env) == data("report", stretched)

        proposed = data("regrade", *pool, env=env)
        assert grades() == old
        name = data("regrade", *pool, "--apply", env=env)["name"]
        assert grades() == {row["player"]: row["new"] for row in proposed["players"]} != old
        run("regrade", *pool, "--undo", name, env=env)
        assert grades() == old

        found = data("backtest", *pool, "--trials", 0, "--try", "elo k=12", env=env)
        winner = found["entrants"][0]
        assert winner["origin"] != "current"
        run(*shlex.split(found["command"])[1:], env=env)
        again = data("backtest", *pool, "--trials", 0, env=env)["entrants"]
        assert [one["later"] for one in again if one["origin"] == "current"] == [winner["later"]]
