"""The log, undoing, monthly lists and the club's sheets, on an engine in memory."""

import pytest

from gradewire.changes.base import ChangeError
from gradewire.changes.corrections import MergeChange
from gradewire.changes.duplicates import likely_duplicates
from gradewire.changes.results import CorrectResult
from gradewire.changes.undo import UndoChange, UndoEntryChange, log_for
from gradewire.engine.state import change_log
from gradewire.events.results import to_event
from gradewire.events.times import format_date, parse_time
from gradewire.ingest.delivery.deliver import deliver_events
from gradewire.ingest.delivery.offline import OfflineService
from gradewire.ingest.delivery.upload import Upload, UploadedFile, deliver_upload
from gradewire.queries.club_sheets import most_improved
from gradewire.queries.sent import latest_files
from gradewire.rights import ADMIN, Rights
from gradewire.systems import SYSTEMS, system_type
from tests.pages.browsing import three_tables
from tests.support.rig import game


class Club:
    def __init__(self):
        self.service = OfflineService()

    @property
    def view(self):
        return self.service.view("club")

    def send(self, *events, label="test"):
        report = deliver_events([event | {"pool": "club"} for event in events], self.service, label)
        assert not report.failed, report.files[0].receipts

    def upload(self, *rows, name="league.csv", headings="date,white,black,result"):
        text = "\n".join([headings, *rows]).encode()
        file = UploadedFile(text, Upload(name=name, pool="club"), self.service)
        return deliver_upload(file, self.service).counts

    def undo(self, entry):
        self.send(*UndoEntryChange(entry=entry).plan(self.view).events)

    def grades(self):
        return {one.id: round(one.current.grade, 6) for one in self.view.players() if one.current}

    def lists(self):
        return [format_date(edition.until) for edition in self.view.editions()]


@pytest.fixture
def club():
    return Club()


FIRST = ["2024-01-01,A,B,1-0", "2024-01-02,C,D,1-0", "2024-01-03,A,C,1-0", "2024-01-04,B,D,1-0"]
SECOND = [FIRST[0], "2024-01-02,C,D,0-1", FIRST[2], "2024-01-04,E,A,1-0"]


def test_uploads_are_undone_newest_first_and_an_undone_file_can_be_sent_again(club):
    club.upload(*FIRST)
    first = club.grades()
    assert club.upload(*SECOND) == {"duplicate": 2, "replaced": 1, "rated": 1, "withdrawn": 1}
    second = club.grades()
    assert log_for(club.view, ADMIN, 1).items[0].summary == "replaced 1 game, added 1 game, voided 1 game"
    club.undo(2)
    assert club.grades() == first != second
    club.undo(3)
    assert club.grades() == second
    club.undo(4)
    club.undo(1)
    assert club.grades() == {}
    with pytest.raises(ChangeError, match="nothing that entry 1 did still stands"):
        club.undo(1)
    club.upload(*FIRST)
    assert club.grades() == first


def names_in(*games):
    """A PGN file whose players have ids and names. Each game is a day and two ids."""
    tags = '[Date "2024.01.{0:02}"] [White "Name {1}"] [Black "Name {2}"] '
    tags += '[WhiteFideId "{1}"] [BlackFideId "{2}"]'
    return "".join(tags.format(*one).replace("] ", "]\n") + '\n[Result "1-0"]\n\n1-0\n\n' for one in games)


def test_undoing_an_upload_keeps_the_names_of_those_who_played_later(club):
    club.upload(name="first.pgn", headings=names_in((1, 11, 12), (1, 13, 14)))
    club.upload(name="second.pgn", headings=names_in((8, 11, 15)))
    club.undo(1)
    names = {one.id: one.profile.name for one in club.view.players() if one.profile.name}
    assert names == {"11": "Name 11", "15": "Name 15"}


@pytest.mark.parametrize(
    "also", [None, {"type": "pool", "title": "Chess"}, game("g", "A", "B", 1, day="2024-01-05")]
)
def test_an_undone_first_file_frees_the_pools_kind_only_if_the_pool_has_had_nothing_else(club, also):
    club.upload(*FIRST)
    club.undo(1)
    if also:
        club.send(also)
        club.undo(3)
    pairs = [f"2024-02-06,Pairs,N{n},S{n},{47.5 + n},24" for n in range(6)]
    counts = club.upload(*pairs, name="bridge.csv", headings="date,event,player 1,player 2,percentage,boards")
    assert (club.view.kind, counts) == (("games", {"refused": 1}) if also else ("sessions", {"rated": 1}))


