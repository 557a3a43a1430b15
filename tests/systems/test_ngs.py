import pytest

from gradewire.events.times import DAY, parse_time
from gradewire.systems import make_system
from gradewire.systems.base import Start
from gradewire.systems.ngs.settings import NgsSettings
from gradewire.systems.ngs.window import BoardWindow
from tests.support.rules import MONDAY, Table, pair


def graded(system="ngs", settings=None, boards=2000, **grades):
    return Table(system, settings, **{player: Start(grade, boards) for player, grade in grades.items()})


def others(count):
    return [pair(f"n{index} s{index}", 50) for index in range(count)]


@pytest.mark.parametrize(
    ("system", "value", "grade"), [("ngs", 70, 51.4815), ("performance-grade", 60, 50.7407)]
)
def test_sixty_percent_in_a_first_session(system, value, grade):
    table = Table(system)
    table.session(pair("ann bob", 60), pair("cy di", 40))
    reading = table.read("ann")
    assert (reading.details["par"], reading.details["value"], reading.played) == (50, value, 24)
    assert reading.grade == pytest.approx(grade, abs=5e-5)
    assert reading.details["handicap"] == pytest.approx(50 - grade, abs=5e-5)
    assert reading.details["provisional"] == "24 of 150 boards"


@pytest.mark.parametrize(("own", "partner", "field", "par"), [(55, 61, 52, 56), (50, 30, 50, 40)])
def test_par_is_the_pairs_lead_over_the_other_pairs(own, partner, field, par):
    table = graded(ann=own, bob=partner, cy=field + 3, di=field - 3)
    states = [[table.state(name) for name in names] for names in (("ann", "bob"), ("cy", "di"))]
    assert table.rule.par_of(states[0], states[1:], MONDAY) == par
    entry = table.session(pair("ann bob", 50), pair("cy di", 50))["ann"]
    assert (entry.par, entry.value) == (par, own + 2 * (50 - par))


def test_a_window_weighs_its_newest_boards_most():
    window = BoardWindow(NgsSettings())
    assert (window.weight(2000), window.weight(5000), window.weight(24)) == (2_001_000, 2_001_000, 47_724)
    assert (window.weight(2022) - window.weight(1998), window.weight(2024) - window.weight(2000)) == (3, 0)


def test_a_long_career_equals_the_mean_taken_board_by_board():
    table, values = Table("ngs"), []
    for week in range(120):
        boards = 18 + week % 11
        entries = table.session(
            pair("ann bob", 40 + week % 23, boards), pair("- -", 50), at=MONDAY + week * DAY
        )
        values += [entries["ann"].value] * boards
    raw = sum(max(0, 2000 - later) * value for later, value in enumerate(reversed(values))) / 2_001_000
    assert table.grade("ann") == pytest.approx(50 + (raw - 50) * 2000 / 2300, abs=1e-9)
    assert table.read("ann").played == len(values)
    assert len(table.state("ann").sessions) < 90


def test_half_the_boards_move_a_full_window_about_half_as_far():
    moves = []
    for boards in 12, 24:
        table = graded(ann=50, bob=50)
        table.session(pair("ann bob", 60, boards), pair("cy di", 40, boards))
        moves.append(table.grade("ann") - 50)
    assert moves[0] / moves[1] == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize(
    ("grade", "band"),
    [
        (0, "Two"),
        (38.99, "Two"),
        (39, "Three"),
        (49, "Eight"),
        (50.99, "Eight"),
        (51, "Nine"),
        (59, "King"),
        (61, "Ace of Clubs"),
        (63, "Ace of Diamonds"),
        (66.99, "Ace of Hearts"),
        (67, "Ace of Spades"),
        (99, "Ace of Spades"),
    ],
)
def test_a_boundary_belongs_to_the_higher_band(grade, band):
    assert graded(boards=137, ann=grade).read("ann").details["band"] == band


@pytest.mark.parametrize("scoring", ["cross-imps", "butler"])
def test_an_imp_a_board_is_worth_6_48_percent(scoring):
    entries = Table("ngs").session(pair("ann bob", 16, 16), pair("cy di", -16, 32), scoring=scoring)
    assert (entries["ann"].score, entries["cy"].score) == pytest.approx((56.48, 46.76))


