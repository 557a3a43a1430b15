"""`gradewire backtest`"""

import json
import shlex
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import asdict
from operator import attrgetter
from typing import Any

import click

from gradewire.analysis.health.backtest import Backtest, Backtester, Entrant
from gradewire.analysis.health.history import PoolHistory
from gradewire.analysis.health.models import Scores
from gradewire.cli.analysed import analysing
from gradewire.cli.files import Files, progress_line, with_files
from gradewire.cli.options import with_settings
from gradewire.cli.output import Row, as_table, format_option, say, show, show_json, show_text
from gradewire.cli.values import TIME, settings_of
from gradewire.engine.state.schema import Config
from gradewire.events.times import format_date, parse_time
from gradewire.settings import Settings
from gradewire.systems import make_system

_COLUMNS = ("system", "origin", "earlier_error", "brier_score", "log_loss", "par_error", "settings")


@click.command()
@with_files
@click.option("--try", "tries", multiple=True, metavar="'SYSTEM NAME=VALUE...'", help="Compare this too.")
@click.option("--split", type=TIME, help="Where the later part starts. Default: at half of the results.")
@click.option(
    "--trials",
    type=click.IntRange(0, 10_000),
    default=100,
    help="The most settings to try for each system. Default: 100. With 0 there is no search.",
)
@format_option
@with_settings("redis")
def backtest(
    files: Files, tries: tuple[str, ...], split: str | None, trials: int, format_: str, settings: Settings
) -> None:
    """Find the system and settings that predict a pool's results best.

    Reads files, or with --pool alone a pool in the service. It chooses on the earlier results, and reports
    on the later ones. It changes nothing.
    """
    given = [_entrant(text) for text in tries]
    with analysing(files, settings) as analysed:
        history, config = analysed.read(lambda view: (PoolHistory.of(view), view.config))
        earlier = len(history.results) // 2
        if split is not None:
            earlier = bisect_left(history.results, parse_time(split), key=attrgetter("at"))
        with progress_line() as progress:
            found = Backtester(history, config, earlier).run(given, trials, progress)
        command = _command(analysed.name, config, found.entrants[0])
        if format_ == "json":
            show_json(asdict(found) | {"later_from": format_date(found.later_from), "command": command})
        elif format_ == "csv":
            show(format_, _COLUMNS, _rows(found))
            say(command)
        else:
            show_text(_lines(found, command))


def _entrant(text: str) -> tuple[str, dict[str, Any]]:
    system, *assignments = text.split() or [""]
    if not all("=" in assignment for assignment in assignments):
        raise click.UsageError(f"--try takes a system and settings with no spaces in them, not {text!r}")
    return system, settings_of(assignments)


def _assignments(settings: dict[str, Any]) -> list[str]:
    return [f"{name}={json.dumps(value, separators=(',', ':'))}" for name, value in settings.items()]


def _command(pool: str, config: Config, winner: Entrant) -> str:
    """Return the `gradewire pool` command that applies the winner's settings.

    That command keeps any setting that it does not name, so the settings that return to their defaults are
    named too.
    """
    own = config.settings if winner.system == config.system else {}
    defaults = make_system(winner.system, winner.settings).settings.model_dump(mode="json", include=set(own))
    flags = [part for one in _assignments(defaults | winner.settings) for part in ("--set", one)]
    return shlex.join(["gradewire", "pool", pool, "--system", winner.system, *flags])


def _rows(found: Backtest) -> Iterator[Row]:
    def figures(scores: Scores) -> Row:
        return scores.brier_score, scores.log_loss, scores.par_error

    for one in found.entrants:
        yield (
            one.system,
            one.origin,
            one.earlier_error,
            *figures(one.later),
            " ".join(_assignments(one.settings)),
        )
    yield "know nothing", "baseline", None, *figures(found.baseline), None


def _lines(found: Backtest, command: str) -> Iterator[str]:
    yield f"Chosen on the {found.earlier:,} earlier results, and listed in that order."
    yield f"Scored on the {found.later:,} later ones, from {format_date(found.later_from)}. Lower is better."
    # The error on the earlier results is biased, since the choice was made on them. The table omits it.
    rows = [(*row[:2], None, *row[3:]) for row in _rows(found)]
    yield from ("", *as_table(_COLUMNS, rows, places=4), "")
    if found.entrants[0].origin == "current":
        yield "Nothing beat the pool's own settings. They are:"
    elif found.gain_low > 0:
        yield "The winner beats the pool's own settings on the later results too. To apply it:"
    elif found.gain_high < 0:
        yield "The winner did worse than the pool's own settings on the later results. To apply it anyway:"
    else:
        yield "On the later results, luck could explain the winner's difference. To apply it anyway:"
    yield f"  {command}"
    yield "For files, gradewire rate takes the same --system and --set."
