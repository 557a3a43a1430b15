import pytest

from gradewire.analysis.health import report as reporting
from gradewire.analysis.health.pages import page
from gradewire.analysis.health.report import health_report
from tests.health.pools import Arena, Club
from tests.support.league import League


def report_of(league, **options):
    return health_report(league.view, league.table.tally(league.pool), **options)


@pytest.mark.parametrize("system", ["elo", "glicko2", "ecf", "fide"])
def test_a_sound_pool_raises_no_alarm_under_its_usual_settings(system):
    report = Club(system, settings={}).season(4000, days=1400).report()

    assert report.verdict == "healthy"
    assert report.findings[0].startswith("The pool is healthy")


def test_a_new_pool_whose_grades_are_still_spreading_raises_no_alarm():
    report = Club(stretch=None, settings={"k": 10}).season(1500).report()

    assert report.stretch.high < 0.9
    assert report.verdict == "unknown"
    assert "too early" in report.findings[0]


def test_a_settled_pool_with_narrow_gaps_is_compressed():
    assert Club(stretch=0.7).season(1500).report().verdict == "compressed"


@pytest.mark.parametrize("games", [0, 5, 150, 300])
def test_too_little_data_is_said_plainly(games):
    report = Club(stretch=1.25).season(games).report()

    assert report.verdict == "unknown"
    assert "too little data" in report.findings[0]
    assert "too little data" in page(report)


def test_a_pool_whose_grades_all_rise_is_drifting():
    club = Club()
    for year in range(3):
        raised = {"type": "player", "effective_at": f"202{year}-01-01"}
        club.send(
            *(raised | {"player": f"p{n}", "grade": s + 40 * year} for n, s in enumerate(club.strength))
        )
        club.season(1000, since=f"202{year}-01-01")

    report = club.report()

    assert report.verdict == "drifting"
    assert report.drift == pytest.approx(36, abs=6)


def test_the_distribution_gives_the_grade_that_each_tenth_reaches_with_and_without_juniors():
    league = League("ecf")
    for number in range(1, 11):
        league.player(
            f"p{number}", number * 10, played=30, born=2015 if number > 8 else 1980, effective_at="2025-06-01"
        )
    league.publish("2025-06-01")

    report = report_of(league)
    rows = {(row.categories, row.adults_only): row for row in report.distribution}

    assert rows["ABCDE", False].grades == [100, 90, 80, 70, 60, 50, 40, 30, 20]
    assert rows["ABCDE", True].grades[0] == 80
    assert sum(bar.players for bar in report.histogram) == 10


def test_groups_that_never_meet_the_rest_are_named_but_for_private_players():
    club = Club(players=8).season(50)
    club.play("<b>ann", "hermit", 1, "2021-01-01")
    club.send({"type": "player", "player": "hermit", "name": "Hermit", "private": True})

    report = club.report()

    assert [(group.players, group.names) for group in report.groups] == [(2, ["<b>ann"])]
    assert "ermit" not in report.model_dump_json()
    assert "&lt;b&gt;ann" in page(report)

    club.send({"type": "merge", "player": "hermit", "into": "p1"})
    assert club.report().groups_apart == 0


def test_a_large_pool_is_sampled_unless_the_whole_is_asked_for(monkeypatch):
    monkeypatch.setattr(reporting, "MOST_PLAYERS", 256)
    monkeypatch.setattr(reporting, "MOST_EVENTS", 500)
    club = Club(players=1024).season(100)

    bounded, whole = club.report(), club.report(whole=True)

    assert (bounded.players, bounded.players_sampled, bounded.groups_apart) == (256, True, None)
    assert (whole.players, whole.players_sampled) == (1024, False)
    assert whole.groups_apart > 0
    assert bounded.stretch == whole.stretch


@pytest.mark.parametrize(
    "hiding",
    [{"type": "player", "player": "bob", "private": True}, {"type": "pool", "hide_provisional": True}],
)
def test_the_distribution_gives_away_no_hidden_grade(hiding):
    league = League("elo")
    league.play("ann", "bob", 1, "2026-01-01")
    league.send(hiding)

    public, whole = report_of(league), report_of(league, whole=True)

    assert 1484 not in [grade for row in public.distribution for grade in row.grades]
    assert whole.distribution[-1].grades[-1] == 1484


@pytest.mark.parametrize("sides", [2, 5])
def test_a_sound_pool_of_matches_shows_no_stretch(sides):
    report = Arena("elo", k=16).season(1500, sides=sides).report()

    assert report.all_time.results == 1500 * (sides - 1)
    assert report.all_time.brier_score < report.all_time.baseline
    assert report.stretch.value == pytest.approx(1, abs=0.2)
    assert report.groups_apart == 0
    assert len(report.histogram) > 8


def test_a_weng_lin_report_speaks_in_that_systems_own_points():
    report = Arena("weng-lin").season(600, sides=2).report()

    assert report.verdict == "stretched"
    assert "Players 3.4 points ahead should score 64%" in report.findings[0]
    assert "backtest" in report.findings[0]
    assert len(report.histogram) > 8