def test_only_pairs_of_the_same_field_who_have_played_are_compared():
    table = graded(cy=60, di=60, ed=30, flo=30, gus=70, hal=70)
    entries = table.session(
        pair("ann bob", 50, field="NS"),
        pair("cy di", 50, field="NS"),
        pair("gus hal", 0, boards=0, field="NS"),
        pair("ed flo", 50, field="EW"),
    )
    assert entries["ann"].field == 60
    assert set(entries) == {"ann", "bob", "cy", "di", ("ann", "bob"), ("cy", "di")}


@pytest.mark.parametrize(
    ("pairs", "reason"),
    [
        ((pair("a b", 0, 0), pair("c d", 0, 0)), "no pair has played"),
        ((pair("a b", 50), pair("c d", 0, 0)), "alone in its field"),
    ],
)
def test_a_session_with_nothing_to_compare_says_why(pairs, reason):
    assert reason in Table("ngs").session(*pairs)


def test_a_guest_counts_at_the_start_and_an_exempt_host_at_their_grade():
    table = graded(ann=60, host=70)
    entries = table.session(pair("ann -", 50), pair("host cy", 50), exempt=("host",))
    assert set(entries) == {"ann", "cy"}
    assert (entries["ann"].par, entries["cy"].par, table.grade("host")) == (45, 55, 70)


def test_each_swiss_match_stands_alone_on_the_grades_from_before_the_session():
    table = graded(cy=60, di=60, ed=45, flo=45)
    entries = table.session(
        pair("ann bob", 70, 8, field="1", round=1),
        pair("cy di", 30, 8, field="1", round=1),
        pair("ann bob", 40, 4, field="1", round=2),
        pair("ed flo", 60, 4, field="1", round=2),
    )
    assert entries["ann"].boards == 12
    assert entries["ann"].value == pytest.approx((8 * (50 + 2 * 30) + 4 * (50 + 2 * -15)) / 12)
    assert entries["ed"].par == 45


def test_an_individuals_partner_is_the_mean_of_the_field():
    entries = graded(ann=60, bob=50, cy=46).session(pair("ann", 60), pair("bob", 50), pair("cy", 40))
    assert (entries["ann"].partner, entries["ann"].par, entries["ann"].value) == (48, 56, 68)


@pytest.mark.parametrize(("settings", "value"), [({}, 60 + 54 - 50), ({"partnership_gain": 2}, 78)])
def test_a_partnership_is_graded_on_its_score_and_the_field(settings, value):
    table = graded("ngs", settings, cy=54, di=54)
    table.session(pair("bob ann", 60), pair("cy di", 40))
    assert table.read(("ann", "bob")).details["value"] == value
    assert table.grade(("ann", "bob")) == pytest.approx(50 + (value - 50) * 24 / 324)


def test_each_pair_gives_one_forecast():
    table = graded(ann=60, bob=56, cy=50)
    entries = table.session(pair("ann bob", 61), pair("- cy", 39))
    forecasts = [found for entry in entries.values() if (found := table.rule.forecast(entry))]
    assert [(f.gap, f.score, f.level, f.established) for f in forecasts] == [
        (8, 61, 58, True),
        (-8, 39, 50, False),
    ]


def test_sessions_drop_out_on_the_day_after_their_third_anniversary():
    table = Table("ngs")
    table.session(pair("ann bob", 60, 100), pair("cy di", 40), at=parse_time("2020-02-29T19:00Z"))
    table.session(pair("ann bob", 60, 100), pair("cy di", 40), at=parse_time("2021-06-01T19:00Z"))
    first, second = parse_time("2023-03-01"), parse_time("2024-06-02")
    dues = [table.rule.due(table.state("ann"), at) for at in (table.at, first, second)]
    assert dues == [first, second, None]
    assert table.read("ann", first - 1) == table.read("ann")
    readings = [table.read("ann", at) for at in (first - 1, first, second)]
    assert [(r.official, r.since, r.played) for r in readings] == [
        (True, None, 200),
        (False, first, 200),
        (False, second, 200),
    ]
    assert readings[2].grade == 50


def test_a_session_is_graded_with_fading_as_of_its_own_date():
    table = Table("ngs")
    table.session(pair("ann bob", 70), pair("cy di", 30))
    table.session(pair("ann bob", 60), pair("cy di", 40), at=MONDAY + 2000 * DAY)
    assert table.grade("ann") == pytest.approx(51.4815, abs=5e-5)
    assert table.read("ann").since is None


