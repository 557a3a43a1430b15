"""`gradewire regrade`"""

import math
import sys
from collections.abc import Iterator
from typing import Any

import click

from gradewire import limits
from gradewire.analysis.health.applying import new_name, set_grades, voids
from gradewire.analysis.health.period import FittedLine, RegradeMethod
from gradewire.analysis.health.regrade import Regrade, Regrader
from gradewire.cli.analysed import analysing
from gradewire.cli.files import Files, tell, with_files
from gradewire.cli.options import with_settings
from gradewire.cli.output import Row, format_option, save, say, show, show_json, show_text
from gradewire.cli.service import connected
from gradewire.cli.values import POOL, TIME
from gradewire.events.times import format_date, parse_time
from gradewire.ingest.delivery.deliver import deliver_events
from gradewire.ingest.export.sheets import as_json
from gradewire.settings import Settings

_COLUMNS = ("player", "name", "old", "new", "change", "games", "core", "junior")


@click.command()
@with_files
@click.option("--until", type=TIME, help="When the new grades start. Default: just after the last game.")
@click.option("--years", type=click.IntRange(1, 200), default=4, help="Years of games to use. Default: 4.")
@click.option(
    "--core-games", type=click.IntRange(1), default=25, help="Games needed to be in the core. Default: 25."
)
@click.option(
    "--hold", type=float, metavar="GRADE", help="The level to hold still. Default: the core's mean."
)
@click.option("--match", type=POOL, help="Take the level from this pool, as rapidplay does from standard.")
@click.option("--keep-luck", is_flag=True, help="Leave the core as the iteration gives it, as the ECF did.")
@click.option("--events", "events_path", metavar="PATH", help="Write the events to a .jsonl file.")
@click.option("--apply", is_flag=True, help="Send the new grades to the service.")
@click.option("--undo", metavar="NAME", help="Void a regrade that was applied.")
@format_option
@with_settings("kafka", "redis")
def regrade(
    files: Files,
    match: str | None,
    events_path: str | None,
    apply: bool,
    undo: str | None,
    format_: str,
    settings: Settings,
    **how: Any,
) -> None:
    """Cure a stretched pool, by grading some years of games at once.

    Reads files, or with --pool alone a pool in the service. Without --apply or --undo it changes nothing.
    """
    if files.paths and (apply or undo is not None):
        raise click.UsageError("--apply and --undo are for a pool in the service: with files, use --events")
    if apply and undo is not None:
        raise click.UsageError("give --apply or --undo, not both")
    method = _method(match, **how)
    with analysing(files, settings) as analysed:
        if undo is not None:
            return _send(settings, analysed.read(lambda view: voids(view, undo)))
        regrader = analysed.read(lambda view: Regrader(view, method))
        found = regrader.regrade(analysed.read(regrader.grades_to_match, match) if match else None)
        name = new_name() if apply or events_path else None
        _show(format_, analysed.name, found, name)
        if name is None:
            return say(
                "Nothing has changed. " + ("Keep it with --events." if files.paths else "Use --apply.")
            )
        events = set_grades(analysed.name, name, found)
        if events_path:
            save(events_path, b"".join(map(as_json, events)))
        say(f"Once sent, this undoes it: gradewire regrade --pool {analysed.name} --undo {name}")
        return _send(settings, events) if apply else None


def _method(match: str | None, until: str | None, hold: float | None, **rest: Any) -> RegradeMethod:
    if hold is not None and match:
        raise click.UsageError("--hold and --match each set the level: give one")
    if hold is not None and not (math.isfinite(hold) and abs(hold) <= limits.GRADE):
        raise click.UsageError(f"--hold takes a grade within {limits.GRADE:,} of 0")
    return RegradeMethod(until=None if until is None else parse_time(until), hold=hold, **rest)


def _send(settings: Settings, events: list[dict[str, Any]]) -> None:
    with connected(settings) as live:
        report = deliver_events(events, live())
    for file in report.files:
        file.receipts = [receipt for receipt in file.receipts if receipt.status == "refused"]
    tell(report)
    if report.failed:
        sys.exit(1)


def _show(format_: str, pool: str, found: Regrade, name: str | None) -> None:
    rows: list[Row] = [
        (c.player, c.name, c.old, c.new, round(c.new - c.old, 4), c.games, c.core, c.junior)
        for c in found.changes
    ]
    if format_ == "json":
        figures = {key: value for key, value in vars(found).items() if key != "changes"}
        figures |= {key: format_date(figures[key]) for key in ("since", "until")}
        figures |= {key: figures[key] and figures[key]._asdict() for key in ("adults", "juniors")}
        players = [dict(zip(_COLUMNS, row, strict=True)) for row in rows]
        show_json({"pool": pool, "name": name, **figures, "players": players})
    elif format_ == "csv":
        show(format_, _COLUMNS, rows)
        for line in _summary(found):
            say(line)
    else:
        show(
            format_, _COLUMNS, [(*row[:-2], *("yes" if flag else "" for flag in row[-2:])) for row in rows], 1
        )
        show_text(["", *_summary(found)])


def _summary(found: Regrade) -> Iterator[str]:
    core = sum(change.core for change in found.changes)
    yield f"{found.games:,} games from {format_date(found.since)} to {format_date(found.until)}."
    yield f"Regraded: {len(found.changes):,}, of whom {core:,} are the core. Left alone: {found.unchanged:,}."
    if found.apart:
        yield f"Regraded players who never meet the rest: {found.apart:,}. Their level is a guess."
    if found.held is not None:
        yield f"An adult at {found.held:g} stays there, on average."
    yield f"Adults:  {_formula(found.adults)}"
    yield f"Juniors: {_formula(found.juniors)}"
    yield "These lines hold on average only, and are not for grading one player."
    if found.after.value is None:
        yield "There are too few games for a trial of the stretch before and after."
    else:
        yield f"Stretch before: {found.before}. After: {found.after}."
        yield f"That is on the latest {found.after.results:,} games, in a trial regrade that left them out."


def _formula(line: FittedLine | None) -> str:
    if line is None:
        return "too few for a line"
    sign = "-" if line.intercept < 0 else "+"
    return f"new = {line.slope:.3f} x old {sign} {abs(line.intercept):.1f} ({line.players:,} players)"
