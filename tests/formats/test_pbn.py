import pytest

from tests.formats.making import PBN, PBN_TAGS, PBN_TOTALS
from tests.formats.outcome import clean, read

TRAVELLER = """[ScoreTable "PairId_NS;PairId_EW;Contract;Score_NS;Score_EW;Names_NS;Names_EW"]
 1 1 4S   "420" - "Ann - Bob" "Cy - Di"
 2 2 Pass -     - "Ed - Flo"  "Gus - Hal"
"""


def test_totals_give_one_field_since_direction_is_only_the_starting_seat():
    outcome = clean(PBN)
    assert outcome.session["pairs"] == [
        {"players": ["101", "102"], "score": 60.5, "boards": 24},
        {"players": ["103", "104"], "score": 50, "boards": 24},
        {"players": ["105", None], "score": 39.5, "boards": 21},
    ]
    assert outcome.players["103"] == {"name": "Cy Berg-Moe"}


@pytest.mark.parametrize("number", ['"+29"', '"+"', '"-"', "-"])
def test_a_non_member_is_a_guest(number):
    outcome = clean(PBN.replace('"+29"', number))
    assert (outcome.of_pairs("players")[2], outcome.reasons) == (["105", None], ["guest"])


def test_totals_are_read_by_their_header():
    table = '[TotalScoreTable "Names;NrBoards;TotalPercentage"]\n"Ann & Bob" 20 55,5\n"Cy & Di" 20 44,5\n'
    assert clean(PBN_TAGS + table).session["pairs"][0] == {
        "players": ["Ann", "Bob"],
        "score": 55.5,
        "boards": 20,
    }


@pytest.mark.parametrize("dash", [" - ", " – ", "\N{NO-BREAK SPACE}-\N{NO-BREAK SPACE}"])
def test_partners_of_two_clubs_each_get_their_own(dash):
    header = '[TotalScoreTable "Names;MemberID1;MemberID2;Club;NrBoards;TotalPercentage"]\n'
    rows = f'"Ann - Bob" 1 2 "North{dash}South" 20 55\n"Cy - Di" 3 4 "East" 20 45\n'
    players = clean(PBN_TAGS + header + rows).players
    assert [players[id_]["club"] for id_ in "1234"] == ["North", "South", "East", "East"]


def test_imp_totals_keep_their_scoring():
    text = PBN.replace("MatchPoints;MP1", "Butler").replace("TotalPercentage", "TotalScoreIMP")
    assert clean(text).session["scoring"] == "butler"


def test_comments_are_passed_over():
    text = PBN.replace(" 2 2 ", '{ a note\n[Event "Other"] }\n; more\n% more\n 2 2 ')
    assert clean(text).events == clean(PBN).events


def test_travellers_alone_are_scored_and_pairs_that_count_from_one_twice_are_two_fields():
    outcome = clean(PBN_TAGS + TRAVELLER + '\n[Event "#"]\n[Board "2"]\n' + TRAVELLER.replace("420", "0"))
    assert outcome.of_pairs("score") == [75, 25, 25, 75]
    assert outcome.of_pairs("field") == ["NS", "EW", "NS", "EW"]


def test_a_record_for_each_table_is_scored():
    tables = [("ABCD", "NS 420"), ("EFGH", "EW 50")]
    text = "".join(
        f'{PBN_TAGS}[North "{n}"]\n[South "{s}"]\n[East "{e}"]\n[West "{w}"]\n[Score "{score}"]\n\n'
        for (n, s, e, w), score in tables
    )
    outcome = clean(text)
    assert outcome.of_pairs("players")[:2] == [["A", "B"], ["C", "D"]]
    assert outcome.of_pairs("score") == [100, 0, 0, 100]


def test_a_total_that_disagrees_with_the_travellers_gives_a_warning():
    table = '[ScoreTable "PairId_NS;PairId_EW;MP_NS;MP_EW"]\n1 2 3 1\n'
    totals = '[TotalScoreTable "PairId;Names;TotalPercentage"]\n1 "Ann - Bob" 75\n2 "Cy - Di" 40\n'
    (doubt,) = read(PBN_TAGS + table + totals).doubts
    assert doubt.startswith("pair 2 (Cy and Di) has a total of 40.00%, but 25.00%")


def test_a_bad_traveller_row_costs_nothing_where_there_are_totals():
    traveller = TRAVELLER.replace("4S ", "4 S")
    outcome = read(PBN_TAGS + traveller + PBN_TOTALS)
    assert (outcome.session, len(outcome.doubts)) == (clean(PBN).session, 1)
    assert read(PBN_TAGS + traveller).fault == "8: the row has 8 cells and its table 7 columns"


def test_a_bad_total_names_its_line():
    assert read(PBN.replace("50.00", "half")).fault == "9: totalpercentage: 'half' is not a number"


def test_a_file_of_hands_alone_has_no_results_yet():
    assert read(PBN_TAGS).incomplete


def test_a_file_that_stops_between_two_rows_is_told_by_its_count_of_pairs():
    counted = PBN.replace("\n", '\n% <META  name=PairCount content="3">\n', 1)
    assert clean(counted).events == clean(PBN).events
    assert read(counted[: counted.index(" 3 3 ")]).fault == "0: the file is cut short: it has 2 of 3 pairs"
