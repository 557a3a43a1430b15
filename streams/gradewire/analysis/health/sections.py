"""A report's tables as text, for the terminal and the HTML page alike."""

from typing import NamedTuple

from gradewire.analysis.health.models import Report, Scores
from gradewire.systems import display_of

_YEARS_SHOWN = 12


class ReportTable(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]


def of(report: Report) -> list[ReportTable]:
    tables = (table(report) for table in (summary, calibration, years, distribution, groups))
    return [table for table in tables if table.rows]


def is_bridge(report: Report) -> bool:
    return report.all_time.par_error is not None


def summary(report: Report) -> ReportTable:
    rows = [["Stretch (95% interval)", str(report.stretch), ""]]
    names = ["Par error"] if is_bridge(report) else ["Brier score", "Log loss"]
    columns = [
        [f"{s.results:,}", *_errors(report, s), _figure(s.baseline, 4)]
        for s in (report.recent, report.all_time)
    ]
    rows += map(list, zip(["Results", *names, f"{names[0]}, knowing nothing"], *columns, strict=True))
    drift = (
        "unknown" if report.drift is None else f"{report.drift:+.1f} (give or take {report.drift_margin:.1f})"
    )
    rows.append(["Drift a year", drift, ""])
    return ReportTable(
        "Predictions", ["Figure", f"Since {report.since}" if report.since else "Recent", "All time"], rows
    )


def calibration(report: Report) -> ReportTable:
    bridge = is_bridge(report)
    scale, shift = (1, 50) if bridge else (100, 0)
    rows = [
        [
            f"{band.low + shift:g} to {band.high + shift:g}",
            f"{band.results:,}",
            f"{band.expected * scale:.1f}%",
            f"{band.actual * scale:.1f}%",
        ]
        for band in report.calibration
    ]
    return ReportTable("Calibration", ["Par" if bridge else "Lead", "Results", "Expected", "Scored"], rows)


def years(report: Report) -> ReportTable:
    rows = [
        [
            str(year.year),
            f"{year.scores.results:,}",
            _errors(report, year.scores)[0],
            str(year.stretch),
            _figure(year.mean_grade, 1),
        ]
        for year in report.years[-_YEARS_SHOWN:]
    ]
    error = "Par error" if is_bridge(report) else "Brier score"
    return ReportTable("Year by year", ["Year", "Results", error, "Stretch", "Mean grade"], rows)


def distribution(report: Report) -> ReportTable:
    places = min(display_of(report.system).places, 1)
    rows = [
        [
            f"{row.categories}, adults" if row.adults_only else row.categories,
            f"{row.players:,}",
            *(_figure(grade, places) for grade in row.grades),
        ]
        for row in report.distribution
    ]
    shares = [f"{share}%" for share in range(10, 100, 10)]
    return ReportTable("The grade that each share of players reaches", ["Grades", "Players", *shares], rows)


def groups(report: Report) -> ReportTable:
    rows = [[", ".join(group.names), f"{group.players:,}"] for group in report.groups]
    return ReportTable("Groups that never meet the rest", ["Among them", "Players"], rows)


def _errors(report: Report, scores: Scores) -> list[str]:
    figures = [scores.par_error] if is_bridge(report) else [scores.brier_score, scores.log_loss]
    return [_figure(figure, 4) for figure in figures]


def _figure(value: float | None, places: int) -> str:
    return "" if value is None else f"{value:.{places}f}"
