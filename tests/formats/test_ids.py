import pytest

from tests.formats.making import (
    GAMES_CSV,
    PBN,
    PGN,
    SESSIONS_CSV,
    TRF,
    TWO_BOARDS,
    USEBIO,
    element,
    four_pairs,
    pgn,
    usebio,
)
from tests.formats.outcome import clean, read

CORRECTIONS = {
    "usebio": (USEBIO, USEBIO.replace(">75<", ">74<").replace("NUMBER>10<", "NUMBER>99<")),
    "pbn": (PBN, PBN.replace("60.50", "61.00").replace('"+29"', '"106"')),
    "trf": (TRF, TRF.replace("2 b =", "2 b 1").replace("1 w =", "1 w 0")),
    "pgn": (PGN, PGN.replace("1-0", "0-1")),
    "games": (GAMES_CSV, GAMES_CSV.replace(",0.5,", ",1,")),
    "sessions": (SESSIONS_CSV, SESSIONS_CSV.replace("60.5", "61").replace("Bob", "Rob")),
}


def test_ids_never_change_since_pools_keep_them():
    first_ids = {name: clean(text).ids[0] for name, (text, _) in CORRECTIONS.items()}
    assert first_ids == {
        "usebio": "2026-01-06-a5af5ec77e",
        "pbn": "2026-01-06-99bcb70488",
        "trf": "ade66fcfaa4354b1",
        "pgn": "157584b83e5a6614",
        "games": "8179bb732abc954b",
        "sessions": "2026-01-13-22b00f809c",
    }


@pytest.mark.parametrize("name", CORRECTIONS)
def test_a_corrected_file_keeps_its_ids_and_its_source_under_any_name(name):
    first, second = read(CORRECTIONS[name][0], "first"), read(CORRECTIONS[name][1], "second")
    assert first.events != second.events
    assert (first.ids, first.reading.source) == (second.ids, second.reading.source)


@pytest.mark.parametrize("name", CORRECTIONS)
def test_the_id_flag_sets_a_file_apart(name):
    text = CORRECTIONS[name][0]
    named = clean(text, id="evening")
    assert named.reading.source == "evening"
    assert not set(named.ids) & set(clean(text).ids)


@pytest.mark.parametrize(
    "difference",
    [
        {"EVENT_DESCRIPTION": "Evening"},
        {"START_TIME": "19:30"},
        {"EVENT_IDENTIFIER": 7},
        {"P2P_CHARGE_RATE": "02"},
    ],
)
def test_another_session_of_the_same_day_has_another_id(difference):
    assert clean(usebio(four_pairs(), TWO_BOARDS, **difference)).ids != clean(USEBIO).ids


def test_an_events_own_id_outlasts_its_title_and_the_version_of_usebio():
    old = usebio(four_pairs(), TWO_BOARDS, EVENT_IDENTIFIER=7)
    new = usebio(four_pairs(), TWO_BOARDS, EVENT_ID=7, EVENT_DESCRIPTION="Renamed", DATE="2026-01-06")
    assert clean(old).ids == clean(new).ids


def test_the_sessions_of_one_event_have_their_own_ids_and_keep_their_order():
    text = usebio(*(element("SESSION", four_pairs(), TWO_BOARDS, session_id=n) for n in (1, 2)))
    outcome = clean(text)
    assert (len(set(outcome.ids)), [one.get("sequence") for one in outcome.sessions]) == (2, [None, 1])
    assert clean(text, id="final").ids == ["final", "final.2"]


def test_sheets_of_sessions_with_no_title_or_time_are_told_apart_by_their_names():
    text = SESSIONS_CSV.replace("Club Pairs", "")
    assert clean(text, "afternoon.csv").ids != clean(text, "evening.csv").ids
    assert clean(text, "afternoon.csv").ids == clean(text, "copies/afternoon.csv.gz").ids


@pytest.mark.parametrize("game", [pgn(), "2026-01-10,Ann,Bob,1\n"])
def test_a_rematch_counts_even_when_another_day_comes_between(game):
    headings = "" if game.startswith("[") else "date,white,black,result\n"
    other_day = game.replace("10", "11", 1)
    first, second, between, third = clean(headings + game + game + other_day + game).ids
    assert (second, third) == (f"{first}-2", f"{first}-3")
    assert between == clean(headings + other_day).ids[0] != first


def test_a_games_id_does_not_depend_on_the_rows_around_it():
    headings, *rows = GAMES_CSV.splitlines(keepends=True)
    assert clean(headings + rows[2] + rows[0]).ids == clean(GAMES_CSV).ids[::-2]


def test_a_sheets_own_ids_are_used_and_a_number_that_comes_again_on_another_day_is_another_game():
    text = "id,date,white,black,result\n1,2026-01-13,A,B,1\n"
    assert clean(text + "1,2026-01-20,C,D,1\n").ids == ["1", "1@2026-01-20"]
    assert clean(text, id="cup").ids == ["cup:1"]


@pytest.mark.parametrize(("scope", "id_"), [(None, "a7"), ("north", "north:a7")])
@pytest.mark.parametrize(
    "sheet", ["white,black,result\na7,Ann,Bob,1-0", "player,place\na7,Ann,1\na7,Bob,2\na7,Cy,3"]
)
def test_a_sheets_own_ids_come_under_the_id_that_its_sender_gave(sheet, scope, id_):
    found = read(f"id,{sheet}\n", id=scope, date="2026-01-05")
    assert found.ids == [id_]
