"""What a file does to a pool that already holds results, on an engine in memory."""

import pytest

from gradewire.ingest.delivery import chunks
from gradewire.ingest.delivery.deliver import deliver, deliver_events
from gradewire.ingest.delivery.offline import OfflineService
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.formats.items import ReadOptions
from gradewire.ingest.formats.reading import read
from tests.cli.running import EVENING, events, games, session, write
from tests.support.rig import game, standing_results, void

WEEK = ("1 A B 1-0", "2 A C 1-0", "3 B C 1-0", "4 C A 1-0")


class Club:
    def __init__(self):
        self.offline = OfflineService()

    def send(self, file, id=None, add=False, replaces=None, **terms):
        self.report = deliver(
            read([file], ReadOptions(pool="p", id=id, add=add, replaces=replaces)),
            self.offline,
            SendOptions(**terms),
        )
        return self.report.counts

    def tell(self, *some):
        return deliver_events([{"pool": "p"} | event for event in some], self.offline).files[0].receipts

    @property
    def view(self):
        return self.offline.view("p")

    @property
    def played(self):
        return {one.id: one.current.played for one in self.view.players() if one.current}


@pytest.fixture(params=[2, 5000], ids=["in small chunks", "whole"])
def club(request, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK", request.param)
    return Club()


def test_a_file_sent_again_changes_nothing(club):
    assert club.send(games(*WEEK)) == {"rated": 4}
    assert club.send(games(*WEEK)) == {"duplicate": 4}


def test_a_correction_replaces_and_withdraws_and_can_be_taken_back(club):
    club.send(games(*WEEK))
    assert club.send(games(WEEK[0], "2 A C 0-1", WEEK[3])) == {"duplicate": 2, "replaced": 1, "withdrawn": 1}
    assert club.send(games(*WEEK)) == {"duplicate": 2, "replaced": 1, "rated": 1}
    assert club.played == {"A": 3, "B": 2, "C": 3}


def test_a_file_that_lacks_the_first_game_withdraws_it_only_as_a_replacement(club):
    club.send(games(*WEEK))
    assert club.send(games(*WEEK[1:])) == {"refused": 1}
    assert club.send(games(*WEEK[1:]), replaces="games.csv") == {"duplicate": 3, "withdrawn": 1}


def test_an_export_of_the_latest_games_withdraws_none_of_the_older(club):
    club.send(games(*WEEK))
    assert club.send(games(*WEEK[1:], "5 A B 0-1")) == {"duplicate": 3, "rated": 1}


def test_a_pools_own_grades_are_no_starting_grades_though_one_may_agree_by_chance(club):
    club.send(games(*WEEK))
    rows = [f"{one.id},{one.current.grade},{one.current.played}" for one in club.view.players()]
    assert club.send(write("grades.csv", "player,grade,played", *rows)) == {"kept": 3}
    assert club.played == {"A": 3, "B": 2, "C": 3}
    assert club.send(write("old.csv", "player,grade,played", rows[0], "B,1600,20")) == {"applied": 2}


@pytest.mark.parametrize(
    ("said", "given", "taken"),
    [
        ("glicko2", None, "glicko2"),
        ("ngs-ebu", None, "ngs-ebu"),
        ("fide", "elo", "elo"),
        ("x", None, "elo"),
    ],
)
def test_a_new_pool_takes_the_system_of_its_grades_unless_one_is_given(club, said, given, taken):
    club.send(write("grades.csv", f"player,grade,system\nA,55,{said}\n"), system=given)
    assert club.view.config.system == taken


def test_a_pool_that_exists_keeps_its_system_whatever_its_grades_say(club):
    club.send(games(*WEEK))
    assert club.send(write("grades.csv", "player,grade,system\nZ,1600,glicko2\n")) == {"applied": 1}
    assert club.view.config.system == "elo"


def test_a_file_with_an_unreadable_line_withdraws_nothing(club):
    club.send(games(*WEEK))
    assert club.send(games(*WEEK[:3], "4 C A what")) == {"duplicate": 3, "refused": 1}


def test_a_file_named_by_its_sender_replaces_all_of_that_name(club):
    club.send(games(*WEEK), id="league")
    assert club.send(games("9 D E 1-0"), id="league") == {"rated": 1, "withdrawn": 4}


def test_a_voided_result_stays_so_when_its_file_comes_again(club):
    club.send(games(*WEEK))
    club.tell(void(standing_results(club.view)[0].id, revision=0))
    assert club.send(games(*WEEK)) == {"duplicate": 3, "voided": 1}


def test_an_id_that_a_file_repeats_with_other_content_is_a_conflict_every_time(club):
    file = write("ids.csv", "id,date,white,black,result", "g7,2024-01-01,A,B,1-0", "g7,2024-01-01,A,B,0-1")
    assert club.send(file) == {"rated": 1, "refused": 1}
    assert club.send(file) == {"duplicate": 1, "refused": 1}


def test_a_name_keeps_the_spelling_that_the_pool_first_had(club):
    club.send(games("1 Ann Bob 1-0"))
    club.send(games("2 ANN bob 1-0"))
    assert club.played == {"Ann": 2, "Bob": 2}


def test_two_sessions_with_one_title_and_date_both_count_and_each_can_be_corrected(club):
    afternoon = {"ac": 58, "bd": 56, "eg": 52, "fh": 48, "ik": 44, "jl": 42}
    assert club.send(session(EVENING)) == {"rated": 1}
    assert club.send(session(afternoon)) == {"refused": 1}
    assert club.send(session(afternoon), add=True) == {"rated": 1}
    assert club.send(session(afternoon | {"ac": 57, "bd": 57})) == {"replaced": 1}
    assert club.send(session(EVENING)) == {"duplicate": 1}
    assert club.played["a"] == 48


def test_a_running_session_becomes_final_and_stays_so(club):
    assert club.send(session(EVENING), running=True) == {"running": 1}
    assert club.send(session(EVENING | {"ab": 59, "kl": 41}), running=True) == {"running": 1}
    assert club.send(session(EVENING)) == {"rated": 1}
    assert club.send(session(EVENING), running=True) == {"duplicate": 1}
    assert club.view.running() == []


def test_a_starting_grade_goes_to_a_player_with_none_and_only_its_own_sheet_corrects_it(club):
    club.send(games(*WEEK))
    assert club.send(write("start.csv", "player,grade", "A,1800")) == {"applied": 1}
    assert club.send(write("later.csv", "player,grade", "A,1700", "B,1600")) == {"kept": 1, "applied": 1}
    assert club.send(write("start.csv", "player,grade", "A,1850")) == {"replaced": 1}
    assert club.send("start.csv") == {"duplicate": 1}
    assert [one.profile.start.grade for one in club.view.players("AB")] == [1850, 1600]


def test_no_file_brings_back_a_dropped_name(club):
    file = write("n.csv", "date,white,white id,black,black id,result", "2024-01-01,Ann,11,Bob,12,1-0")
    club.send(file)
    club.tell({"type": "player", "player": "11", "name": None})
    club.send(file)
    club.send(write("start.csv", "id,name,grade", "11,Ann,1800"))
    assert [one.profile.name for one in club.view.players(["11", "12"])] == [None, "Bob"]


def test_settings_apply_though_the_file_holds_nothing_new(club):
    club.send(games(*WEEK), settings={"start": 1000})
    assert club.send(games(*WEEK), settings={"k": 20}) == {"applied": 1, "duplicate": 4}
    assert club.send(games(*WEEK), settings={"k": 20}) == {"duplicate": 4}
    assert club.view.config.settings == {"start": 1000, "k": 20}


def test_json_events_keep_their_own_revisions(club):
    club.send(events(game("1", "A", "B")))
    assert club.send(events(game("1", "A", "B", 0))) == {"refused": 1}


def test_each_event_gets_its_fate_in_order(club):
    receipts = club.tell(
        game("1", "A", "B"),
        game("1", "A", "B"),
        game("1", "A", "B", 0, revision=1),
        game("2", "A", "C", rated=False, reason="forfeit"),
        void("3"),
        game("3", "B", "C"),
        game("4", "B", "C", float("nan")),
        game("5", "B", "C", padding="x" * 900_000),
        {"type": "pool", "settings": {"kk": 1}},
    )
    assert [receipt.status for receipt in receipts] == [
        *("rated", "duplicate", "replaced", "unrated", "applied", "voided"),
        *("refused", "refused", "refused"),
    ]
    assert receipts[3].reason == "forfeit"


def test_files_that_share_no_result_go_in_together_and_a_correction_waits_for_them(club, monkeypatch):
    days = [
        session({pair: score + day / 100 for pair, score in EVENING.items()}, f"{day}.csv", f"2024-01-{day}")
        for day in (23, 16, 30)
    ]
    corrected = session(EVENING | {"ab": 59, "kl": 41}, "corrected.csv", "2024-01-16")
    settle, waits = club.offline.settle, []
    monkeypatch.setattr(club.offline, "settle", lambda progress: waits.append(1) or settle(progress))
    report = deliver(read([*days, corrected], ReadOptions(pool="p")), club.offline)
    assert (report.counts, len(waits)) == ({"rated": 3, "replaced": 1}, 2)


def test_a_session_sent_with_the_id_of_another_replaces_it_whatever_its_pairs(club):
    club.send(session(EVENING))
    (first,) = standing_results(club.view)
    other = session({"ac": 58, "bd": 56, "eg": 52, "fh": 48, "ik": 44, "jl": 42})
    assert club.send(other, id=first.id) == {"replaced": 1}