def test_a_file_keeps_its_name_when_one_of_its_results_is_corrected_by_hand(club):
    club.upload(*FIRST)
    _, result = next(club.view.slots())
    change = CorrectResult(event=to_event(result, "club") | {"score": 0.5})
    club.send(*change.plan(club.view).events, label=change.label)
    assert [name for name, _ in latest_files(club.view, 9)] == ["league.csv"]


def test_undo_is_offered_only_to_those_who_may_use_it_and_only_until_it_is_done(club):
    def offered(role):
        entries = log_for(club.view, Rights("colleague", role, ("club",)), 9).items
        return [entry.entry for entry in entries if entry.can_undo]

    club.upload(name="first.pgn", headings=names_in((1, 11, 12)))
    club.send({"type": "exclude", "player": "12"})
    assert [offered(role) for role in ("reader", "scorer", "officer")] == [[], [1], [2, 1]]
    undo = UndoEntryChange(entry=1)
    assert len(undo.events_to_check(club.view, undo.plan(club.view))) == 1
    club.undo(1)
    assert offered("officer") == [3, 2]


def test_undoing_never_overwrites_a_later_correction(club):
    for score in "1-0", "0-1", "1/2":
        club.upload(FIRST[0], f"2024-01-02,C,D,{score}")
    with pytest.raises(ChangeError, match="C ½-½ D has been changed since"):
        club.undo(2)
    club.undo(3)
    club.undo(2)
    assert club.grades()["C"] == 1516


def test_a_replaced_sheet_of_grades_comes_back_and_the_log_keeps_no_name(club):
    for grade in 1700, 1900:
        club.upload(f"7,Ann Lee,{grade}", name="grades.csv", headings="id,name,grade")
    club.undo(2)
    assert (club.grades(), club.view.player("7").profile.name) == ({"7": 1700}, "Ann Lee")
    rows = club.service.table.rows["club", "pool"]
    assert [field for field, value in rows.items() if field.startswith(b"log") and b"Ann" in value] == []


def test_an_entry_says_what_it_did_and_not_what_a_later_one_did(club):
    for revision, score in enumerate((1, 0, 0.5)):
        club.send(game("g", "A", "B", score, day="2024-01-05", revision=revision))
    assert [entry.summary for entry in log_for(club.view, ADMIN, 9).items] == [
        "replaced the game of 2024-01-05, A ½-½ B",
        "replaced the game of 2024-01-05, A 0-1 B",
        "added what is now the game of 2024-01-05, A ½-½ B",
    ]


@pytest.mark.parametrize("undo", [UndoChange(id="g"), UndoEntryChange(entry=2)], ids=lambda undo: undo.label)
def test_undoing_a_void_is_logged_as_restoring_the_game(club, undo):
    def summaries():
        return [entry.summary for entry in log_for(club.view, ADMIN, 9).items]

    club.send(game("g", "A", "B", 1, day="2024-01-05"))
    club.send({"type": "void", "id": "g", "revision": 0})
    club.send(*undo.plan(club.view).events, label=undo.label)
    assert summaries() == [
        f"{did} the game of 2024-01-05, A 1-0 B" for did in ("restored", "voided", "added")
    ]
    club.send(game("g", "A", "B", 0, day="2024-01-05", revision=9))
    assert summaries()[1] == "restored the game of 2024-01-05, A 1-0 B"


def test_a_merge_says_that_an_exclusion_will_spread(club):
    club.upload(*FIRST[:2])
    assert MergeChange(player="A", into="C").plan(club.view).notes == []
    club.send({"type": "exclude", "player": "A"})
    plan = MergeChange(player="A", into="C").plan(club.view)
    assert plan.notes == ["A is excluded, and that will then cover the results of both"]
    club.send(*plan.events)
    assert club.grades() == {}


def test_a_list_stays_when_its_entry_is_undone(club):
    club.send(game("g", "A", "B", day="2024-01-05"), {"type": "publish", "id": "p", "until": "2024-02-01"})
    assert "cannot be undone" in UndoEntryChange(entry=1).plan(club.view).notes[0]


def test_undoing_a_second_edition_says_that_the_first_goes_too(club):
    for id_ in "first", "second":
        given = {"type": "player", "player": id_, "grade": 1600, "played": 50}
        club.send(given, {"type": "publish", "id": id_, "until": "2024-02-01"})
    plan = UndoChange(id="second").plan(club.view)
    assert plan.notes == ["a withdrawal cannot be undone", "all 2 editions go, and not only the latest"]
    club.send(*plan.events)
    assert club.lists() == []


