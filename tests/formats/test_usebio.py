import re
import socket

import pytest

from tests.formats.making import (
    TWO_BOARDS,
    USEBIO,
    board,
    element,
    four_pairs,
    line,
    pair,
    participants,
    player,
    usebio,
)
from tests.formats.outcome import clean, read

CROSS = "CROSS_IMP_POINTS"


def imp_pairs(*totals):
    return participants(*(pair(n, 10 * n, TOTAL_SCORE=total) for n, total in enumerate(totals, 1)))


def test_pairs_have_their_percentages_and_players_their_names():
    outcome = clean(USEBIO)
    assert outcome.session["played_at"] == "2026-01-06"
    assert outcome.session["pairs"][0] == {"players": ["10", "11"], "score": 75, "boards": 2}
    assert outcome.players["10"] == {"name": "Née 10"}


@pytest.mark.parametrize("date", ["06/01/2026", "6/1/26", "2026-01-06"])
def test_dates_are_day_first_or_iso(date):
    assert clean(usebio(four_pairs(), DATE=date, BOARDS_PLAYED=24)).session["played_at"] == "2026-01-06"


def test_boards_are_counted_from_the_travellers_and_not_from_the_header_or_the_hands():
    hands = element("HANDSET", board(1), board(2), board(3))
    sit_out = board(3, line(1, 2, 100, (1.5, 0.5)))
    assert clean(usebio(four_pairs(), TWO_BOARDS, sit_out, hands, BOARDS_PLAYED=24)).of_pairs("boards") == [
        3,
        3,
        2,
        2,
    ]


def test_a_file_that_counts_no_boards_is_taken_as_usual_with_a_warning():
    outcome = read(usebio(four_pairs()))
    assert outcome.of_pairs("boards") == [24] * 4
    assert "does not say how many boards" in outcome.doubts[0]


@pytest.mark.parametrize(
    ("winners", "fields"), [(2, ["NS", "EW", "NS", "EW"]), (1, [None] * 4), ("", [None] * 4)]
)
def test_two_winners_are_two_fields_even_where_both_directions_count_from_one(winners, fields):
    seats = [(1, "NS", 100), (1, "EW", 0), (2, "NS", 0), (2, "EW", 100)]
    pairs = (pair(n, 10 * i, DIRECTION=way, PERCENTAGE=score) for i, (n, way, score) in enumerate(seats, 1))
    text = usebio(participants(*pairs), board(1, line(1, 1, 420), line(2, 2, 170)), WINNER_TYPE=winners)
    assert clean(text).of_pairs("field") == fields


def test_the_travellers_give_the_directions_of_two_winners_that_have_none():
    assert clean(usebio(four_pairs(), TWO_BOARDS, WINNER_TYPE=2)).of_pairs("field") == ["NS", "EW"] * 2


def test_each_section_is_a_field_with_its_own_pair_numbers():
    sections = [
        element("SECTION", four_pairs(first=n), TWO_BOARDS, section_id=s) for s, n in [("A", 10), ("B", 50)]
    ]
    outcome = clean(usebio(element("SESSION", *sections, session_id=1), kind="PAIRS"))
    assert outcome.of_pairs("field") == ["A"] * 4 + ["B"] * 4
    assert outcome.of_pairs("boards") == [2] * 8


@pytest.mark.parametrize("shape", ["{}NS", "(A) {} NS", "1:{}"])
def test_pair_numbers_are_text(shape):
    text = re.sub(r"PAIR_NUMBER>(\d)", lambda match: f"PAIR_NUMBER>{shape.format(match[1])}", USEBIO)
    assert clean(text).events == clean(USEBIO).events


def test_missing_totals_are_worked_out_from_table_scores_and_adjusted_scores():
    boards = board(1, line(1, 2, 420), line(3, 4, 170)) + board(2, line(1, 2, "A6040"), line(3, 4, "A6060"))
    assert clean(usebio(four_pairs([""] * 4), boards)).of_pairs("score") == [80, 20, 30, 80]


def test_a_handicap_is_taken_out_of_the_percentage():
    pairs = [pair(1, 10, PERCENTAGE=71.5, HANDICAP=-7), pair(2, 20, PERCENTAGE=29, HANDICAP=4)]
    text = usebio(participants(*pairs, pair(3, 30), pair(4, 40)), TWO_BOARDS)
    assert clean(text).of_pairs("score") == [75, 25, 25, 75]


def test_a_percentage_that_disagrees_with_the_travellers_stands_with_a_warning():
    outcome = read(usebio(four_pairs((70, 25, 25, 75)), TWO_BOARDS))
    assert outcome.of_pairs("score")[0] == 70
    assert outcome.doubts == [
        "pair 1 (Née 10 and Née 11) has a total of 70.00%, but 75.00% on the travellers: using the total"
    ]


