"""A result that is both typed in and sent in a file never counts twice unasked."""

import pytest

from gradewire.changes.results import AlreadyUploadedError, RecordResult
from tests.delivery.club import sheet

NIGHT = ("6 Zoe Lou 1-0", "6 Max Ned 0-1", "6 Zoe Max 1-0")
NEXT = ("13 Lou Ned 1-0", "13 Max Zoe 1-0")


def typed(a, b, score, at):
    players = {"player_a": a, "player_b": b}
    return {
        "type": "game",
        "pool": "p",
        "id": f"typed-{a}{b}",
        "score": score,
        "played_at": f"2025-05-{at}",
    } | players


@pytest.mark.parametrize(
    "game",
    [
        typed("Zoe", "Lou", 1, "06"),
        typed("Lou", "Zoe", 0, "06T20:15:00Z"),
        typed("Zoe", "Lou", 1, "07T01:30:00Z"),
        typed("Zoe", "Lou", 0.5, "06"),
    ],
)
@pytest.mark.parametrize(("answer", "total"), [("same", 3), ("more", 4)])
def test_a_file_with_a_typed_game_is_asked_about_once(club, game, answer, total):
    club.tell(game)
    assert (club.send(sheet(*NIGHT)), len(club.results)) == ({"refused": 1}, 1)
    club.answer(answer)
    assert len(club.results) == total
    assert club.send(sheet(*NIGHT)) == {"duplicate": 3}


@pytest.mark.parametrize(("answer", "total"), [("same", 5), ("more", 6)])
def test_either_answer_for_a_growing_sheet_leaves_its_earlier_nights_alone(club, answer, total):
    club.send(sheet(*NIGHT))
    club.tell(typed("Lou", "Ned", 1, "13"))
    club.send(sheet(*NIGHT, *NEXT))
    club.answer(answer)
    assert (club.send(sheet(*NIGHT, *NEXT)), len(club.results)) == ({"duplicate": 5}, total)


def test_a_file_replaces_only_as_many_typed_games_as_it_has_and_prefers_the_same_outcome(club):
    club.tell(typed("Lou", "Zoe", 1, "06"), typed("Zoe", "Lou", 1, "06T21:00:00Z"))
    assert club.send(sheet(*NIGHT), typed="same") == {"rated": 2, "replaced": 1}
    assert [receipt.id for receipt in club.receipts("replaced")] == ["typed-ZoeLou"]


def test_a_file_with_its_own_ids_takes_a_typed_games_place_and_can_come_again(club):
    club.tell(typed("Zoe", "Lou", 1, "06"))
    text = sheet("x7Kq2a 6 Zoe Lou 1-0", headings="game id,date,white,black,result")
    assert club.send(text, typed="same") == {"rated": 1, "withdrawn": 1}
    assert (club.send(text), len(club.results)) == ({"duplicate": 1}, 1)


def test_typed_games_of_other_players_or_another_week_raise_no_question(club):
    club.tell(typed("Zoe", "Ned", 1, "06"), typed("Zoe", "Lou", 1, "13"))
    assert club.send(sheet(*NIGHT)) == {"rated": 3}


def test_a_typed_session_is_found_though_its_guests_differ(club):
    pairs = [{"players": [f"N{n}", f"S{n}" if n else None], "score": 47.5 + n} for n in range(6)]
    club.tell({"id": "typed-1", "pairs": pairs, "boards": 24, "played_at": "2025-05-06T21:00:00Z"})
    rows = [f"6 Pairs N{n} S{n} {47.5 + n} 24" for n in range(6)]
    assert club.send(sheet(*rows, headings="date,event,player 1,player 2,percentage,boards")) == {
        "refused": 1
    }
    club.answer("same")
    club.again()
    assert (club.report.counts["duplicate"], len(club.results)) == (1, 1)


def test_typing_a_game_that_a_file_brought_needs_the_scorers_word(club):
    club.send(sheet(*NIGHT))
    game = typed("Lou", "Zoe", 0, "06")
    with pytest.raises(AlreadyUploadedError, match="Zoe 1-0 Lou"):
        RecordResult(event=game).plan(club.view)
    assert RecordResult(event=game, is_another=True).plan(club.view).events == [game]
