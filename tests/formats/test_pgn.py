from itertools import islice

import pytest

from gradewire.ingest.formats.items import ReadOptions
from gradewire.ingest.formats.reading import read_bytes
from tests.formats.making import PGN, pgn
from tests.formats.outcome import clean, read


def test_a_game_has_its_players_date_round_and_ratings():
    outcome = clean(PGN)
    assert outcome.results == [("501", "Bob", 1), ("Bob", "Cy", 0.5)]
    game = outcome.games[0]
    assert (game["played_at"], game["sequence"], game["rating_a"]) == ("2026-01-10", 1, 2100)
    assert outcome.players == {"501": {"name": "Müller, Zoë"}}


def test_a_name_that_has_had_a_number_keeps_it():
    assert clean(PGN + pgn("Cy", "Müller,Zoë")).results[2] == ("Cy", "501", 1)


@pytest.mark.parametrize(
    ("result", "termination", "why"),
    [
        ("*", None, "unfinished"),
        ("0-0", None, "double forfeit"),
        ("+/-", None, "forfeit"),
        ("1-0", "Forfeit", "forfeit"),
    ],
)
def test_a_game_that_was_not_played_out_is_no_draw_and_is_not_rated(result, termination, why):
    (game,) = clean(pgn(result=result, Termination=termination)).games
    assert (game["rated"], game["reason"], game["score"] == 0.5) == (False, why, False)


def test_a_loss_on_time_is_rated():
    assert "rated" not in clean(pgn(Termination="Time forfeit")).games[0]


@pytest.mark.parametrize(
    ("black", "why"), [("BYE", "bye"), ("?", "unknown player"), ("NN", "unknown player")]
)
def test_a_game_against_nobody_is_not_graded(black, why):
    outcome = clean(pgn(black=black))
    assert (outcome.games, outcome.reasons) == ([], [why])


def test_a_repeated_tag_starts_a_game_and_a_blank_line_does_not():
    text = pgn(moves="", Round=1).replace("[Black", "\n[Black") + pgn(
        "Cy", "Di", moves="", Event=None, Round=2
    )
    assert clean(text).results == [("Ann", "Bob", 1), ("Cy", "Di", 1)]


@pytest.mark.parametrize(
    "moves",
    [
        '1. e4 {as in\n[White "Zed"]\n} e5',
        "1. e4 {\n[%clk 0:03:00] } e5",
        "4. 0-0\nNf6",
        "1. e4 ; see {1\ne5",
    ],
)
def test_the_moves_are_passed_over_whatever_they_hold(moves):
    assert clean(pgn(moves=moves) + pgn("Cy", "Di", Event=None)).results == [
        ("Ann", "Bob", 1),
        ("Cy", "Di", 1),
    ]


def test_quotes_in_a_name_need_no_escape():
    assert clean(pgn('Ann "Ace" Lee', 'Bob \\"B\\"')).results == [('Ann "Ace" Lee', 'Bob "B"', 1)]


@pytest.mark.parametrize(
    ("tags", "played_at"),
    [
        ({"Date": "1851.??.??"}, "1851-01-01"),
        ({"Date": "1851.06.??", "EventDate": "June"}, "1851-06-01"),
        ({"Date": "18??.??.??", "EventDate": "1851.05.27"}, "1851-05-27"),
        ({"Date": None, "UTCDate": "2026.01.09", "UTCTime": "23:01:03"}, "2026-01-09T23:01:03Z"),
        ({"UTCDate": "2026.01.02", "UTCTime": "08:00:00"}, "2026-01-10"),
    ],
)
def test_the_date_is_the_best_that_the_tags_give(tags, played_at):
    assert clean(pgn(**tags)).games[0]["played_at"] == played_at


def test_games_with_no_date_warn_once_and_take_the_flag():
    text = pgn(Date="????.??.??") * 2
    assert len(read(text).doubts) == 1
    assert clean(text, date="2026-03-01").games[1]["played_at"] == "2026-03-01"


def test_a_sites_own_game_id_is_used():
    assert clean(pgn(Site="https://lichess.org/aB3dE6gH")).ids == ["lichess-aB3dE6gH"]


def test_a_result_that_the_moves_contradict_gives_a_warning():
    assert "the Result is 1-0 but the moves end in 0-1" in read(pgn().replace("Nc6 1-0", "Nc6 0-1")).doubts[0]


def test_a_bad_game_names_its_line_and_the_others_go_in():
    outcome = read(pgn() + pgn(result="2") + pgn(Black=None) + pgn(Date="2026.02.30") + pgn())
    assert [fault[:28] for fault in outcome.faults] == [
        "9: '2' is not a result: writ",
        "17: the game has no Black ta",
        "24: '2026.02.30' is not a da",
    ]
    assert len(outcome.games) == 2


def test_a_large_file_is_read_only_as_far_as_its_games_are_taken():
    reading = read_bytes("big", pgn(moves="1. e4 e5 " * 200).encode() * 2000, ReadOptions(pool="club"))
    assert len(list(islice(reading, 200))) == 200
    assert reading.position < reading.size / 5
