"""The flags that choose grades for `rate` and `export`, and the printing of those grades."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import click

from gradewire.cli.output import FORMATS, as_table, save, show_text
from gradewire.cli.values import TIME
from gradewire.ingest.export.grades import MAIN_COLUMNS, GradeChoice, GradeLine, as_sheet, ranked_rows
from gradewire.ingest.export.sheets import as_json

_FORMATS = (*FORMATS, "xlsx")
_OPTIONS = (
    click.option("--official", is_flag=True, help="The last published list."),
    click.option("--list", "list_", type=TIME, help="The list published for this date."),
    click.option("--edition", type=click.IntRange(1), help="That list's edition. Default: its latest."),
    click.option("--at", type=TIME, help="The grades over the results played before this date."),
    click.option("--partnerships", is_flag=True, help="Partnerships' grades, in place of players'."),
    click.option("--season", type=click.IntRange(1), help="The final table of this season. The first is 1."),
    click.option("--format", "format_", type=click.Choice(_FORMATS), help="Default: by --output, or table."),
    click.option("-o", "--output", type=click.Path(dir_okay=False), help="Write to this file."),
)


def with_choice(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags that choose grades and their form, and pass `choice`, `format_` and `output`."""

    @functools.wraps(command)
    def run(format_: str | None, output: str | None, **given: Any) -> Any:
        choice = GradeChoice(*map(given.pop, GradeChoice._fields))
        if sum(map(bool, (choice.is_a_list, choice.at, choice.partnerships, choice.season))) > 1:
            raise click.UsageError("choose one of a list, --at, --season and --partnerships")
        ending = (output or "").rpartition(".")[2].lower()
        format_ = format_ or (ending if ending in _FORMATS else "table")
        if format_ == "xlsx" and not output and sys.stdout.isatty():
            raise click.UsageError("a workbook cannot be shown here: give --output FILE")
        return command(choice=choice, format_=format_, output=output, **given)

    for option in reversed(_OPTIONS):
        option(run)
    return run


def write_grades(format_: str, output: str | None, lines: list[GradeLine]) -> None:
    if format_ == "table":
        table = _table(lines)
        return save(output, "".join(f"{line}\n" for line in table).encode()) if output else show_text(table)
    if format_ == "json":
        return save(output, as_json(lines))
    return save(output, as_sheet("csv" if format_ == "csv" else "xlsx", lines))


def _table(lines: list[GradeLine]) -> list[str]:
    several = len({line["pool"] for line in lines}) > 1
    columns = (*(("pool",) * several), *MAIN_COLUMNS)
    rows = ([*row[:-1], str(row[-1] or "")[:10]] for row in ranked_rows(lines, columns))
    return as_table(columns, rows, 0 if all(line["grade"] % 1 == 0 for line in lines) else 2)
