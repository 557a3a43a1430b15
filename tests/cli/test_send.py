import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from gradewire.cli.files import Files
from gradewire.cli.watch import FolderSender
from gradewire.errors import KafkaAway
from gradewire.ingest.api_client import ApiClient
from gradewire.ingest.delivery import remote
from gradewire.ingest.delivery.folder import WatchedFolder
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.delivery.report import DeliveryReport
from gradewire.ingest.formats.items import ReadOptions
from tests.api.served import TOKEN, served
from tests.cli.running import EVENING, Runner, events, games, session, write
from tests.support.rig import game
from tests.support.service import Service, eventually

WEEK = ("1 A B 1-0", "2 A C 1-0", "3 B C 1-0")
CORRECTED = (WEEK[0], "3 B C 0-1")


@pytest.fixture
def dead_address():
    """A port of our own, on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def test_a_file_and_its_correction_give_what_rate_gives(live, pool):
    assert live.counts(games(*WEEK), "--pool", pool) == {"rated": 3}
    assert live.counts(games(*CORRECTED), "--pool", pool) == {"duplicate": 1, "replaced": 1, "withdrawn": 1}
    assert live.grades("export", pool) == live.grades("rate", "games.csv")


def test_a_dry_run_tells_the_same_and_sends_nothing(live, pool):
    assert live.counts(games(*WEEK), "--pool", pool, "--dry-run") == {"rated": 3}
    assert "there is no pool" in live.error("export", pool)
    live("send", "games.csv", "--pool", pool)
    before = live.json("export", pool)
    rehearsed = live.counts(games(*CORRECTED), "--pool", pool, "--dry-run")
    assert live.json("export", pool) == before
    assert live.counts("games.csv", "--pool", pool) == rehearsed


def test_refusals_by_the_worker_name_their_lines_and_the_rest_goes_in(live, pool):
    file = events(
        game("1", "A", "B"),
        {"type": "pool", "settings": {"kk": 1}},
        game("1", "A", "B", 0),
        game("2", "C", "C"),
    )
    said = live("send", file, "--pool", pool, code=1).stderr
    assert "events.jsonl:2: refused: elo has no setting 'kk'" in said
    assert "events.jsonl:3: game 1 refused: conflict" in said
    assert "events.jsonl: 1 rated, 3 refused" in said
    assert live.json("result", pool, "2")["status"] == "refused"


@pytest.mark.real_kafka
def test_with_only_kafka_it_corrects_and_sees_refusals_and_says_what_it_cannot_tell(live, pool, dead_address):
    blind = ("--pool", pool, "--redis", f"redis://{dead_address}")
    assert "cannot be compared" in live("send", games(*WEEK), *blind, code=1).stderr
    live("send", games(*WEEK), *blind, "--id", "week")
    assert live.json("send", games(*CORRECTED, WEEK[1]), *blind, "--id", "week")["counts"] == {"sent": 3}
    report = live.json("send", events(game("x", "A", "B"), game("x", "B", "A")), *blind, code=1)
    assert report["counts"] == {"sent": 1, "refused": 1}
    assert "the tables cannot be read" in report["caveats"][0]
    eventually(lambda: live.grades("export", pool) == live.grades("rate", ".", code=1), "the tables")


def test_with_kafka_away_it_says_so_in_one_line(live, pool, dead_address):
    assert f"Kafka at {dead_address} is away" in live.error(
        "send", games(*WEEK), "--pool", pool, "--kafka", dead_address
    )


def test_it_sends_through_the_api_and_keeps_trying_while_that_is_down(
    live, pool, cli_service, dead_address, monkeypatch
):
    with served(replace(cli_service.settings, token=TOKEN)) as api:
        away, attempt = [ApiClient(f"http://{dead_address}", TOKEN)] * 2, remote._attempt
        monkeypatch.setattr(remote, "_attempt", lambda to, *file: attempt(away.pop() if away else to, *file))
        flags = ("--pool", pool, "--set", "k=20", "--url", api.base_url)
        said = live("send", games(*WEEK), *flags, "--token", TOKEN).stderr
        assert said.count("the API does not answer") == 1
        assert live.counts(games(*CORRECTED), *flags, "--token", TOKEN)["withdrawn"] == 1
        assert "401" in live.error("send", "games.csv", *flags, "--token", "wrong")
    assert live.grades("export", pool) == live.grades("rate", "games.csv", "--set", "k=20")


def test_a_watched_folder_moves_provisional_grades_until_its_file_is_made_final(live, pool):
    Path("club").mkdir()
    command = [sys.executable, "-m", "gradewire", "send", "--watch", "club", "--pool", pool]
    with subprocess.Popen(command, env=live.env, stderr=subprocess.PIPE, text=True) as watcher:

        def wait_for(text):
            assert any(text in line for line in watcher.stderr), f"the watcher ended before {text!r}"

        try:
            for scores in EVENING | {"ab": 70, "kl": 30}, EVENING:
                session(scores, "club/tuesday.csv")
                wait_for("1 running")
                assert live.grades("export", pool) == live.grades("rate", "club/tuesday.csv")
            assert live.json("history", pool, "a") == []
            Path("club/tuesday.csv").rename("club/final/tuesday.csv")
            wait_for("1 rated")
            assert len(live.json("history", pool, "a")) == 1
        finally:
            watcher.terminate()
    assert watcher.returncode == 0


def test_a_watched_file_is_given_once_it_holds_still_and_again_when_it_changes():
    folder = WatchedFolder(Path())
    games(WEEK[0])
    assert list(folder.look()) == []
    games(*WEEK[:2])
    assert [list(folder.look()) for _ in range(3)] == [[], [Path("games.csv")], []]
    games(*WEEK)
    assert [list(folder.look()) for _ in range(2)] == [[], [Path("games.csv")]]


def test_a_watched_file_waits_while_it_is_half_written_or_locked_or_kafka_is_away(monkeypatch, capsys):
    sent, away = [], [KafkaAway("Kafka is away")] * 2

    def send_files(files):
        if away:
            raise away.pop()
        sent.append(files.data)
        return DeliveryReport()

    feed = FolderSender(Files([], ReadOptions(pool="p"), SendOptions()), send_files)
    feed.send(Path(write("half.xml", '<USEBIO Version="1.2"><EVENT EVENT_TYPE="MP_PAIRS"><PARTI')), False)
    whole = Path(games(*WEEK))
    with monkeypatch.context() as locked:
        locked.setattr(Path, "read_bytes", _refuse_as_windows_does)
        assert feed.send(whole, False) is False
    assert [feed.send(whole, False) for _ in range(3)] == [False, False, True]
    assert sent == [whole.read_bytes()]
    assert capsys.readouterr().err.count("; waiting") == 3


def _refuse_as_windows_does(path):
    raise PermissionError(13, "Permission denied")


@pytest.mark.real_kafka
def test_with_no_worker_only_a_named_file_corrects_and_kinds_are_kept(kafka, redis_url, prefix, tmp_path):
    with Service(kafka.address, redis_url, prefix, tmp_path) as service:
        service.start_worker().kill()
        run = Runner(service.env())
        for rows in WEEK[::2], CORRECTED, WEEK[::2], CORRECTED:
            said = run("send", games(*rows), "--pool", "p", "--id", "week", "--wait", 0).stderr
            assert "safe in Kafka, but no worker has answered" in said
        unnamed = write("half.csv", "date,white,black,result", "2024-01-01,Yan,Zed,1-0")
        assert "cannot be compared" in run("send", unnamed, "--pool", "p", "--wait", 0, code=1).stderr
        for file in session(EVENING), write("grades.csv", "player,grade", "a,55"):
            run("send", file, "--pool", "club", "--wait", 0)
        assert not [record for record in service.read(service.topics.games) if record.key == b"club"]
        service.start_worker()
        service.drain()
        assert run.grades("export", "p") == run.grades("rate", "games.csv")


def test_a_file_for_the_other_kind_of_pool_leaves_no_players_behind(live, pool):
    live("send", session(EVENING), "--pool", pool)
    before = live.json("pool", pool)["events"]
    chess = write("chess.csv", "date,white,black,white id,black id,result", "2024-01-01,Ann,Bob,1,2,1-0")
    said = live("send", chess, "--pool", pool, code=1).stderr
    assert f"chess.csv: refused: pool {pool} is rated by sessions, and this file holds games" in said
    assert live.json("pool", pool)["events"] == before
