import pytest

from gradewire.ingest.formats.dates import parse_born, parse_date, with_time
from gradewire.ingest.formats.outcomes import parse_outcome
from gradewire.ingest.formats.values import parse_figure, parse_number


@pytest.mark.parametrize(
    ("score", "spellings"),
    [
        (1, ["1", "1,0", "1-0", "1 – 0", "1:0", "'1-0", "Win", "Jan-00", "01:00:00"]),
        (0.5, ["0,5", ".5", "5E-01", "½", "1/2", "½-½", "1/2 - 1/2", "0,5:0,5", "=", "DRAW"]),
        (0, ["0", "0.0", "0-1", "0:1", "loss"]),
    ],
)
def test_results_in_their_spellings(score, spellings):
    assert {text: parse_outcome(text) for text in spellings} == dict.fromkeys(spellings, (score, None, None))


def test_numbers_in_their_spellings():
    spellings = ["1234.5", "1234,5", "1,234.5", "1.234,5", "1 234,5", "1'234.5", "1234½", "\uff11234\uff0e5"]
    assert {parse_number(text) for text in spellings} == {1234.5}
    assert {parse_number(text) for text in ("−3", "(3)", "3-")} == {-3}
    assert [parse_figure(text) for text in ("1,850", "1.850", "1850.5", "n/a")] == [1850, 1850, 1850.5, None]


@pytest.mark.parametrize("text", ["inf", "1e308", "1_000", "#DIV/0!", "1,2,3"])
def test_what_is_not_a_number_is_refused(text):
    with pytest.raises(ValueError, match="is not a number"):
        parse_number(text)


def test_dates_in_their_spellings():
    spellings = [
        "2026-03-04",
        "2026/3/4",
        "20260304",
        "4.3.2026",
        "4-Mar-26",
        "March 4th, 2026",
        "4. März 2026",
        "46085",
    ]
    assert {parse_date(text) for text in spellings} == {"2026-03-04"}


def test_one_moment_has_one_spelling():
    spellings = [
        "2026-03-14T19:30:00Z",
        "2026-03-14 19:30:00",
        "2026-03-14T20:30+01:00",
        "3/14/26 7:30 PM",
        "1773516600",
    ]
    moments = {parse_date(text) for text in spellings} | {
        with_time("2026-03-14", t) for t in ("19.30", "7:30pm")
    }
    assert moments == {"2026-03-14T19:30:00Z"}
    assert parse_date("2026-03-14T00:00:00Z") == "2026-03-14"


def test_birth_years_in_their_spellings():
    assert {
        parse_born(text) for text in ("1961", "1,961", "1961/00/00", "05/04/1961", "5/24/61", "22376")
    } == {1961}
    assert {parse_born(text) for text in ("", "0", "n/a")} == {None}