@pytest.mark.parametrize(
    ("kind", "method", "unit", "scoring"),
    [
        ("BUTLER_PAIRS", "", "BUTLER_POINTS", "butler"),
        ("PAIRS", "BUTLER_IMPS", "BUTLER_POINTS", "butler"),
        ("CROSS_IMP", "", CROSS, "cross-imps"),
        ("PAIRS", "CROSS_IMPS", CROSS, "cross-imps"),
    ],
)
def test_imp_pairs_keep_their_imps(kind, method, unit, scoring):
    boards = board(1, line(1, 2, 420, (6, -6), unit), line(3, 4, 170, (-6, 6), unit))
    outcome = clean(usebio(imp_pairs(6, -6, -6, 6), boards, kind=kind, BOARD_SCORING_METHOD=method))
    assert (outcome.session["scoring"], outcome.of_pairs("score")) == (scoring, [6, -6, -6, 6])


def test_an_imp_total_that_was_edited_gives_a_warning_that_names_the_pair():
    boards = board(1, line(1, 2, 420, (6, -6), CROSS), line(3, 4, 170, (-6, 6), CROSS))
    outcome = read(usebio(imp_pairs(6, 3, -6, 6), boards, kind="CROSS_IMP"))
    assert outcome.of_pairs("score")[1] == -6
    assert outcome.doubts == [
        "pair 2 (Née 20 and Née 21) has a total of 3.00 IMPs, "
        "but -6.00 on the travellers: using the travellers"
    ]


def test_an_imp_total_that_was_scaled_up_for_a_sit_out_is_scaled_back_without_a_warning():
    first = board(1, line(1, 2, 420, (6, -6), CROSS), line(3, 4, 170, (-6, 6), CROSS))
    outcome = clean(
        usebio(imp_pairs(6, -6, -12, 12), first, board(2, line(1, 2, 90, (0, 0), CROSS)), kind="CROSS_IMP")
    )
    assert (outcome.of_pairs("score"), outcome.of_pairs("boards")) == ([6, -6, -6, 6], [2, 2, 1, 1])


def test_cross_imps_that_were_summed_are_averaged_over_their_comparisons():
    lines = [line(1, 2, 420, (12, -12), CROSS), *(line(n, n + 1, 170, (-6, 6), CROSS) for n in (3, 5))]
    outcome = read(usebio(imp_pairs(12, -12, -6, 6, -6, 6), board(1, *lines), kind="CROSS_IMP"))
    assert outcome.of_pairs("score") == [6, -6, -3, 3, -3, 3]
    assert outcome.doubts == []


def swiss_match(round_, ns, ew, number, score):
    played = board(number, element("TRAVELLER_LINE", SCORE=score))
    return element("MATCH", played, ROUND_NUMBER=round_, NS_PAIR_NUMBER=ns, EW_PAIR_NUMBER=ew, NS_SCORE=17)


def test_each_match_of_swiss_pairs_is_a_field_scored_from_its_boards():
    matches = [(1, 1, 2, 1, 420), (1, 3, 4, 1, 170), (2, 1, 4, 2, 90), (2, 2, 3, 2, 90)]
    bye = element("MATCH", ROUND_NUMBER=2, NS_PAIR_NUMBER=5)
    outcome = clean(
        usebio(imp_pairs(31, 9, 12, 28, 12), *(swiss_match(*m) for m in matches), bye, kind="SWISS_PAIRS")
    )
    assert outcome.of_pairs("score") == [100, 0, 0, 100, 50, 50, 50, 50]
    assert outcome.of_pairs("round") == [1] * 4 + [2] * 4
    assert outcome.of_pairs("field")[3:5] == ["round 1: 3 v 4", "round 2: 1 v 4"]
    assert outcome.reasons == ["bye"]


def teams(kind):
    sides = [element("TEAM", pair(f"{n}a", 10 * n), pair(f"{n}b", 10 * n + 2), team_id=n) for n in (1, 2)]
    played = board(1, line("1a", "2b", 420), line("2a", "1b", 170))
    matches = [element("MATCH", played, ROUND_NUMBER=1, TEAM=n, OPPOSING_TEAM=3 - n) for n in (1, 2)]
    return usebio(participants(*sides), *matches, kind=kind)