def test_an_entry_with_sealed_results_is_listed_and_cannot_be_undone(club):
    club.send(game("old", "A", "B", day="2020-01-05"))
    club.send({"type": "pool", "keep_days": 30}, game("new", "A", "B", day="2024-01-05"))
    assert log_for(club.view, ADMIN, 9).items[-1].summary == "added 1 game"
    with pytest.raises(ChangeError, match="sealed by keep_days"):
        club.undo(1)


def test_the_log_and_its_entries_are_bounded(club, monkeypatch):
    monkeypatch.setattr(change_log, "MOST_ENTRIES", 3)
    monkeypatch.setattr(change_log, "MOST_STEPS", 2)
    for number in range(4):
        club.send(game(f"g{number}", "A", "B"))
    club.send(*(game(f"g{number}", "A", "B", 0, revision=1) for number in range(3)))
    assert [(one.entry, one.can_undo) for one in log_for(club.view, ADMIN, 9).items] == [
        (5, False),
        (4, True),
        (3, True),
    ]
    for entry, why in (2, "has no entry 2"), (5, "too much to undo"), (6, "has no entry 6"):
        with pytest.raises(ChangeError, match=why):
            club.undo(entry)


@pytest.mark.parametrize("system", SYSTEMS)
def test_any_system_publishes_monthly_lists_by_itself(club, system):
    has_periods = "period_months" in system_type(system).settings_type.model_fields
    settings = {"period_months": 1, "auto_publish": False} if has_periods else {}
    club.send({"type": "pool", "system": system, "settings": settings, "monthly_lists": True})
    for day, lists in ("01-05", []), ("02-07", []), ("02-08", ["02"]), ("04-20", ["02", "03", "04"]):
        result = three_tables(day) if system_type(system).kind == "sessions" else game(day, "A", "B")
        club.send(result | {"played_at": f"2024-{day}"})
        assert club.lists() == [f"2024-{month}-01" for month in lists]


def test_monthly_lists_start_from_the_last_whole_month_and_can_be_turned_off(club):
    club.send(game("1", "A", "B", day="2020-01-05"), game("2", "A", "B", day="2024-03-20"))
    club.send({"type": "pool", "monthly_lists": True})
    club.send({"type": "pool", "monthly_lists": False}, game("3", "A", "B", day="2024-08-20"))
    assert club.lists() == ["2024-03-01"]


def test_most_improved_counts_only_the_period_and_newcomers_only_if_asked(club):
    days = [("A", "B", "01-01"), ("B", "A", "02-01"), ("New", "C", "02-02"), ("A", "B", "03-01")]
    club.send(*(game(day, a, b, day=f"2024-{day}") for a, b, day in days))
    period = parse_time("2024-02-01"), parse_time("2024-03-01")

    def changes(*choices):
        return [
            (row.player, round(row.change, 2), row.played)
            for row in most_improved(club.view, *period, *choices)
        ]

    assert changes(1, False) == [("B", 17.47, 1), ("A", -17.47, 1)]
    assert changes(1, True)[1:3] == [("New", 16, 1), ("C", -16, 1)]
    assert changes(2, True) == []


def test_two_players_meet_only_in_results_that_count(club):
    club.send(*(game(f"g{n}", "a", "b" if n % 20 == 0 else "c") for n in range(61)))
    club.send({"type": "void", "id": "g20"}, game("forfeit", "a", "b", rated=False))
    club.send(
        {"type": "merge", "player": "b", "into": "bob"}, {"type": "season", "at": "2026-02-01", "keep": 0.5}
    )
    assert [result.id for result in club.view.meetings("a", "b")] == ["g60", "g40", "g0"]
    assert club.view.meetings("b", "c") == club.view.meetings("a", "nobody") == []


def test_likely_duplicates_are_alike_and_have_never_met(club):
    alike = [("Zoë Park", "Park, Zoe"), ("0123", "123"), ("A. Lee", "Ann Lee"), ("Jon Davies", "John Davies")]
    unlike = ["player17", "player18", "Bob Lee", "Tom Smith", "Tim Smart", "Sam Hall", "Sam Ward"]
    names = [*(name for pair in alike for name in pair), *unlike]
    club.send(*(game(f"g{n}", name, "x") for n, name in enumerate(names)), game("met", "Cy Fox", "Fox, Cy"))
    found = [{one.duplicate.id, one.keep.id} for one in likely_duplicates(club.view)]
    assert found == [set(pair) for pair in alike]
