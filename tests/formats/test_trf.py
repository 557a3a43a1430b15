import pytest

from tests.formats.making import TRF, TRF_LINES, trf, trf_line
from tests.formats.outcome import clean, read


def one_round(first, second, **header):
    return trf(trf_line(1, "Ann", first), trf_line(2, "Bob", second), **header)


def test_each_game_is_read_once_with_white_first():
    outcome = clean(TRF)
    assert outcome.results == [
        ("501", "Ray, Bob", 1),
        ("Lee, Ann", "502", 0),
        ("502", "501", 0.5),
        ("Ray, Bob", "Lee, Ann", 0),
    ]
    assert [(game["played_at"], game["sequence"]) for game in outcome.games[1:3]] == [
        ("2026-01-10", 1),
        ("2026-01-11", 2),
    ]


def test_names_birth_years_and_ratings_are_kept():
    outcome = clean(TRF)
    assert outcome.players == {"501": {"name": "Müller, Zoë", "born": 2003}, "502": {"name": "Peña, José"}}
    assert (outcome.games[0]["rating_a"], outcome.games[0].get("rating_b")) == (2100, None)


@pytest.mark.parametrize(
    ("first", "second", "why"),
    [
        ("2 w +", "1 b -", "forfeit"),
        ("2 - -", "1 - +", "forfeit"),
        ("2 w -", "1 b -", "double forfeit"),
        ("2 w W", "1 b L", "not rated"),
        ("2 w D", "1 b D", "not rated"),
        ("2 w  ", "1 b  ", "unfinished"),
    ],
)
def test_a_game_that_was_not_played_out_is_recorded_but_not_rated(first, second, why):
    outcome = clean(one_round(first, second))
    assert [(game["rated"], game["reason"]) for game in outcome.games] == [(False, why)]
    assert outcome.reasons == [why]


@pytest.mark.parametrize("bye", ["0000 - U", "0000 - H", "0000 - +", "     - F", "       ="])
def test_a_bye_is_no_game(bye):
    outcome = clean(one_round(bye, "0000 - Z"))
    assert (outcome.games, outcome.reasons) == ([], ["bye"])


def test_a_spare_round_at_the_end_of_a_line_is_no_game_and_no_error():
    outcome = clean(TRF.replace("2 b =\n", "2 b =  0000   -\n"))
    assert (outcome.events, outcome.reasons) == (clean(TRF).events, [])


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("2026/01/10", ""),
        ("10. 01. 2026", ""),
        ("Jan 10, 2026", ""),
        ("10/01/2026", "13/01/2026"),
        ("10/01/2026", "11/01/2026"),
        ("01/10/2026", "01/11/2026"),
        ("26/01/10", "26/01/11"),
    ],
)
def test_the_start_is_read_in_many_spellings(start, end):
    assert clean(one_round("2 w 1", "1 b 0", start=start, end=end)).games[0]["played_at"] == "2026-01-10"


def test_a_start_that_cannot_be_told_names_the_flags_that_settle_it():
    text = one_round("2 w 1", "1 b 0", start="10/01/2026", end="")
    assert read(text).fault.startswith("2: '10/01/2026' could be day first or month first")
    assert clean(text, day_first=False).games[0]["played_at"] == "2026-10-01"
    assert (
        clean(text.replace("10/01/2026", "spring"), date="2026-04-01").games[0]["played_at"] == "2026-04-01"
    )


@pytest.mark.parametrize("rounds", [("26.10.01", "26.11.01"), ("10.01.26", "11.01.26")])
def test_round_dates_are_read_in_the_order_that_fits_the_event(rounds):
    assert clean(trf(*TRF_LINES, rounds=rounds)).events == clean(TRF).events


@pytest.mark.parametrize(
    "text",
    [
        TRF.replace("Zoë  ", "Zoë"),
        TRF.replace("Zoë", "Zoë  "),
        TRF.replace(" ", "\xa0").replace("\n001\xa0", "\n001 "),
    ],
    ids=["padded by bytes", "overlong", "no-break spaces"],
)
def test_columns_that_have_slipped_are_found(text):
    assert clean(text).events == clean(TRF).events


def test_results_that_disagree_name_both_lines_and_the_other_games_go_in():
    outcome = read(TRF.replace("1 b 0", "1 b 1"))
    assert outcome.fault == "5: round 1: the result '1' disagrees with '1' on line 7"
    assert len(outcome.games) == 3


def test_a_bad_line_costs_only_its_own_games():
    outcome = read(TRF.replace("4 w 0", "4 x ?"))
    assert outcome.fault == "7: round 2: '4 x ?' is not an opponent, a colour and a result"
    assert len(outcome.games) == 2


def test_points_that_disagree_with_the_results_give_a_warning():
    assert read(TRF.replace(" 1.0 ", " 2.0 ")).doubts == ["Lee, Ann has 2 points, but results worth 1"]