@pytest.mark.parametrize("system", ["ngs", "ngs-ebu"])
@pytest.mark.parametrize("played", [None, 0, 24, 2000, 50_000])
def test_a_starting_grade_reads_as_given(system, played):
    reading = Table(system, ann=Start(57.3, played)).read("ann")
    assert (reading.grade, reading.played, reading.official) == (57.3, played or 0, (played or 0) > 300)


def test_a_starting_grade_fades_with_the_first_session_and_not_before():
    table = graded(boards=500, ann=60)
    assert (table.grade("ann", MONDAY + 9999 * DAY), table.rule.due(table.state("ann"), MONDAY)) == (60, None)
    table.session(pair("ann bob", 55), pair("cy di", 45))
    assert table.grade("ann", parse_time("2029-01-05")) > 59
    assert table.grade("ann", parse_time("2029-01-06")) == 50


def test_a_grade_set_from_a_date_keeps_the_boards_and_fades_from_that_date():
    table = graded(boards=500, ann=60)
    state = table.rule.reset(table.state("ann"), Start(45), MONDAY)
    reading = table.rule.read(state, MONDAY)
    assert (reading.grade, reading.played, reading.official) == (45, 500, True)
    assert table.rule.due(state, MONDAY) == parse_time("2029-01-06")


def test_a_grade_that_moves_in_holds_whatever_sessions_come_with_it():
    table = Table("ngs")
    table.session(pair("ann bob", 70), pair("cy di", 30))
    table.session(pair("ann bob", 40), pair("cy di", 60), at=MONDAY + 900 * DAY)
    carried, faded = table.rule.carry(table.state("ann")), table.grade("ann", MONDAY + 1500 * DAY)
    assert table.rule.start(Start(faded, 48, state=carried)).sessions == table.state("ann").sessions[1:]
    assert Table("ngs", ann=Start(58, 48, state=carried)).grade("ann") == 58


def test_carried_sessions_out_of_order_are_refused():
    state = {"sessions": [["2026-01-02", 50, 24], ["2026-01-01", 50, 24]]}
    with pytest.raises(ValueError, match="oldest first"):
        make_system("ngs", {}).start(Start(50, state=state))


def test_performance_grade_weighs_the_field_by_boards_and_ignores_the_partner():
    table = graded("performance-grade", bob=70, cy=60, di=60, ed=40, flo=40)
    entry = table.session(pair("ann bob", 55), pair("cy di", 50, 30), pair("ed flo", 50, 10))["ann"]
    assert (entry.field, entry.value) == (55, 50 + 55 - (100 - 55))


def test_ebu_fills_the_unused_weight_with_42():
    table = Table("ngs-ebu")
    table.session(pair("ann bob", 60), *others(5))
    assert table.grade("ann") == pytest.approx(42 + 20 * 47_724 / 2_001_000)


@pytest.mark.parametrize(("boards", "maturity"), [(299, None), (300, "Evolving"), (1000, "Mature")])
def test_an_ebu_grade_evolves_and_then_matures(boards, maturity):
    reading = graded("ngs-ebu", boards=boards, ann=55).read("ann")
    assert (reading.official, reading.details.get("maturity")) == (bool(maturity), maturity)


@pytest.mark.parametrize(("own", "partner", "moves"), [(1000, 149, False), (1000, 150, True), (999, 0, True)])
def test_a_mature_ebu_player_does_not_move_beside_a_novice(own, partner, moves):
    table = Table("ngs-ebu", ann=Start(55, own), bob=Start(45, partner))
    entries = table.session(pair("ann bob", 60), *others(5))
    assert ("ann" in entries, "bob" in entries) == (moves, True)


def test_the_ebu_does_not_grade_a_guests_partner():
    entries = Table("ngs-ebu").session(pair("ann -", 60), *others(5))
    assert "ann" not in entries
    assert entries["n0"].field == 42


def test_an_ebu_session_needs_three_tables_and_two_thirds_identified():
    table, guests = Table("ngs-ebu"), [pair("- -", 50)] * 2
    assert table.session(*others(5)) == "the session has 2.5 tables, and needs 3"
    assert "58% of the players are identified" in table.session(*others(3), pair("ann -", 50), *guests)
    assert "n0" in table.session(*others(4), *guests)