@pytest.mark.parametrize("kind", ["TEAMS", "SWISS_TEAMS"])
def test_teams_are_graded_by_each_pairs_imps_with_a_match_counted_once(kind):
    session = clean(teams(kind)).session
    scores = {one["players"][0]: (one["score"], one["boards"]) for one in session["pairs"]}
    assert (session["scoring"], scores) == (
        "cross-imps",
        {"10": (6, 1), "12": (6, 1), "20": (-6, 1), "22": (-6, 1)},
    )


def test_teams_that_do_not_say_who_partnered_whom_are_not_graded():
    team = element("TEAM", *map(player, range(10, 14)), TOTAL_SCORE=40)
    outcome = clean(usebio(participants(team), kind="SWISS_TEAMS"))
    assert (outcome.events, outcome.reasons) == ([], ["no pairs"])


def test_an_individual_has_one_player_in_each_entry():
    players = [player(10 + n, PLAYER_NUMBER=n, PERCENTAGE=75 if n < 3 else 25) for n in range(1, 5)]
    seats = {f"{seat}_PLAYER_NUMBER": n for n, seat in enumerate("NSEW", 1)}
    table = element("TRAVELLER_LINE", **seats, NS_MATCH_POINTS=3, EW_MATCH_POINTS=1)
    outcome = clean(usebio(participants(*players), board(1, table), kind="INDIVIDUAL"))
    assert outcome.session["pairs"][2] == {"players": ["13"], "score": 25, "boards": 1}


@pytest.mark.parametrize(
    ("number", "program", "known_as"),
    [
        ("00010", "", "10"),
        ("", "", "Née 10"),
        ("applied for", "", "Née 10"),
        ("0", "Compscore3", "Née 10"),
        ("1", "Compscore3", "Née 10"),
        ("1", "Scorer", "1"),
        ("88888888", "", None),
    ],
)
def test_a_player_is_their_number_or_else_their_name_or_a_guest(number, program, known_as):
    outcome = clean(
        usebio(four_pairs().replace("NUMBER>10<", f"NUMBER>{number}<"), TWO_BOARDS, PROGRAM_NAME=program)
    )
    assert outcome.of_pairs("players")[0] == [known_as, "11"]
    assert outcome.reasons == ([] if known_as else ["guest"])


def test_a_host_is_exempt_but_not_a_whole_room():
    assert clean(USEBIO.replace("<PLAYER>", '<PLAYER RATEABLE="N">', 1)).session["exempt"] == ["10"]
    everyone = read(USEBIO.replace("<PLAYER>", '<PLAYER RATEABLE="N">'))
    assert "exempt" not in everyone.session
    assert "only one player or pair may be exempt" in everyone.doubts[0]


@pytest.mark.parametrize(
    ("code", "rated"), [("10", True), ("1", True), ("11", False), ("12", False), ("02", False)]
)
def test_some_charge_codes_are_not_graded(code, rated):
    outcome = clean(usebio(four_pairs(), TWO_BOARDS, P2P_CHARGE_RATE=code))
    assert (outcome.session.get("rated", True), outcome.reasons) == (rated, [] if rated else ["charge code"])


def test_a_player_in_two_pairs_is_refused_by_name():
    assert read(USEBIO.replace("NUMBER>20<", "NUMBER>10<")).refusals == [
        "player '10' is listed twice in the session"
    ]


def test_a_bad_session_names_its_line_and_the_others_of_its_file_go_in():
    parts = [element("SESSION", four_pairs((n, 25, 25, 75)), TWO_BOARDS, session_id=n) for n in ("lots", 75)]
    text = usebio(*parts)
    outcome, at = read(text), text.splitlines().index("<PERCENTAGE>lots</PERCENTAGE>") + 1
    assert outcome.fault == f"{at}: PERCENTAGE: 'lots' is not a number"
    assert len(outcome.sessions) == 1


def test_careless_markup_in_a_name_is_forgiven():
    text = USEBIO.replace("Née 10", "Ren&eacute;e & Co\0")
    assert clean(text).players["10"] == {"name": "Renée & Co"}


def test_a_remote_dtd_is_accepted_and_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/usebio.dtd"
        assert clean(USEBIO.replace("usebio_v1_2.dtd", address)).events == clean(USEBIO).events
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("entity", ['a "lol"', 'a SYSTEM "{}"', '% a SYSTEM "{}"'])
def test_entities_are_never_expanded(entity, tmp_path):
    (tmp_path / "other").write_text("other")
    declared = f"[<!ENTITY {entity.format((tmp_path / 'other').as_uri())}>]"
    outcome = read(USEBIO.replace('SYSTEM "usebio_v1_2.dtd"', declared).replace("Née 10", "&a;"))
    assert (outcome.events, "never expanded" in outcome.fault) == ([], True)
